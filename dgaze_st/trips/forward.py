"""The forward direction, from which all others are counted, and the moments at which it moves.

Angles are rows of (pitch, yaw) in degrees, with NaN for the frames that are to have no say.
"""

import math

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from dgaze_st.gaze.pog import forward_angle

_KERNEL_DEG = (2.5, 15)
_LEAST_WINDOW_DEG = 8
_NARROWINGS = 2
"""Each leaves out what lies far from the cluster, so that the next kernel is the cluster's own width."""
_SATURATED = [(30, 0.5), (50, 0.8)]
"""A pile at the outermost angle is saturation if it lies beyond these degrees, with under this share of the frames."""
_CAMERA_ASIDE_DEG = 22
"""How far to the side of the driver's forward view cameras are usually put: one standard deviation."""
_PRIOR_S = 5
"""That knowledge counts in full for a clip this short, and fades as the trip grows."""

_STEP_S = 15
_STEP_UNITS = np.array([4, 4, 0.3, 0.3, 0.12])
"""The least lasting change that counts: in pitch and yaw (degrees), the face's place (face widths) and its log size."""
_LEAST_MOVE_DEG = 4
_SMALL_MOVE_DEG = 12
_ABANDONED_SHARE = 0.15


def forward_direction(angles_deg: np.ndarray, seconds: float = math.inf) -> np.ndarray:
    """The peak of the histogram, as in the PoG algorithm, but within the densest cluster of directions.

    The cluster is sought on both axes at once and as broadly as the angles are spread, so a narrow pile cannot outvote
    a broad crowd. In a clip of few `seconds`, one glance can be most of the frames; there, looks that pass nearer to
    the camera count for more.
    """
    angles_deg = _unsaturated(angles_deg[~np.isnan(angles_deg).any(axis=1)])
    if not len(angles_deg):
        return np.full(2, np.nan)
    angles_deg = _thinned(angles_deg, _camera_prior(angles_deg[:, 1], seconds))
    for _ in range(_NARROWINGS):
        centre, kernel = _densest(angles_deg)
        distances = (abs(angles_deg - centre) / np.maximum(2 * kernel, _LEAST_WINDOW_DEG)).max(axis=1)
        angles_deg = angles_deg[distances <= max(1, distances.min())]
    return forward_angle(angles_deg)


def find_moves(times_s: np.ndarray, angles_deg: np.ndarray, faces: np.ndarray) -> list[int]:
    """The frames from which forward lies elsewhere, because the camera slipped or the seat was moved.

    `faces` has each frame's face_x, face_y and face_side. Every lasting step in the angles or in the face's place is a
    candidate, which `_is_move` tells from a long task or a lean.
    """
    frames = np.flatnonzero(~np.isnan(angles_deg).any(axis=1))
    if not len(frames):
        return []
    times_s, faces = times_s[frames], pd.DataFrame(faces[frames]).ffill().bfill().fillna(1).to_numpy()
    place = np.column_stack([faces[:, :2] / np.median(faces[:, 2]), np.log(faces[:, 2])])
    traits = np.column_stack([angles_deg[frames], place]) / _STEP_UNITS
    moves = [0]
    for step in _steps(times_s, traits):
        if _is_move(times_s[moves[-1] :], traits[moves[-1] :], step - moves[-1]):
            moves.append(step)
    return frames[moves[1:]].tolist()


def _camera_prior(yaw_deg: np.ndarray, seconds: float) -> np.ndarray:
    """A weight for each frame, 1 at most."""
    misfit = (yaw_deg / _CAMERA_ASIDE_DEG) ** 2 / 2 * _PRIOR_S / max(seconds, _PRIOR_S)
    return np.exp(misfit.min() - misfit)


