"""What an eye crop says about gaze. dlib gives no pupils, so they are found here."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from dgaze_st.vision.crops import EYE_PX
from dgaze_st.vision.images import grey, resize

_Y, _X = (np.mgrid[:EYE_PX, :EYE_PX] - (EYE_PX - 1) / 2) / EYE_PX
_OPENING = (_X / 0.28) ** 2 + ((_Y + 0.03) / 0.125) ** 2 < 1
_OPENING_X, _OPENING_Y = _X[_OPENING], _Y[_OPENING]
_EDGE_WINDOW = np.exp(-0.5 * ((_X / 0.23) ** 4 + (_Y / 0.15) ** 4)).astype(np.float32)
_DARKEST = round(0.25 * _OPENING.sum())


class Eye(NamedTuple):
    pupil_dx: float
    """The pupil's offset from the crop's centre, towards the image's right, as a share of the crop's side."""
    pupil_dy: float
    """The same, downwards."""
    eye_openness: float
    """Log of upright over level edge energy. The lid follows the eye, so looking up bares the iris's upright sides."""


def measure_eye(eye: np.ndarray) -> Eye:
    """Measure a crop that is centred on the eye. The pupil is the centroid of the opening's darkest quarter."""
    pixels = np.log(resize(grey(eye), (EYE_PX, EYE_PX)).astype(np.float32) + 8)
    glintless = cv2.morphologyEx(pixels, cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    opening = (cv2.GaussianBlur(glintless, (0, 0), 1.2) - cv2.blur(glintless, (41, 41)))[_OPENING]  # Less side light.
    darkness = np.maximum(np.partition(opening, _DARKEST)[_DARKEST] - opening, 0) + 1e-6
    darkness /= darkness.sum()

    contrast = cv2.GaussianBlur(pixels, (0, 0), 1.2)
    upright, level = (np.vdot(edges**2, _EDGE_WINDOW) + 1e-6 for edges in _gradients(contrast))
    return Eye(float(darkness @ _OPENING_X), float(darkness @ _OPENING_Y), float(np.log(upright / level)))


def mean_of_eyes(eyes: Sequence[Eye], weights: Sequence[float] | None = None) -> dict[str, float]:
    """The eyes move together, so their mean is the better measure of either. Weights sum to 1."""
    return dict(
        zip(Eye._fields, (np.asarray(weights or [1 / len(eyes)] * len(eyes)) @ np.array(eyes)).tolist(), strict=True)
    )


def _gradients(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(pixels, -1, 1, 0), cv2.Sobel(pixels, -1, 0, 1)
