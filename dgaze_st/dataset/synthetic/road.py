"""The synthetic cabin's road: where the target goes in each clip, and a picture of it."""

from functools import cache

import cv2
import numpy as np

from dgaze_st.core.screen import DGAZE_SCREEN
from dgaze_st.dataset.dgaze import FIRST_OBJECT_CLIP

ROAD_PX = (640, 360)
"""A third of the screen's size, to keep the files small. Labels are on the whole screen."""
_DOTS_PX = [(x, y) for y in (180, 540, 900) for x in (320, 960, 1600)]
_GREEN = (0, 220, 0)


def target_boxes(clip_number: int, frames: int, rng: np.random.Generator) -> np.ndarray:
    """(x1, y1, x2, y2) per frame: one of DGAZE's nine dots, or an object that passes near the middle of the road."""
    if clip_number < FIRST_OBJECT_CLIP:
        centres, half_px = np.tile(_DOTS_PX[clip_number - 1], (frames, 1)), np.array([20, 20])
    else:
        direction = 2.4 * clip_number  # The golden angle, so that a few clips cover every direction.
        reach_px = np.array([np.cos(direction), np.sin(direction)]) * DGAZE_SCREEN * rng.uniform(0.42, 0.54)
        along = np.linspace(-1, 1, frames)[:, None]
        centres = np.divide(DGAZE_SCREEN, 2) + along * abs(along) * reach_px
        half_px = rng.uniform((70, 50), (130, 90))
    return np.hstack([centres - half_px, centres + half_px]).round().astype(int)


def draw_road(box_px: np.ndarray) -> np.ndarray:
    image = _scenery().copy()
    x1, y1, x2, y2 = (box_px * ROAD_PX[0] // DGAZE_SCREEN.width).tolist()
    cv2.rectangle(image, (x1 + 2, y1 + 2), (x2 - 2, y2 - 2), (190, 60, 50), -1)
    return cv2.rectangle(image, (x1, y1), (x2, y2), _GREEN, 2)


@cache
def _scenery() -> np.ndarray:
    width, height = ROAD_PX
    horizon, middle = height // 2 - 10, width // 2
    image = np.linspace((110, 160, 215), (235, 240, 245), height)[:, None].repeat(width, axis=1).astype(np.uint8)
    image[horizon:] = (105, 140, 90)
    for colour, half_width in (((85, 85, 90), width * 6 // 10), ((235, 235, 225), 6)):
        wedge = np.array([(middle, horizon), (middle + half_width, height), (middle - half_width, height)])
        cv2.fillPoly(image, [wedge], colour, cv2.LINE_AA)
    return image
