"""What zones are learned from: each frame's head, eyes and eye crops, put on one scale for each driver."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.tables import HEAD_POSE, POINT
from dgaze_st.trips.gaze import DIRECTION, estimate_gaze
from dgaze_st.trips.measuring import read_appearance
from dgaze_st.trips.results import MeasuredTrip, Request
from dgaze_st.vision.observation import EYES_CLOSED

_EYES = ["iris_dx", "iris_dy", "pupil_dx", "pupil_dy", "eye_openness", "lid_gap"]
CUES = [*DIRECTION, *HEAD_POSE, *_EYES, *POINT]
_COMPONENTS = 8
_SAMPLE = 4000
_DEGREES_PER_UNIT = 10


@dataclass(frozen=True, eq=False)
class Cues:
    """One trip's measurements, a row for each frame."""

    trip: str
    driver: str
    frames: pd.DataFrame
    """`time_s`, `status` and `CUES`."""
    appearance: np.ndarray
    """Both eyes as small grey pictures; zeros where they were not seen."""


@dataclass(frozen=True, eq=False)
class Features:
    """One trip's cues as the classifier takes them."""

    trip: str
    driver: str
    times_s: np.ndarray
    seen: np.ndarray
    """The frames with a direction."""
    closed: np.ndarray
    """The frames whose eyes seem closed for longer than a blink. A look at the lap may be among them."""
    shared: np.ndarray
    """The direction from forward, which means the same for every driver."""
    own: np.ndarray
    """Every cue, in this driver's standard deviations, and the eye crops' principal components."""


def trip_cues(measured: MeasuredTrip, folder: Path, request: Request) -> Cues:
    gaze = estimate_gaze(measured, request).frames
    frames = measured.frames.reindex(columns=["time_s", "status", *CUES]).assign(**gaze[["status", *DIRECTION]])
    return Cues(measured.trip.name, measured.trip.driver, frames, read_appearance(folder))


def study_features(cues: Sequence[Cues]) -> list[Features]:
    by_trip = {}
    for driver in {each.driver for each in cues}:
        by_trip |= {each.trip: each for each in _driver_features([each for each in cues if each.driver == driver])}
    return [by_trip[each.trip] for each in cues]


def _driver_features(trips: Sequence[Cues]) -> list[Features]:
    frames = pd.concat([each.frames for each in trips])
    values = frames[CUES].astype(float)
    own = ((values - values.median()) / values.std()).clip(-4, 4).fillna(0).to_numpy(np.float32)
    eyes = np.concatenate([each.appearance.reshape(len(each.frames), -1) for each in trips]).astype(np.float32)
    if (cropped := eyes.any(axis=1)).sum() > _COMPONENTS:
        eyes = (eyes - eyes[cropped].mean(axis=0)) * cropped[:, None]
        axes = np.linalg.svd(eyes[cropped][:: 1 + cropped.sum() // _SAMPLE], full_matrices=False)[2][:_COMPONENTS]
        components = eyes @ axes.T
        own = np.hstack([own, components / (components[cropped].std(axis=0).max() + 1e-6)])
    ends = np.cumsum([len(each.frames) for each in trips])[:-1]
    return [
        Features(
            each.trip,
            each.driver,
            each.frames["time_s"].to_numpy(),
            each.frames[DIRECTION[0]].notna().to_numpy(),
            (each.frames["status"] == EYES_CLOSED).to_numpy(),
            each.frames[DIRECTION].fillna(0).to_numpy(np.float32) / _DEGREES_PER_UNIT,
            part,
        )
        for each, part in zip(trips, np.split(own, ends), strict=True)
    ]
