"""Recognising a face that has only shifted since its landmarks were fitted, so that they need no new fit."""

from dataclasses import replace

import cv2
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.face import Face, Landmarks
from dgaze_st.vision.picture import Picture

_VIEW_PX = 88
_BAND = np.s_[8:56, 8:80]
"""Of a view of the face's box: from the brows to the nose."""
_BAND_CORNER = np.array([_BAND[1].start, _BAND[0].start])
_EYE_PX = (14, 8)
_ALIGNED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 4, 1e-3)
_NO_MASK = np.empty(0, np.uint8)
_LONGEST_SHIFT_PX = 2.0
"""A turn of the head looks like a shift, by about a pixel of the view for each degree."""
_LEAST_LIKENESS = 0.985
"""The correlation that the band, and each eye by itself, must keep."""
_LEAST_LIDS_LIKENESS = 0.97
"""An eye's, where the landmarks have no iris. The pupil is then found in each frame's own crop."""


class KeyFace:
    """A face's landmarks, and how it looked when they were fitted."""

    def __init__(self, picture: Picture, box: Square, landmarks: Landmarks) -> None:
        self._box, self._landmarks, self._to_image = box, landmarks, box.matrix(_VIEW_PX)
        self._eye_centres = (
            box.levelled(landmarks.eye_corners.mean(axis=1) - self._to_image[:, 2]) * _VIEW_PX / box.side
        )
        view = self._view(picture)
        self._band, self._eyes = view[_BAND], _eyes_in(view, self._eye_centres)

    def carry(self, picture: Picture) -> Face | None:
        """The face in a later picture. None if it has turned, or its lids or irises have moved."""
        view, start = self._view(picture), np.column_stack([np.eye(2), _BAND_CORNER]).astype(np.float32)
        try:
            likeness, found = cv2.findTransformECC(
                self._band, view, start, cv2.MOTION_TRANSLATION, _ALIGNED, _NO_MASK, 1
            )
        except cv2.error:  # It found no likeness at all.
            return None
        shift = found[:, 2] - _BAND_CORNER
        if not (likeness >= _LEAST_LIKENESS and np.hypot(*shift) <= _LONGEST_SHIFT_PX):
            return None
        eyes = _eyes_in(view, self._eye_centres + shift)
        least = _LEAST_LIDS_LIKENESS if self._landmarks.iris_offsets_px is None else _LEAST_LIKENESS
        if not all(likeness >= least for likeness in map(cv2.computeECC, eyes, self._eyes, strict=True)):
            return None
        box, fitted, shift_px = self._box, self._landmarks, self._to_image[:, :2] @ shift
        landmarks = replace(fitted, eye_corners=fitted.eye_corners + shift_px, nose=fitted.nose + shift_px)
        return Face(replace(box, x=box.x + shift_px[0], y=box.y + shift_px[1]), trusted=True, landmarks=landmarks)

    def _view(self, picture: Picture) -> np.ndarray:
        """Blurred, so that the camera's noise is not taken for movement."""
        return cv2.GaussianBlur(picture.grey_crop(self._box, _VIEW_PX).astype(np.float32), (3, 3), 0)


def _eyes_in(view: np.ndarray, centres: np.ndarray) -> list[np.ndarray]:
    return [cv2.getRectSubPix(view, _EYE_PX, centre) for centre in centres.tolist()]
