"""What networks are fed. A network names its inputs, so any saved model can be fed from a data set or a video."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from dgaze_st.core.tables import HEAD_POSE, OTHER_TARGETS, TARGETS
from dgaze_st.core.workers import on_all_cores
from dgaze_st.dataset.manifest import COLUMNS
from dgaze_st.training.eye_patches import eye_pairs, patches, standardise
from dgaze_st.vision.images import grey, read_image, resize
from dgaze_st.vision.observation import FACE_PLACE, PICTURE_SIZE

Crop = str | np.ndarray
"""A path in a data set, or an image that was just cut from a video."""
Shape = tuple[int, ...]
Tensor = Any
"""Of whichever backend Keras runs on."""

_POINTS = ["left_pupil_x", "left_pupil_y", "right_pupil_x", "right_pupil_y", "nose_x", "nose_y"]
_SMALL_FACE_PIXELS, _CACHED_FACES = 48 * 48, 20_000
"""140 MB at most."""


@dataclass(frozen=True)
class Input:
    columns: list[str]
    """The manifest's columns that it cannot do without."""
    make: Callable[[pd.DataFrame, Shape], np.ndarray]


def hide_truth(rows: pd.DataFrame) -> pd.DataFrame:
    """All that training may know: no truth outside Set 3, nor any column from which it could be worked out."""
    kept = rows.reindex(columns=[name for name in COLUMNS if name != "clamped"] + OTHER_TARGETS)
    kept.loc[kept["split"] != "set3", TARGETS] = np.nan
    return kept


def image_of(crop: Crop) -> np.ndarray:
    return crop if isinstance(crop, np.ndarray) else read_image(crop)


def load_faces(crops: Sequence[Crop] | np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Crops at (width, height), from 0 to 1."""
    faces = np.empty((len(crops), size[1], size[0], 3), np.float32)
    on_all_cores(lambda place: normalise(_resized(crops[place], size), faces[place]), len(crops))
    return faces


def _resized(crop: Crop, size: tuple[int, int], in_grey: bool = False) -> np.ndarray:
    """Small faces are kept in memory: decoding them again would take a quarter of a small network's step."""
    if isinstance(crop, str) and size[0] * size[1] <= _SMALL_FACE_PIXELS and Path(crop).is_file():
        return _cached(crop, Path(crop).stat().st_ctime_ns, size, in_grey)
    return resize(grey(image_of(crop)) if in_grey else image_of(crop), size)


@lru_cache(_CACHED_FACES)
def _cached(path: str, _changed_ns: int, size: tuple[int, int], in_grey: bool) -> np.ndarray:
    return _resized(read_image(path), size, in_grey)


def normalise(images: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    return np.divide(images, 255, out, dtype=np.float32)


def network_inputs(shapes: Mapping[str, Shape], rows: pd.DataFrame) -> dict[str, np.ndarray]:
    return {name: INPUTS[name].make(rows, shape).astype(np.float32, copy=False) for name, shape in shapes.items()}


def needed_columns(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(column for name in names for column in INPUTS[name].columns))


def has_inputs(rows: pd.DataFrame, names: Iterable[str]) -> pd.Series:
    return rows.reindex(columns=needed_columns(names)).notna().all(axis=1)


def _face(rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    return load_faces(rows["face"].to_numpy(), (shape[1], shape[0]))


def _eye_band(crop: Crop, shape: Shape) -> np.ndarray:
    """A wide input takes the middle of the square crop, and is not squeezed."""
    image = image_of(crop)
    margin = max(0, round((image.shape[0] - image.shape[1] * shape[0] / shape[1]) / 2))
    return resize(image[margin : image.shape[0] - margin], (shape[1], shape[0]))


def _eye(column: str, rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    return normalise(np.stack([_eye_band(crop, shape) for crop in rows[column]]))


def _equalised_eye(column: str, rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    return normalise(np.stack([cv2.equalizeHist(grey(_eye_band(crop, shape))) for crop in rows[column]]))[..., None]


def _head_pose(rows: pd.DataFrame, _: Shape) -> np.ndarray:
    return np.nan_to_num(rows.reindex(columns=HEAD_POSE).to_numpy(float))


def _face_place(rows: pd.DataFrame, _: Shape) -> np.ndarray:
    """The face's centre and side as shares of the picture, so that its resolution does not matter."""
    x, y, side, width, height = rows[FACE_PLACE].to_numpy(float).T
    return np.column_stack([x / width, y / height, side / height])


def _facial_features(rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    """I-DGAZE's ten: the face's area, the head's three angles, and both pupils and the nose in the picture."""
    picture = rows[PICTURE_SIZE].to_numpy(float)
    area = rows["face_side"].to_numpy(float) ** 2 / picture.prod(axis=1)
    return np.column_stack([area, _head_pose(rows, shape), rows[_POINTS].to_numpy(float) / np.tile(picture, 3)])


def _face_grid(rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    """iTracker's mask of the cells of the picture that the face covers."""
    x, y, side, width, height = rows[FACE_PLACE].to_numpy(float).T[..., None]
    cells = (np.arange(round(shape[0] ** 0.5)) + 0.5) / shape[0] ** 0.5
    across, down = abs(cells * width - x) <= side / 2, abs(cells * height - y) <= side / 2
    return (down[:, :, None] & across[:, None, :]).reshape(len(rows), -1)


def _eyes(rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    return patches(eye_pairs(rows), shape[1], shape[2])


def _small_face(rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    faces = [_resized(crop, (shape[1], shape[0]), in_grey=True) for crop in rows["face"]]
    return standardise(np.array(faces, np.float32))[..., None]


def _context(rows: pd.DataFrame, shape: Shape) -> np.ndarray:
    """The head's pose and the face's place. Where either is missing, a level head in the middle stands in."""
    place = _face_place(rows.reindex(columns=FACE_PLACE), shape)
    return np.column_stack([_head_pose(rows, shape), np.nan_to_num(place, nan=0.5)])


def _clip_code(rows: pd.DataFrame, _: Shape) -> np.ndarray:
    """A whole number that float32 holds exactly, and that is the same for the rows of one clip."""
    names = rows.reindex(columns=["driver", "clip"]).itertuples(index=False, name=None)
    return np.array([[zlib.crc32(repr(name).encode()) >> 8] for name in names])


INPUTS = {
    "clip_code": Input([], _clip_code),
    "eyes": Input(["face"], _eyes),
    "small_face": Input(["face"], _small_face),
    "context": Input([], _context),
    "face": Input(["face"], _face),
    **{eye: Input([eye], partial(_eye, eye)) for eye in ("left_eye", "right_eye")},
    **{f"{eye}_equalised": Input([eye], partial(_equalised_eye, eye)) for eye in ("left_eye", "right_eye")},
    "head_pose": Input(["head_yaw_deg"], _head_pose),
    "face_place": Input(FACE_PLACE, _face_place),
    "facial_features": Input([*FACE_PLACE[2:], *HEAD_POSE, *_POINTS], _facial_features),
    "face_grid": Input(FACE_PLACE, _face_grid),
}
