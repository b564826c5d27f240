"""Fixations and glances, from times and directions. It claims compliance with no standard."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.tables import POINT
from dgaze_st.trips.areas import UNKNOWN, Area
from dgaze_st.trips.gaze import DIRECTION
from dgaze_st.trips.timing import frame_durations_s, smooth, stretches

SMOOTH_DIRECTION = [f"{name}_smooth" for name in DIRECTION]
SMOOTH_POINT = [f"{name}_smooth" for name in POINT]
COLUMNS = ["kind", "area", "on_road", "start_s", "end_s", "duration_s", "first_frame", "last_frame", *DIRECTION, *POINT]
_CLEARLY_OUTSIDE_DEG = 2.0
_LEAST_EVIDENCE = 0.25


def label_frames(frames: pd.DataFrame, areas: Sequence[Area], thresholds: Thresholds) -> pd.DataFrame:
    """Add the smoothed point and direction, each frame's `area`, and `on_road`, which is empty where it is unknown."""
    frames, times_s = frames.copy(), frames["time_s"].to_numpy()
    for raw, smoothed in ((POINT, SMOOTH_POINT), (DIRECTION, SMOOTH_DIRECTION)):
        frames[smoothed] = smooth(times_s, frames[raw].to_numpy(float), thresholds.smoothing_s)
    known = frames[DIRECTION[0]].notna().to_numpy()
    chosen = np.full(len(frames), len(areas))
    if known.any():
        costs = _costs(frames[SMOOTH_DIRECTION].to_numpy()[known], areas) * frame_durations_s(times_s)[known, None]
        breaks = np.diff(stretches(times_s, known, thresholds.longest_gap_s), prepend=0)
        chosen[known] = _cheapest_path(costs, np.where(breaks, 0, thresholds.shortest_glance_s / 2))
    frames["area"] = np.array([*(area.name for area in areas), UNKNOWN])[chosen]
    frames["on_road"] = pd.array([*(area.on_road for area in areas), None], "boolean")[chosen]
    return frames


def find_glances(frames: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """From labelled frames, a row for each stay in an area (`kind` glance) and each rest within it (fixation)."""
    stays = runs_of(frames, "area", thresholds.longest_gap_s)
    unbroken = runs_of(frames, "area", 0)
    directions = frames.loc[unbroken.index, SMOOTH_DIRECTION].to_numpy()
    rests = pd.Series(_rests(directions, unbroken.to_numpy(), thresholds.fixation_deg), unbroken.index)
    fixations = describe_runs(frames, rests).assign(kind="fixation")
    fixations = fixations[fixations["duration_s"] >= thresholds.shortest_fixation_s]
    both = pd.concat([describe_runs(frames, stays).assign(kind="glance"), fixations])
    return both.sort_values("start_s", kind="stable", ignore_index=True)[COLUMNS]


def runs_of(frames: pd.DataFrame, column: str, longest_gap_s: float) -> pd.Series:
    """Numbers the runs of known frames over which a column keeps its value."""
    known = (frames["area"] != UNKNOWN).to_numpy()
    values = frames.loc[known, column].astype(object)
    return (values != values.shift()).cumsum() + stretches(frames["time_s"].to_numpy(), known, longest_gap_s)


def describe_runs(frames: pd.DataFrame, runs: pd.Series) -> pd.DataFrame:
    timed = frames.assign(end_s=frames["time_s"] + frame_durations_s(frames["time_s"].to_numpy())).loc[runs.index]
    table = timed.groupby(runs).agg(
        area=("area", "first"),
        on_road=("on_road", "first"),
        start_s=("time_s", "first"),
        end_s=("end_s", "last"),
        first_frame=("frame", "first"),
        last_frame=("frame", "last"),
        **{name: (f"{name}_smooth", "mean") for name in (*DIRECTION, *POINT)},
    )
    return table.assign(duration_s=(table["end_s"] - table["start_s"]).round(4))


def _costs(directions: np.ndarray, areas: Sequence[Area]) -> np.ndarray:
    """How strongly each frame speaks against each area: not at all against its own, little against one close by."""
    distances = np.column_stack([area.distance_deg(directions) for area in areas])
    costs = np.clip(distances / _CLEARLY_OUTSIDE_DEG, _LEAST_EVIDENCE, 1)
    costs[np.arange(len(costs)), (distances <= 0).argmax(axis=1)] = 0
    return costs


def _cheapest_path(costs: np.ndarray, switch_costs: np.ndarray) -> np.ndarray:
    """Viterbi's algorithm. A change of area has a price, so wavering on a border does not become many glances."""
    totals, own = np.zeros(costs.shape[1]), np.arange(costs.shape[1])
    came_from = np.empty(costs.shape, np.int16)
    for step, (cost, switch) in enumerate(zip(costs, switch_costs, strict=True)):
        best = totals.argmin()
        came_from[step] = np.where(totals <= totals[best] + switch, own, best)
        totals = np.minimum(totals, totals[best] + switch) + cost
    path = [totals.argmin()]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    return np.array(path[::-1])


def _rests(directions: np.ndarray, runs: np.ndarray, radius_deg: float) -> list[int]:
    """Fixations by dispersion: a rest ends with its run, or when the gaze leaves the circle round its mean."""
    numbers: list[int] = []
    number, mean, count, current = 0, 0j, 0, None
    for point, run in zip((directions @ (1, 1j)).tolist(), runs.tolist(), strict=True):
        if run != current or abs(point - mean) > radius_deg:
            number, count, current = number + 1, 0, run
        count += 1
        mean += (point - mean) / count
        numbers.append(number)
    return numbers
