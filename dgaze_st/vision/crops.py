"""The one crop function, shared by preparing and applying."""

import math
from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np

FACE_PX = 300
FACE_MARGIN = 0.1
"""Added to each side of the face's box, as a share of its width."""
EYE_PX = 64
EYE_SIDE = 0.8
"""The side of an eye crop, as a share of the distance between the eyes."""


@dataclass(frozen=True)
class Square:
    """A square on an image: its centre and side in pixels, and its clockwise turn."""

    x: float
    y: float
    side: float
    roll_rad: float = 0.0

    def grown(self, factor: float) -> Self:
        return replace(self, side=self.side * factor)

    def distance(self, other: "Square") -> float:
        """Between the centres, in sides of this square."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.side

    def matrix(self, size_px: int) -> np.ndarray:
        """The affine map from a pixel of this square's crop to the image."""
        cos, sin = math.cos(self.roll_rad), math.sin(self.roll_rad)
        linear = np.array([[cos, -sin], [sin, cos]]) * self.side / size_px
        return np.column_stack([linear, (self.x, self.y) - linear @ np.full(2, (size_px - 1) / 2)])

    def to_image(self, crop_points: np.ndarray, size_px: int) -> np.ndarray:
        matrix = self.matrix(size_px)
        return crop_points @ matrix[:, :2].T + matrix[:, 2]


def crop(image: np.ndarray, square: Square, size_px: int) -> np.ndarray:
    """Cut a square out, upright, at `size_px`. Beyond the image's edge, the edge is repeated."""
    oversampling = max(1, round(square.side / size_px))  # Warping alone would skip pixels.
    fine_px = size_px * oversampling
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(image, square.matrix(fine_px), (fine_px,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return fine if oversampling == 1 else cv2.resize(fine, (size_px,) * 2, interpolation=cv2.INTER_AREA)


def face_crop(image: np.ndarray, box: Square) -> np.ndarray:
    """The network's view of a face. Its roll stays in the picture, since roll is a cue to gaze."""
    return crop(image, Square(box.x, box.y, box.side * (1 + 2 * FACE_MARGIN)), FACE_PX)


def eye_squares(eye_centres: np.ndarray) -> list[Square]:
    """Levelled squares round the driver's left and right eye, from their centres in that order."""
    dx, dy = eye_centres[0] - eye_centres[1]
    return [Square(x, y, EYE_SIDE * math.hypot(dx, dy), math.atan2(dy, dx)) for x, y in eye_centres]
