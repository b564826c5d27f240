"""The road image on which points are given."""

import re
from typing import NamedTuple, Self

import numpy as np

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import SCREEN_SIDE_PX


class Screen(NamedTuple):
    """Size of the road image in pixels. `x` runs to the right and `y` down."""

    width: int = 1920
    height: int = 1080

    @classmethod
    def parse(cls, text: str) -> Self:
        match = re.fullmatch(r"\s*([1-9]\d*)\s*[xX]\s*([1-9]\d*)\s*", text)
        if match is None:
            raise UserError(f"--screen must look like 1920x1080, not {text!r}.")
        if len(text) > 20 or max(int(match[1]), int(match[2])) > SCREEN_SIDE_PX:
            raise UserError(f"--screen may have sides of up to {SCREEN_SIDE_PX} px, not {text!r}.")
        return cls(int(match[1]), int(match[2]))

    def clamp(self, points_px: np.ndarray) -> np.ndarray:
        """Move points that lie outside to the nearest edge. Missing points stay missing."""
        return np.clip(points_px, 0, self)


DGAZE_SCREEN = Screen()
