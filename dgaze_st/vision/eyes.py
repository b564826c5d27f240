"""What an eye crop says: where its darkest part lies, and how well the eye can be seen."""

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
_AROUND_OPENING, _LENS, _INNER_LENS = np.s_[22:42, 16:48], np.s_[26:50, 16:48], np.s_[28:48, 18:46]
_GLARE_LEVEL = 235
APPEARANCE_SHAPE = (2, 8, 16)


class Eye(NamedTuple):
    pupil_dx: float
    """The pupil's offset from the crop's centre, towards the image's right, as a share of the crop's side."""
    pupil_dy: float
    """The same, downwards."""
    eye_openness: float
    """Log of upright over level edge energy. The lid follows the eye, so looking up bares the iris's upright sides."""


class Visibility(NamedTuple):
    eye_detail: float
    """The median slope of log brightness in and below the opening, per pixel. A dark lens has next to none."""
    eye_shade: float
    """How bright the place of a spectacle lens is, against the skin."""
    eye_glare: float
    """The share of the opening that is washed out."""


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


def measure_visibility(eye: np.ndarray, skin_level: float) -> Visibility:
    """Of a crop of `EYE_PX`, on a face whose skin has this grey level."""
    levels = grey(eye)
    pixels = cv2.GaussianBlur(np.log(levels.astype(np.float32) + 8), (0, 0), 1.2)
    slopes = cv2.magnitude(*_gradients(pixels))[_INNER_LENS] / 8  # Sobel's kernel gives 8 for a slope of 1.
    shade = (quantile(levels[_LENS], 0.75) + 8) / (skin_level + 8)
    return Visibility(quantile(slopes, 0.5), shade, float((levels[_AROUND_OPENING] > _GLARE_LEVEL).mean()))


def mean_of_eyes(eyes: Sequence[Eye] | Sequence[Visibility], weights: Sequence[float] = ()) -> dict[str, float]:
    """The eyes move together, so their mean is the better measure of either. Weights sum to 1."""
    means = np.asarray(weights or [1 / len(eyes)] * len(eyes)) @ np.array(eyes)
    return dict(zip(eyes[0]._fields, means.tolist(), strict=True))


def eye_appearance(eyes: Sequence[np.ndarray]) -> np.ndarray:
    """Grey thumbnails of both eyes' openings, from which zones are learned. Zeros if there are no crops."""
    if not eyes:
        return np.zeros(APPEARANCE_SHAPE, np.uint8)
    return np.array([resize(grey(eye)[20:44, 8:56], APPEARANCE_SHAPE[:0:-1]) for eye in eyes])


def skin_level(face: np.ndarray) -> float:
    """The grey level of the lit skin in a thumbnail of a face's box."""
    return quantile(face, 0.75)


def quantile(values: np.ndarray, share: float) -> float:
    """NumPy's own takes ten times as long on so few values."""
    place = int(share * values.size)
    return float(np.partition(values, place, axis=None)[place])


def _gradients(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return cv2.Sobel(pixels, -1, 1, 0), cv2.Sobel(pixels, -1, 0, 1)
