"""Areas of interest. Directions are rows of (up, right), in degrees from the trip's forward direction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.user_tables import one_of, read_user_table, refuse_rows, require_filled
from dgaze_st.gaze.pog import Origin, gaze_point

ROAD_CENTRE = "road_centre"
UNKNOWN = "unknown"
_OTHER = "other"
_SIDES = {"left": (0, -1), "right": (0, 1), "up": (1, 0), "down": (-1, 0)}
_IN_DEGREES = ["up_min_deg", "right_min_deg", "up_max_deg", "right_max_deg"]
_IN_PIXELS = ["x_min", "y_min", "x_max", "y_max"]
_YES, _NO = ["yes", "true", "1"], ["no", "false", "0"]


@dataclass(frozen=True)
class Area:
    name: str
    on_road: bool
    distance_deg: Callable[[np.ndarray], np.ndarray]
    """How far each direction lies outside; 0 or less inside. Where areas overlap, the first in the list wins."""


def default_areas(centre_deg: float) -> list[Area]:
    """The road centre, a disc; and the four quarters round it, which count as off the road."""
    quarters = [
        Area(name, False, partial(_outside_quarter, np.array(axis), centre_deg)) for name, axis in _SIDES.items()
    ]
    return [Area(ROAD_CENTRE, True, partial(_outside_disc, centre_deg)), *quarters]


def read_areas(path: Path) -> pd.DataFrame:
    """The user's boxes, each in degrees from forward or in pixels on the road image."""
    table = read_user_table(path, ["name"], numbers=[*_IN_DEGREES, *_IN_PIXELS])
    if not any(set(columns) <= set(table) for columns in (_IN_DEGREES, _IN_PIXELS)):
        raise UserError(f"{path} needs the columns {', '.join(_IN_DEGREES)}, or else {', '.join(_IN_PIXELS)}.")
    table = table.reindex(columns=["name", "on_road", *_IN_DEGREES, *_IN_PIXELS])
    require_filled(path, table, ["name"])
    refuse_rows(path, table["name"].duplicated() | table["name"].isin([UNKNOWN, _OTHER]), "this name is taken")
    whole = [table[columns].notna().all(axis=1) for columns in (_IN_DEGREES, _IN_PIXELS)]
    refuse_rows(path, whole[0] == whole[1], "give all four limits, in degrees or in pixels but not in both")
    for columns in (_IN_DEGREES, _IN_PIXELS):
        for low, high in zip(columns[:2], columns[2:], strict=True):
            refuse_rows(path, table[low] >= table[high], f"{low} must be less than {high}")
    return table.assign(on_road=one_of(path, table["on_road"], _YES + _NO))


def own_areas(table: pd.DataFrame, origin: Origin, centre_deg: float) -> list[Area]:
    """The user's areas, then the road centre unless one of theirs is on the road, then `other` for all the rest."""
    areas = []
    for _, row in table.iterrows():
        if row[_IN_DEGREES].notna().all():
            distance = partial(_outside_box, row[_IN_DEGREES].to_numpy(float).reshape(2, 2))
        else:
            distance = partial(_outside_pixel_box, row[_IN_PIXELS].to_numpy(float).reshape(2, 2), origin)
        on_road = distance(np.zeros((1, 2)))[0] <= 0 if pd.isna(row["on_road"]) else row["on_road"] in _YES
        areas.append(Area(row["name"], bool(on_road), distance))
    if not any(area.on_road or area.name == ROAD_CENTRE for area in areas):
        areas.append(default_areas(centre_deg)[0])
    return [*areas, Area(_OTHER, False, partial(_outside_the_rest, tuple(areas)))]


def _outside_disc(radius_deg: float, directions: np.ndarray) -> np.ndarray:
    return np.linalg.norm(directions, axis=1) - radius_deg


def _outside_quarter(axis: np.ndarray, radius_deg: float, directions: np.ndarray) -> np.ndarray:
    beyond_diagonal = (abs(directions @ axis[::-1]) - directions @ axis) / np.sqrt(2)
    return np.maximum(beyond_diagonal, -_outside_disc(radius_deg, directions))


def _outside_box(corners: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.maximum(corners[0] - directions, directions - corners[1]).max(axis=1)


def _outside_pixel_box(corners_px: np.ndarray, origin: Origin, directions: np.ndarray) -> np.ndarray:
    return np.degrees(_outside_box(corners_px, gaze_point(directions, np.zeros(2), origin)) / origin.z_px)


def _outside_the_rest(areas: tuple[Area, ...], directions: np.ndarray) -> np.ndarray:
    return -np.min([area.distance_deg(directions) for area in areas], axis=0)
