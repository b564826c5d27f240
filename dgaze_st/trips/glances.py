"""Each frame's area, and the glances and fixations that follow from it. It claims compliance with no standard."""

from array import array
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.tables import POINT, ZONE
from dgaze_st.gaze.angles import UNCERTAINTY
from dgaze_st.trips.areas import ROAD, UNKNOWN, Area, distances_deg
from dgaze_st.trips.gaze import DIRECTION, FACE_STATUS
from dgaze_st.trips.timing import INSTANT_S, frame_durations_s, in_blocks, smooth, steady_path, stretches
from dgaze_st.vision.eye_states import LONGEST_BLINK_S

SMOOTH_DIRECTION = [f"{name}_smooth" for name in DIRECTION]
SMOOTH_POINT = [f"{name}_smooth" for name in POINT]
COLUMNS = [
    *("kind", "area", "on_road", "start_s", "end_s", "duration_s", "first_frame", "last_frame"),
    *(*DIRECTION, *POINT, "bridged_s", "whole"),
]
_TIMED = [
    *("frame", "time_s", "status", FACE_STATUS, "area", "on_road", "object"),
    *(*SMOOTH_DIRECTION, *SMOOTH_POINT, UNCERTAINTY),
]
_DESCRIBED = ["frame", "area", "on_road", "start_s", "end_s", "until_s", "whole"]
_CLEARLY_OUTSIDE_DEG = 2.0
"""A frame counts in full against an area when it lies this far outside it, or further than its own uncertainty."""
_LEAST_EVIDENCE_DEG = 0.5


