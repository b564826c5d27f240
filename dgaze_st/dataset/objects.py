"""Objects on the road image, as users bring them: boxes in a table, boxes or masks in COCO JSON, or DGAZE's boxes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.sheets import note
from dgaze_st.core.tables import BOX
from dgaze_st.core.user_tables import (
    columns_among,
    read_user_table,
    refuse_rows,
    refuse_two_spellings,
    require_counts,
    require_filled,
)
from dgaze_st.dataset.coco import read_coco
from dgaze_st.dataset.dgaze import read_labels
from dgaze_st.dataset.roboflow import sampling_interval_s
from dgaze_st.vision.recording import Recording, RecordingLike
from dgaze_st.vision.video import Video

COLUMNS = ["clip", "frame", "last_frame", "class", *BOX, "mask"]
DGAZE_CLASS = "target"
"""DGAZE's files do not say what is in a box."""
_REQUIRED = ["frame", "class", *BOX]


def read_objects(path: Path, screen: Screen | None = None) -> pd.DataFrame:
    """A row per object and road frame, or per run of frames up to `last_frame`. COCO's are scaled to the `screen`."""
    return _tidy(_read(path, screen))


def read_road_objects(path: Path, road: RecordingLike, trip: str) -> pd.DataFrame:
    """The objects on one road video. Where the file covers several, its `clip` names the trip or that video."""
    video = Video(road)
    table = _read(path, Screen(*video.frame_at(0).size))
    if clips := list(table["clip"].dropna().unique()):
        stem = _letters(Recording.of(road).path.stem)
        own = [trip] if trip in clips else [clip for clip in clips if _letters(clip) == stem]
        if not own:
            raise UserError(
                f"{path} covers the clips {', '.join(map(str, clips))[:200]}, but none of them names the trip {trip!r} "
                "or its road video."
            )
        table = table[table["clip"].isna() | table["clip"].isin(own)]
    times_s = video.frame_times_s()
    if "image" in table and table["image"].notna().any():
        table = _from_samples(path, table, video, times_s)
    if (last := table["frame"].max()) >= len(times_s):
        counts = f"{path} has objects up to frame {last:.0f}, but {road} has {len(times_s):,} frames, counted from 0."
        if table["frame"].min() >= len(times_s):
            raise UserError(counts)
        note(counts)
    if "image" in table and "last_frame" not in table and (covered := table["frame"].nunique()) < len(times_s) / 2:
        note(f"{path} has objects on {covered:,} of the {len(times_s):,} road frames. The rest get the object 'none'.")
    return _tidy(table)


def dgaze_objects(labels: pd.DataFrame) -> pd.DataFrame:
    boxes = labels.reindex(columns=["clip", "frame", *(f"box_{name}" for name in BOX)]).set_axis(
        ["clip", "frame", *BOX], axis=1
    )
    return boxes.assign(**{"class": DGAZE_CLASS, "last_frame": boxes["frame"], "mask": None}).dropna(subset=BOX)


def _read(path: Path, screen: Screen | None) -> pd.DataFrame:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    if path.suffix.lower() == ".json":
        return read_coco(path, screen)
    if path.suffix == ".npy" or (path.suffix == ".txt" and not columns_among(path, _REQUIRED)):
        return dgaze_objects(read_labels(path).reset_index(names="frame"))
    return _read_boxes(path).reindex(columns=COLUMNS)


def _tidy(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reindex(columns=COLUMNS)
    table = table.assign(last_frame=table["last_frame"].fillna(table["frame"]))
    return table.astype({"frame": int, "last_frame": int, **dict.fromkeys(BOX, float)})


def _letters(name: object) -> str:
    """Roboflow turns the spaces and marks in a name into hyphens."""
    return re.sub(r"[\W_]", "", str(name)).casefold()


def _read_boxes(path: Path) -> pd.DataFrame:
    """A header alone is a detector's answer that it saw nothing."""
    numbers = ["frame", "last_frame", *BOX]
    table = read_user_table(path, _REQUIRED, numbers, optional=["clip"], others=False, allow_empty=True)
    require_filled(path, table, _REQUIRED)
    require_counts(path, table, ["frame", "last_frame"])
    refuse_two_spellings(table["class"].unique(), "classes")
    refuse_rows(path, table.get("last_frame", np.inf) < table["frame"], "last_frame comes before frame")
    refuse_rows(path, (table["x2"] < table["x1"]) | (table["y2"] < table["y1"]), "x2 and y2 must be the far corner")
    if len(table) and table[BOX].max(axis=None) <= 1:
        raise UserError(f"{path}: every box lies between 0 and 1. They must be in pixels on the road image.")
    return table


def _from_samples(path: Path, table: pd.DataFrame, road: Video, times_s: np.ndarray) -> pd.DataFrame:
    """Images that Roboflow took from the video at some rate each stand for the frames that are nearest to them."""
    images = table.dropna(subset="image").drop_duplicates("image")[["frame", "image", "placement"]]
    present = [each for each in images.itertuples(index=False, name=None) if each[1].is_file()]
    if not present:
        note(
            f"the numbers of the images in {path} are taken as frames. If Roboflow took fewer frames than the video "
            "has, keep its images beside the file, and their frames will be found."
        )
        return table
    interval_s = sampling_interval_s(present, road, times_s)
    if interval_s is None:
        return table
    note(f"the images of {path} were taken from the road video every {interval_s:.3g} s.")
    first, after = (np.searchsorted(times_s, (table["frame"] + half) * interval_s) for half in (-0.5, 0.5))
    return table.assign(frame=first, last_frame=after - 1)
