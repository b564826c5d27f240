"""Gaze angles for each row: the user's own where given, else from the head's pose and the eyes."""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import ANGLES, EYE_FEATURES, HEAD_POSE
from dgaze_st.gaze.directions import unroll

# Lengths are shares of an eye crop's side, which is about 50 mm.
_PUPIL_RADIUS = 0.2
"""From the centre of the eyeball to the pupil."""
_CORNER_DEPTH = 0.15
"""From the centre of the eyeball to the midpoint of the eye's corners, on which the crop is centred."""
_LEVEL_PUPIL_DY = -0.05
_LEVEL_OPENNESS = -0.9
_SINE_PER_OPENNESS = 0.15
_SINE_PER_OPENNESS_OF_BARE_CROP = 0.3
"""A ready-cut crop is centred on the eye's opening, which moves with the pupil and so hides more of its travel."""
_LARGEST_SINE = 0.95


def line_of_sight_deg(eyes: np.ndarray, head_deg: np.ndarray, bare_crop: np.ndarray | bool = False) -> np.ndarray:
    """(pitch, yaw) from rows of (pupil_dx, pupil_dy, eye_openness) and of the head's (pitch, yaw, roll).

    The eyeball's centre lies behind the crop's centre, along the head's axis. Detections from the camera, the pupil is
    therefore `radius * sin(gaze) - depth * sin(head)` away from the crop's centre, which is solved for the gaze.
    The lid hides much of the pupil's vertical travel, so the eye's openness adds to the pitch.
    """
    dx, dy, openness = eyes.T
    right = -dx / _PUPIL_RADIUS
    lid_weight = np.where(bare_crop, _SINE_PER_OPENNESS_OF_BARE_CROP, _SINE_PER_OPENNESS)
    up = (_LEVEL_PUPIL_DY - dy) / _PUPIL_RADIUS + lid_weight * (openness - _LEVEL_OPENNESS)
    head = np.radians(head_deg)
    right, up = unroll(right, up, np.cos(head[:, 2]), np.sin(head[:, 2]))
    sines = np.column_stack([up, right]) + _CORNER_DEPTH / _PUPIL_RADIUS * np.sin(head[:, :2])
    return np.degrees(np.arcsin(np.clip(sines, -_LARGEST_SINE, _LARGEST_SINE)))


def gaze_angles(rows: pd.DataFrame) -> pd.DataFrame:
    """`pitch_deg`, `yaw_deg` and their `angle_source` (such as table, l2cs, landmarks or eye_crops), or empty."""
    camera_deg = rows[["camera_pitch_deg", "camera_yaw_deg"]].astype(float)
    head_deg = rows[HEAD_POSE].astype(float).fillna(0).to_numpy()
    bare = camera_deg["camera_yaw_deg"].isna().to_numpy()
    measured = line_of_sight_deg(rows[EYE_FEATURES].to_numpy(float), head_deg, bare) + camera_deg.fillna(0).to_numpy()
    given = rows.reindex(columns=ANGLES).astype(float)
    angles = given.fillna(pd.DataFrame(measured, rows.index, ANGLES))
    source = pd.Series(np.where(bare, "eye_crops", "landmarks"), rows.index)
    source = source.mask(given["yaw_deg"].notna(), rows.get("angle_source", "table"))
    return angles.assign(angle_source=source.where(angles["yaw_deg"].notna(), ""))
