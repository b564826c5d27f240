"""The CSV files that dgaze_st writes and reads back. Users' own tables go through `user_tables`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import atomic

POINT = ["x", "y"]
BOX = ["x1", "y1", "x2", "y2"]
RADIUS = "radius_px"
ANGLES = ["pitch_deg", "yaw_deg"]
GAZE_DIRECTION = ["gaze_pitch_deg", "gaze_yaw_deg"]
"""A label, like the point. `ANGLES` are estimates, which PoG starts from."""
ZONE = "zone"
OTHER_TARGETS = [*GAZE_DIRECTION, ZONE]
TARGETS = [*POINT, *OTHER_TARGETS]
HEAD_POSE = ["head_pitch_deg", "head_yaw_deg", "head_roll_deg"]
EYE_FEATURES = ["pupil_dx", "pupil_dy", "eye_openness"]
EYES = ["left_eye", "right_eye"]
CROPS = ["face", *EYES]
SPLITS = ["set1", "set2", "set3", "unseen"]
OK = "ok"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

_TEXT = [
    *("sample_id", "driver", "clip", "trip", "status", "split", "source", "angle_source"),
    *("object", "group", ZONE, "predicted", *CROPS),
]


def has_label(rows: pd.DataFrame) -> pd.Series:
    """Which rows have a point, a direction or a zone."""
    return rows.filter(TARGETS).notna().any(axis=1)


def read_table(path: Path, text: Sequence[str] = (), single: Sequence[str] = (), **dialect: Any) -> pd.DataFrame:
    """Read one of our own files. Names stay text (`007`, `NA`), and only an empty cell is missing.

    For a long table, name its measurements in `single`. They get seven digits, and the file is read bit by bit.
    """
    try:
        return pd.read_csv(
            path,
            dtype=dict.fromkeys([*_TEXT, *text], "str") | dict.fromkeys(single, "float32"),
            keep_default_na=False,
            na_values=[""],
            low_memory=bool(single),
            **dialect,
        )
    except ValueError as error:
        raise UserError(f"{path} is damaged: {error}") from error


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_pieces(path, [table])


def write_pieces(path: Path, pieces: Iterable[pd.DataFrame]) -> None:
    """A table that is too long to hold whole. Its pieces have the same columns."""
    with atomic(path) as partial:
        for number, piece in enumerate(pieces):
            piece.to_csv(partial, mode="a" if number else "w", header=not number, index=False, lineterminator="\n")


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any text, in a cell or a header, that a spreadsheet would run as a formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell

    texts = {name: table[name].map(as_text) for name in table.select_dtypes(["str", "object"])}
    return table.assign(**texts).rename(columns=as_text)
