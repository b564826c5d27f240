"""One clock that runs forward in the order of the frames, from timestamps that may restart, jump or stall."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path

import numpy as np

LONGEST_PAUSE_S = 600.0
"""A longer step between two timestamps is a jump of the clock, and no time has passed."""
LONGEST_PAUSE_IN_A_STREAM_S = 10.0
"""The same for formats such as MPEG-TS, whose clocks are allowed to jump. FFmpeg draws the line here too."""
_LONGEST_STOP_S = 31 * 24 * 3600
"""Between the dates of two files. After a longer one, the camera's calendar has been set."""
DATE_ERROR_S = 1.5
"""A date in a file's name or header is cut to the second."""
_ROUNDING_S = 0.0005
"""Some formats stamp frames in whole milliseconds."""
_MOST_REORDERED_FRAMES = 17
_DATE_IN_A_NAME = re.compile(r"(?<!\d)((?:19|20)\d\d)\D?(\d\d)\D?(\d\d)(?:\D| at )?(\d\d)\D?(\d\d)\D?(\d\d)")


@dataclass(frozen=True, eq=False)
class Clock:
    """Of the frames in one file."""

    places: np.ndarray
    """For each frame in the file's order, its place in the order in which they are shown."""
    stamps_s: np.ndarray
    """In the shown order, with missing, repeated and outlying ones interpolated."""
    times_s: np.ndarray
    """The same from 0, without restarts and jumps."""
    interval_s: float
    jumps: int


@dataclass(frozen=True)
class Span:
    """What a file states about when it was recorded."""

    length_s: float
    first_stamp_s: float = np.nan
    last_stamp_s: float = np.nan
    last_time_s: float = np.nan
    """When the frame with the last stamp is shown, from the start of the file."""
    date_s: float = np.nan


def steady_clock(frames: int, rate_hz: float) -> Clock:
    return Clock(np.arange(frames), np.full(frames, np.nan), np.arange(frames) / rate_hz, 1 / rate_hz, 0)


def read_clock(
    stamps_s: np.ndarray,
    keys: np.ndarray,
    reorder_depth: int,
    rate_hz: float,
    longest_pause_s: float = LONGEST_PAUSE_S,
    lost_frames: np.ndarray | None = None,
) -> Clock:
    """`stamps_s` and `keys` (key frame or not) are in the file's order. A stamp is NaN where there is none.

    Up to `reorder_depth` frames may be stored before one that is shown earlier. `lost_frames` guesses how many are
    missing after each frame, which tells time lost to damage from a jump.
    """
    stamps_s = _interpolated(stamps_s if reorder_depth else _without_outliers(stamps_s), 1 / rate_hz)
    runs = np.cumsum(_restarts(stamps_s, keys, reorder_depth))
    order = np.lexsort((stamps_s, runs))
    stamps_s, restarts = stamps_s[order], np.diff(runs) > 0
    stamps_s = np.concatenate([_spread(run, 1 / rate_hz) for run in np.split(stamps_s, np.flatnonzero(restarts) + 1)])
    steps_s = np.diff(stamps_s)
    interval_s = _usual_step_s(steps_s[~restarts & (steps_s <= max(longest_pause_s, 10 / rate_hz))], 1 / rate_hz)
    if abs(interval_s - 1 / rate_hz) < _ROUNDING_S:
        interval_s = 1 / rate_hz
    jumps = restarts | (steps_s > max(longest_pause_s, 10 * interval_s))
    if lost_frames is not None:
        for place in np.flatnonzero(jumps & ~restarts):
            nearby = lost_frames[max(place - reorder_depth, 0) : place + reorder_depth + 1]
            jumps[place] = nearby.max() * interval_s < steps_s[place] / 4
    skipped_s = np.append(0, np.cumsum(np.where(jumps, steps_s - interval_s, 0)))
    return Clock(np.argsort(order), stamps_s, stamps_s - stamps_s[0] - skipped_s, interval_s, int(jumps.sum()))


def file_starts_s(spans: Sequence[Span | None]) -> np.ndarray:
    """When each file begins. It follows the one before at once, unless their stamps or dates show a gap.

    A file that cannot be read is None, and takes no time of its own.
    """
    starts_s = np.zeros(len(spans))
    readable = [(place, span) for place, span in enumerate(spans) if span]
    for (earlier, before), (later, after) in pairwise(readable):
        starts_s[later:] = starts_s[earlier] + _start_to_start_s(before, after)
    return starts_s


