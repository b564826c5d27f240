"""From what was measured in each frame to where the driver looks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Recentre
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import ANGLES, HEAD_POSE, OK, OTHER_TARGETS, POINT, RADIUS
from dgaze_st.gaze import pog
from dgaze_st.gaze.angles import UNCERTAINTY, gaze_angles
from dgaze_st.gaze.camera import camera_differences
from dgaze_st.training.trained_model import TrainedModel, usual_point
from dgaze_st.trips.areas import road_area
from dgaze_st.trips.forward import find_moves, forward_direction
from dgaze_st.trips.results import MeasuredTrip, Request
from dgaze_st.trips.timing import in_blocks
from dgaze_st.vision.observation import CAMERA_DIRECTION, EYES_HIDDEN, HEAD_TURNED, UNRELIABLE

DIRECTION = ["up_deg", "right_deg"]
"""The gaze, counted from the trip's forward direction. Glances are found in these."""
HEAD_DIRECTION = ["head_up_deg", "head_right_deg"]
FACE_STATUS = "face_status"
"""Our own status, kept where the user's angles decide `status`."""
HEAD_ONLY = [HEAD_TURNED, EYES_HIDDEN]
_FACE = ["face_x", "face_y", "face_side"]


@dataclass(frozen=True, eq=False)
class Gaze:
    frames: pd.DataFrame
    origin: pog.Origin
    """Joins directions and pixels on the road image."""
    angle_source: str
    recentred: bool
    notes: list[str]


def with_angles(measured: pd.DataFrame, given: pd.DataFrame | None) -> pd.DataFrame:
    """Add each frame's gaze angles. Another tool's replace ours whole, as two tools' biases must not mix.

    A frame for which the user brought angles is `ok`, whatever we saw in it.
    """
    if given is None:
        return measured.assign(**gaze_angles(measured))
    status = measured["status"].mask(measured["status"].isin([OK, *HEAD_ONLY]), UNRELIABLE)
    measured = measured.assign(
        **given, status=status.mask(given["yaw_deg"].notna(), OK), face_status=measured["status"]
    )
    return measured.assign(**gaze_angles(measured))


def estimate_gaze(measured: MeasuredTrip, request: Request, on_road: np.ndarray | None = None) -> Gaze:
    """Directions, and points from PoG or from the model. Only a frame whose status is `ok` gets a point.

    `on_road` marks the frames that labels show to be looks at the road; the forward direction is then theirs.
    """
    table, screen, model = measured.frames, measured.screen, request.model
    times_s, ok = table["time_s"].to_numpy(), (table["status"] == OK).to_numpy()
    angles = np.where(table[["status"]].isin([OK, *HEAD_ONLY]), table[ANGLES].to_numpy(np.float32), np.nan)
    head = table[HEAD_POSE[:2]].to_numpy(np.float32) + table[CAMERA_DIRECTION].to_numpy(np.float32)
    voters = _narrowed(~np.isnan(angles[:, 0]), on_road, (table["status"] != HEAD_TURNED).to_numpy())
    moves = find_moves(times_s, np.where(voters[:, None], angles, np.nan), table[_FACE].to_numpy(np.float32))
    parts = [slice(*ends) for ends in pairwise([0, *moves, len(table)])]
    forward = _forward_by_part(times_s, angles, voters, parts)
    direction = angles - forward
    notes = [_move_note(times_s[move], forward[move] - forward[move - 1]) for move in moves]

    origin, recentred = pog.origin_from_camera(screen, request.fov_deg), False
    if model is None:
        points = _points(np.where(ok[:, None], direction, np.nan), origin)
    else:
        if model.data["synthetic"]:
            notes.append("The model was trained on synthetic faces, and says little about real ones.")
        points = np.where(ok[:, None], table.reindex(columns=POINT), np.nan) * np.divide(screen, model.screen)
        if (answered := ~np.isnan(points[:, 0])).any():
            ahead = _forward_points(points, _narrowed(answered, on_road), parts, screen, model)
            main = max(parts, key=lambda part: answered[part].sum())
            ahead_px, usual_px = ahead[main.start], np.multiply(model.forward_px, np.divide(screen, model.screen))
            recentred, said = _recentring(model, table[main][answered[main]], request.recentre, usual_px - ahead_px)
            x_px, y_px = usual_px if recentred else ahead_px
            origin, notes = pog.Origin(x_px, y_px, origin.z_px), notes + said
            centred = points - ahead + origin[:2]
            points = points if request.recentre == Recentre.NEVER else centred
            by_model = pog.pinhole_angles(centred, origin)
            unseen = _beyond_the_model(direction, by_model, table[UNCERTAINTY].to_numpy(float), origin, screen, request)
            direction = np.where((answered & ~unseen)[:, None], by_model, direction)

    known = ~np.isnan(direction[:, 0])
    frames = table[["frame", "time_s"]].assign(status=table["status"].mask(ok & ~known, UNRELIABLE))
    frames[[*POINT, *ANGLES, *DIRECTION]] = np.hstack([points, angles, direction], dtype=np.float32)
    frames = frames.join(table[[*HEAD_POSE, *_FACE]])
    if model and RADIUS in table:
        frames[RADIUS] = table[RADIUS].where(ok) * np.sqrt(np.prod(np.divide(screen, model.screen)))
    frames = frames.join(table.filter(OTHER_TARGETS).where(table["status"] == OK, axis=0))
    frames[UNCERTAINTY] = table[UNCERTAINTY].where(known)
    frames[HEAD_DIRECTION] = head - _forward_by_part(times_s, head, voters, parts)
    source = ", ".join(sorted(set(table["angle_source"][ok].unique()) - {""})) or "none"
    return Gaze(frames.join(table.filter([FACE_STATUS])), origin, source, recentred, notes)


