"""Putting the road camera's frames on the driver camera's clock.

Two cameras of one dashcam start each file together. Their files' lengths differ by a frame or so, which must not add
up, and a file that one of them has lost must not shift all that follow.
"""

import re
from pathlib import Path

import numpy as np

from dgaze_st.vision.clock import DATE_ERROR_S
from dgaze_st.vision.video import Timeline, Video

_SAME_LENGTH_S = 0.25
_NO_PARTNER = -1


def road_times_s(road: Video, driver: Video, file_by_file: bool = False) -> np.ndarray:
    """For each road frame, its time in the driver's recording. NaN where the driver's has no file for it."""
    own, theirs = road.timeline, driver.timeline
    if (partners := file_partners(road, driver, file_by_file)) is None:
        return own.times_s
    paired = (partners != _NO_PARTNER) & ~np.isnan(theirs.lengths_s[partners])
    starts_s = np.where(paired, theirs.starts_s[partners], np.nan)
    if _same_files(road, driver):  # Tracks of one file share its clock, and one may start after the other.
        spans = zip(own.spans, theirs.spans, strict=True)
        starts_s += np.nan_to_num([a.first_stamp_s - b.first_stamp_s if a and b else 0 for a, b in spans])
    for last in np.flatnonzero(partners == len(theirs.spans) - 1):  # With an offset, later road files are needed too.
        starts_s[last:] = starts_s[last] + own.starts_s[last:] - own.starts_s[last]
    counts = np.diff(own.first_places)
    times_s = own.times_s + np.repeat(starts_s - own.starts_s, counts)
    next_starts_s = np.fmin.accumulate(np.append(starts_s[1:], np.inf)[::-1])[::-1]
    return np.where(times_s < np.repeat(next_starts_s, counts) - 1e-6, times_s, np.nan)


def file_partners(road: Video, driver: Video, file_by_file: bool = False) -> np.ndarray | None:
    """For each road file, the number of the driver file that starts with it, or -1. None if the two cameras cut their
    files at other moments, so that only their first frames belong together."""
    own, theirs = road.timeline, driver.timeline
    in_turn = np.arange(len(own.spans))
    if file_by_file or _same_files(road, driver):
        return in_turn
    if road.recording.is_frames or driver.recording.is_frames or len(own.spans) == len(theirs.spans) == 1:
        return None
    candidates = _by_date(own, theirs), _by_number(road.recording.files, driver.recording.files)
    partners = max(candidates, key=lambda found: np.count_nonzero(found != _NO_PARTNER))
    if (partners == _NO_PARTNER).all():
        if len(own.spans) != len(theirs.spans):
            return None
        partners = in_turn
    paired = partners != _NO_PARTNER
    longer_by_s = np.nan_to_num(own.lengths_s[paired] - theirs.lengths_s[partners[paired]])
    differences_cancel = abs(longer_by_s.sum()) < 0.5 / road.rate_hz < abs(longer_by_s).max()
    if len(longer_by_s) > 1 and partners[-1] == len(theirs.spans) - 1:
        longer_by_s = longer_by_s[:-1]  # The cameras need not stop together.
    return None if differences_cancel or abs(longer_by_s).max() > _SAME_LENGTH_S else partners


def _same_files(road: Video, driver: Video) -> bool:
    return road.recording.absolute().files == driver.recording.absolute().files


def _by_date(own: Timeline, theirs: Timeline) -> np.ndarray:
    own_s, their_s = (np.array([span.date_s if span else np.nan for span in each.spans]) for each in (own, theirs))
    return _only_matches(abs(own_s[:, None] - their_s) <= DATE_ERROR_S)


def _by_number(own: tuple[Path, ...], theirs: tuple[Path, ...]) -> np.ndarray:
    """As 0007_F.mp4 and 0007_I.mp4."""
    own_digits, their_digits = (np.array([re.sub(r"\D", "", path.stem) for path in each]) for each in (own, theirs))
    return _only_matches((own_digits[:, None] == their_digits) & (their_digits != ""))


def _only_matches(matches: np.ndarray) -> np.ndarray:
    """For each row, the column that matches it alone."""
    alone = matches & (matches.sum(axis=0) == 1) & (matches.sum(axis=1, keepdims=True) == 1)
    return np.where(alone.any(axis=1), alone.argmax(axis=1), _NO_PARTNER)
