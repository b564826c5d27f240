"""Labelling a data set with the PoG algorithm."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Forward
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import ANGLES, POINT
from dgaze_st.gaze import pog
from dgaze_st.gaze.angles import gaze_angles

NO_ANGLES = (
    "The PoG algorithm needs gaze angles, and this data set has none. Prepare it with landmarks, or give the table "
    "left_eye and right_eye, or pitch_deg and yaw_deg."
)
_FEWEST_LABELS_TO_FIT = 10
_MIRRORED_CORRELATION = -0.3


@dataclass(frozen=True, eq=False)
class PogLabels:
    table: pd.DataFrame
    """`sample_id`, `x`, `y`, the angles and their source, on the rows' own index. Empty where there are no angles."""
    origin: pog.Origin
    fitted: bool
    mirrored: bool
    """Set 3 shows that yaw runs against x, as it does with a camera that saves mirror images."""


def pog_labels(
    rows: pd.DataFrame,
    screen: Screen,
    forward: Forward = Forward.CUSTOMIZED,
    fov_deg: float | None = None,
    literal: bool = False,
) -> PogLabels:
    """PoG's point for each row, clamped to the screen like the truth. Of the truth it reads Set 3's alone."""
    angles = gaze_angles(rows)
    if angles["yaw_deg"].isna().all():
        raise UserError(NO_ANGLES)
    current = angles[ANGLES].to_numpy(copy=True)
    ahead = np.tile(pog.forward_angle(current[rows["split"] != "unseen"]), (len(rows), 1))
    if forward == Forward.CUSTOMIZED:
        for places in rows.groupby(["driver", rows["trip"].astype(object).fillna("")]).indices.values():
            ahead[places] = pog.forward_angle(current[places])

    known = ((rows["split"] == "set3") & rows["x"].notna() & angles["yaw_deg"].notna()).to_numpy()
    truth = rows[POINT].to_numpy(float)[known]
    fitted = not literal and len(truth) >= _FEWEST_LABELS_TO_FIT and bool(np.ptp(truth, axis=0).any())
    mirrored = fitted and _runs_against((current - ahead)[known, 1], truth[:, 0])
    if mirrored:
        current, ahead = current * (1, -1), ahead * (1, -1)
    if fitted:
        origin = pog.fit_origin(current[known], ahead[known], truth)
    else:
        origin = pog.literal_origin(screen) if literal else pog.origin_from_camera(screen, fov_deg)
    by_camera = not (fitted or literal)
    found = pog.pinhole_point(current, ahead, origin) if by_camera else pog.gaze_point(current, ahead, origin, literal)
    points = pd.DataFrame(screen.clamp(found).round(2), rows.index, POINT)
    return PogLabels(pd.concat([rows["sample_id"], points, angles.round(3)], axis=1), origin, fitted, mirrored)


def _runs_against(first: np.ndarray, second: np.ndarray) -> bool:
    return bool(np.cov(first, second)[0, 1] < _MIRRORED_CORRELATION * first.std() * second.std())
