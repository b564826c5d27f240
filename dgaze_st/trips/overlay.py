"""`overlay.mp4`: the driver with the gaze, its area and the status; beside them, any road video with the point."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

from dgaze_st.core.console import progress
from dgaze_st.core.tables import ANGLES, OK, RADIUS
from dgaze_st.core.workers import prefetch
from dgaze_st.trips.areas import UNKNOWN
from dgaze_st.trips.gaze import DIRECTION
from dgaze_st.trips.glances import SMOOTH_DIRECTION
from dgaze_st.trips.results import TripResult
from dgaze_st.vision.images import single_threaded_opencv
from dgaze_st.vision.observation import CAMERA_DIRECTION, EYE_PLACES
from dgaze_st.vision.video import Video
from dgaze_st.vision.video_writer import video_writer

OVERLAY = "overlay.mp4"
_HEIGHT_PX = 540
_LINE_PX = 28
_TRAIL_S = 0.8
_UNPAIRED_GREY = 45
_RED, _AMBER, _GREEN, _WHITE, _BLACK = (255, 40, 40), (255, 190, 0), (60, 220, 120), (255, 255, 255), (0, 0, 0)
Colour = tuple[int, int, int]


@single_threaded_opencv()
def write_overlay(path: Path, result: TripResult) -> None:
    """One frame for each of the driver video's, at its own time."""
    trip, screen = result.measured.trip, result.measured.screen
    driver, road_size = Video(trip.driver_video), _panel_size(screen)
    roads = _road_views(Video(trip.road_video), result.frames, road_size) if trip.road_video else repeat(None)
    road_scale, driver_size = np.divide(road_size, screen), _panel_size(driver.size)
    trail: deque[tuple[float, np.ndarray]] = deque()
    views = ((frame, frame.rgb(driver_size), road) for frame, road in zip(driver, roads, strict=False))
    with video_writer(path, driver.rate_hz) as write, progress("Overlay", len(result.frames), "frame") as bar:
        for (frame, face, road), row in zip(prefetch(views, 4), _rows(result).itertuples(), strict=True):
            _draw_face(face, row, np.divide(driver_size, frame.size))
            _write_text(face, 0, f"{row.time_s:.2f} s   {row.status}", _WHITE if row.status == OK else _AMBER)
            _write_text(face, 1, row.area, _area_colour(row))
            while trail and (math.isnan(row.x_smooth) or row.time_s - trail[0][0] > _TRAIL_S):
                trail.popleft()
            if road is not None and not math.isnan(row.x_smooth):
                trail.append((row.time_s, np.array([row.x_smooth, row.y_smooth]) * road_scale))
                _draw_trail(road, np.array([point for _, point in trail]), getattr(row, RADIUS, 0) * road_scale[0])
                if isinstance(name := getattr(row, "object", None), str):
                    _write_text(road, 0, name, _WHITE)
            write(face if road is None else cv2.hconcat([face, road]), frame.time_s)
            bar.update()


def _rows(result: TripResult) -> pd.DataFrame:
    """The frames, with the eyes' places and the smoothed gaze as the camera sees it, from the line between the two."""
    frames, measured = result.frames, result.measured.frames
    forward = frames[ANGLES].to_numpy() - frames[DIRECTION].to_numpy()
    to_camera = measured[CAMERA_DIRECTION].astype(float).fillna(0).to_numpy()
    up, right = (frames[SMOOTH_DIRECTION].to_numpy() + forward - to_camera).T
    return frames.join(measured.reindex(columns=EYE_PLACES)).assign(seen_up_deg=up, seen_right_deg=right)


def _panel_size(size: tuple[int, int]) -> tuple[int, int]:
    return 2 * round(_HEIGHT_PX * size[0] / size[1] / 2), _HEIGHT_PX


def _road_views(video: Video, frames: pd.DataFrame, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """For each driver frame, the road frame that is paired with it, or a grey picture that says there is none."""
    blank = np.full((size[1], size[0], 3), _UNPAIRED_GREY, np.uint8)
    _write_text(blank, 1, "The road video has no frame for this moment", _WHITE)
    road = iter(video)
    frame = next(road, None)
    for wanted_s in frames["road_time_s"]:
        while frame is not None and frame.time_s < wanted_s - 1e-3:
            frame = next(road, None)
        yield blank.copy() if frame is None or math.isnan(wanted_s) else frame.rgb(size)


def _area_colour(row: Any) -> Colour:
    return _WHITE if row.area == UNKNOWN else _GREEN if row.on_road else _AMBER


def _draw_face(image: np.ndarray, row: Any, scale: np.ndarray) -> None:
    """An arrow from each eye; or one from the face's middle, where the direction is only the head's."""
    if math.isnan(row.face_x):
        return
    centre, half = np.array([row.face_x, row.face_y]) * scale, row.face_side * scale / 2
    colour = _area_colour(row)
    cv2.rectangle(image, _pixel(centre - half), _pixel(centre + half), colour, 1, cv2.LINE_AA)
    if math.isnan(row.seen_up_deg):
        return
    up, right = np.radians([row.seen_up_deg, row.seen_right_deg])
    arrow = -2.4 * half * (np.sin(right) * np.cos(up), np.sin(up))  # The driver's right is the picture's left.
    eyes = np.reshape([getattr(row, name) for name in EYE_PLACES], (2, 2)) * scale
    for start in eyes if row.status == OK and not np.isnan(eyes).any() else [centre]:
        for shade, width in ((_BLACK, 4), (colour, 2)):
            cv2.arrowedLine(image, _pixel(start), _pixel(start + arrow), shade, width, cv2.LINE_AA, tipLength=0.2)


def _draw_trail(image: np.ndarray, points: np.ndarray, radius_px: float) -> None:
    """A point beyond the picture is shown at its edge, in amber. The thin circle is the error radius."""
    inside = np.clip(points, 0, image.shape[1::-1])
    colour = _RED if (inside[-1] == points[-1]).all() else _AMBER
    cv2.polylines(image, [inside.round().astype(np.int32)], False, _AMBER, 2, cv2.LINE_AA)
    cv2.circle(image, _pixel(points[-1]), round(np.nan_to_num(radius_px)), _WHITE, 1, cv2.LINE_AA)
    cv2.circle(image, _pixel(inside[-1]), 11, _WHITE, -1, cv2.LINE_AA)
    cv2.circle(image, _pixel(inside[-1]), 9, colour, -1, cv2.LINE_AA)


def _write_text(image: np.ndarray, line: int, text: str, colour: Colour) -> None:
    (width, _), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1)
    cv2.rectangle(image, (0, line * _LINE_PX), (width + 20, (line + 1) * _LINE_PX), _BLACK, -1)
    cv2.putText(image, text, (10, (line + 1) * _LINE_PX - 8), cv2.FONT_HERSHEY_SIMPLEX, 0.7, colour, 1, cv2.LINE_AA)


def _pixel(point: np.ndarray) -> tuple[int, int]:
    return round(point[0]), round(point[1])
