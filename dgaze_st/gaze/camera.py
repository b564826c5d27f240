"""The cameras that a model was trained on, and whether a trip's are like them."""

from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import ANGLES, HEAD_POSE, POINT
from dgaze_st.gaze import pog
from dgaze_st.gaze.calibration import HEAD_TURN
from dgaze_st.vision.observation import FACE_PLACE

CAMERA_COLUMNS = [*FACE_PLACE, *HEAD_TURN]
AS_FED = "model_"
"""Before such a column's name: as the trained model's own face model saw it, where another followed the driver."""
_MARGINS = {
    "the face's place across the picture": 0.06,
    "the face's height in the picture": 0.06,
    "the face's size": 0.15,
    "the picture's shape": 0.05,
    "the head's usual yaw": 7.0,
    "the head's usual pitch": 7.0,
}
"""How far outside the training drivers' range a trip may lie: shares of the picture, log ratios, and degrees."""
_PX_PER_DEG = 30
"""Only puts pixels on the scale of degrees, for which the histogram's bins are made."""
_FEWEST_LABELS, _LEAST_CORRELATION = 10, 0.5
_HEAD_MARGIN_DEG = 10


def usual_point(points_px: np.ndarray) -> np.ndarray:
    """The point that is looked at most: the forward direction, in pixels."""
    return pog.forward_angle(points_px / _PX_PER_DEG) * _PX_PER_DEG


def describe_road_camera(labelled: pd.DataFrame, screen: Screen, fov_deg: float | None) -> dict[str, Any] | None:
    """Its focal length: from the field of view, or else `estimated` from the labels and those rows' gaze angles.

    The angles are the noisy side, so they are regressed on the labels. None if they hardly follow them.
    """
    if fov_deg:
        return {"focal_px": round(pog.origin_from_camera(screen, fov_deg).z_px, 1), "estimated": False}
    pairs = pd.DataFrame({"x": labelled["x"], "tangent": np.tan(np.radians(labelled["yaw_deg"]))}).dropna()
    pairs -= pairs.groupby(labelled["driver"]).transform("mean")
    if len(pairs) < _FEWEST_LABELS or not abs(pairs.corr().iloc[0, 1]) >= _LEAST_CORRELATION:
        return None
    return {"focal_px": round(abs(pairs["x"].var() / pairs["x"].cov(pairs["tangent"])), 1), "estimated": True}


def describe_ranges(rows: pd.DataFrame, road_camera: dict[str, Any] | None) -> dict[str, list[float]]:
    """The least and the most of the head's pose, and of the labels' direction from the usual point, in degrees."""
    values, points_px = rows[HEAD_POSE[:2]].astype(float), rows[POINT].to_numpy(float)
    if road_camera and not np.isnan(points_px).all():
        x_px, y_px = usual_point(points_px)
        values[ANGLES] = pog.pinhole_angles(points_px, pog.Origin(x_px, y_px, road_camera["focal_px"]))
    return {name: [round(each.min(), 1), round(each.max(), 1)] for name, each in values.items() if each.notna().any()}


def beyond_training(
    data: dict[str, Any], frames: pd.DataFrame, direction_deg: np.ndarray, uncertainty_deg: np.ndarray
) -> np.ndarray:
    """The frames whose head pose, or direction by the angles, lies clearly outside all that a model was trained on."""
    beyond = np.zeros(len(frames), bool)
    for name, (low, high) in data.get("ranges", {}).items():
        if name in ANGLES:
            values, margin = direction_deg[:, ANGLES.index(name)], 2 * uncertainty_deg
        else:
            values, margin = frames.get(AS_FED + name, frames[name]).to_numpy(), np.array(_HEAD_MARGIN_DEG)
        beyond |= (values < low - margin) | (values > high + margin)
    return beyond


def describe_camera(rows: pd.DataFrame) -> dict[str, list[float]]:
    """The lowest and highest of the drivers' medians, for each trait that the rows show."""
    medians = _traits(rows).groupby(rows["driver"]).median().dropna(axis=1, how="all")
    return {name: [round(float(medians[name].min()), 3), round(float(medians[name].max()), 3)] for name in medians}


def camera_differences(data: dict[str, Any], frames: pd.DataFrame) -> list[str]:
    """What in a trip's frames is unlike the data that a model was trained or calibrated on. Empty if nothing is."""
    trained, ready_cut = data["camera"], frames["face_x"].isna().all()
    if next(iter(_MARGINS)) not in trained:  # Whoever calibrates does so on the camera that they use.
        alike = ready_cut or data.get("calibrated")
        return [] if alike else ["the training data was ready-cut crops, from an unknown camera"]
    if ready_cut:
        return ["these images are ready-cut crops, from an unknown camera"]
    as_fed = frames.filter(regex=f"^{AS_FED}").rename(columns=lambda name: name.removeprefix(AS_FED))
    usual = _traits(frames.assign(**as_fed)).median()
    return [
        name
        for name, (low, high) in trained.items()
        if usual[name] < low - _MARGINS[name] or usual[name] > high + _MARGINS[name]
    ]


def _traits(rows: pd.DataFrame) -> pd.DataFrame:
    x, y, side, width, height, yaw, pitch = (rows[name].astype(float) for name in CAMERA_COLUMNS)
    traits = [x / width, y / height, np.log(side / height), np.log(width / height), yaw, pitch]
    return pd.concat(traits, axis=1, keys=_MARGINS)
