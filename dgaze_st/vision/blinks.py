"""Blinks in a clip. Eyes differ, and glasses fool the landmarks, so each moment is held against those around it."""

import pandas as pd

from dgaze_st.core.tables import EYE_FEATURES, OK
from dgaze_st.vision.observation import BLINK

_SURROUNDINGS = pd.Timedelta(seconds=1)
"""A dip that fills less than half of this is a blink. A longer one is a look downwards."""
_LID_GAP_SHARE = 0.68
_OPENNESS_DROP = 0.7


def mark_blinks(frames: pd.DataFrame) -> pd.DataFrame:
    """Give the status `blink` to those of a clip's frames, in order of `time_s`, where the eyes briefly narrow."""
    eyes = frames[["lid_gap", "eye_openness"]].astype(float)
    timed = eyes.set_axis(pd.to_timedelta(frames["time_s"], unit="s"))
    usual = timed.rolling(_SURROUNDINGS, center=True).median().set_axis(frames.index)
    narrowed = eyes["lid_gap"] < _LID_GAP_SHARE * usual["lid_gap"]
    blink = (frames["status"] == OK) & (narrowed | (eyes["eye_openness"] < usual["eye_openness"] - _OPENNESS_DROP))
    return frames.assign(status=frames["status"].mask(blink, BLINK), **frames[EYE_FEATURES].mask(blink, axis=0))
