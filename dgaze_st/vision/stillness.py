"""Recognising a face that has only shifted since its landmarks were fitted, so that they need no new fit."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.landmarks import Landmarks
from dgaze_st.vision.picture import Picture

_VIEW_PX = 88
_VIEW_FACES = 1.1
_SEARCH_PX = 4
_BAND = np.s_[20:64, 8:80]
"""Of the view: from the brows to below the nose."""
_LEAST_LIKENESS = 0.985
_LEAST_EYE_LIKENESS = 0.97
_EYE_HALF_PX = np.array([9, 5])


@dataclass(frozen=True, eq=False)
class KeyView:
    window: Square
    view: np.ndarray
    eyes: list[tuple[slice, slice]]

    @classmethod
    def of(cls, picture: Picture, landmarks: Landmarks) -> Self:
        window = landmarks.box().grown(_VIEW_FACES)
        centres = cv2.transform(landmarks.eye_centres()[None], cv2.invertAffineTransform(window.matrix(_VIEW_PX)))[0]
        corners = np.clip(centres.round().astype(int) - _EYE_HALF_PX, 0, _VIEW_PX - 2 * _EYE_HALF_PX - 1)
        width, height = 2 * _EYE_HALF_PX + 1
        return cls(
            window, picture.grey_crop(window, _VIEW_PX), [np.s_[y : y + height, x : x + width] for x, y in corners]
        )

    def shift_px(self, picture: Picture) -> np.ndarray | None:
        """How far the face has moved on the image. None if it has also turned, or its lids or eyes have moved."""
        view = picture.grey_crop(self.window, _VIEW_PX)
        searched = view[tuple(slice(each.start - _SEARCH_PX, each.stop + _SEARCH_PX) for each in _BAND)]
        scores = cv2.matchTemplate(searched, self.view[_BAND], cv2.TM_CCOEFF_NORMED)
        _, best, _, (x, y) = cv2.minMaxLoc(scores)
        if best < _LEAST_LIKENESS - 0.02 or not (0 < x < 2 * _SEARCH_PX and 0 < y < 2 * _SEARCH_PX):
            return None
        shift = np.array([x + _vertex(*scores[y, x - 1 : x + 2]), y + _vertex(*scores[y - 1 : y + 2, x])]) - _SEARCH_PX
        back = cv2.getRectSubPix(view, (_VIEW_PX, _VIEW_PX), tuple((_VIEW_PX - 1) / 2 + shift))
        for part, least in ((_BAND, _LEAST_LIKENESS), *((eye, _LEAST_EYE_LIKENESS) for eye in self.eyes)):
            if cv2.matchTemplate(back[part], self.view[part], cv2.TM_CCOEFF_NORMED)[0, 0] < least:
                return None
        return self.window.matrix(_VIEW_PX)[:, :2] @ shift


def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three scores is highest, in steps from the middle one."""
    return (after - before) / (2 * (2 * peak - before - after) + 1e-9)
