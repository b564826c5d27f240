"""A trip: a driver's recording and what goes with it. `prepare`, `apply` and `calibrate` share it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.errors import check_number
from dgaze_st.core.screen import Screen
from dgaze_st.vision.pairing import file_partners, road_times_s
from dgaze_st.vision.recording import Recording, RecordingLike
from dgaze_st.vision.video import Video

LONGEST_FRAME_S = 0.5
"""A longer wait for the next frame is a gap in the recording, unless the camera is always that slow."""
RECORDINGS = ["driver_video", "road_video"]
TABLES = ["labels", "angles", "objects", "segments"]


@dataclass(frozen=True)
class Trip:
    name: str
    driver: str
    driver_video: Recording
    road_video: Recording | None = None
    offset_s: float = 0.0
    """A moment's time in the road video, less its time in the driver video."""
    labels: Path | None = None
    angles: Path | None = None
    objects: Path | None = None
    seat: Seat | None = None
    split: str | None = None
    segments: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The trips table's own columns, such as a condition, as text. An empty cell is an empty string."""
    file_by_file: bool = False
    """Each of the road's files is known to start with the driver's file of the same number."""

    def __post_init__(self) -> None:
        check_number("--offset", self.offset_s)
        for name in RECORDINGS:
            if source := getattr(self, name):
                object.__setattr__(self, name, Recording.of(source))

    @classmethod
    def of(cls, driver_video: RecordingLike, road_video: RecordingLike | None = None, offset_s: float = 0.0) -> Self:
        """Named after the driver's file or folder."""
        driver = Recording.of(driver_video)
        name = Path(driver.name).stem if len(driver.files) == 1 else driver.name
        return cls(name, name, driver, Recording.of(road_video) if road_video else None, offset_s)

    def absolute(self) -> Self:
        """For a worker, whose working directory is its own."""
        files: dict[str, Any] = {name: at.absolute() for name in RECORDINGS + TABLES if (at := getattr(self, name))}
        return replace(self, **files)

    def screen(self, default: Screen) -> Screen:
        """The size of the road video, if there is one."""
        return Screen(*Video(self.road_video).size) if self.road_video else default

    def pair_with_road(self, times_s: pd.Series) -> pd.DataFrame:
        """The road frame nearest in time to each driver frame, and its own time. Rows that have none are left out."""
        numbers, own_times_s = np.full(len(times_s), -1), np.zeros(1)
        if self.road_video:
            road = Video(self.road_video)
            own_times_s, shared_s = (
                road.frame_times_s(),
                road_times_s(road, Video(self.driver_video), self.file_by_file),
            )
            if len(usable := np.flatnonzero(~np.isnan(shared_s))):
                nearest = nearest_frames(shared_s[usable], times_s.to_numpy() + self.offset_s)
                numbers = np.where(nearest >= 0, usable[nearest], -1)
        paired = pd.DataFrame({"road_frame": pd.array(numbers, "Int64"), "road_time_s": own_times_s[numbers]})
        return paired[numbers >= 0]

    def notes(self) -> list[str]:
        """What a user should know of the recordings, besides damage to the driver's. No frames are decoded for it."""
        driver = Video(self.driver_video)
        notes = driver.notes
        if self.road_video:
            road = Video(self.road_video)
            notes += [*road.notes, *([f"In the road video, {road.stated_damage}"] if road.stated_damage else [])]
            partners = file_partners(road, driver, self.file_by_file)
            if partners is not None and partners.tolist() != list(range(len(driver.timeline.spans))):
                notes.append(
                    "Some files of one camera have none of the other. The rest pair by their dates or numbers."
                )
            if self.road_video.absolute() == self.driver_video.absolute():
                notes.append("The road video is the driver video. If it shows both, give --region and --road-region.")
        return list(dict.fromkeys(notes))


def nearest_frames(frame_times_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """The number of the frame nearest to each time. It is -1 outside the video, and where frames are missing."""
    nearest = np.searchsorted((frame_times_s[:-1] + frame_times_s[1:]) / 2, times_s)
    interval_s = np.median(np.diff(frame_times_s)) if len(frame_times_s) > 1 else 0
    inside = (times_s >= frame_times_s[0] - interval_s / 2) & (times_s <= frame_times_s[-1] + interval_s)
    near = abs(frame_times_s[nearest] - times_s) <= max(interval_s, LONGEST_FRAME_S / 2)
    return np.where(inside & near, nearest, -1)