def smooth_frames(frames: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    frames, times_s = frames.copy(deep=False), frames["time_s"].to_numpy()
    for raw, smoothed in ((POINT, SMOOTH_POINT), (DIRECTION, SMOOTH_DIRECTION)):
        frames[smoothed] = smooth(times_s, frames[raw].to_numpy(np.float32), thresholds.smoothing_s)
    return frames


def with_areas(frames: pd.DataFrame, areas: Sequence[Area], thresholds: Thresholds) -> pd.DataFrame:
    """Add `area` and `on_road` to smoothed frames.

    The less certain the frames, the further or the longer they must lie beyond a border to make a glance. Whether the
    gaze is on the road is settled first, so that a move within the road cannot pay for a step off it.
    """
    known = frames[SMOOTH_DIRECTION[0]].notna().to_numpy()
    on_road = np.array([area.on_road for area in areas])
    blocks = in_blocks(frames[SMOOTH_DIRECTION].to_numpy()[known])
    distances = np.vstack([distances_deg(block, areas).astype(np.float32) for block in blocks])
    clear_deg = np.fmax(frames[UNCERTAINTY].to_numpy(np.float32)[known, None], _CLEARLY_OUTSIDE_DEG)
    costs = np.minimum(np.maximum(distances, _LEAST_EVIDENCE_DEG) / clear_deg, 1)
    costs[np.arange(len(costs)), (distances <= 0).argmax(axis=1)] = 0
    del blocks, distances
    by_side = np.column_stack([costs[:, on_road == side].min(axis=1, initial=1) for side in (False, True)])
    side = _steady_choice(frames, known, by_side, thresholds).astype(bool)
    costs[on_road != side[:, None]] = np.inf
    chosen = np.full(len(frames), len(areas))
    chosen[known] = _steady_choice(frames, known, costs, thresholds)
    return frames.assign(
        area=pd.array([*(area.name for area in areas), UNKNOWN], "str")[chosen],
        on_road=pd.array([*on_road.tolist(), None], "boolean")[chosen],
    )


def with_model_zones(frames: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """Put a trained model's `zone` in the place of the default areas, which stay for looks aside that it did not see.

    The zone `road` is on the road. If there is none, those zones are whose frames mostly point at the road.
    """
    codes, names = pd.factorize(frames[ZONE])
    known = codes >= 0
    chosen = _steady_choice(frames, known, 1.0 - np.eye(len(names))[codes[known]], thresholds)
    zones = pd.Series(names[chosen], frames.index[known])
    on_road = zones == ROAD
    if ROAD not in names:
        on_road = frames["on_road"][known].astype(float).groupby(zones).transform("mean") > 0.5
    ahead = frames["on_road"].fillna(False) & ~known
    frames = frames.copy(deep=False)
    if on_road.any():
        frames.loc[ahead, "area"] = zones[on_road].mode().iloc[0]
    frames.loc[known, "area"], frames.loc[known, "on_road"] = zones, on_road
    return frames


def timeline(frames: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """What the measures need of each frame, with its `start_s`, `end_s`, and `until_s`: how long its area holds.

    That is through a blink or a short dropout, if the gaze is on the same side of the road's edge afterwards; never
    through a gap in the recording. Every measure is counted from these times, which is why they agree with each other.
    """
    starts_s = frames["time_s"].to_numpy()
    ends_s = starts_s + frame_durations_s(starts_s)
    known = np.flatnonzero(frames["area"] != UNKNOWN)
    on_road = frames["on_road"].iloc[known].to_numpy(bool)
    gaps_s = starts_s[known[1:]] - ends_s[known[:-1]] - INSTANT_S
    recorded = np.diff(stretches(starts_s, np.ones(len(frames), bool))[known]) == 0
    close = recorded & (gaps_s <= thresholds.longest_gap_s)
    # More than a blink may hide a look away from the road, or a look at it on the way from one side to the other.
    directions = frames.reindex(columns=SMOOTH_DIRECTION).to_numpy(float)[known]
    may_hide = (gaps_s > LONGEST_BLINK_S) & (on_road[1:] | ((directions[1:] * directions[:-1]).sum(axis=1) < 0))
    bridged = close & (on_road[1:] == on_road[:-1]) & ~may_hide
    until_s, inner = ends_s.copy(), np.zeros(len(frames), bool)
    until_s[known[:-1][bridged]] = starts_s[known[1:][bridged]]
    inner[known[1:-1]] = close[1:] & close[:-1]
    return frames.filter(_TIMED).assign(start_s=starts_s, end_s=ends_s, until_s=until_s, whole=inner)


def cut(timed: pd.DataFrame, start_s: float, end_s: float) -> pd.DataFrame:
    """The part of a timeline that lies between two moments."""
    part = timed[(timed["until_s"] > start_s + INSTANT_S) & (timed["start_s"] < end_s - INSTANT_S)]
    return part.assign(**part[["start_s", "end_s", "until_s"]].clip(start_s, end_s))


def known_frames(timed: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """The frames whose area is known. A long trip has no room for a copy of more columns than are needed."""
    return timed.filter(columns)[timed["area"] != UNKNOWN]


def stays(timed: pd.DataFrame, column: str) -> pd.DataFrame:
    """A row for each stretch of a timeline over which `area`, or `on_road`, keeps its value."""
    known = known_frames(timed, *_DESCRIBED)
    return _describe(known, _run_numbers(known, column, "until_s"))


def find_glances(timed: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """From a timeline, a row for each stay in an area (`kind` glance) and each rest within it (fixation)."""
    timed, known = timed[[*_DESCRIBED, *SMOOTH_DIRECTION, *SMOOTH_POINT]], timed["area"] != UNKNOWN
    rows = timed[known]
    glances = _with_means(rows, _run_numbers(rows, "area", "until_s")).assign(kind="glance")
    del rows
    rows = timed.drop(columns="until_s")[known & timed[SMOOTH_DIRECTION[0]].notna()]
    rests = _rests(rows[SMOOTH_DIRECTION].to_numpy(), _run_numbers(rows, "area", "end_s"), thresholds.fixation_deg)
    fixations = _with_means(rows.assign(until_s=rows["end_s"]), rests).assign(kind="fixation")
    fixations = fixations[fixations["duration_s"] >= thresholds.shortest_fixation_s]
    return pd.concat([glances, fixations]).sort_values("start_s", kind="stable", ignore_index=True)[COLUMNS]


def _steady_choice(frames: pd.DataFrame, known: np.ndarray, costs: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    times_s = frames["time_s"].to_numpy()
    durations_s = np.maximum(frame_durations_s(times_s)[known, None], INSTANT_S).astype(costs.dtype)
    return steady_path(times_s, known, costs * durations_s, thresholds)


def _run_numbers(known: pd.DataFrame, column: str, end: str) -> np.ndarray:
    changed = np.diff(pd.factorize(known[column])[0], prepend=-1) != 0
    return np.cumsum(changed | (known["start_s"].to_numpy() - np.roll(known[end], 1) > INSTANT_S))


def _describe(known: pd.DataFrame, runs: np.ndarray) -> pd.DataFrame:
    """A row for each run of frames."""
    first, last = np.flatnonzero(np.diff(runs, prepend=-1)), np.flatnonzero(np.diff(runs, append=-1))
    start_s, end_s, until_s, frame = (known[name].to_numpy() for name in ("start_s", "end_s", "until_s", "frame"))
    return pd.DataFrame(
        {
            "area": known["area"].array[first],
            "on_road": known["on_road"].array[first].astype(bool),
            "start_s": start_s[first],
            "end_s": until_s[last],
            "duration_s": (until_s[last] - start_s[first]).round(4),
            "first_frame": frame[first],
            "last_frame": frame[last],
            "bridged_s": np.add.reduceat(until_s - end_s, first),
            "whole": np.logical_and.reduceat(known["whole"].to_numpy(), first),
        }
    )


def _with_means(known: pd.DataFrame, runs: np.ndarray) -> pd.DataFrame:
    means = known[[*SMOOTH_DIRECTION, *SMOOTH_POINT]].groupby(runs).mean().to_numpy()
    return _describe(known, runs).join(pd.DataFrame(means, columns=[*DIRECTION, *POINT]))


def _rests(directions: np.ndarray, runs: np.ndarray, radius_deg: float) -> np.ndarray:
    """Fixations by dispersion: a rest ends with its run, or when the gaze leaves the circle round its mean."""
    numbers = array("q")
    number, mean, count, current = 0, 0j, 0, None
    points = map(complex, directions[:, 0].data, directions[:, 1].data, strict=True)
    for point, run in zip(points, runs.data, strict=True):
        if run != current or abs(point - mean) > radius_deg:
            number, count, current = number + 1, 0, run
        count += 1
        mean += (point - mean) / count
        numbers.append(number)
    return np.array(numbers, int)
