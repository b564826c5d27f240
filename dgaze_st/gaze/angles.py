"""Gaze angles for each row: the user's own where given, else from the head and the eyes.

The gaze is the head's direction plus the eyes' turn in the head. That turn is measured with noise, so it is drawn
towards the person's usual one by the weight `spread^2 / (spread^2 + noise^2)`, which is its best linear estimate.
"""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import ANGLES, EYE_FEATURES, HEAD_POSE, OK
from dgaze_st.gaze.directions import unroll
from dgaze_st.vision.eye_states import lid_shares, people_of
from dgaze_st.vision.observation import CAMERA_DIRECTION, EYES_APART, HEAD_ONLY, IRIS, WIDE_YAW_DEG

UNCERTAINTY = "uncertainty_deg"
_OWN_ESTIMATOR = "l2cs"
_USED = [*ANGLES, *HEAD_POSE, *CAMERA_DIRECTION, *EYE_FEATURES, *IRIS, *EYES_APART, "lid_gap", "eye_px", "eye_glare"]

# Lengths are shares of an eye crop's side, which is about 50 mm.
_PUPIL_RADIUS = 0.2
"""From the centre of the eyeball to the pupil."""
_CORNER_DEPTH = 0.15
"""From the centre of the eyeball to the midpoint of the eye's corners, on which the crop is centred."""
_LEVEL_PUPIL_DY = -0.05
_LEVEL_OPENNESS = -0.9
_SINE_PER_OPENNESS = 0.15
_SINE_PER_OPENNESS_OF_BARE_CROP = 0.3
"""A ready-cut crop is centred on the eye's opening, which moves with the pupil and so hides more of its travel."""
_BARE_CROP_GAIN = np.array([1.3, 0.7], np.float32)
"""For pitch and yaw. Such a crop is also tighter than ours, so its pupil travels further across it."""
_LARGEST_SINE = 0.95

# Pairs are (pitch, yaw).
_IRIS_PER_RAD = np.array([0.04, 0.16], np.float32)
"""How far the iris model's centre moves as the eye turns. The lids follow the eye, and hide most of its rise."""
_IRIS_PER_HEAD_SINE = np.array([0.035, 0.06], np.float32)
"""How far it moves as the head turns, with the eye still in it."""
_LEVEL_IRIS = np.array([-0.03, 0], np.float32)
_APART_PER_RAD = np.array([0.2, 0.4], np.float32)
_EYE_SPREAD_DEG = np.array([8.0, 10.0], np.float32)
"""How far eyes usually turn in the head: one standard deviation."""
_WIDEST_EYE_TURN_DEG = np.array([35.0, 45.0], np.float32)
_USUAL_NOISE_DEG, _FEW_ROWS = np.array([8.0, 4.0], np.float32), 5
"""It stands in while a person has too few rows to show their own."""
_LANDMARK_ERROR_PX = 0.35
_GLARE_DEG = 40
_EYES_FADE_DEG = 20
"""From this turn of the head on, the eyes count for less, and at a wide turn for nothing."""
_NARROWEST_LID_SHARES = np.array([0.25, 0.45], np.float32)
"""Of the person's open eyes. Narrow lids hide the iris, but still show that the look is downwards."""
_CLEAR_TURN_DEG = (8, 18)
_HEAD_ERROR_DEG, _HEAD_ERROR_PER_DEG = 1.0, 0.1
_LEAST_GIVEN_ERROR_DEG = 1.0


def line_of_sight_deg(eyes: np.ndarray, head_deg: np.ndarray, bare_crop: np.ndarray | bool = False) -> np.ndarray:
    """(pitch, yaw) from rows of (pupil_dx, pupil_dy, eye_openness) and of the head's (pitch, yaw, roll).

    The eyeball's centre lies behind the crop's centre, along the head's axis. Seen from the camera, the pupil is
    therefore `radius * sin(gaze) - depth * sin(head)` away from the crop's centre, which is solved for the gaze.
    The lid hides much of the pupil's vertical travel, so the eye's openness adds to the pitch.
    """
    dx, dy, openness = eyes.T
    right = -dx / _PUPIL_RADIUS
    lid_weight = np.where(bare_crop, _SINE_PER_OPENNESS_OF_BARE_CROP, _SINE_PER_OPENNESS).astype(eyes.dtype)
    up = (_LEVEL_PUPIL_DY - dy) / _PUPIL_RADIUS + lid_weight * (openness - _LEVEL_OPENNESS)
    head = np.radians(head_deg)
    right, up = unroll(right, up, np.cos(head[:, 2]), np.sin(head[:, 2]))
    sines = np.column_stack([up, right]) + _CORNER_DEPTH / _PUPIL_RADIUS * np.sin(head[:, :2])
    return np.degrees(np.arcsin(np.clip(sines, -_LARGEST_SINE, _LARGEST_SINE)))


