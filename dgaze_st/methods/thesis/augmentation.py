"""What an `ImageDataGenerator` does to an image. It draws the changes; OpenCV makes them, many times faster."""

import math
from typing import Any, Protocol

import cv2
import numpy as np

_BORDERS = {"nearest": cv2.BORDER_REPLICATE, "reflect": cv2.BORDER_REFLECT}


class ImageDataGenerator(Protocol):
    """What is used of `tensorflow.keras.preprocessing.image.ImageDataGenerator`."""

    rescale: float | None
    horizontal_flip: bool
    vertical_flip: bool
    fill_mode: str
    interpolation_order: int
    channel_shift_range: float

    def get_random_transform(self, img_shape: tuple[int, ...]) -> dict[str, Any]: ...

    def random_transform(self, x: np.ndarray) -> np.ndarray: ...

    def standardize(self, x: np.ndarray) -> np.ndarray: ...


def has_fast_form(augmenter: ImageDataGenerator) -> bool:
    """A subclass, and the rarer settings, are left to the generator's own code."""
    usual = augmenter.fill_mode in _BORDERS and augmenter.interpolation_order == 1 and not augmenter.channel_shift_range
    return usual and type(augmenter).__module__.startswith("keras.")


def transform(image: np.ndarray, change: dict[str, Any], fill_mode: str) -> np.ndarray:
    """`apply_transform` on bytes: rotation, shift, shear and zoom, in that order, and then brightness."""
    (height, width), theta, shear = image.shape[:2], math.radians(change["theta"]), math.radians(change["shear"])
    rotation = np.array([[math.cos(theta), -math.sin(theta)], [math.sin(theta), math.cos(theta)]])
    linear = rotation @ [[change["zx"], -math.sin(shear) * change["zy"]], [0, math.cos(shear) * change["zy"]]]
    centre = np.array([height - 1, width - 1]) / 2  # Keras has these two this way round.
    matrix = np.column_stack([linear, centre - linear @ centre + rotation @ (change["tx"], change["ty"])])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    moved = cv2.warpAffine(image, matrix, (width, height), flags=flags, borderMode=_BORDERS[fill_mode])
    return moved if change["brightness"] is None else cv2.convertScaleAbs(moved, alpha=change["brightness"])
