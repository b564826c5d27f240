"""Whose an output folder is: never the user's own, never two commands' at once, never two settings'."""

import json
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import SIGNATURE

_LOCK = ".lock"
_STAGING = ".staging-"


@contextmanager
def claim_folder(folder: Path, marker: str) -> Iterator[None]:
    """Lock an output folder that is new, empty, or ours already, which the file `marker` shows."""
    if folder.exists() and not folder.is_dir():
        raise UserError(f"{folder} is a file, but the output needs a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not _is_signed(folder / marker) and any(not entry.name.startswith(".") for entry in folder.iterdir()):
        raise UserError(
            f"{folder} holds other files (it has no {marker} of ours). Choose a new or empty folder for --out."
        )
    try:
        lock = FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout as error:
        raise UserError(f"Another dgaze-st is writing to {folder}. Wait for it, or choose another --out.") from error
    with lock:
        yield


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """An empty place inside a claimed folder, where results wait until `publish` puts them all in place."""
    for left_by_a_kill in folder.glob(f"{_STAGING}*"):
        shutil.rmtree(left_by_a_kill, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=folder, ignore_cleanup_errors=True) as name:
        Path(name).chmod(folder.stat().st_mode)  # A cluster's workers may run as another user of the group.
        yield Path(name)


def publish(staging: Path, folder: Path, last: str, stale: Iterable[Path] = ()) -> None:
    """Move the staged files into the folder and delete the `stale` ones: all of that, or none if a step fails.

    The file `last` leaves first and comes last, so that even a kill leaves no mixture that looks finished.
    """
    staged = [path.relative_to(staging) for path in staging.rglob("[!.]*") if path.is_file()]
    staged.sort(key=lambda path: path == Path(last))
    earlier = dict.fromkeys([*(folder / path for path in reversed(staged)), *stale])
    moves = [(path, staging / f".earlier-{number}") for number, path in enumerate(earlier) if path.is_file()]
    moves += [(staging / path, folder / path) for path in staged]
    with ExitStack() as undo:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()


def _is_signed(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(100)


def one_worker_at_a_time(path: Path) -> FileLock:
    """A cluster's worker finishes its clip even when the command is gone, so the next command waits for it."""
    return FileLock(path.with_name(f".{path.name}{_LOCK}"))


def refuse_to_replace(path: Path) -> None:
    """For an output that is a single file, and so may be one of the user's."""
    if path.exists():
        raise UserError(f"{path} exists already. Delete it, or name another file for --out.")


def refuse_other_settings(folder: Path, stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> None:
    """Stop before results made with two different settings meet in one folder."""
    changes = [
        f"{name} is {stored.get(name)} there, not {value}"
        for name, value in json.loads(json.dumps(wanted)).items()
        if stored.get(name) != value
    ]
    if changes:
        raise UserError(f"{folder} was made with other settings: {'; '.join(changes)}. Use those, or another --out.")