def head_angles_deg(rows: pd.DataFrame) -> np.ndarray:
    """The head's (pitch, yaw) from the camera's axis. Its pose counts from the line to the camera."""
    return rows[HEAD_POSE[:2]].to_numpy() + rows[CAMERA_DIRECTION].to_numpy()


def gaze_angles(rows: pd.DataFrame) -> pd.DataFrame:
    """`pitch_deg`, `yaw_deg`, `uncertainty_deg` and `angle_source` (such as table, l2cs, landmarks or eye_crops).

    Give it all of a trip or a data set at once, since each person's rows are weighed against each other. Rows with no
    direction are empty. Where the user brings angles for a person, ours fill no gap: two tools' biases must not mix.
    """
    numbers = rows.reindex(columns=_USED)
    precision = np.float32 if (numbers.dtypes == np.float32).any() else float  # A long trip is read in single.
    known = numbers.astype(precision).assign(status=rows.get("status", OK), source=rows.get("angle_source", ""))
    del numbers
    results = [(at, _one_person(known if len(at) == len(rows) else known.iloc[at])) for at in people_of(rows)]
    angles, sources = np.full((len(rows), 3), np.nan, precision), np.full(len(rows), "", object)
    for places, result in results:
        angles[places], sources[places] = result
    sources[np.isnan(angles[:, 1])] = ""
    return pd.DataFrame(angles, rows.index, [*ANGLES, UNCERTAINTY]).assign(angle_source=pd.array(sources, "str"))


