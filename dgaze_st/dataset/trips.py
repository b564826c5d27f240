"""A user's own recordings: one trip, or a table of trips. `prepare` and `apply` read the same table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.files import PathLike
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import SPLITS
from dgaze_st.core.user_tables import (
    existing_files,
    one_of,
    read_user_table,
    refuse_lookalikes,
    refuse_rows,
    require_filled,
)
from dgaze_st.vision.video import Video

DRIVER_VIDEO = "driver_video"
LONGEST_FRAME_S = 0.5
"""A longer wait for the next frame is a gap in the recording, unless the camera is always that slow."""
_FILES = [DRIVER_VIDEO, "road_video", "labels", "angles", "objects"]
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"}


@dataclass(frozen=True)
class Trip:
    name: str
    driver: str
    driver_video: Path
    road_video: Path | None = None
    offset_s: float = 0.0
    """A moment's time in the road video, less its time in the driver video."""
    labels: Path | None = None
    angles: Path | None = None
    objects: Path | None = None
    seat: Seat | None = None
    split: str | None = None

    @classmethod
    def of(cls, driver_video: PathLike, road_video: PathLike | None = None, offset_s: float = 0.0) -> Self:
        path = Path(driver_video)
        return cls(path.stem, path.stem, path, Path(road_video) if road_video else None, offset_s)

    def absolute(self) -> Self:
        """For a worker, whose working directory is its own."""
        files: dict[str, Any] = {name: path.absolute() for name in _FILES if (path := getattr(self, name))}
        return replace(self, **files)

    def screen(self, default: Screen) -> Screen:
        """The size of the road video, if there is one."""
        return Screen(*Video(self.road_video).frame_at(0).size) if self.road_video else default

    def pair_with_road(self, times_s: pd.Series) -> pd.DataFrame:
        """The road frame nearest in time to each driver frame, and its own time. Rows that have none are left out."""
        numbers, road_times_s = np.full(len(times_s), -1), np.zeros(1)
        if self.road_video:
            road_times_s = Video(self.road_video).frame_times_s()
            numbers = nearest_frames(road_times_s, times_s.to_numpy() + self.offset_s)
        paired = pd.DataFrame({"road_frame": pd.array(numbers, "Int64"), "road_time_s": road_times_s[numbers]})
        return paired[numbers >= 0]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in _TABLE_SUFFIXES


def read_trips(path: Path) -> list[Trip]:
    table = read_user_table(path, [DRIVER_VIDEO], numbers=["offset_s"])
    refuse_lookalikes(path, table, {"road_video": "road", "offset_s": "offset", "labels": "label"})
    table = table.reindex(columns=[*_FILES, "trip", "driver", "offset_s", "seat", "split"]).astype(object)
    require_filled(path, table, [DRIVER_VIDEO])
    unnamed = table[DRIVER_VIDEO].str.replace("\\", "/")
    stems = unnamed.map(lambda cell: Path(cell).stem)
    table["trip"] = table["trip"].fillna(stems if stems.is_unique else unnamed.str.rsplit(".", n=1).str[0])
    refuse_rows(path, table["trip"].duplicated(), "an earlier row has this trip's name; give each its own in `trip`")
    table = table.assign(
        **{name: existing_files(path, table[name]) for name in _FILES},
        seat=one_of(path, table["seat"], list(Seat)),
        split=one_of(path, table["split"], SPLITS),
    )
    return [_trip(row.dropna()) for _, row in table.iterrows()]


def nearest_frames(frame_times_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """The number of the frame nearest to each time. It is -1 outside the video, and where frames are missing."""
    nearest = np.searchsorted((frame_times_s[:-1] + frame_times_s[1:]) / 2, times_s)
    interval_s = np.median(np.diff(frame_times_s)) if len(frame_times_s) > 1 else 0
    inside = (times_s >= frame_times_s[0] - interval_s / 2) & (times_s <= frame_times_s[-1] + interval_s)
    near = abs(frame_times_s[nearest] - times_s) <= max(interval_s, LONGEST_FRAME_S / 2)
    return np.where(inside & near, nearest, -1)


def _trip(row: pd.Series) -> Trip:
    files = {name: Path(row[name]) if name in row else None for name in _FILES[1:]}
    return Trip(
        row["trip"],
        row.get("driver", row["trip"]),
        Path(row[DRIVER_VIDEO]),
        road_video=files["road_video"],
        offset_s=row.get("offset_s", 0.0),
        labels=files["labels"],
        angles=files["angles"],
        objects=files["objects"],
        seat=Seat(row["seat"]) if "seat" in row else None,
        split=row.get("split"),
    )
