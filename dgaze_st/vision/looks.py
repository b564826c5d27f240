"""Whether two faces look alike."""

import cv2
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.picture import Picture

LOOK_PX = 40


def look_of(picture: Picture, box: Square, size_px: int = LOOK_PX) -> np.ndarray:
    """A thumbnail with the lighting taken out."""
    pixels = np.log(picture.grey_crop(box, size_px).astype(np.float32) + 8)
    return cv2.GaussianBlur(pixels, (0, 0), 0.8) - cv2.GaussianBlur(pixels, (0, 0), 3.0)


def likeness(look: np.ndarray, known: np.ndarray) -> float:
    """From -1 to 1, at the best place if `look` is the wider view."""
    return float(cv2.matchTemplate(look, known, cv2.TM_CCOEFF_NORMED).max())
