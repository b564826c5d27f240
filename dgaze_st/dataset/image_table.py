"""A user's table of photos or ready-cut crops, as clips."""

from functools import partial
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import ANGLES, CROPS, HEAD_POSE, POINT, SPLITS
from dgaze_st.core.user_tables import (
    existing_files,
    one_of,
    read_user_table,
    refuse_lookalikes,
    refuse_rows,
    require_filled,
    require_together,
)
from dgaze_st.dataset.clips import Clip, Seen
from dgaze_st.dataset.outside_angles import ANGLE_COLUMNS, check_tool, convert_angles

IMAGES = ["image", *CROPS]
DEFAULT_CLIP = "images"
_ROWS_PER_PART = 500
"""A long clip is cut into parts, so that an interruption loses little."""


def image_table_clips(path: Path, tool: AngleTool) -> list[Clip]:
    check_tool(path, tool)
    table = read_user_table(path, ["driver"], numbers=[*POINT, *ANGLE_COLUMNS[tool], *HEAD_POSE, "success"])
    _check(path, table)
    table = table.assign(**convert_angles(path, table, tool))
    given = table.reindex(columns=[*IMAGES, *ANGLES, "clip"]).astype(object)
    table["clip"] = given["clip"].fillna(DEFAULT_CLIP)
    table["frame"] = table.groupby(["driver", "clip"]).cumcount()
    table["source"] = given["image"].fillna(given["face"])
    table["source_line"] = table.index
    media = pd.DataFrame({"frame": table["frame"], **{name: existing_files(path, given[name]) for name in IMAGES}})
    has_angles = given[[*ANGLES, "left_eye", "right_eye"]].notna().any(axis=1)

    parts = table.drop(columns=IMAGES, errors="ignore").groupby(
        [table["driver"], table["clip"], table["frame"] // _ROWS_PER_PART], sort=False
    )
    return [
        Clip(driver, clip, media.loc[rows.index], partial(_annotate, rows), not has_angles[rows.index].all())
        for (driver, clip, _), rows in parts
    ]


def _annotate(rows: pd.DataFrame, _: Seen) -> pd.DataFrame:
    return rows.drop(columns=["driver", "clip"])


def _check(path: Path, table: pd.DataFrame) -> None:
    pictures = [name for name in ("image", "face") if name in table]
    if not pictures:
        raise UserError(f"{path} needs a column 'image' or 'face'. Its columns are: {', '.join(table.columns)}.")
    refuse_rows(path, table[pictures].isna().all(axis=1), f"{' or '.join(pictures)} is empty")
    require_filled(path, table, ["driver"])
    require_together(path, table, *POINT)
    refuse_lookalikes(
        path, table.drop(columns=ANGLE_COLUMNS[AngleTool.OPENFACE], errors="ignore"), {"x": "x", "y": "y"}
    )
    if "split" in table:
        table["split"] = one_of(path, table["split"], SPLITS)
