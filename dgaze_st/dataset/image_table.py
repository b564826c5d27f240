"""A user's table of photos or ready-cut crops, as clips."""

from functools import partial
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import ANGLES, CROPS, EYES, GAZE_DIRECTION, HEAD_POSE, POINT, SPLITS, ZONE
from dgaze_st.core.user_tables import (
    existing_files,
    one_of,
    read_user_table,
    refuse_lookalikes,
    refuse_rows,
    refuse_two_spellings,
    require_filled,
    require_together,
)
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.outside_angles import ANGLE_COLUMNS, check_tool, convert_angles

IMAGES = ["image", *CROPS]
DEFAULT_CLIP = "images"
_ROWS_PER_PART = 500
"""A long clip is cut into parts, so that an interruption loses little."""


def image_table_clips(path: Path, tool: AngleTool) -> list[Clip]:
    check_tool(path, tool)
    numbers = [*POINT, *GAZE_DIRECTION, *ANGLE_COLUMNS[tool], *HEAD_POSE, "success"]
    table = read_user_table(path, ["driver"], numbers=numbers)
    _check(path, table)
    given = table.reindex(columns=IMAGES).astype(object)
    table = table.assign(**convert_angles(path, table, tool), source=given["image"].fillna(given["face"]))
    files = pd.DataFrame({name: existing_files(path, given[name]) for name in IMAGES})
    return clips_of_rows(table.drop(columns=IMAGES, errors="ignore").assign(source_line=table.index), files)


def clips_of_rows(table: pd.DataFrame, files: pd.DataFrame) -> list[Clip]:
    """`table` has each row's `driver` and labels, and `files` its images."""
    table = table.assign(clip=table.reindex(columns=["clip"])["clip"].astype(object).fillna(DEFAULT_CLIP))
    table["frame"] = table.groupby(["driver", "clip"]).cumcount()
    media = files.reindex(columns=IMAGES).assign(frame=table["frame"])
    has_angles = table.reindex(columns=ANGLES).join(media[EYES]).notna().any(axis=1)
    parts = table.groupby([table["driver"], table["clip"], table["frame"] // _ROWS_PER_PART], sort=False)
    return [
        Clip(driver, clip, media.loc[rows.index], partial(_annotate, rows), not has_angles[rows.index].all())
        for (driver, clip, _), rows in parts
    ]


def _annotate(rows: pd.DataFrame, _: Detections) -> pd.DataFrame:
    return rows.drop(columns=["driver", "clip"])


def _check(path: Path, table: pd.DataFrame) -> None:
    pictures = [name for name in ("image", "face") if name in table]
    if not pictures:
        raise UserError(f"{path} needs a column 'image' or 'face'. Its columns are: {', '.join(table.columns)}.")
    refuse_rows(path, table[pictures].isna().all(axis=1), f"{' or '.join(pictures)} is empty")
    require_filled(path, table, ["driver"])
    require_together(path, table, *POINT)
    require_together(path, table, *GAZE_DIRECTION)
    refuse_rows(
        path, (table.reindex(columns=GAZE_DIRECTION).abs() > (90, 180)).any(axis=1), "this is no gaze direction"
    )
    refuse_lookalikes(
        path, table.drop(columns=ANGLE_COLUMNS[AngleTool.OPENFACE], errors="ignore"), {"x": "x", "y": "y"}
    )
    if ZONE in table:
        refuse_two_spellings(table[ZONE].dropna().unique(), "zones")
    if "split" in table:
        table["split"] = one_of(path, table["split"], SPLITS)
