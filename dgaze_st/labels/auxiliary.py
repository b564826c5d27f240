"""MTGLS's pseudo-labels (section 3.1.1), which need no gaze labels.

An eye patch has nine: its pseudo-gaze as a unit vector, and the head's three angles and three coordinates. Each lies
between -1 and 1, and is NaN where the data lacks it.
"""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import HEAD_POSE
from dgaze_st.gaze.angles import line_of_sight_deg
from dgaze_st.gaze.directions import levelled, to_vectors

NAMES = ["gaze_right", "gaze_up", "gaze_ahead", "pitch", "yaw", "roll", "across", "down", "distance"]
GAZE, HEAD = slice(0, 3), slice(3, 9)
MIRROR_SIGNS = np.array([-1, 1, 1, 1, -1, -1, -1, 1, 1], np.float32)
_HEAD_UNIT_DEG = 90
_EYES_FOR_HALF_TRUST = 10
_USUAL_FACE_SHARE = 0.3
"""Of the picture's height."""


def auxiliary_labels(rows: pd.DataFrame, eyes: np.ndarray, refine: bool = False) -> np.ndarray:
    """(2 * rows, 9), from (pupil_dx, pupil_dy, eye_openness) of each row's left eye and then its right."""
    rows = rows.iloc[np.arange(len(eyes)) // 2]
    head_deg = rows[HEAD_POSE].to_numpy(float)
    known_deg, bare = np.nan_to_num(head_deg), rows["camera_yaw_deg"].isna().to_numpy()
    sight_deg = line_of_sight_deg(eyes, known_deg, bare)
    gaze = levelled(
        to_vectors(_refined(sight_deg, rows["driver"].to_numpy()) if refine else sight_deg), known_deg[:, 2]
    )
    x, y, side, width, height = rows[["face_x", "face_y", "face_side", "image_width", "image_height"]].to_numpy(float).T
    place = np.column_stack([2 * x / width - 1, 2 * y / height - 1, np.log(_USUAL_FACE_SHARE * height / side) / 2])
    return np.clip(np.hstack([gaze, head_deg / _HEAD_UNIT_DEG, place]), -1, 1).astype(np.float32)


def _refined(sight_deg: np.ndarray, drivers: np.ndarray) -> np.ndarray:
    """Not in the paper: both eyes' mean, less each driver's own bias, which would teach the network who they are.

    A driver with few frames is moved less, as their mean says little.
    """
    both = pd.DataFrame(sight_deg.reshape(-1, 2, 2).mean(axis=1).repeat(2, axis=0))
    by_driver = (both - both.mean()).groupby(drivers)
    return (both - by_driver.transform("sum") / (by_driver.transform("count") + _EYES_FOR_HALF_TRUST)).to_numpy()