def _points(directions_deg: np.ndarray, origin: pog.Origin) -> np.ndarray:
    """A block at a time, as each direction takes several matrices."""
    return np.vstack(
        [pog.pinhole_point(each, np.zeros(2), origin) for each in in_blocks(directions_deg)], dtype=np.float32
    )


def _narrowed(frames: np.ndarray, *preferences: np.ndarray | None) -> np.ndarray:
    """Narrow a choice of frames by each preference that leaves some."""
    for preferred in preferences:
        if preferred is not None and (frames & preferred).any():
            frames = frames & preferred
    return frames


def _forward_by_part(times_s: np.ndarray, angles_deg: np.ndarray, voters: np.ndarray, parts: list[slice]) -> np.ndarray:
    forward = np.empty_like(angles_deg)
    for part in parts:
        forward[part] = forward_direction(angles_deg[part][voters[part]], np.ptp(times_s[part]))
    return forward


def _forward_points(
    points_px: np.ndarray, voters: np.ndarray, parts: list[slice], screen: Screen, model: TrainedModel
) -> np.ndarray:
    """For each frame, the model's point for a look ahead."""
    forward, scale = np.empty(points_px.shape), np.divide(screen, model.screen)
    for part in parts:
        own = points_px[part][voters[part]] if voters[part].any() else points_px[voters]
        forward[part] = usual_point(own / scale) * scale
    return forward


def _beyond_the_model(
    by_angles: np.ndarray,
    by_model: np.ndarray,
    uncertainty_deg: np.ndarray,
    origin: pog.Origin,
    screen: Screen,
    request: Request,
) -> np.ndarray:
    """A model that was trained on looks at the road never points away from it, so those looks come from the angles."""
    points = _points(by_angles, origin)
    outside_deg = road_area(request.thresholds).distance_deg
    missed = (outside_deg(by_angles) > uncertainty_deg) & (outside_deg(by_model) <= 0)
    return missed | (abs(screen.clamp(points) - points) > 0).any(axis=1)


def _move_note(time_s: float, shift_deg: np.ndarray) -> str:
    return (
        f"At {time_s:.1f} s the forward direction moved by {np.linalg.norm(shift_deg):.0f} degrees, as when the camera "
        "slips or the seat is moved. From there on, directions count from the new one."
    )


def _recentring(
    model: TrainedModel, faces: pd.DataFrame, when: Recentre, shift_px: np.ndarray
) -> tuple[bool, list[str]]:
    """Whether the shift is to be made, and what the report says about it."""
    differences = "; ".join(camera_differences(model.data, faces))
    reason = f"The camera differs from the model's training data ({differences}). " if differences else ""
    if when == Recentre.NEVER or (when == Recentre.AUTO and not differences):
        return False, [f"{reason}The points were not re-centred, as asked, and may be shifted."] if reason else []
    return True, [
        f"{reason}The points were re-centred on this trip's forward direction, by ({shift_px[0]:+.0f}, "
        f"{shift_px[1]:+.0f}) px. That assumes that the driver mostly looked ahead."
    ]
