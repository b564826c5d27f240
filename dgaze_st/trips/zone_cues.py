"""What zones are learned from: each frame's head, eyes and eye crops, put on one scale for each driver.

This is where the unlabelled frames are used. They give the scale, the ways in which the driver's eyes vary, and a
second estimate of the direction from the eye crops alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

from dgaze_st.core.tables import ANGLES, EYE_FEATURES
from dgaze_st.gaze.angles import head_angles_deg
from dgaze_st.trips.gaze import DIRECTION, HEAD_DIRECTION, estimate_gaze
from dgaze_st.trips.measuring import read_appearance
from dgaze_st.trips.results import MeasuredTrip, Request
from dgaze_st.trips.timing import smooth
from dgaze_st.vision.observation import BLINK, EYES_CLOSED, IRIS

ANGLE_CUES = [*DIRECTION, *HEAD_DIRECTION]
"""The first features. They count from forward, and so mean the same for every driver."""
_SMALL_CUES = ["head_roll_deg", *IRIS, *EYE_FEATURES, "lid_gap"]
CUES = [*ANGLE_CUES, *_SMALL_CUES]
_COMPONENTS, _COMPONENTS_FOR_DIRECTION = 8, 30
FEATURE_COUNT = len(CUES) + _COMPONENTS
_SMALL_CUE_SD, _APPEARANCE_SD = 0.5, 3.0
"""An angle's standard deviation is 1. The appearance's is that of all its components together."""
_APPEARANCE_SHARE = 0.4
_LEAST_ANGLE_SD_DEG = 1.0
_SAME_CAMERA_DEG = 6
_MOST_SDS = 5
_SAMPLE, _AT_ONCE = 4000, 20_000


@dataclass(frozen=True, eq=False)
class Cues:
    """One trip's measurements, a row for each frame."""

    trip: str
    driver: str
    frames: pd.DataFrame
    """`time_s`, `status` and `CUES`."""
    appearance: np.ndarray
    """Both eyes as small grey pictures; zeros where they were not seen."""
    forward_deg: tuple[float, ...] = (0, 0, 0, 0)
    """The angles to the camera from which `ANGLE_CUES` count."""


@dataclass(frozen=True, eq=False)
class Features:
    """One trip's cues as the classifier takes them."""

    trip: str
    driver: str
    times_s: np.ndarray
    values: np.ndarray
    """`CUES` in this driver's standard deviations, then the eye crops' principal components."""
    angle_sds_deg: np.ndarray
    seen: np.ndarray
    """The frames with a direction."""
    blink: np.ndarray
    """These have values from the frames round them."""
    closed: np.ndarray
    """The eyes seem closed for longer than a blink. A look at the lap may be among these frames."""
    continuous: bool
    """Whether neighbouring frames are alike. They are not in a time lapse, where smoothing would do harm."""


def trip_cues(measured: MeasuredTrip, folder: Path, request: Request) -> Cues:
    gaze = estimate_gaze(measured, request).frames
    frames = measured.frames.reindex(columns=["time_s", *_SMALL_CUES]).join(gaze[["status", *ANGLE_CUES]])
    head_deg = head_angles_deg(measured.frames).astype(float)
    forward_deg = (np.hstack([gaze[ANGLES], head_deg]) - gaze[ANGLE_CUES]).apply(lambda each: each.dropna().median())
    return Cues(measured.trip.name, measured.trip.driver, frames, read_appearance(folder), tuple(forward_deg))


def study_features(cues: Sequence[Cues], smoothing_s: float) -> list[Features]:
    by_trip: dict[str, Features] = {}
    for driver in {each.driver for each in cues}:
        own = [each for each in cues if each.driver == driver]
        by_trip |= {each.trip: each for each in _driver_features(own, smoothing_s)}
    return [by_trip[each.trip] for each in cues]


