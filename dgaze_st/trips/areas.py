"""Areas of interest. Directions are rows of (up, right), in degrees from the trip's forward direction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.errors import UserError
from dgaze_st.core.user_tables import (
    read_user_table,
    refuse_radians,
    refuse_rows,
    refuse_two_spellings,
    require_filled,
    yes_or_no,
)
from dgaze_st.gaze.pog import Origin, pinhole_angles, pinhole_point

ROAD_CENTRE = "road_centre"
ROAD = "road"
UNKNOWN = "unknown"
_OTHER = "other"
_SIDES = ["left", "right", "up", "down"]
_IN_DEGREES = ["up_min_deg", "right_min_deg", "up_max_deg", "right_max_deg"]
_IN_PIXELS = ["x_min", "y_min", "x_max", "y_max"]


@dataclass(frozen=True)
class Area:
    name: str
    on_road: bool
    distance_deg: Callable[[np.ndarray], np.ndarray]
    """How far each direction lies outside; 0 or less inside. Where areas overlap, the first in the list wins."""


def default_areas(thresholds: Thresholds) -> list[Area]:
    """The road centre, a disc; the road, a box round it; and the four sides beyond, which are off the road."""
    centre = Area(ROAD_CENTRE, True, partial(_outside_disc, thresholds.road_centre_deg))
    sides = [Area(name, False, partial(_outside_side, _road_box(thresholds), at)) for at, name in enumerate(_SIDES)]
    return [centre, road_area(thresholds), *sides]


def road_area(thresholds: Thresholds) -> Area:
    return Area(ROAD, True, partial(_outside_box, _road_box(thresholds)))


def distances_deg(directions: np.ndarray, areas: Sequence[Area]) -> np.ndarray:
    """How far each direction is from each area, once the earlier areas are cut out of it. 0 or less is inside."""
    distances = np.column_stack([area.distance_deg(directions) for area in areas])
    distances[:, 1:] = np.maximum(distances[:, 1:], -np.minimum.accumulate(distances, axis=1)[:, :-1])
    return distances


def read_areas(path: Path) -> pd.DataFrame:
    """The user's boxes, each in degrees from forward or in pixels on the road image."""
    table = read_user_table(path, ["name"], numbers=[*_IN_DEGREES, *_IN_PIXELS], optional=["on_road"])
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
    refuse_two_spellings(table["name"], "areas")
    refuse_radians(path, table[_IN_DEGREES])
    refuse_rows(path, (table[_IN_DEGREES].abs() > 180).any(axis=1), "a limit is over 180, but degrees were expected")
    refuse_rows(path, (table[_IN_PIXELS].abs() <= 1).all(axis=1), "the limits must be pixels, not shares of the image")
    return table.assign(on_road=yes_or_no(path, table["on_road"]))


def own_areas(table: pd.DataFrame, origin: Origin, thresholds: Thresholds) -> list[Area]:
    """The user's areas, then the default road unless one of theirs is on the road, then `other` for all the rest."""
    areas = []
    for _, row in table.iterrows():
        if row[_IN_DEGREES].notna().all():
            distance = partial(_outside_box, row[_IN_DEGREES].to_numpy(float).reshape(2, 2))
        else:
            distance = partial(_outside_pixel_box, row[_IN_PIXELS].to_numpy(float).reshape(2, 2), origin)
        ahead = row["name"] == ROAD or distance(np.zeros((1, 2)))[0] <= 0
        areas.append(Area(row["name"], bool(ahead if pd.isna(row["on_road"]) else row["on_road"]), distance))
    if not any(area.on_road for area in areas):
        areas += [area for area in default_areas(thresholds) if area.on_road and area.name not in set(table["name"])]
    return [*areas, Area(_OTHER, False, _everywhere)]


def _road_box(thresholds: Thresholds) -> np.ndarray:
    side = thresholds.road_side_deg
    return np.array([[-thresholds.road_down_deg, -side], [thresholds.road_up_deg, side]])


def _outside_disc(radius_deg: float, directions: np.ndarray) -> np.ndarray:
    return np.linalg.norm(directions, axis=1) - radius_deg


def _outside_box(corners: np.ndarray, directions: np.ndarray) -> np.ndarray:
    return np.maximum(corners[0] - directions, directions - corners[1]).max(axis=1)


def _outside_side(box: np.ndarray, side: int, directions: np.ndarray) -> np.ndarray:
    """A direction belongs to the side of the box that it lies furthest beyond."""
    (below, left), (above, right) = (box[0] - directions).T, (directions - box[1]).T
    beyond = np.column_stack([left, right, above, below])
    return (np.delete(beyond, side, axis=1).max(axis=1) - beyond[:, side]) / np.sqrt(2)


def _outside_pixel_box(corners_px: np.ndarray, origin: Origin, directions: np.ndarray) -> np.ndarray:
    """The angle to the nearest point on the box's edge."""
    points = pinhole_point(directions, np.zeros(2), origin)
    beyond = np.hstack([corners_px[0] - points, points - corners_px[1]])
    edges, nearest = beyond.argmax(axis=1), np.clip(points, *corners_px)
    nearest[np.arange(len(points)), edges % 2] = corners_px.ravel()[edges]
    return np.sign(beyond.max(axis=1)) * np.linalg.norm(pinhole_angles(nearest, origin) - directions, axis=1)


def _everywhere(directions: np.ndarray) -> np.ndarray:
    return np.full(len(directions), -np.inf)
