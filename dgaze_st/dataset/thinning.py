"""Which frames of a trip a data set keeps. Neighbouring frames are nearly the same, and teach a model little more."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Final, Literal

import numpy as np

from dgaze_st.core.errors import UserError
from dgaze_st.dataset.trips import nearest_frames

EVERY_FRAME: Final = "all"
KeptRate = float | Literal["all"] | None
"""Unlabelled frames for each second. None is the default rate, which is higher for a short trip."""
_USUAL_FPS, _FEWEST_FRAMES = 2, 100
_SAME_TIME_S = 1e-4


def check_kept_rate(given: float | str | None) -> KeptRate:
    if given is None:
        return None
    if str(given).lower() == EVERY_FRAME:
        return EVERY_FRAME
    with suppress(ValueError):
        if 0 < (fps := float(str(given))) < np.inf:
            return fps
    raise UserError(f"--keep-fps must be a number above 0, or {EVERY_FRAME}, not {given!r}.")


def kept_places(times_s: np.ndarray, labelled_s: Sequence[float], fps: float | None) -> np.ndarray | None:
    """The first frame of each step of time, and every labelled frame. None where that is all of them."""
    if fps is None and len(times_s) <= _FEWEST_FRAMES:
        return None
    steps = np.floor((times_s + _SAME_TIME_S) * (fps or max(_USUAL_FPS, _FEWEST_FRAMES / np.ptp(times_s))))
    # A label midway between two frames keeps both, since rounding decides which of them gets it.
    labelled = nearest_frames(times_s, np.add.outer(labelled_s, [-_SAME_TIME_S, 0, _SAME_TIME_S]).ravel())
    kept = np.union1d(np.unique(steps, return_index=True)[1], labelled[labelled >= 0])
    return kept if len(kept) < len(times_s) else None
