"""The Columbia Gaze Data Set (Smith, Yin, Feiner and Nayar, 2013) as its authors distribute it: MTGLS's "CAVE"."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import GAZE_DIRECTION
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.image_table import clips_of_rows

_NAME = re.compile(r"(\d{4})_2m_(-?\d+)P_(-?\d+)V_(-?\d+)H\.jpe?g", re.IGNORECASE)
_WIDTHS_PER_TANGENT = 2800 / 1920
"""The 21 directions, of up to 15 and 10 degrees, then nearly fill a screen of 16:9."""


def columbia_clips(folder: Path, screen: Screen) -> list[Clip]:
    """A clip per person, or none if the folder holds no such photos. The names give all the labels.

    Their angles are positive upwards and to the person's own left. They are also placed on the screen as points.
    """
    photos = [path for depth in range(3) for path in folder.glob("*/" * depth + "*_2m_*")]
    found = [(path, match) for path in sorted(photos) if (match := _NAME.fullmatch(path.name))]
    if not found:
        return []
    head, pitch, yaw = (np.array([match.groups()[1:] for _, match in found], int) * (-1, 1, -1)).T
    focal_px = _WIDTHS_PER_TANGENT * screen.width
    table = pd.DataFrame(
        {
            "driver": [match[1] for _, match in found],
            "source": [path.relative_to(folder).as_posix() for path, _ in found],
            "x": (screen.width / 2 + focal_px * np.tan(np.radians(yaw))).round(1),
            "y": (screen.height / 2 - focal_px * np.tan(np.radians(pitch))).round(1),
            **dict(zip(GAZE_DIRECTION, (pitch, yaw), strict=True)),
            "head_yaw_deg": head,
        }
    )
    return clips_of_rows(table, pd.DataFrame({"image": [str(path.absolute()) for path, _ in found]}))
