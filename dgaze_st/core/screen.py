"""The road image on which points are given."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import SCREEN_SIDE_PX

_LARGEST_SHARE = 1.5
"""Labels that are all this small are shares of the screen."""
_MOST_OUTSIDE_SHARE, _FEW_LABELS = 0.3, 50
_MOST_FAR_SHARE, _NEAR_EDGE_SHARE = 0.25, 0.05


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

    @classmethod
    def of(cls, size: str | Sequence[int]) -> Self:
        """From `1920x1080` or `(1920, 1080)`, with the same checks."""
        return cls.parse("x".join(map(str, size)) if np.iterable(size) and not isinstance(size, str) else str(size))

    def clamp(self, points_px: np.ndarray) -> np.ndarray:
        """Move points that lie outside to the nearest edge. Missing points stay missing."""
        return np.clip(points_px, 0, self)

    def far_off(self, points_px: np.ndarray) -> np.ndarray:
        """Which points lie outside by more than the screen's own width or height."""
        return (abs(points_px - self.clamp(points_px)) > np.array(self)).any(axis=1)


DGAZE_SCREEN = Screen()


def check_labels(points: pd.DataFrame, screen: Screen, source: object) -> None:
    """Refuse labels, not yet clamped, that are not pixels on this screen. A few may lie just outside, as DGAZE's do."""
    points_px = points[["x", "y"]].dropna().to_numpy(float)
    if points_px.any() and abs(points_px).max() <= _LARGEST_SHARE:
        raise UserError(
            f"Every label of {source} lies between 0 and 1, or nearly. x and y must be pixels on the road image."
        )
    beyond = (abs(screen.clamp(points_px) - points_px) / screen).max(axis=1)
    outside, far = np.count_nonzero(beyond), np.count_nonzero(beyond > _NEAR_EDGE_SHARE)
    strays = max(_MOST_FAR_SHARE * len(beyond), len(beyond) > 2)
    if far > strays or outside > max(_MOST_OUTSIDE_SHARE * len(beyond), _FEW_LABELS):
        raise UserError(
            f"{outside:,} of the {len(beyond):,} labels of {source} lie outside the {screen.width}x{screen.height} "
            "screen. Count x and y in its pixels, from the top left corner. For prepare, --screen gives its size; "
            "a model keeps that of its data set."
        )
