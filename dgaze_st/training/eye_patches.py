"""Eyes as ST-GP+ and MTGLS see them: grey, standardised, and in training made harder without moving the gaze."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np
import pandas as pd

from dgaze_st.core.tables import CROPS, EYES
from dgaze_st.vision.crops import EYE_PX, Pyramid, Square
from dgaze_st.vision.images import grey, read_image, resize

_EYES_IN_FACE = {"left_eye": (0.67, 0.33), "right_eye": (0.33, 0.33)}
_EYE_SIDE_IN_FACE = 0.34
_VIEW_PX = 54
"""Of the crop's width. The rest is mostly brow, nose and spectacle rim."""
_CACHED_EYES = 20_000
"""80 MB, however large the data set is."""


@dataclass(frozen=True)
class Augmentation:
    """The most by which a training eye is changed. All but the shift are natural logarithms of a factor."""

    shift_px: float
    scale: float
    light: float
    stretch: float = 0
    """Of the height alone: people's lids differ."""


MILD, STRONG = Augmentation(3.5, 0.15, 0.5), Augmentation(5, 0.2, 0.7, 0.1)


def eye_pairs(rows: pd.DataFrame) -> np.ndarray:
    """(rows, 2, 64, 64): the left eye, and the right eye mirrored."""
    crops = rows.reindex(columns=CROPS).to_numpy(object).repeat(2, axis=0)
    pairs = read_eyes(crops, np.arange(len(crops)) % 2).reshape(len(rows), 2, EYE_PX, EYE_PX)
    pairs[:, 1] = pairs[:, 1, :, ::-1]
    return pairs


def read_eyes(crops: np.ndarray, sides: np.ndarray) -> np.ndarray:
    """From each row of (face, left eye, right eye), the eye of side 0 or 1. With no such crop, the face gives it."""
    eyes = np.empty((len(crops), EYE_PX, EYE_PX), np.uint8)
    for place, ((face, *pair), side) in enumerate(zip(crops, sides, strict=True)):
        source, within = (pair[side], None) if isinstance(pair[side], str | np.ndarray) else (face, EYES[side])
        eyes[place] = _read_eye(source, within) if isinstance(source, str) else _eye(source, within)
    return eyes


def patches(
    crops: np.ndarray, height: int, width: int, rng: np.random.Generator | None = None, most: Augmentation = MILD
) -> np.ndarray:
    """From (..., 64, 64) to (..., height, width, 1). With `rng`, each eye is shifted, scaled, rolled and relit."""
    eyes = crops.reshape(-1, EYE_PX, EYE_PX)
    noise = np.zeros((len(eyes), 4)) if rng is None else rng.uniform(-1, 1, (len(eyes), 4))
    step, roll = _VIEW_PX / width * np.exp(most.scale * noise[:, 0]), 0.12 * noise[:, 1]
    linear = step[:, None, None] * np.stack([np.cos(roll), -np.sin(roll), np.sin(roll), np.cos(roll)], 1).reshape(
        -1, 2, 2
    )
    if rng is not None and most.stretch:
        linear[..., 1] *= np.exp(rng.uniform(-most.stretch, most.stretch, (len(eyes), 1)))
    shift = (EYE_PX - 1) / 2 + most.shift_px * noise[:, 2:] - linear @ ((width - 1) / 2, (height - 1) / 2)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cut = [
        cv2.warpAffine(eye, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        for eye, matrix in zip(eyes, np.dstack([linear, shift]), strict=True)
    ]
    pixels = np.array(cut, np.float32) + 3
    pixels = standardise(pixels if rng is None else _relight(pixels, rng, most.light))
    return pixels.reshape(*crops.shape[:-2], height, width, 1)


def standardise(pixels: np.ndarray) -> np.ndarray:
    pixels = pixels - pixels.mean(axis=(1, 2), keepdims=True)
    return pixels / (pixels.std(axis=(1, 2), keepdims=True) + 1e-3 * abs(pixels).max(axis=(1, 2), keepdims=True) + 1e-9)


def _relight(pixels: np.ndarray, rng: np.random.Generator, most: float) -> np.ndarray:
    """Another gamma, and light from one side."""
    gamma, down, across = rng.uniform(-most, most, (3, len(pixels), 1, 1)).astype(np.float32)
    y, x = (np.linspace(-1, 1, size, dtype=np.float32) for size in pixels.shape[1:])
    return np.exp(np.log(pixels) * np.exp(gamma) + down * y[:, None] + across * x)


@lru_cache(_CACHED_EYES)
def _read_eye(path: str, within: str | None) -> np.ndarray:
    return _eye(read_image(path), within)


def _eye(image: np.ndarray, within: str | None) -> np.ndarray:
    if within is None:
        return resize(grey(image), (EYE_PX, EYE_PX))
    (across, down), (height, width) = _EYES_IN_FACE[within], image.shape[:2]
    return grey(Pyramid(image).crop(Square(across * width, down * height, _EYE_SIDE_IN_FACE * width), EYE_PX))
