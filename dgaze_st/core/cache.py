"""Remembering slow work, so that a command that is run again goes on where it stopped."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.files import write_json
from dgaze_st.core.folders import one_worker_at_a_time
from dgaze_st.core.tables import read_table, write_table

TableWithNotes = tuple[pd.DataFrame, dict[str, Any]]
_DECIMALS = 5


def cached_table(path: Path, fingerprint: str, work: Callable[[], TableWithNotes]) -> TableWithNotes:
    """A table and notes about it, from `work` unless they are on disk with this fingerprint.

    Both are always read back from disk, so a first run and a resumed one give the same digits.
    """
    notes_path = path.with_suffix(".json")
    with one_worker_at_a_time(path):
        stored = json.loads(notes_path.read_bytes()) if path.exists() and notes_path.exists() else {}
        if stored.get("fingerprint") != fingerprint:
            table, notes = work()
            notes_path.unlink(missing_ok=True)
            write_table(path, table.round(_DECIMALS))
            write_json(notes_path, {"fingerprint": fingerprint, "notes": notes})
        return read_table(path), json.loads(notes_path.read_bytes())["notes"]
