"""What a result was made from, by content: the one fingerprint that every cache, folder and run keeps."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from platformdirs import user_cache_path

from dgaze_st.core.console import progress
from dgaze_st.core.files import write_json
from dgaze_st.core.folders import one_worker_at_a_time
from dgaze_st.core.tables import write_pieces

_CHARACTERS = 16
_CHUNK_BYTES = 2**20
_OPENING_BYTES = 50_000
"""Opening a file takes about as long as hashing this much."""
_WORTH_REMEMBERING_BYTES, _WORTH_REMEMBERING_CELLS = 20 * 10**6, 500_000
_SETTLED_NS = 2 * 10**9
"""The coarsest clock of a file system. A file changed more recently could change again and keep its time."""


class Files(list[str]):
    """Absolute paths of files. It counts as the same list of `Path`s does, and is ten times as fast."""


def fingerprint(*parts: object) -> str:
    """Sixteen characters that change whenever the content of a part does, and are the same on every machine.

    A `Path` stands for its bytes, wherever it lies and whatever its name or date; a folder, for the files in it
    and their names. A string is only ever text, in a table too. Dataclasses, mappings, sequences, tables and
    arrays count by what they hold; a field with `compare=False` does not count.
    One file alone gives the start of its SHA-256.
    """
    files: list[str] = []
    outline = _outline(parts, files)
    content = _content_of(files)
    return (content if outline == [{"file": 0}] else _sha256(json.dumps([outline, content])))[:_CHARACTERS]


def _outline(part: object, files: list[str]) -> object:
    """The part as JSON. Each of its files is added to `files`, and leaves only its number there."""
    if part is None or isinstance(part, str | bool):
        return part
    if isinstance(part, bytes):
        return {"bytes": hashlib.sha256(part).hexdigest()}
    if isinstance(part, Path):
        if part.is_dir():
            inside = {path.relative_to(part).as_posix(): path for path in part.rglob("[!.]*") if path.is_file()}
            return _outline(inside, files)
        files.append(str(part.absolute()))
        return {"file": len(files) - 1}
    if isinstance(part, Files):
        files += part
        return [{"file": number} for number in range(len(files) - len(part), len(files))]
    if isinstance(part, np.ndarray | np.generic):
        return _outline(part.tolist(), files)
    if isinstance(part, int | float | Fraction):
        return int(part) if part % 1 == 0 else float(part)
    if isinstance(part, pd.DataFrame | pd.Series):
        return {"table": _table_digest(pd.DataFrame(part))}
    if is_dataclass(part):
        return _outline({field.name: getattr(part, field.name) for field in fields(part) if field.compare}, files)
    if isinstance(part, Mapping):
        return {"keys": [[str(key), _outline(part[key], files)] for key in sorted(part, key=str)]}
    if isinstance(part, set | frozenset):
        return _outline(sorted(part), files)
    if isinstance(part, list | tuple):
        return [_outline(each, files) for each in part]
    raise TypeError(f"A {type(part).__name__} has no fingerprint.")


def _content_of(files: Sequence[str]) -> str:
    """Every byte is read once. As in Git, the answer then stands while the files' sizes, times and inodes do."""
    stamps = np.fromiter(map(_stamp, files), (np.int64, 4), len(files))
    read = partial(_read, files, sizes := stamps[:, 0].tolist())
    if sum(sizes) + _OPENING_BYTES * len(files) < _WORTH_REMEMBERING_BYTES:
        return read()
    settled = (abs(time.time_ns() - stamps[:, 1:3]) > _SETTLED_NS).all()
    return _remembered(files, stamps, read, keep=bool(settled))


def _stamp(path: str) -> tuple[int, int, int, int]:
    try:
        stat = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except FileNotFoundError:  # Whoever needs the file names it, with its row.
        return -1, 0, 0, 0
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino % 2**63


def _read(files: Sequence[str], sizes: Sequence[int]) -> str:
    """The SHA-256 of the files end to end. Where there are several, each starts with its size."""
    content = hashlib.sha256()
    if not files:
        return content.hexdigest()
    with progress("Checking files", sum(sizes) // _CHUNK_BYTES + len(files), "MB", delay_s=2) as bar:
        for path, size in zip(files, sizes, strict=True):
            if len(files) > 1 or size < 0:
                content.update(b"%d:" % size)
            if size > 0:
                with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                    while chunk := file.read(min(size, _CHUNK_BYTES)):
                        content.update(chunk)
                        bar.update()
    return content.hexdigest()


def _table_digest(table: pd.DataFrame) -> str:
    """Of its text, which is the same in every release of pandas. That takes far longer than pandas's own hash."""

    def work() -> str:
        return _sha256(table.to_csv(index=False, lineterminator="\n", float_format="%.12g"))

    if table.size < _WORTH_REMEMBERING_CELLS:
        return work()
    columns = list(map(repr, table.dtypes.items()))
    return _remembered(columns, pd.util.hash_pandas_object(table, index=False).to_numpy(), work)


def _remembered(names: Sequence[str], numbers: np.ndarray, work: Callable[[], str], keep: bool = True) -> str:
    """A SHA-256 from `work`, or from the user's cache if it has been worked out for these names and numbers."""
    key = _sha256("\0".join([*names, hashlib.sha256(numbers.tobytes()).hexdigest()]))
    note = user_cache_path("dgaze_st") / "fingerprints" / key
    with suppress(OSError):
        if len(known := note.read_text(encoding="ascii")) == len(key):
            return known
    digest = work()
    if keep:
        with suppress(OSError):  # Without a writable home, the work is done each time.
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(digest, encoding="ascii")
    return digest


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


TableWithNotes = tuple[pd.DataFrame, dict[str, Any]]
_DECIMALS = 5


def cached_notes(path: Path, fingerprint: str) -> dict[str, Any] | None:
    """The notes about a table that `keep_table` has kept with this fingerprint, or None if there is none."""
    notes_path = path.with_suffix(".json")
    stored = json.loads(notes_path.read_bytes()) if path.exists() and notes_path.exists() else {}
    return stored["notes"] if stored.get("fingerprint") == fingerprint else None


def keep_table(path: Path, fingerprint: str, work: Callable[[], tuple[Iterable[pd.DataFrame], dict[str, Any]]]) -> None:
    """Write the pieces of a table and notes about it, from `work`, unless they are there with this fingerprint.

    Their users always read them back from disk, so that a first run and a resumed one give the same digits.
    """
    notes_path = path.with_suffix(".json")
    with one_worker_at_a_time(path):
        if cached_notes(path, fingerprint) is None:
            pieces, notes = work()
            notes_path.unlink(missing_ok=True)
            write_pieces(path, (piece.round(_DECIMALS) for piece in pieces))
            write_json(notes_path, {"fingerprint": fingerprint, "notes": notes})
