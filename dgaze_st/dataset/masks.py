"""An object's outline, in any of COCO's forms, and where it lies on the road image."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from dgaze_st.core.errors import UserError
from dgaze_st.vision.images import read_users_image


@dataclass(frozen=True)
class Placement:
    """From the pixels of an annotated image, which may have been resized, to those of the road image."""

    scale: tuple[float, float] = (1, 1)
    shift_px: tuple[float, float] = (0, 0)

    def on_road(self, points_px: Any) -> np.ndarray:
        return np.multiply(points_px, self.scale) + self.shift_px


@dataclass(frozen=True, eq=False)
class Mask:
    outline: dict[str, Any] | tuple[Path, int]
    """COCO's run lengths, or a panoptic PNG and the segment's number in it."""
    placement: Placement

    def window(self, corner_px: np.ndarray, side_px: int) -> tuple[np.ndarray, float]:
        """Which pixels of a square on the road image it covers, and its whole area there."""
        pixels = self._decode()
        steps = np.arange(side_px)[:, None] + 0.5
        x, y = np.floor((corner_px + steps - self.placement.shift_px) / self.placement.scale).astype(int).T
        height, width = pixels.shape
        inside = ((y >= 0) & (y < height))[:, None] & (x >= 0) & (x < width)
        covered = inside & (pixels[np.ix_(y.clip(0, height - 1), x.clip(0, width - 1))] > 0)
        return covered, float(np.count_nonzero(pixels) * np.prod(self.placement.scale))

    def _decode(self) -> np.ndarray:
        if isinstance(self.outline, tuple):
            return segment_numbers(self.outline[0]) == self.outline[1]
        try:
            return coco_mask.decode(self.outline)
        except ValueError as error:
            raise UserError(f"A mask among the objects is damaged: {error}") from error


def run_lengths(segmentation: Any, width: int, height: int) -> dict[str, Any] | None:
    """From polygons, or from run lengths as a list or a string. A polygon of under three points encloses nothing."""
    if isinstance(segmentation, dict):
        listed = isinstance(segmentation["counts"], list)
        return coco_mask.frPyObjects(segmentation, *segmentation["size"]) if listed else segmentation
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    polygons = [np.clip(each, -(10**5), 10**5).tolist() for each in polygons if np.size(each) >= 6]
    return coco_mask.merge(coco_mask.frPyObjects(polygons, height, width)) if polygons else None


@lru_cache(maxsize=1)
def _read_segment_numbers(path: Path, _changed_ns: int) -> np.ndarray:
    return read_users_image(path) @ np.array([1, 256, 256**2], np.int32)


def segment_numbers(path: Path) -> np.ndarray:
    """COCO's panoptic format writes each pixel's segment as R + 256 G + 256^2 B."""
    return _read_segment_numbers(path, path.stat().st_mtime_ns)
