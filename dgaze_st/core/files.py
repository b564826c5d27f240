"""Naming, writing and versioning files, so that a crash loses nothing."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

from dgaze_st.core.errors import UserError

PathLike = str | os.PathLike[str]
SIGNATURE = "written by dgaze_st"
"""In the file that marks a folder as ours. A user may well have a dataset.json or a report.md of their own."""
_PARTIAL = ".partial-"


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(_PARTIAL + path.name)
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    write_text(path, json.dumps(content, indent=2) + "\n")


def write_record(path: Path, format_version: int, content: Mapping[str, Any]) -> None:
    write_json(path, {"about": SIGNATURE, "format_version": format_version, **content})


def write_page(path: Path, markdown: str) -> None:
    write_text(path, f"<!-- {SIGNATURE} -->\n{markdown}\n")


class _Record(dict[str, Any]):
    """Users open these files too, so an entry that is gone is theirs to mend."""

    def __init__(self, path: Path, entries: Mapping[str, Any]) -> None:
        super().__init__(entries)
        self.path = path

    def __missing__(self, name: str) -> NoReturn:
        raise UserError(f"{self.path} is damaged, or was not written by dgaze_st: it has no entry {name!r}.")


def read_versioned_json(path: Path, newest_version: int) -> dict[str, Any]:
    try:
        content: dict[str, Any] = _Record(path, json.loads(path.read_bytes()))
        version = content["format_version"]
    except (ValueError, TypeError) as error:
        raise UserError(f"{path} is damaged, or was not written by dgaze_st ({error}).") from error
    check_version(path, version, newest_version)
    return content


def check_version(path: Path, version: object, newest_version: int) -> None:
    if version not in range(1, newest_version + 1):
        raise UserError(f"{path} has format version {version}; this release reads up to {newest_version}. Upgrade it.")


def digest(*parts: object) -> str:
    """For names and hashes whose digits stored folders fix. What a result was made from is `identity.fingerprint`."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def safe_name(name: str) -> str:
    """A file name for a driver, clip or trip: it stays in its folder, and no two names share one on any system."""
    if re.fullmatch(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,59}", name):
        return name
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}~{digest(name)[:8]}"
