"""A head's motion between two frames, from optical flow. It needs no landmarks, so it holds in profile."""

import cv2
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.head_pose import Head
from dgaze_st.vision.picture import Picture

_WINDOW_MM = 280
_WINDOW_PX = 112
_RADII_MM = np.array([80.0, 110.0, 90.0])
"""The head as an upright ellipsoid: half its width, height and depth."""
_GRID = np.array([(x, y) for x in np.linspace(-1, 1, 9) for y in np.linspace(-1, 1, 9) if np.hypot(x, y) <= 1]) * 0.8
_SURFACE_MM = np.column_stack([_GRID, -np.sqrt(1 - (_GRID**2).sum(axis=1))]) * _RADII_MM
_ROUND_TRIP_PX = 1.0
_FEWEST_POINTS = len(_GRID) // 2
_RESIDUAL_MM = 1.0


def move_head(before: Picture, after: Picture, head: Head) -> Head | None:
    """The head in the image `after`, given where it was in `before`. None if the two do not show the same thing."""
    window = Square(head.centre_px[0], head.centre_px[1], _WINDOW_MM * head.px_per_mm)
    first, second = (_local_contrast(each.grey_crop(window, _WINDOW_PX)) for each in (before, after))
    mm_per_px = _WINDOW_MM / _WINDOW_PX
    start = (_SURFACE_MM[:, :2] / mm_per_px + (_WINDOW_PX - 1) / 2).astype(np.float32)
    end, arrived = _flow(first, second, start)
    back, returned = _flow(second, first, end)
    kept = arrived & returned & (np.linalg.norm(back - start, axis=1) < _ROUND_TRIP_PX)
    if kept.sum() < _FEWEST_POINTS:
        return None
    turn_rad, shift_mm, growth = _rigid_motion(_SURFACE_MM[kept], (end - start)[kept] * mm_per_px)
    rotation = cv2.Rodrigues(turn_rad)[0] @ head.rotation
    return Head(head.centre_px + shift_mm * head.px_per_mm, head.px_per_mm * (1 + growth), rotation)


def _local_contrast(image: np.ndarray) -> np.ndarray:
    """Flow assumes constant brightness, which passing street lamps do not give."""
    pixels = np.log(image.astype(np.float32) + 16)
    return np.clip(128 + 160 * (pixels - cv2.blur(pixels, (21, 21))), 0, 255).astype(np.uint8)


def _flow(first: np.ndarray, second: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(first, second, points, points.copy(), winSize=(11, 11), maxLevel=2)
    return moved, found.ravel().astype(bool)


def _rigid_motion(points_mm: np.ndarray, moves_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Solve move = turn x point + shift + growth * point for small motions, giving outliers less and less say."""
    x, y, z = points_mm.T
    zero, one = np.zeros_like(x), np.ones_like(x)
    design = np.vstack([np.column_stack([zero, z, -y, one, zero, x]), np.column_stack([-z, zero, x, zero, one, y])])
    moves, weights = moves_mm.T.ravel(), np.ones(2 * len(x))
    for _ in range(4):
        weighted = design.T * weights
        motion = np.linalg.solve(weighted @ design, weighted @ moves)
        weights = 1 / (1 + ((design @ motion - moves) / _RESIDUAL_MM) ** 2)
    return motion[:3], motion[3:5], float(motion[5])
