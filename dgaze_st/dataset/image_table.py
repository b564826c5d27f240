"""A user's table of photos or ready-cut crops, as clips."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.tables import CROPS, EYES, GAZE_DIRECTION, HEAD_POSE, POINT, SPLITS, ZONE
from dgaze_st.core.user_tables import (
    existing_files,
    one_of,
    read_user_table,
    refuse_radians,
    refuse_rows,
    refuse_two_spellings,
    require_filled,
    require_together,
)
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.outside_angles import ANGLE_COLUMNS, check_tool, convert_angles

IMAGES = ["image", *CROPS]
DEFAULT_CLIP = "images"
_OUR_NAMES = ["frame", "source", "source_line"]
_OPENFACES_OWN = r"face_id|gaze_[01]_[xyz]|(eye_lmk_)?[xyzXYZ]_\d+|p_\w+"
_BLANK_BYTES = 500
"""A smaller file is a blank that stands in for a photo, and may well be the same for everyone."""
_ROWS_PER_PART = 500
"""A long clip is cut into parts, so that an interruption loses little."""


def image_table_clips(path: Path, tool: AngleTool) -> list[Clip]:
    check_tool(path, tool)
    openface = tool == AngleTool.OPENFACE
    numbers = [*POINT, *GAZE_DIRECTION, *ANGLE_COLUMNS[tool], *HEAD_POSE, *["success"] * openface]
    optional = [*IMAGES, "clip", "split", ZONE]
    table = read_user_table(path, ["driver"], numbers, optional=optional, unread=_OPENFACES_OWN if openface else None)
    _check(path, table)
    table = table.rename(columns={name: f"source_{name}" for name in _OUR_NAMES if f"source_{name}" not in table})
    given = table.reindex(columns=IMAGES).astype(object)
    table = table.assign(**convert_angles(path, table, tool), source=given["image"].fillna(given["face"]))
    files = pd.DataFrame({name: existing_files(path, given[name]) for name in IMAGES})
    return clips_of_rows(table.drop(columns=IMAGES, errors="ignore").assign(source_line=table.index), files)


def clips_of_rows(table: pd.DataFrame, files: pd.DataFrame) -> list[Clip]:
    """`table` has each row's `driver` and labels, and `files` its images."""
    table = table.assign(clip=table.reindex(columns=["clip"])["clip"].astype(object).fillna(DEFAULT_CLIP))
    table["frame"] = table.groupby(["driver", "clip"]).cumcount()
    media = files.reindex(columns=IMAGES).assign(frame=table["frame"])
    has_angles = table.reindex(columns=["angle_source"]).join(media[EYES]).notna().any(axis=1)
    parts = table.groupby([table["driver"], table["clip"], table["frame"] // _ROWS_PER_PART], sort=False)
    return [
        Clip(driver, clip, media.loc[rows.index], partial(_annotate, rows), not has_angles[rows.index].all())
        for (driver, clip, _), rows in parts
    ]


def refuse_shared_photos(clips: Sequence[Clip]) -> None:
    """A photo, or a copy of it, under two drivers could be both trained on and tested on."""
    photos = pd.DataFrame(
        [
            (clip.driver, file, Path(file).stat().st_size)
            for clip in clips
            if isinstance(clip.media, pd.DataFrame)
            for file in clip.media["image"].fillna(clip.media["face"])
        ],
        columns=["driver", "file", "size"],
    )
    owners: dict[str, tuple[str, str]] = {}
    for driver, file, size in photos[photos.groupby("size")["driver"].transform("nunique") > 1].to_numpy():
        content = fingerprint(Path(file)) if size > _BLANK_BYTES else str(Path(file).resolve())
        first_driver, first_file = owners.setdefault(content, (driver, file))
        if first_driver != driver:
            copy = f", as {first_file}," if first_file != file else ""
            raise UserError(
                f"The photo {file} of the driver {driver!r} is also{copy} under the driver {first_driver!r}. A photo "
                "can be of only one."
            )


def _annotate(rows: pd.DataFrame, _: Detections) -> pd.DataFrame:
    return rows.drop(columns=["driver", "clip"])


def _check(path: Path, table: pd.DataFrame) -> None:
    pictures = [name for name in ("image", "face") if name in table]
    if not pictures:
        raise UserError(
            f"{path} needs a column 'image' or 'face', or for trips 'driver_video'. "
            f"Its columns are: {', '.join(table.columns)}."
        )
    refuse_rows(path, table[pictures].isna().all(axis=1), f"{' or '.join(pictures)} is empty")
    require_filled(path, table, ["driver"])
    require_together(path, table, *POINT)
    require_together(path, table, *GAZE_DIRECTION)
    refuse_rows(
        path, (table.reindex(columns=GAZE_DIRECTION).abs() > [90, 180]).any(axis=1), "this is no gaze direction"
    )
    for columns in (GAZE_DIRECTION, HEAD_POSE):
        refuse_radians(path, table.reindex(columns=columns))
    if ZONE in table:
        refuse_two_spellings(table[ZONE].dropna().unique(), "zones")
    if "split" in table:
        table["split"] = one_of(path, table["split"], SPLITS)