def _one_person(rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (pitch, yaw, uncertainty), and their sources."""
    given, source = rows[ANGLES].to_numpy(), rows["source"].astype(object).fillna("").to_numpy()
    camera_deg = rows[CAMERA_DIRECTION].to_numpy()
    head_deg = head_angles_deg(rows)
    eyes_seen = (rows["status"] == OK).to_numpy()[:, None]
    head_only = rows["status"].isin(HEAD_ONLY).to_numpy()[:, None]
    head_error_deg = _HEAD_ERROR_DEG + _HEAD_ERROR_PER_DEG * np.abs(head_deg - _median(head_deg))

    if np.isfinite(given).any() or (source != "").any():
        errors_deg = np.broadcast_to(np.maximum(_jitter(given), _LEAST_GIVEN_ERROR_DEG), given.shape)
        if _OWN_ESTIMATOR in source:  # It was run by us, on every face, so our statuses hold for it.
            given = np.where(eyes_seen, given, np.nan)
            given = np.where(head_only, head_deg + _median(given - head_deg), given)
            errors_deg = np.where(head_only, np.hypot(head_error_deg, _EYE_SPREAD_DEG), errors_deg)
        return _with_uncertainty(given, errors_deg), np.where(source == "", max(source) or "table", source)

    bare = np.isnan(camera_deg[:, 1])
    sight_deg = line_of_sight_deg(rows[EYE_FEATURES].to_numpy(), rows[HEAD_POSE].fillna(0).to_numpy(), bare)
    sight_deg[bare] *= _BARE_CROP_GAIN
    # Ready-cut eyes, and the rows of format version 1, say nothing of how well the eyes are seen.
    unweighted_deg = np.where(eyes_seen, sight_deg + np.nan_to_num(camera_deg), np.nan)
    eyes_deg, eye_error_deg = _eyes_in_head(rows, sight_deg, head_deg)
    weighed = rows[["eye_px"]].notna().to_numpy()
    angles = np.where(weighed, np.where(eyes_seen | head_only, head_deg + eyes_deg, np.nan), unweighted_deg)
    errors_deg = np.where(weighed, np.hypot(head_error_deg, eye_error_deg), _EYE_SPREAD_DEG)
    return _with_uncertainty(angles, errors_deg), np.array(["landmarks", "eye_crops"], object)[bare.astype(int)]


def _eyes_in_head(rows: pd.DataFrame, sight_deg: np.ndarray, head_deg: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The eyes' turn in the head, and its standard error."""
    pose_deg = rows[HEAD_POSE].to_numpy()
    seen = ((rows["status"] == OK) & rows["eye_px"].notna()).to_numpy()[:, None]
    by_pupil = np.where(seen, sight_deg - pose_deg[:, :2], np.nan)
    by_iris = np.where(seen, _iris_turn_deg(rows[IRIS].to_numpy(), pose_deg), np.nan)
    measured = np.where(np.isnan(by_iris), by_pupil, (by_pupil + by_iris) / 2)
    usual = _median(measured)
    turn_deg = np.nan_to_num(np.clip(measured - usual, -_WIDEST_EYE_TURN_DEG, _WIDEST_EYE_TURN_DEG))

    weights = _EYE_SPREAD_DEG**2 / (_EYE_SPREAD_DEG**2 + _eye_variance(rows, measured, by_pupil - by_iris))
    weights *= np.interp(np.abs(pose_deg[:, 1:2]), (_EYES_FADE_DEG, WIDE_YAW_DEG), (1, 0))
    weights *= np.clip((lid_shares(rows)[:, None] - _NARROWEST_LID_SHARES) / 0.25, 0, 1)
    usual_weight = _median(np.where(seen, weights, np.nan))
    weights = np.where(seen, np.nan_to_num(weights), 0)
    eyes_deg = _not_outvoting(weights * turn_deg, head_deg - _median(head_deg), weights)
    return usual_weight * usual + eyes_deg, _EYE_SPREAD_DEG * np.sqrt(1 - weights)


def _iris_turn_deg(offsets: np.ndarray, pose_deg: np.ndarray) -> np.ndarray:
    """(pitch, yaw) in the head, from rows of (iris_dx, iris_dy) and of the head's (pitch, yaw, roll)."""
    pose = np.radians(pose_deg)
    up, right = ((_LEVEL_IRIS - offsets[:, ::-1] - _IRIS_PER_HEAD_SINE * np.sin(pose[:, :2])) / _IRIS_PER_RAD).T
    return np.degrees(np.column_stack(unroll(right, up, np.cos(pose[:, 2]), np.sin(pose[:, 2]))[::-1]))


def _eye_variance(rows: pd.DataFrame, measured_deg: np.ndarray, cues_apart_deg: np.ndarray) -> np.ndarray:
    """The noise in each row's measured turn, in square degrees.

    True movement is the same in both eyes and in both cues, so half of what lies between them is noise. Each row is
    charged the mean of its own and the trip's. Jitter may be true movement too, and so counts no more than that.
    """
    eyes_apart_deg = np.degrees(rows[EYES_APART].to_numpy()[:, ::-1] / _APART_PER_RAD)
    eyes_apart_deg = np.where(np.isnan(measured_deg), np.nan, eyes_apart_deg)
    variance, scatter_deg = np.zeros_like(measured_deg), np.zeros(2, measured_deg.dtype)
    for apart_deg in (eyes_apart_deg, cues_apart_deg / 2):
        own_deg, usual_deg = np.nan_to_num(apart_deg - _median(apart_deg)), _scatter(apart_deg)
        variance += (own_deg**2 + usual_deg**2) / 2
        scatter_deg = np.maximum(scatter_deg, usual_deg)
    pixel_deg = np.degrees(_LANDMARK_ERROR_PX / rows[["eye_px"]].to_numpy() / _PUPIL_RADIUS)
    variance += _USUAL_NOISE_DEG**2 / (1 + np.isfinite(measured_deg[:, 0]).sum() / _FEW_ROWS)
    glare_deg = _GLARE_DEG * rows[["eye_glare"]].to_numpy()
    return variance + np.minimum(_jitter(measured_deg), scatter_deg) ** 2 + pixel_deg**2 + glare_deg**2


def _not_outvoting(eyes_deg: np.ndarray, head_turn_deg: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Against a clear turn of the head, the eyes take back no more of it than their weight. So the side holds."""
    side, size_deg = np.where(head_turn_deg < 0, -1, 1).astype(np.int8), np.abs(head_turn_deg)
    unclear = np.interp(size_deg, _CLEAR_TURN_DEG, (1, 0)).astype(size_deg.dtype)
    most_deg = weights * (size_deg + _WIDEST_EYE_TURN_DEG * unclear)
    return side * np.maximum(side * eyes_deg, -most_deg)


def _with_uncertainty(angles_deg: np.ndarray, errors_deg: np.ndarray) -> np.ndarray:
    """One figure serves both axes: the root of their mean variance."""
    uncertainty_deg = np.sqrt((errors_deg**2).mean(axis=1))
    return np.column_stack([angles_deg, np.where(np.isnan(angles_deg[:, 1]), np.nan, uncertainty_deg)])


def _median(values: np.ndarray) -> np.ndarray:
    """Of each column, over the rows that are whole. Zeros if none is."""
    whole = values[np.isfinite(values).all(axis=1)]
    return np.median(whole, axis=0) if len(whole) else np.zeros(values.shape[1], values.dtype)


def _scatter(values: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, from its median absolute deviation."""
    return 1.4826 * _median(np.abs(values - _median(values)))


def _jitter(values: np.ndarray) -> np.ndarray:
    """The noise that shows from one row to the next."""
    return _scatter(np.diff(values, axis=0)) / 2**0.5
