"""Head pose from landmarks, by `solvePnP` against a generic head."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import cv2
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.landmarks import Landmarks

# A round-figured adult head in millimetres from between the eyes, as the camera sees it: x to the image's right,
# y down, z away. Only landmarks that talking and blinking leave in place.
_LANDMARKS_MM = {
    **{27: (0, 0, -15), 28: (0, 11, -23), 29: (0, 22, -31), 30: (0, 33, -38), 33: (0, 48, -24)},  # Nose.
    **{31: (-13, 44, -16), 35: (13, 44, -16)},  # Nostrils.
    **{36: (-45, 0, 5), 39: (-17, 1, -2), 42: (17, 1, -2), 45: (45, 0, 5)},  # Eye corners.
    **{0: (-72, 3, 68), 1: (-71, 23, 68), 15: (71, 23, 68), 16: (72, 3, 68)},  # Temples.
}
_POINTS_MM = np.array(list(_LANDMARKS_MM.values()), float)
_BOX_CENTRE_TO_SKULL_MM = np.array([0, -10, 75])
_BOX_SIDE_MM = 140
_DISTANCE_IN_BOXES = 4.0
"""The driver is taken to sit a little under 60 cm from the camera."""


class HeadPose(NamedTuple):
    """Degrees from the line to the camera: up, to the driver's own right, and clockwise as the camera sees it."""

    pitch_deg: float
    yaw_deg: float
    roll_deg: float


@dataclass(frozen=True, eq=False)
class Head:
    """A head as a rigid body."""

    centre_px: np.ndarray
    """Where the middle of the skull lies on the image."""
    px_per_mm: float
    rotation: np.ndarray

    @classmethod
    def behind(cls, box: Square, rotation: np.ndarray) -> Self:
        px_per_mm = box.side / _BOX_SIDE_MM
        return cls((box.x, box.y) + px_per_mm * (rotation @ _BOX_CENTRE_TO_SKULL_MM)[:2], px_per_mm, rotation)

    @classmethod
    def from_landmarks(cls, landmarks: Landmarks) -> Self:
        """Solve for a camera aimed at the face, so that neither the image's size nor the face's place matters."""
        box = landmarks.box()
        offsets_px = landmarks.points[list(_LANDMARKS_MM)] - landmarks.eye_centres().mean(axis=0)
        seen = offsets_px / (_DISTANCE_IN_BOXES * box.side)
        _, rotation, _ = cv2.solvePnP(_POINTS_MM, seen, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
        return cls.behind(box, cv2.Rodrigues(rotation)[0])

    @cached_property
    def pose(self) -> HeadPose:
        across, _, backwards = self.rotation.T.tolist()
        pitch, yaw = math.asin(backwards[1]), math.atan2(backwards[0], backwards[2])
        return HeadPose(*map(math.degrees, (pitch, yaw, math.atan2(across[1], math.hypot(across[0], across[2])))))

    @cached_property
    def box(self) -> Square:
        x, y = self.centre_px - self.px_per_mm * (self.rotation @ _BOX_CENTRE_TO_SKULL_MM)[:2]
        return Square(x, y, self.px_per_mm * _BOX_SIDE_MM, math.radians(self.pose.roll_deg))


def camera_direction_deg(box: Square, width: int, height: int) -> tuple[float, float]:
    """The (pitch, yaw) at which the driver sees the camera, counted from its axis. It changes as the driver leans."""
    focal_px = max(height, width, _DISTANCE_IN_BOXES * box.side)
    pitch, yaw = math.atan2(box.y - (height - 1) / 2, focal_px), math.atan2(box.x - (width - 1) / 2, focal_px)
    return math.degrees(pitch), math.degrees(yaw)
