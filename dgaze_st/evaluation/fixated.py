"""The object at a gaze point, and equation 3.5."""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import BOX
from dgaze_st.dataset.masks import Mask

DISC_RADIUS_PX = 30
NEAREST_PX = 100
NONE = "none"
_OFFSETS = np.mgrid[-DISC_RADIUS_PX : DISC_RADIUS_PX + 1 : 2, -DISC_RADIUS_PX : DISC_RADIUS_PX + 1 : 2].reshape(2, -1).T
_DISC = _OFFSETS[np.hypot(*_OFFSETS.T) <= DISC_RADIUS_PX]


def fixated_classes(points: pd.DataFrame, objects: pd.DataFrame) -> pd.Series:
    """For rows of `road_frame, x, y`, the class of the object that covers most of a disc round the point.

    Of objects that cover equally much, the smallest wins. If none touches the disc, it is the nearest within
    `NEAREST_PX`, and else `none`. A row with no point or no road frame gets no class.
    """
    points = points.dropna(subset=["road_frame", "x"])
    frames = points["road_frame"].to_numpy(int)
    order, places = np.argsort(frames, kind="stable"), points[["x", "y"]].to_numpy(float)
    boxes, masks = objects[BOX].to_numpy(float), objects["mask"].to_numpy()

    # Pair each point with each object of its frame whose box is near it.
    starts = np.searchsorted(frames[order], objects["frame"].to_numpy())
    counts = np.maximum(np.searchsorted(frames[order], objects["last_frame"].to_numpy(), side="right") - starts, 0)
    thing = np.repeat(np.arange(len(objects)), counts)
    point = order[np.arange(len(thing)) + np.repeat(starts - np.cumsum(counts) + counts, counts)]
    near = _box_distance(boxes[thing], places[point]) <= NEAREST_PX
    thing, point = thing[near], point[near]

    claims = np.zeros((len(point), 3))  # A box with no rival needs no measuring.
    for pair in np.flatnonzero((np.bincount(point)[point] > 1) | pd.notna(masks)[thing]):
        claims[pair] = _claim(boxes[thing[pair]], masks[thing[pair]], places[point[pair]])
    ranked = np.lexsort((thing, *claims.T[::-1], point))
    best = ranked[np.unique(point[ranked], return_index=True)[1]]
    best = best[claims[best, 1] <= NEAREST_PX]
    found = np.full(len(points), NONE, object)
    found[point[best]] = objects["class"].to_numpy()[thing[best]]
    return pd.Series(found, points.index, dtype=object)


def object_accuracy(estimated: pd.Series, true: pd.Series) -> pd.DataFrame:
    """Equation 3.5, the share of right estimates, in total and by true class. No estimate counts as wrong."""
    true = true[true.notna() & (true != NONE)]
    right = estimated.reindex(true.index) == true
    by_class = right.groupby(true.rename("class")).agg(n="size", accuracy="mean").reset_index()
    return pd.concat([pd.DataFrame([{"class": "(all)", "n": len(right), "accuracy": right.mean()}]), by_class])


def _box_distance(boxes: np.ndarray, point: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.maximum(np.maximum(boxes[..., :2] - point, point - boxes[..., 2:]), 0), axis=-1)


def _claim(box: np.ndarray, mask: Mask | None, point: np.ndarray) -> tuple[int, float, float]:
    """Sorts the best claim first: most cover, then nearest, then smallest."""
    if not isinstance(mask, Mask):
        cover = int((_box_distance(box, _DISC + point) == 0).sum())
        return -cover, float(_box_distance(box, point)), float(np.prod(box[2:] - box[:2]))
    left, top = corner = point.astype(int) - NEAREST_PX
    covered, area = mask.window(corner, 2 * NEAREST_PX + 1)
    y, x = np.nonzero(covered)
    distances = np.hypot(x + left - point[0], y + top - point[1])
    on_grid = (x % 2 == 0) & (y % 2 == 0)  # As `_DISC` samples boxes.
    return -int((on_grid & (distances <= DISC_RADIUS_PX)).sum()), distances.min(initial=np.inf), area
