"""The one crop function, shared by preparing and applying."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

FACE_PX = 300
FACE_MARGIN = 0.1
"""Added to each side of the face's box, as a share of its width."""
EYE_PX = 64
EYE_SIDE = 0.8
"""The side of an eye crop, as a share of the distance between the eyes."""
_LONGEST_STEP_PX = 1.6


@dataclass(frozen=True)
class Square:
    """A square on an image: its centre and side in pixels, and its clockwise turn."""

    x: float
    y: float
    side: float
    roll_rad: float = 0.0

    def grown(self, factor: float) -> Square:
        return Square(self.x, self.y, self.side * factor, self.roll_rad)

    def shrunk(self, factor: int) -> Square:
        """The same square on the image made smaller by this factor."""
        return Square((self.x + 0.5) / factor - 0.5, (self.y + 0.5) / factor - 0.5, self.side / factor, self.roll_rad)

    def distance(self, other: Square) -> float:
        """Between the centres, in sides of this square."""
        return math.hypot(self.x - other.x, self.y - other.y) / self.side

    def matrix(self, size_px: int) -> np.ndarray:
        """The affine map from a pixel of this square's crop to the image."""
        step, middle = self.side / size_px, (size_px - 1) / 2
        cos, sin = step * math.cos(self.roll_rad), step * math.sin(self.roll_rad)
        return np.array([[cos, -sin, self.x - middle * (cos - sin)], [sin, cos, self.y - middle * (sin + cos)]])

    def levelled(self, offsets_px: np.ndarray) -> np.ndarray:
        """Offsets on the image, along this square's own axes."""
        return offsets_px @ self.matrix(1)[:, :2] / self.side

    def to_image(self, crop_points: np.ndarray, size_px: int) -> np.ndarray:
        matrix = self.matrix(size_px)
        return crop_points @ matrix[:, :2].T + matrix[:, 2]


class Pyramid:
    """An image and, as they are needed, its halves. Warping the image itself to a small crop would skip pixels."""

    def __init__(self, image: np.ndarray) -> None:
        self._levels = {1: image}

    def level_for(self, step_px: float) -> tuple[np.ndarray, int]:
        """The level on which a step of this many of the image's pixels is about one, and how much smaller it is."""
        factor = 1
        while step_px >= _LONGEST_STEP_PX * factor and min((finer := self._levels[factor]).shape[:2]) > 1:
            factor *= 2
            if factor not in self._levels:
                height, width = finer.shape[0] // 2, finer.shape[1] // 2
                self._levels[factor] = cv2.resize(
                    finer[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA
                )
        return self._levels[factor], factor

    def whole(self, size: tuple[int, int]) -> np.ndarray:
        """All of the image at (width, height)."""
        level, _ = self.level_for(self._levels[1].shape[0] / size[1])
        return level if level.shape[1::-1] == size else cv2.resize(level, size)

    def crop(self, square: Square, size_px: int) -> np.ndarray:
        """Cut a square out, upright, at `size_px`. Beyond the image's edge, the edge is repeated."""
        level, factor = self.level_for(square.side / size_px)
        matrix, flags = square.shrunk(factor).matrix(size_px), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(level, matrix, (size_px, size_px), flags=flags, borderMode=cv2.BORDER_REPLICATE)


def face_square(box: Square) -> Square:
    """The network's view of a face. Its roll stays in the picture, since roll is a cue to gaze."""
    return Square(box.x, box.y, box.side * (1 + 2 * FACE_MARGIN))


def eye_squares(eye_centres: np.ndarray, distance_px: float) -> list[Square]:
    """Levelled squares round the driver's left and right eye, from their centres in that order."""
    dx, dy = eye_centres[0] - eye_centres[1]
    return [Square(x, y, EYE_SIDE * distance_px, math.atan2(dy, dx)) for x, y in eye_centres]
