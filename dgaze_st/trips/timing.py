"""Time in a table of frames: how long each lasts, where the measurements break off, and smoothing."""

import numpy as np
import pandas as pd

from dgaze_st.dataset.trips import LONGEST_FRAME_S


def frame_durations_s(times_s: np.ndarray) -> np.ndarray:
    """Until the next frame. The last frame, and one before a gap in the recording, last the usual interval."""
    steps = np.diff(times_s)
    usual = np.median(steps) if len(steps) else 0.0
    return np.append(np.where(steps > max(LONGEST_FRAME_S, 2 * usual), usual, steps), usual)


def stretches(times_s: np.ndarray, known: np.ndarray, longest_gap_s: float = 0) -> np.ndarray:
    """Numbers the known frames' unbroken stretches; a gap up to `longest_gap_s` breaks none. One per known frame."""
    starts, ends = times_s[known], (times_s + frame_durations_s(times_s))[known]
    return np.cumsum(starts - np.append(starts[:1], ends[:-1]) > longest_gap_s + 1e-6)


def smooth(times_s: np.ndarray, values: np.ndarray, window_s: float) -> np.ndarray:
    """A running median, which keeps a saccade's edge where it is. It never reaches across a gap, nor fills one."""
    known = ~np.isnan(values).any(axis=1)
    apart_s = times_s[known] + stretches(times_s, known) * (window_s + 1)
    window = pd.Timedelta(seconds=window_s)
    smoothed = np.full(values.shape, np.nan)
    series = pd.DataFrame(values[known], pd.to_timedelta(apart_s, unit="s"))
    smoothed[known] = series.rolling(window, center=True, closed="both").median()
    return smoothed
