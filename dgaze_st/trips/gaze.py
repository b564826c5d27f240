"""From what was measured in each frame to where the driver looks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from dgaze_st.core.tables import ANGLES, HEAD_POSE, OK, OTHER_TARGETS, POINT, RADIUS
from dgaze_st.gaze import pog
from dgaze_st.gaze.angles import UNCERTAINTY, gaze_angles, head_angles_deg
from dgaze_st.trips.forward import find_moves, forward_direction
from dgaze_st.trips.model_gaze import model_gaze, points_of
from dgaze_st.trips.results import MeasuredTrip, Request
from dgaze_st.vision.observation import FACE_BOX, HEAD_ONLY, HEAD_TURNED, UNRELIABLE

DIRECTION = ["up_deg", "right_deg"]
"""The gaze, counted from the trip's forward direction. Glances are found in these."""
HEAD_DIRECTION = ["head_up_deg", "head_right_deg"]
FACE_STATUS = "face_status"
"""Our own status, kept where the user's angles decide `status`."""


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
    head = head_angles_deg(table).astype(np.float32, copy=False)
    voters = _narrowed(~np.isnan(angles[:, 0]), on_road, (table["status"] != HEAD_TURNED).to_numpy())
    moves = find_moves(times_s, np.where(voters[:, None], angles, np.nan), table[FACE_BOX].to_numpy(np.float32))
    parts = [slice(*ends) for ends in pairwise([0, *moves, len(table)])]
    forward = _forward_by_part(times_s, angles, voters, parts)
    direction = angles - forward
    notes = [_move_note(times_s[move], forward[move] - forward[move - 1]) for move in moves]

    origin, recentred, radius_px = pog.origin_from_camera(screen, request.fov_deg), False, None
    if model is None:
        points = points_of(np.where(ok[:, None], direction, np.nan), origin)
    else:
        if model.data["synthetic"]:
            notes.append("The model was trained on synthetic faces, and says little about real ones.")
        points = np.where(ok[:, None], table.reindex(columns=POINT), np.nan)
        if (answered := ~np.isnan(points[:, 0])).any():
            found = model_gaze(table, points, direction, _narrowed(answered, on_road), parts, screen, request)
            points, direction, radius_px = found.points_px, found.direction_deg, found.radius_px
            origin, recentred, notes = found.origin, found.recentred, notes + found.notes

    known = ~np.isnan(direction[:, 0])
    frames = table[["frame", "time_s"]].assign(status=table["status"].mask(ok & ~known, UNRELIABLE))
    frames[[*POINT, *ANGLES, *DIRECTION]] = np.hstack([points, angles, direction], dtype=np.float32)
    frames = frames.join(table[[*HEAD_POSE, *FACE_BOX]])
    if radius_px is not None:
        frames[RADIUS] = radius_px
    frames = frames.join(table.filter(OTHER_TARGETS).where(table["status"] == OK, axis=0))
    frames[UNCERTAINTY] = table[UNCERTAINTY].where(known)
    frames[HEAD_DIRECTION] = head - _forward_by_part(times_s, head, voters, parts)
    source = ", ".join(sorted(set(table["angle_source"][ok].unique()) - {""})) or "none"
    return Gaze(frames.join(table.filter([FACE_STATUS])), origin, source, recentred, notes)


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


def _move_note(time_s: float, shift_deg: np.ndarray) -> str:
    return (
        f"At {time_s:.1f} s the forward direction moved by {np.linalg.norm(shift_deg):.0f} degrees, as when the camera "
        "slips or the seat is moved. From there on, directions count from the new one."
    )