def _thinned(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of rows with the weight 0.25, every fourth is kept."""
    return rows[np.diff(np.round(weights.cumsum()), prepend=0) > 0]


def _unsaturated(angles_deg: np.ndarray) -> np.ndarray:
    """An estimator that reaches its limit gives the same large angle again and again, and never a larger one.

    So do steady looks ahead past a camera at the side. A pile of most of the frames must therefore lie further out.
    """
    if not len(angles_deg):
        return angles_deg
    outermost = np.where(angles_deg > 0, angles_deg.max(axis=0) - angles_deg, angles_deg - angles_deg.min(axis=0)) < 1
    for beyond_deg, largest_share in _SATURATED:
        if (piled := (outermost & (abs(angles_deg) > beyond_deg)).any(axis=1)).mean() < largest_share:
            return angles_deg[~piled]
    return angles_deg


def _densest(angles_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The middle of the densest cluster, roughly, and the kernel's width on each axis: the robust SD."""
    kernel = np.clip(1.4826 * np.median(abs(angles_deg - np.median(angles_deg, axis=0)), axis=0), *_KERNEL_DEG)
    lowest = angles_deg.min(axis=0)
    cell_deg = kernel / _KERNEL_DEG[0]
    cells = np.round((angles_deg - lowest) / cell_deg).astype(int)
    counts = np.zeros(cells.max(axis=0) + 1)
    np.add.at(counts, tuple(cells.T), 1)
    density = gaussian_filter(counts, _KERNEL_DEG[0], mode="constant")
    return lowest + cell_deg * np.unravel_index(density.argmax(), density.shape), kernel


def _steps(times_s: np.ndarray, traits: np.ndarray) -> list[int]:
    """The rows at which the running median of any trait steps by a unit or more."""
    seconds, first_rows = np.unique(times_s.astype(int), return_index=True)
    medians = pd.DataFrame(traits).groupby(times_s.astype(int)).median()
    before = medians.rolling(_STEP_S, min_periods=5).median().shift().to_numpy()
    after = medians[::-1].rolling(_STEP_S, min_periods=5).median()[::-1].to_numpy()
    sizes, steps = np.nan_to_num(abs(after - before)).max(axis=1), set()
    while sizes[second := int(sizes.argmax())] >= 1:
        first, last = max(second - _STEP_S, 0), second + _STEP_S
        sizes[first:last] = 0
        rows = slice(first_rows[first], first_rows[last] if last < len(seconds) else None)
        change = after[second] - before[second]
        done = np.clip((traits[rows] - before[second]) @ change / (change @ change), 0, 1)
        steps.add(int(rows.start + np.cumsum(done - 0.5).argmin() + 1))
    return sorted(step for step in steps if step < len(times_s))


def _is_move(times_s: np.ndarray, traits: np.ndarray, step: int) -> bool:
    """A driver who is busy with a task still looks back at the road. After a move, the old forward is abandoned.

    A face that has moved in the picture is a second witness, so less time will do, and a larger shift is believed.
    """

    def sides(window_s: float) -> list[np.ndarray]:
        first, last = np.searchsorted(times_s, times_s[step] + np.array([-window_s, window_s]))
        return [traits[min(first, step - 1) : step], traits[step:last]]

    face_moved = abs(np.diff([np.median(side[:, 2:], axis=0) for side in sides(60)], axis=0)).max()
    window_s, least_s, largest_deg = (60, 10, 10 + 6 * face_moved) if face_moved >= 1 else (300, 30, 25)
    angles = [side[:, :2] * _STEP_UNITS[:2] for side in sides(window_s)]
    if min(map(len, angles)) * np.median(np.diff(times_s[max(step - 100, 0) : step + 100])) < least_s:
        return False
    forwards = [_densest(side)[0] for side in angles]
    shift_deg = float(np.linalg.norm(forwards[1] - forwards[0]))
    if not _LEAST_MOVE_DEG <= shift_deg <= largest_deg:
        return False
    near_deg = min(shift_deg / 3, 6)
    looks = np.array([[(np.linalg.norm(side - at, axis=1) <= near_deg).sum() for at in forwards] for side in angles])
    share = _ABANDONED_SHARE * (2 if face_moved >= 1 and shift_deg <= _SMALL_MOVE_DEG else 1)
    return bool(looks[0, 1] < share * looks[0, 0] and looks[1, 0] < share * looks[1, 1])
