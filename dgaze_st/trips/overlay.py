"""`overlay.mp4`: both views side by side, with the gaze point and its trail."""

import math
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from dgaze_st.core.console import progress
from dgaze_st.core.tables import OK, RADIUS
from dgaze_st.core.threads import prefetch
from dgaze_st.trips.results import TripResult
from dgaze_st.vision.images import single_threaded_opencv
from dgaze_st.vision.video import Video
from dgaze_st.vision.video_writer import video_writer

OVERLAY = "overlay.mp4"
_HEIGHT_PX = 540
_TRAIL_S = 0.8
_NO_ROAD = 45
_RED, _AMBER, _GREEN, _WHITE, _BLACK = (255, 40, 40), (255, 190, 0), (60, 220, 120), (255, 255, 255), (0, 0, 0)


@single_threaded_opencv()
def write_overlay(path: Path, result: TripResult) -> None:
    """One frame for each of the driver video's, at its own time."""
    driver, road_size = Video(result.measured.trip.driver_video), _panel_size(result.measured.screen)
    road_scale = np.divide(road_size, result.measured.screen)
    roads = _road_views(result, road_size)
    trail: deque[tuple[float, np.ndarray]] = deque()
    driver_size = _panel_size(driver.frame_at(0).size)
    views = ((frame, frame.rgb(driver_size), road) for frame, road in zip(driver, roads, strict=True))
    with video_writer(path, driver.rate_hz) as write, progress("Overlay", len(result.frames), "frame") as bar:
        for (frame, face, road), row in zip(prefetch(views, 4), result.frames.itertuples(), strict=True):
            _draw_face(face, row, _HEIGHT_PX / frame.size[1])
            while trail and (math.isnan(row.x_smooth) or row.time_s - trail[0][0] > _TRAIL_S):
                trail.popleft()
            if not math.isnan(row.x_smooth):
                trail.append((row.time_s, np.array([row.x_smooth, row.y_smooth]) * road_scale))
                _draw_trail(road, np.array([point for _, point in trail]), getattr(row, RADIUS, 0) * road_scale[0])
            words = [f"{row.time_s:.2f} s", row.area, getattr(row, "object", None), row.status != OK and row.status]
            _write_text(road, "   ".join(word for word in words if isinstance(word, str)))
            write(cv2.hconcat([face, road]), frame.time_s)
            bar.update()


def _panel_size(size: tuple[int, int]) -> tuple[int, int]:
    return 2 * round(_HEIGHT_PX * size[0] / size[1] / 2), _HEIGHT_PX


def _road_views(result: TripResult, size: tuple[int, int]) -> Iterator[np.ndarray]:
    """For each driver frame, the road frame that is paired with it, or a grey picture."""
    blank = np.full((size[1], size[0], 3), _NO_ROAD, np.uint8)
    road = iter(Video(result.measured.trip.road_video) if result.measured.trip.road_video else ())
    frame = next(road, None)
    for wanted_s in result.frames["road_time_s"]:
        while frame is not None and frame.time_s < wanted_s - 1e-3:
            frame = next(road, None)
        yield blank.copy() if frame is None or math.isnan(wanted_s) else frame.rgb(size)


def _draw_face(image: np.ndarray, row: Any, scale: float) -> None:
    if math.isnan(row.face_x):
        return
    centre, half = np.array([row.face_x, row.face_y]) * scale, row.face_side * scale / 2
    colour = _GREEN if row.status == OK else _AMBER
    cv2.rectangle(image, _pixel(centre - half), _pixel(centre + half), colour, 1, cv2.LINE_AA)
    if not math.isnan(row.up_deg_smooth):
        eyes = centre - (0, 0.4 * half)
        tip = eyes - 3 * half * np.sin(np.radians([row.right_deg_smooth, row.up_deg_smooth]))
        cv2.arrowedLine(image, _pixel(eyes), _pixel(tip), colour, 2, cv2.LINE_AA, tipLength=0.2)


def _draw_trail(image: np.ndarray, points: np.ndarray, radius_px: float) -> None:
    """A point beyond the picture is shown at its edge, in amber. The thin circle is the error radius."""
    inside = np.clip(points, 0, image.shape[1::-1])
    colour = _RED if (inside[-1] == points[-1]).all() else _AMBER
    cv2.polylines(image, [inside.round().astype(np.int32)], False, _AMBER, 2, cv2.LINE_AA)
    cv2.circle(image, _pixel(points[-1]), round(radius_px), _WHITE, 1, cv2.LINE_AA)
    cv2.circle(image, _pixel(inside[-1]), 11, _WHITE, -1, cv2.LINE_AA)
    cv2.circle(image, _pixel(inside[-1]), 9, colour, -1, cv2.LINE_AA)


def _write_text(image: np.ndarray, text: str) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, 0.7, 1)
    cv2.rectangle(image, (0, 0), (width + 20, height + 20), _BLACK, -1)
    cv2.putText(image, text, (10, height + 8), cv2.FONT_HERSHEY_SIMPLEX, 0.7, _WHITE, 1, cv2.LINE_AA)


def _pixel(point: np.ndarray) -> tuple[int, int]:
    return round(point[0]), round(point[1])
