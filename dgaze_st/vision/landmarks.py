"""dlib's 68 facial landmarks, and what follows directly from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import dlib
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.picture import Picture

_BOX_PX = 160
_PATCH_PX = 224
_BOX = dlib.rectangle(*[(_PATCH_PX - _BOX_PX) // 2] * 2, *[(_PATCH_PX + _BOX_PX) // 2 - 1] * 2)
_INNER = slice(17, 68)
_LIDS_AND_CORNERS = np.array([(43, 47), (44, 46), (37, 41), (38, 40), (42, 45), (36, 39)]).T
# fmt: off
_MIRRORED = [
    *range(16, -1, -1), *range(26, 16, -1), *range(27, 31), *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
]
# fmt: on
"""The landmark that each one becomes in a mirror."""


@dataclass(frozen=True, eq=False)
class Landmarks:
    points: np.ndarray
    """(68, 2) pixels on the image."""
    doubt: float
    """How far the fit and the fit of the mirror image lie apart, as a share of the face's width."""

    @classmethod
    def fit(cls, model: dlib.shape_predictor, picture: Picture, box: Square, sizes: Sequence[float] = (1,)) -> Self:
        """Average the fits of the face and of its mirror image, in the box at each of these relative sizes.

        Each further fit lessens the jitter, and the mirror makes sure that neither side is favoured.
        """
        fits = np.array([_fit_both_ways(model, picture, box.grown(size)) for size in sizes])
        doubt = np.linalg.norm(fits[:, 0] - fits[:, 1], axis=2)[:, _INNER].mean() / box.side
        return cls(fits.mean(axis=(0, 1)), float(doubt))

    def eye_centres(self) -> np.ndarray:
        """The midpoints of the corners of the driver's left and right eye."""
        return (self.points[[42, 36]] + self.points[[45, 39]]) / 2

    def lid_gap(self) -> float:
        """The height of the eyes' openings over their width: about 0.3 when open."""
        gaps = np.hypot(*(self.points[_LIDS_AND_CORNERS[0]] - self.points[_LIDS_AND_CORNERS[1]]).T).tolist()
        return sum(gaps[:4]) / 2 / sum(gaps[4:])

    def box(self) -> Square:
        """Where the detector would put its box on average, without the detector's coarse steps."""
        inner = self.points[_INNER]
        centre = inner.mean(axis=0)
        radius = math.sqrt(((inner - centre) ** 2).sum(axis=1).mean())
        dx, dy = np.subtract(*self.eye_centres())
        roll_rad = math.atan2(dy, dx)
        x, y = centre + 0.15 * radius * np.array([-math.sin(roll_rad), math.cos(roll_rad)])
        return Square(float(x), float(y), 3.3 * radius, roll_rad)


def _fit_both_ways(model: dlib.shape_predictor, picture: Picture, box: Square) -> np.ndarray:
    window = box.grown(_PATCH_PX / _BOX_PX)
    patch = picture.grey_crop(window, _PATCH_PX)
    direct, mirror = (
        np.array([(point.x, point.y) for point in model(view, _BOX).parts()], float)
        for view in (patch, cv2.flip(patch, 1))
    )
    return window.to_image(np.array([direct, mirror[_MIRRORED] * (-1, 1) + (_PATCH_PX - 1, 0)]), _PATCH_PX)