def _driver_features(trips: Sequence[Cues], smoothing_s: float) -> list[Features]:
    frames = pd.concat([each.frames for each in trips], ignore_index=True)
    seen = frames[DIRECTION[0]].notna().to_numpy()
    blink, closed = ((frames["status"] == status).to_numpy() for status in (BLINK, EYES_CLOSED))
    cues = frames[CUES].astype(float)
    cues[ANGLE_CUES] += np.repeat(_to_common_forward_deg(trips), [len(each.frames) for each in trips], axis=0)
    cues.loc[closed, DIRECTION] = cues.loc[closed, HEAD_DIRECTION].to_numpy()
    cues[_SMALL_CUES] -= cues[_SMALL_CUES].median()
    sds = cues[seen | closed].std()
    sds[ANGLE_CUES] = np.fmax(sds[ANGLE_CUES], _LEAST_ANGLE_SD_DEG)
    cues = (cues / sds).clip(-_MOST_SDS, _MOST_SDS).fillna(0)
    cues[_SMALL_CUES] *= _SMALL_CUE_SD
    values = _with_appearance(cues.to_numpy(np.float32), np.concatenate([each.appearance for each in trips]), seen)

    found, ends = [], np.cumsum([len(each.frames) for each in trips])
    for trip, end in zip(trips, ends, strict=True):
        rows, times_s = slice(end - len(trip.frames), end), trip.frames["time_s"].to_numpy()
        own = np.where((seen | closed)[rows, None], values[rows], np.nan)
        if continuous := _is_continuous(own[seen[rows], : len(DIRECTION)]):
            own = smooth(times_s, own, smoothing_s)
        own = pd.DataFrame(own).interpolate(limit_direction="both").fillna(0).to_numpy(np.float32)
        masks = (seen[rows], blink[rows], closed[rows])
        found.append(Features(trip.trip, trip.driver, times_s, own, sds[ANGLE_CUES].to_numpy(), *masks, continuous))
    return found


def _to_common_forward_deg(trips: Sequence[Cues]) -> np.ndarray:
    """For each of a driver's trips, what to add to its angles so that they count from the driver's usual forward.

    A small difference comes from what was looked at in the trip, and a large one from a camera that was moved.
    """
    forward_deg = pd.DataFrame([each.forward_deg for each in trips])
    apart_deg = (forward_deg - forward_deg.median()).fillna(0).to_numpy()
    return apart_deg * (np.linalg.norm(apart_deg[:, : len(DIRECTION)], axis=1, keepdims=True) < _SAME_CAMERA_DEG)


def _with_appearance(cues: np.ndarray, eyes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Add the eye crops' principal components, and mix into the direction what a regression on them makes of it.

    The regression cannot follow the landmarks' noise, so the mixture has less of it.
    """
    values = np.pad(cues, ((0, 0), (0, _COMPONENTS)))
    cropped = np.flatnonzero(eyes.reshape(len(eyes), -1).any(axis=1))
    usual = cropped[seen[cropped]]
    sample = usual[:: 1 + len(usual) // _SAMPLE]
    if len(sample) < 2 * _COMPONENTS_FOR_DIRECTION or not np.ptp(eyes[sample], axis=0).any():
        return values
    pca = PCA(_COMPONENTS_FOR_DIRECTION, svd_solver="covariance_eigh").fit(pixels := _normalised(eyes[sample]))
    mean = cues[sample, : len(DIRECTION)].mean(axis=0)
    slopes = np.linalg.lstsq(pca.transform(pixels), cues[sample, : len(DIRECTION)] - mean)[0]
    scale = _APPEARANCE_SD / np.sqrt(pca.explained_variance_[:_COMPONENTS].sum())
    for rows in np.array_split(cropped, 1 + len(cropped) // _AT_ONCE):
        components = pca.transform(_normalised(eyes[rows]))
        values[rows, len(CUES) :] = scale * components[:, :_COMPONENTS]
        values[rows, : len(DIRECTION)] += _APPEARANCE_SHARE * (
            mean + components @ slopes - cues[rows, : len(DIRECTION)]
        )
    return values


def _normalised(eyes: np.ndarray) -> np.ndarray:
    """Each eye at the same brightness and contrast, and both in one row."""
    pixels = eyes.reshape(*eyes.shape[:2], -1).astype(np.float32)
    pixels -= pixels.mean(axis=2, keepdims=True)
    return (pixels / (pixels.std(axis=2, keepdims=True) + 2)).reshape(len(eyes), -1)


def _is_continuous(directions: np.ndarray) -> bool:
    """Whether neighbouring frames correlate by over a half."""
    return len(directions) > 2 and bool((np.diff(directions, axis=0) ** 2).mean() < directions.var(axis=0).mean())
