"""A trained model's points on a trip: moved to this trip's cameras, and replaced where the model cannot know."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Recentre
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import RADIUS
from dgaze_st.gaze import pog
from dgaze_st.gaze.angles import UNCERTAINTY
from dgaze_st.gaze.camera import beyond_training, camera_differences, usual_point
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.trips.areas import road_area
from dgaze_st.trips.results import Request
from dgaze_st.trips.timing import in_blocks

_SAME_LENS = 0.02
_SHARE_WORTH_A_NOTE = 0.1


@dataclass(frozen=True, eq=False)
class ModelGaze:
    points_px: np.ndarray
    direction_deg: np.ndarray
    radius_px: np.ndarray | None
    origin: pog.Origin
    recentred: bool
    notes: list[str]


def points_of(directions_deg: np.ndarray, origin: pog.Origin) -> np.ndarray:
    """A block at a time, as each direction takes several matrices."""
    blocks = in_blocks(directions_deg)
    return np.vstack([pog.pinhole_point(each, np.zeros(2), origin) for each in blocks], dtype=np.float32)


def model_gaze(
    table: pd.DataFrame,
    points_px: np.ndarray,
    by_angles_deg: np.ndarray,
    voters: np.ndarray,
    parts: list[slice],
    screen: Screen,
    request: Request,
) -> ModelGaze:
    """From the model's points on its own screen, of which there is at least one.

    `voters` are the frames that set the forward direction, and `parts` the stretches between a camera's slips.
    """
    model, answered = request.model, ~np.isnan(points_px[:, 0])
    assert model
    scale, main = np.divide(screen, model.screen), max(parts, key=lambda part: answered[part].sum())
    ahead_px = np.empty(points_px.shape)
    for part in parts:
        ahead_px[part] = usual_point(points_px[part][voters[part]] if voters[part].any() else points_px[voters])
    differences = camera_differences(model.data, table[main][answered[main]])
    focal_px, gain = _road_camera(model, screen, request.fov_deg, bool(differences))
    usual_px, own_px = model.forward_px * scale, ahead_px[main.start] * scale
    recentred, notes = _recentring(model, differences, request.recentre, usual_px - own_px)
    x_px, y_px = usual_px if recentred else own_px
    origin = pog.Origin(x_px, y_px, focal_px)
    centred_px = (points_px - ahead_px) * gain + origin[:2]
    moved_px = (points_px - ahead_px[main.start]) * gain + own_px if request.recentre == Recentre.NEVER else centred_px
    if other_lens := not np.allclose(gain, scale):
        notes.append(
            f"The road camera is not the model's, so its points' spread was scaled by {gain[0] / scale[0]:.2f}."
        )

    by_model_deg, uncertainty_deg = pog.pinhole_angles(centred_px, origin), table[UNCERTAINTY].to_numpy(float)
    angles_px = points_of(by_angles_deg, origin)
    beyond = answered & beyond_training(model.data, table, by_angles_deg, uncertainty_deg)
    if (share := beyond.sum() / answered.sum()) >= _SHARE_WORTH_A_NOTE:
        notes.append(
            f"In {share:.0%} of the frames the head or the gaze was turned further than in any that the model was "
            "trained on. Their points come from the face's angles."
        )
    # A model that was trained on looks at the road never points away from it, so those looks come from the angles.
    outside_deg = road_area(request.thresholds).distance_deg
    missed = (outside_deg(by_angles_deg) > uncertainty_deg) & (outside_deg(by_model_deg) <= 0)
    missed |= (abs(screen.clamp(angles_px) - angles_px) > 0).any(axis=1)
    radius_px = None
    if RADIUS in table:
        holds = answered & ~beyond & (not (differences or other_lens))
        radius_px = np.where(holds, table[RADIUS] * np.sqrt(scale.prod()), np.nan)
    direction_deg = np.where((answered & ~missed & ~beyond)[:, None], by_model_deg, by_angles_deg)
    return ModelGaze(np.where(beyond[:, None], angles_px, moved_px), direction_deg, radius_px, origin, recentred, notes)


def _road_camera(
    model: TrainedModel, screen: Screen, fov_deg: float | None, other_rig: bool
) -> tuple[float, np.ndarray]:
    """The focal length of the trip's road camera, and its pixels to each of the model's.

    It is taken for the model's own, unless a field of view is given that shows otherwise. Against a focal length that
    was only estimated, that takes another driver camera too.
    """
    scale, given_px = np.divide(screen, model.screen), pog.origin_from_camera(screen, fov_deg).z_px
    if not (trained := model.data.get("road_camera")):
        return given_px, scale
    if fov_deg is None:
        return trained["focal_px"] * scale[0] * (model.calibration.gain[0] if model.calibration else 1), scale
    gain = np.full(2, given_px / trained["focal_px"])
    same = model.calibration or (trained["estimated"] and not other_rig) or np.allclose(gain, scale, _SAME_LENS)
    return given_px, scale if same else gain


def _recentring(
    model: TrainedModel, differences: list[str], when: Recentre, shift_px: np.ndarray
) -> tuple[bool, list[str]]:
    """Whether the shift is to be made, and what the report says about it. It would undo a calibration."""
    data = "calibration" if model.calibration else "training data"
    reason = f"The camera differs from the model's {data} ({'; '.join(differences)}). " if differences else ""
    if when == Recentre.NEVER or (when == Recentre.AUTO and (model.calibration or not differences)):
        why = "as asked" if when == Recentre.NEVER else "as that would undo the calibration"
        return False, [f"{reason}The points were not re-centred, {why}, and may be shifted."] if reason else []
    return True, [
        f"{reason}The points were re-centred on this trip's forward direction, by ({shift_px[0]:+.0f}, "
        f"{shift_px[1]:+.0f}) px. That assumes that the driver mostly looked ahead."
    ]
