"""From what was measured in each frame to where the driver looks."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Recentre
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import ANGLES, HEAD_POSE, OK, OTHER_TARGETS, POINT, RADIUS
from dgaze_st.gaze import pog
from dgaze_st.gaze.angles import gaze_angles
from dgaze_st.gaze.camera import camera_differences
from dgaze_st.training.trained_model import TrainedModel, usual_point
from dgaze_st.vision.observation import BLINK, HEAD_TURNED, UNRELIABLE

DIRECTION = ["up_deg", "right_deg"]
"""The gaze, counted from the trip's forward direction. Glances are found in these."""


@dataclass(frozen=True, eq=False)
class Gaze:
    frames: pd.DataFrame
    origin: pog.Origin
    """Joins directions and pixels on the road image."""
    angle_source: str
    recentred: bool = False
    note: str | None = None


def with_given_angles(measured: pd.DataFrame, given: pd.DataFrame) -> pd.DataFrame:
    """Another tool's angles replace ours whole, as two tools' biases must not mix. Our blinks still stand."""
    status = measured["status"].mask(measured["status"].isin([OK, HEAD_TURNED]), UNRELIABLE)
    status = status.mask(given["yaw_deg"].notna() & (status != BLINK), OK)
    return measured.assign(**given, status=status)


def estimate_gaze(
    measured: pd.DataFrame, screen: Screen, fov_deg: float, model: TrainedModel | None, recentre: Recentre
) -> Gaze:
    """Points from PoG or from the model. Only a frame whose status is `ok` gets one."""
    status = measured["status"]
    if model:
        measured = measured if "x" in measured else measured.assign(x=np.nan, y=np.nan)
        status = status.mask((status == OK) & measured["x"].isna(), UNRELIABLE)
    ok, turned = ((status == each).to_numpy()[:, None] for each in (OK, HEAD_TURNED))
    angles = gaze_angles(measured)
    eyes_deg = np.where(ok, angles[ANGLES], np.nan)
    head_deg = measured[HEAD_POSE[:2]].to_numpy(float) + measured[["camera_pitch_deg", "camera_yaw_deg"]].to_numpy(
        float
    )
    forward_deg = pog.forward_angle(eyes_deg)
    # The eyes' angles carry a bias of the person's own, so the head is counted from its own forward direction.
    direction = np.where(turned, head_deg - pog.forward_angle(head_deg), eyes_deg - forward_deg)

    origin, shift_px, note = pog.origin_from_camera(screen, fov_deg), None, None
    if model is None:
        points = pog.gaze_point(eyes_deg, forward_deg, origin)
    else:
        scale = np.divide(screen, model.screen)
        points = np.where(ok, measured[POINT], np.nan) * scale
        if ok.any():
            ahead_px = usual_point(points / scale) * scale
            shift_px, note = _recentring(model, measured[ok], recentre, model.forward_px * scale - ahead_px)
            if shift_px is not None:
                points, ahead_px = points + shift_px, ahead_px + shift_px
            origin = pog.Origin(ahead_px[0], ahead_px[1], origin.z_px)
        # A model that has seen only looks at the road answers the road, so looks beyond the image come from the angles.
        by_angles = pog.gaze_point(direction, np.zeros(2), origin)
        beyond = (abs(screen.clamp(by_angles) - by_angles) > 0).any(axis=1, keepdims=True)
        direction = np.where(ok & ~beyond, pog.angles_to(points, origin), direction)

    frames = measured[["frame", "time_s"]].assign(status=status)
    frames[[*POINT, *ANGLES, *DIRECTION]] = np.hstack([points, np.where(turned, head_deg, eyes_deg), direction])
    frames = frames.join(measured[[*HEAD_POSE, "face_x", "face_y", "face_side"]])
    if model and RADIUS in measured:
        frames[RADIUS] = measured[RADIUS].where(status == OK) * np.sqrt(np.prod(scale))
    frames = frames.join(measured.filter(OTHER_TARGETS).where(status == OK, axis=0))
    source = ", ".join(sorted(set(angles["angle_source"][status == OK]) - {""})) or "none"
    return Gaze(frames, origin, source, shift_px is not None, note)


def _recentring(
    model: TrainedModel, faces: pd.DataFrame, when: Recentre, shift_px: np.ndarray
) -> tuple[np.ndarray | None, str | None]:
    """The shift, if it is to be made, and what the report says about it."""
    differences = "; ".join(camera_differences(model.data, faces))
    reason = f"The camera differs from the model's training data ({differences}). " if differences else ""
    if when == Recentre.NEVER or (when == Recentre.AUTO and not differences):
        return None, f"{reason}The points were not re-centred, as asked, and may be shifted." if reason else None
    return shift_px, (
        f"{reason}The points were re-centred on this trip's forward direction, by ({shift_px[0]:+.0f}, "
        f"{shift_px[1]:+.0f}) px. That assumes that the driver mostly looked ahead."
    )
