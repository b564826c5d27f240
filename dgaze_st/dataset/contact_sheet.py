"""A page of crops, to see at a glance that the faces were found and cut well."""

from pathlib import Path

import cv2
import numpy as np

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.files import atomic
from dgaze_st.core.tables import EYES
from dgaze_st.vision.eyes import measure_eye
from dgaze_st.vision.images import read_image, resize, write_image

_TILE_PX = 144
_CAPTION_PX = 34
_COLUMNS = 8
_GREEN = (0, 255, 0)


def contact_sheet(dataset: Dataset, count: int = 40) -> np.ndarray:
    """Faces of as many drivers as fit, each over its eyes with the pupils marked, its driver, split and label."""
    rows = dataset.usable_rows().sample(frac=1, random_state=0)
    turn = rows.groupby("driver").cumcount().sort_values(kind="stable")
    chosen = rows.loc[turn.index[:count].sort_values()]
    eyes = [name for name in reversed(EYES) if chosen[name].notna().any()]
    tiles = [_tile(row, eyes) for row in chosen.to_dict("records")]
    tiles += [np.full_like(tiles[0], 255)] * (-len(tiles) % _COLUMNS)
    return np.vstack([np.hstack(tiles[start : start + _COLUMNS]) for start in range(0, len(tiles), _COLUMNS)])


def write_contact_sheet(dataset: Dataset) -> Path:
    path = dataset.folder / "contact_sheet.png"
    with atomic(path) as partial:
        write_image(partial, contact_sheet(dataset))
    return path


def _tile(row: dict, eyes: list[str]) -> np.ndarray:
    eye_px = _TILE_PX // 2
    tile = np.full((_TILE_PX + eye_px * bool(eyes) + _CAPTION_PX, _TILE_PX + 4, 3), 255, np.uint8)
    face = read_image(row["face"])
    width, height = (max(1, round(side * _TILE_PX / max(face.shape[:2]))) for side in face.shape[1::-1])
    tile[_TILE_PX - height : _TILE_PX, :width] = resize(face, (width, height))
    for place, name in enumerate(eyes):
        if isinstance(row[name], str):
            eye = read_image(row[name])
            x, y = (round((offset + 0.5) * eye_px) for offset in measure_eye(eye)[:2])
            marked = cv2.circle(resize(eye, (eye_px, eye_px)).copy(), (x, y), 2, _GREEN, -1)
            tile[_TILE_PX : _TILE_PX + eye_px, place * eye_px : (place + 1) * eye_px] = marked
    label = "no label" if np.isnan(row["x"]) else f"({row['x']:.0f}, {row['y']:.0f})"
    for text, above_px in ((f"{row['driver'][:13]} {row['split']}", 21), (label, 7)):
        cv2.putText(tile, text, (0, len(tile) - above_px), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (0, 0, 0), 1, cv2.LINE_AA)
    return tile
