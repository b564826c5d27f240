"""Whether a trip's camera is like the one that a model was trained on."""

from typing import Any

import numpy as np
import pandas as pd

CAMERA_COLUMNS = ["face_x", "face_y", "face_side", "image_width", "image_height", "head_yaw_deg", "head_pitch_deg"]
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


def describe_camera(rows: pd.DataFrame) -> dict[str, list[float]]:
    """The lowest and highest of the drivers' medians, for each trait that the rows show."""
    medians = _traits(rows).groupby(rows["driver"]).median().dropna(axis=1, how="all")
    return {name: [round(float(medians[name].min()), 3), round(float(medians[name].max()), 3)] for name in medians}


def camera_differences(data: dict[str, Any], frames: pd.DataFrame) -> list[str]:
    """What in a trip's frames is unlike the data that a model was trained or calibrated on. Empty if nothing is."""
    trained = data["camera"]
    if next(iter(_MARGINS)) not in trained:  # Whoever calibrates does so on the camera that they use.
        return [] if data.get("calibrated") else ["the training data was ready-cut crops, from an unknown camera"]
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
