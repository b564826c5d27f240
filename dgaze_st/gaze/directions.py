"""Gaze as a direction in space, and how far apart two gazes are.

A vector is (to the driver's own right, up, towards the camera).
"""

from typing import Any

import numpy as np

Array = Any
"""Of NumPy or of Keras."""


def to_vectors(angles_deg: np.ndarray) -> np.ndarray:
    """Unit vectors from rows of (pitch, yaw)."""
    pitch, yaw = np.radians(angles_deg).T
    return np.stack([np.cos(pitch) * np.sin(yaw), np.sin(pitch), np.cos(pitch) * np.cos(yaw)], axis=-1)


def to_angles_deg(vectors: np.ndarray) -> np.ndarray:
    """Rows of (pitch, yaw) from vectors of any length."""
    right, up, ahead = vectors.T
    return np.degrees(np.stack([np.arctan2(up, np.hypot(right, ahead)), np.arctan2(right, ahead)], axis=-1))


def angle_between_deg(first_deg: np.ndarray, second_deg: np.ndarray) -> np.ndarray:
    """The angular error between rows of (pitch, yaw)."""
    first, second = to_vectors(first_deg), to_vectors(second_deg)
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(axis=-1)))


def mae_sum_px(y_true: Array, y_pred: Array) -> Array:
    """The terms of equation 4.3, |x - x^| + |y - y^|, one per point. A scalar loss would defeat sample weights."""
    gaps = abs(y_true - y_pred)
    return gaps[..., 0] + gaps[..., 1]


def unroll(right: Array, up: Array, cos_roll: Array, sin_roll: Array) -> tuple[Array, Array]:
    """(right, up) in the picture, from the same in a crop that was cut level with a head of this roll."""
    return right * cos_roll - up * sin_roll, up * cos_roll + right * sin_roll


def levelled(vectors: np.ndarray, roll_deg: np.ndarray) -> np.ndarray:
    """The same directions as they lie in a crop that was cut level with a head of this roll."""
    (right, up, ahead), roll = vectors.T, np.radians(roll_deg)
    return np.stack([*unroll(right, up, np.cos(roll), -np.sin(roll)), ahead], axis=-1)
