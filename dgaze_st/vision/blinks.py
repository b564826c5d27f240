"""Blinks in a clip. Eyes differ, and glasses fool the landmarks, so each moment is held against those around it."""

import pandas as pd

from dgaze_st.core.tables import EYE_FEATURES, OK
from dgaze_st.vision.observation import BLINK

_SURROUNDINGS = pd.Timedelta(seconds=1)
"""A dip that fills less than half of this is a blink. A longer one is a look downwards."""
_SHUT_LID_SHARE = 0.62
_NARROWED_LID_SHARE = 0.8
_OPENNESS_DROP = 0.6
"""Lids that are only narrowed need this second sign. Alone it will not do, as motion blur gives it too."""


def mark_blinks(frames: pd.DataFrame) -> pd.DataFrame:
    """Give the status `blink` to those of a clip's frames, in order of `time_s`, where the eyes briefly narrow."""
    eyes = frames[["lid_gap", "eye_openness"]].astype(float)
    timed = eyes.set_axis(pd.to_timedelta(frames["time_s"], unit="s"))
    usual = timed.rolling(_SURROUNDINGS, center=True).median().set_axis(frames.index)
    lids, drop = eyes["lid_gap"] / usual["lid_gap"], usual["eye_openness"] - eyes["eye_openness"]
    blink = (frames["status"] == OK) & (
        (lids < _SHUT_LID_SHARE) | ((lids < _NARROWED_LID_SHARE) & (drop > _OPENNESS_DROP))
    )
    return frames.assign(status=frames["status"].mask(blink, BLINK), **frames[EYE_FEATURES].mask(blink, axis=0))
