"""The PoG algorithm (thesis, section 3.2.1), as pure functions on arrays.

Angles are rows of (pitch, yaw) in degrees: the thesis's (theta, phi). Axes: x right, y down, z along the road.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from dgaze_st.core.choices import ROAD_CAMERA_FOV_DEG
from dgaze_st.core.screen import Screen

_BIN_DEG = 0.1
_WIDEST_DEG = 180
"""From the median. A broken model's wild points would make a histogram that takes seconds to smooth."""
_NARROWEST_SMOOTHING_DEG = 0.5
_PEAK_WIDTHS = 2.5
_SHOULDER_SHARE = 0.45
_RIVAL_SHARE = 0.85
_LEAST_DEPTH = 0.02


class Origin(NamedTuple):
    """(X0, Y0, Z0): the point that the driver sees when looking ahead, and about the pixels per radian."""

    x_px: float
    y_px: float
    z_px: float


def rotation_matrix(angles_deg: np.ndarray) -> np.ndarray:
    """Equations 3.1 and 3.2: R = Rx(theta) . Ry(phi). Missing angles give a matrix of NaN."""
    angles_deg = np.asarray(angles_deg, float)
    matrices = Rotation.from_euler("XY", np.nan_to_num(angles_deg), degrees=True).as_matrix()
    return np.where(np.isnan(angles_deg).any(axis=-1)[..., None, None], np.nan, matrices)


def relative_rotation(current: np.ndarray, forward: np.ndarray) -> np.ndarray:
    """Equation 3.3: R_rotated = R_current . R_forward^T."""
    return current @ np.swapaxes(forward, -1, -2)


def gaze_point(angles_deg: np.ndarray, forward_deg: np.ndarray, origin: Origin, literal: bool = False) -> np.ndarray:
    """Equation 3.4: the (x, y) of the origin once it is rotated.

    By default (0, 0, Z0) is rotated and (X0, Y0) is added afterwards. With `literal`, (X0, Y0, Z0) itself is rotated
    about the image's corner, as printed; yaw alone then cannot carry x past hypot(X0, Z0).
    """
    rotated = relative_rotation(rotation_matrix(angles_deg), rotation_matrix(forward_deg))
    if literal:
        return (rotated @ np.array(origin))[..., :2]
    return origin.z_px * rotated[..., :2, 2] + origin[:2]


def pinhole_point(angles_deg: np.ndarray, forward_deg: np.ndarray, origin: Origin) -> np.ndarray:
    """Where a camera of focal length Z0 pictures the gaze: equation 3.4, divided by the depth.

    Pixels then go by the tangent, where equation 3.4's sine never gets further than Z0 from the origin. A gaze that
    is not in front of the camera gets a point far off the image, on its own side.
    """
    gaze = relative_rotation(rotation_matrix(angles_deg), rotation_matrix(forward_deg))[..., 2]
    return origin.z_px * gaze[..., :2] / np.maximum(gaze[..., 2:], _LEAST_DEPTH) + origin[:2]


def pinhole_angles(points_px: np.ndarray, origin: Origin) -> np.ndarray:
    """The (pitch, yaw) from the forward direction that `pinhole_point` turns into these points."""
    x, y = ((points_px - np.array(origin[:2])) / origin.z_px).T
    return np.degrees(np.stack([np.arctan(-y), np.arctan2(x, np.hypot(1, y))], axis=-1))


def forward_angle(angles_deg: np.ndarray) -> np.ndarray:
    """(theta_F, phi_F): on each axis, the peak of the smoothed histogram."""
    return np.array([_histogram_peak(axis[~np.isnan(axis)]) for axis in np.asarray(angles_deg, float).T])


def _histogram_peak(values_deg: np.ndarray) -> float:
    """Smooth no more than it takes for one peak to stand alone.

    Real driving has a sharp peak, which light smoothing keeps in place. In a laboratory, gaze is spread evenly and
    the highest bin is an accident; there the smoothing widens until the peak is the middle of the spread.
    """
    if not len(values_deg):
        return math.nan
    values_deg = values_deg[abs(values_deg - np.quantile(values_deg, 0.5, method="lower")) <= _WIDEST_DEG]
    places = np.round(values_deg / _BIN_DEG).astype(int)
    counts = np.bincount(places - places.min()).astype(float)
    bins = np.arange(len(counts))
    sigma = _NARROWEST_SMOOTHING_DEG / _BIN_DEG
    while True:
        density = gaussian_filter1d(counts, sigma, mode="constant")
        peak = density.argmax()
        away = abs(bins - peak) - _PEAK_WIDTHS * sigma
        noise = 2 * math.sqrt(density[peak] / (2 * math.sqrt(math.pi) * sigma))  # Of a Gaussian average of counts.
        shoulder = density[(away > 0) & (away <= 1)].max(initial=0) + noise
        rival = density[away > 0].max(initial=0) + noise
        if (away <= 0).all() or (shoulder < _SHOULDER_SHARE * density[peak] and rival < _RIVAL_SHARE * density[peak]):
            return float((places.min() + peak) * _BIN_DEG)
        sigma *= 1.3


def origin_from_camera(screen: Screen, fov_deg: float | None = None) -> Origin:
    """With no labels: the image's centre, and the road camera's focal length in pixels."""
    half_rad = math.radians(fov_deg or ROAD_CAMERA_FOV_DEG) / 2
    return Origin(screen.width / 2, screen.height / 2, screen.width / 2 / math.tan(half_rad))


def literal_origin(screen: Screen) -> Origin:
    """The origin in the code of PoG's authors."""
    return Origin(screen.width / 2, screen.height / 2 - 60, 480)


def fit_origin(angles_deg: np.ndarray, forward_deg: np.ndarray, truth_px: np.ndarray) -> Origin:
    """With labels: the origin that gives the least absolute error."""
    directions = gaze_point(angles_deg, forward_deg, Origin(0, 0, 1))
    start = [*np.median(truth_px, axis=0), 1000]
    fit = least_squares(lambda o: (o[2] * directions + o[:2] - truth_px).ravel(), start, loss="soft_l1", f_scale=10)
    return Origin(*fit.x.tolist())