def date_s(path: Path, stated: str | None) -> float:
    """When a file was recorded, by its name, as in 20240131_120000_F.mp4, or else by its header. NaN if by neither."""
    with suppress(ValueError):
        if named := _DATE_IN_A_NAME.search(path.stem):
            year, month, day, hour, minute, second = map(int, named.groups())
            return datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
    with suppress(ValueError):
        return datetime.fromisoformat(stated or "").replace(tzinfo=UTC).timestamp()
    return np.nan


def counters(paths: Sequence[Path]) -> np.ndarray | None:
    """The numbers of files that are numbered one by one, though some may be missing. None for other names."""
    names = [re.fullmatch(r"(.*?)(?<!\d)(\d{1,7})(\D*)", path.stem) for path in paths]
    found = [name for name in names if name]
    if len(found) < max(len(paths), 2) or len({name.group(1, 3) for name in found}) > 1:
        return None
    numbers = np.array([int(name[2]) for name in found])
    steps = np.diff(numbers)
    return numbers if steps.min() > 0 and np.mean(steps == 1) > 0.5 else None


def _start_to_start_s(before: Span, after: Span) -> float:
    if 0 < (step_s := after.first_stamp_s - before.last_stamp_s) <= LONGEST_PAUSE_S:
        return before.last_time_s + step_s
    apart_s = after.date_s - before.date_s
    dated_at_the_end = abs(apart_s - after.length_s) <= DATE_ERROR_S  # As Android phones date their files.
    has_gap = DATE_ERROR_S < apart_s - before.length_s <= _LONGEST_STOP_S and not dated_at_the_end
    return apart_s if has_gap else before.length_s


def _without_outliers(stamps_s: np.ndarray) -> np.ndarray:
    """NaN for a single stamp that is out of line with both its neighbours, which agree with each other."""
    before, own, after = stamps_s[:-2], stamps_s[1:-1], stamps_s[2:]
    usual_s = _usual_step_s(np.diff(stamps_s), 0)
    outliers = (before < after) & (after - before < 3.5 * usual_s) & ((own < before) | (own > after))
    mended = stamps_s.copy()
    mended[1:-1][outliers] = np.nan
    return mended


def _restarts(stamps_s: np.ndarray, keys: np.ndarray, reorder_depth: int) -> np.ndarray:
    """Where the stamps step back by more than the reordering of frames explains."""
    restarts, stamps = np.zeros(len(stamps_s), bool), stamps_s.tolist()
    run_start, window = 0, 2 * reorder_depth + 1  # Twice, as interlaced video may stamp each field.
    for place in (np.flatnonzero((np.diff(stamps_s) < 0) | keys[1:]) + 1).tolist():
        if keys[place]:
            restarted = stamps[place] < max(stamps[max(run_start, place - _MOST_REORDERED_FRAMES) : place])
        else:
            restarted = place - window >= run_start and stamps[place] < min(stamps[place - window : place])
        if restarted:
            restarts[place], run_start = True, place
    return restarts


def _spread(stamps_s: np.ndarray, interval_s: float) -> np.ndarray:
    """Frames that share a stamp share the time until the next."""
    repeated = np.append(False, np.diff(stamps_s) == 0)
    return _interpolated(np.where(repeated, np.nan, stamps_s), interval_s)


def _interpolated(stamps_s: np.ndarray, interval_s: float) -> np.ndarray:
    places, known = np.arange(len(stamps_s)), np.flatnonzero(~np.isnan(stamps_s))
    if not len(known):
        return places * interval_s
    beyond_the_known = places - np.clip(places, known[0], known[-1])
    return np.interp(places, known, stamps_s[known]) + beyond_the_known * interval_s


def _usual_step_s(steps_s: np.ndarray, default_s: float) -> float:
    """The mean of the steps near the median."""
    steps_s = steps_s[steps_s > 0]
    if not len(steps_s):
        return default_s
    median_s = np.quantile(steps_s, 0.5, method="lower")
    return float(steps_s[abs(steps_s - median_s) < median_s / 4].mean())
