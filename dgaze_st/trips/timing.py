"""Time in a table of frames: how long each lasts, where the measurements break off, and smoothing over time."""

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Thresholds
from dgaze_st.dataset.trips import LONGEST_FRAME_S

INSTANT_S = 1e-4
"""Times that differ by less are the same: stored times are rounded."""
_BLOCK_FRAMES = 20_000


def in_blocks[Rows: (np.ndarray, pd.DataFrame)](rows: Rows) -> list[Rows]:
    """For work that takes much memory for each frame. There is always at least one."""
    return [rows[start : start + _BLOCK_FRAMES] for start in range(0, max(len(rows), 1), _BLOCK_FRAMES)]


def frame_durations_s(times_s: np.ndarray) -> np.ndarray:
    """Until the next frame. The last frame, and one before a gap in the recording, last the usual interval."""
    steps = np.diff(times_s)
    usual = np.median(steps) if len(steps) else 0.0
    return np.append(np.where(steps > max(LONGEST_FRAME_S, 2 * usual), usual, steps), usual)


def stretches(times_s: np.ndarray, known: np.ndarray, longest_gap_s: float = 0) -> np.ndarray:
    """Numbers the known frames' unbroken stretches; a gap up to `longest_gap_s` breaks none. One per known frame."""
    starts, ends = times_s[known], (times_s + frame_durations_s(times_s))[known]
    return np.cumsum(starts - np.append(starts[:1], ends[:-1]) > longest_gap_s + INSTANT_S)


def smooth(times_s: np.ndarray, values: np.ndarray, window_s: float) -> np.ndarray:
    """A running median, which keeps a saccade's edge where it is. It never reaches across a gap, nor fills one."""
    known = ~np.isnan(values).any(axis=1)
    apart_s = times_s[known] + stretches(times_s, known) * (window_s + 1)
    window = pd.Timedelta(seconds=window_s)
    smoothed = np.full(values.shape, np.nan, np.result_type(values, np.float32))
    series = pd.DataFrame(values[known], pd.to_timedelta(apart_s, unit="s"))
    smoothed[known] = series.rolling(window, center=True, closed="both").median()
    return smoothed


def steady_path(times_s: np.ndarray, known: np.ndarray, costs_s: np.ndarray, thresholds: Thresholds) -> np.ndarray:
    """A column of `costs_s` for each known frame, such that a visit shorter than the shortest glance does not pay.

    A cost is the frame's duration, times how strongly (0 to 1) it speaks against the column.
    """
    breaks = np.diff(stretches(times_s, known, thresholds.longest_gap_s), prepend=0)
    return cheapest_path(costs_s, np.where(breaks, 0, thresholds.shortest_glance_s / 2))


def cheapest_path(costs: np.ndarray, switch_costs: np.ndarray) -> np.ndarray:
    """A column for each row of `costs`, by Viterbi's algorithm: `switch_costs` is the price of changing at each row.

    So wavering on a border does not become many glances. Rows that follow each other with the same cheapest column and
    the same price are taken as one, which leaves few steps for the loop.
    """
    if not len(costs):
        return np.zeros(0, int)
    starts = np.flatnonzero(np.diff(costs.argmin(axis=1), prepend=-1) | (np.diff(switch_costs, prepend=0) != 0))
    totals, own = np.zeros(costs.shape[1]), np.arange(costs.shape[1])
    came_from = np.empty((len(starts), len(own)), np.int16)
    for step, (cost, switch) in enumerate(zip(np.add.reduceat(costs, starts), switch_costs[starts], strict=True)):
        best = totals.argmin()
        came_from[step] = np.where(totals <= totals[best] + switch, own, best)
        totals = np.minimum(totals, totals[best] + switch) + cost
    path = [totals.argmin()]
    for choices in came_from[:0:-1]:
        path.append(choices[path[-1]])
    return np.repeat(path[::-1], np.diff(starts, append=len(costs)))
