"""An image to cut crops from. Only the pixels of a crop are ever converted, which is what makes video fast."""

from collections.abc import Callable, Sequence
from typing import Self

import cv2
import numpy as np

from dgaze_st.vision.crops import Pyramid, Square
from dgaze_st.vision.images import grey

_SEARCHED_PX = 270
_FULL_RANGE = np.clip((np.arange(256) - 16) * 255 / 219, 0, 255).round().astype(np.uint8)


class Picture:
    """A still image in RGB."""

    def __init__(self, brightness: np.ndarray, colours: Sequence[np.ndarray], studio_range: bool = False) -> None:
        self.height, self.width = brightness.shape
        self._brightness, self._colours = Pyramid(brightness), [Pyramid(each) for each in colours]
        self._studio_range = studio_range

    @classmethod
    def of(cls, image: np.ndarray) -> Self:
        return cls(grey(image), [image])

    def grey(self, size: tuple[int, int]) -> np.ndarray:
        """The whole picture at (width, height)."""
        return self._full_range(self._brightness.whole(size))

    def grey_crop(self, square: Square, size_px: int) -> np.ndarray:
        return self._full_range(self._brightness.crop(square, size_px))

    def rgb_crop(self, square: Square, size_px: int) -> np.ndarray:
        return self._colours[0].crop(square, size_px)

    def _full_range(self, pixels: np.ndarray) -> np.ndarray:
        return cv2.LUT(pixels, _FULL_RANGE) if self._studio_range else pixels


class PlanarPicture(Picture):
    """A video's frame, still as the decoder's three planes, the two of colour at half size."""

    def __init__(
        self, planes: Sequence[np.ndarray], studio_range: bool, to_rgb: Callable[[Sequence[np.ndarray]], np.ndarray]
    ) -> None:
        super().__init__(planes[0], planes[1:], studio_range)
        self._to_rgb = to_rgb
        self._brightness.level_for(self.height / _SEARCHED_PX)  # Now, on the decoder's thread, which has time to spare.

    def rgb_crop(self, square: Square, size_px: int) -> np.ndarray:
        halved = square.shrunk(2)
        colours = [plane.crop(halved, size_px // 2) for plane in self._colours]
        return self._to_rgb([self._brightness.crop(square, size_px), *colours])
