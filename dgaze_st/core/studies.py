"""Telling a study that has grown, moved or been corrected from another study with the same file names."""

import os
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dgaze_st.core.errors import UserError
from dgaze_st.core.identity import fingerprint

_FILES_SAMPLED = 6
_PIECES, _PIECE_BYTES = 8, 2**16


@dataclass(frozen=True, eq=False)
class Study:
    """What a command is about to put into the folder `out`."""

    out: Path
    sources: Sequence[Path]
    """As the user named them."""
    recordings: Mapping[str, Sequence[Path]]
    """The files of each trip or clip, by its name."""

    def record(self, names: Collection[str]) -> dict[str, Any]:
        """For the folder's record. `names` are the recordings that gave results, which a later command must keep."""
        return {
            "sources": [describe_place(source, self.out) for source in self.sources],
            "tables": self._source_samples(),
            "recordings": {name: samples for name, samples in self._samples.items() if name in names},
        }

    def missing_recordings(self, stored: Mapping[str, Any]) -> set[str]:
        """The stored recordings of which under half the sampled files are in this study, under any name."""
        found = {sample for samples in self._samples.values() for sample in samples}
        wanted = defaultdict(set)
        for samples in stored["recordings"].values():
            for sample in set(samples) - found:
                wanted[int(sample.partition(":")[0])].add(sample)
        for path in (path for files in self.recordings.values() for path in files) if wanted else ():
            if path.is_file() and wanted.get(path.stat().st_size, set()) - found:
                found.add(sample_of(path))
        return {name for name, each in stored["recordings"].items() if 2 * len(found & set(each)) < len(set(each))}

    def has_same_source(self, stored: Mapping[str, Any]) -> bool:
        """Whether a source lies where one did before, on the disk or as seen from the folder."""
        now = [describe_place(source, self.out) for source in self.sources]
        return any(old[way] == new[way] for old in stored["sources"] for new in now for way in ("path", "from_here"))

    def has_same_tables(self, stored: Mapping[str, Any]) -> bool:
        return bool(stored["tables"]) and stored["tables"] == self._source_samples()

    def refuse_another(self, missing: Collection[str], count: int, same_source: bool) -> None:
        """Only the folder's own source may drop or replace any of its `count` recordings, and at most half."""
        if 2 * len(missing) > count or (missing and not same_source):
            others = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
            raise UserError(
                f"{self.out} holds the results of another study: its {min(missing)!r}{others} came from other "
                f"files than those of {', '.join(map(str, self.sources))}. Choose another --out."
            )

    def _source_samples(self) -> list[str]:
        return [sample_of(source) for source in self.sources if source.is_file()]

    @cached_property
    def _samples(self) -> dict[str, list[str]]:
        return {
            name: [sample_of(path) for path in files[:: len(files) // _FILES_SAMPLED + 1] if path.is_file()]
            for name, files in self.recordings.items()
        }


def sample_of(path: Path) -> str:
    """A file's size, and the fingerprint of a few pieces of it: enough to know it again, at once at any length.

    It never says that a result is still right. Caches take the fingerprint of the whole file for that.
    """
    size, pieces = path.stat().st_size, []
    with path.open("rb") as file:
        for start in range(0, size, max(size // _PIECES, _PIECE_BYTES)):
            file.seek(start)
            pieces.append(file.read(_PIECE_BYTES))
    return f"{size}:{fingerprint(pieces)}"


def describe_place(path: Path, out: Path) -> dict[str, str]:
    """Where a file is, also as seen from `out`, which stays true when both move to another disk."""
    whole = path.parent.resolve() / path.name
    same_drive = whole.anchor == out.resolve().anchor
    from_here = Path(os.path.relpath(whole, out.resolve())) if same_drive else whole
    return {"path": whole.as_posix(), "from_here": from_here.as_posix()}


def find_moved(path: Path | str, sources: Sequence[Mapping[str, str]], out: Path) -> Path:
    """Where a file that was at `path` is now, if it has moved or been copied along with `out` and its sources."""
    path = Path(path)
    for source in sources:
        was, now = Path(source["path"]), Path(os.path.normpath(out.resolve() / source["from_here"]))
        for old_folder, new_folder in zip(was.parents, now.parents, strict=False):
            if path.is_relative_to(old_folder) and (moved := new_folder / path.relative_to(old_folder)).exists():
                return moved
    return path
