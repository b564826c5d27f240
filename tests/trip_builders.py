"""Trips with no video: scripted looks, as if they had been measured."""

from dataclasses import MISSING, fields
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Recentre, Thresholds
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import ANGLES, HEAD_POSE
from dgaze_st.dataset.trips import Trip
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.trips.results import MeasuredTrip, Request
from dgaze_st.trips.trip import code_trip

FORWARD = np.array([4.0, -9.0])
"""The camera is not straight in front of the driver."""
LOOKS = {"road_centre": (0, 0), "road": (0, 14), "left": (2, -35), "right": (0, 28), "up": (20, 3), "down": (-25, 10)}
UNSEEN = ["no_face", "blink", "eyes_closed"]


def scripted(*looks, rate=25, noise_deg=0, seed=0, uncertainty_deg=2, trip=None, **columns):
    """From (look, seconds) pairs. A look is a key of LOOKS, an (up, right), a status of UNSEEN, or a `gap`."""
    each = [look for look, seconds in looks for _ in range(round(seconds * rate))]
    angles = np.array([(np.nan,) * 2 if look in [*UNSEEN, "gap"] else LOOKS.get(look, look) for look in each]) + FORWARD
    rng = np.random.default_rng(seed)
    angles += rng.normal(0, noise_deg, angles.shape)
    angles[rng.random(len(angles)) < 0.01 * bool(noise_deg)] += 25  # Landmarks that slip for a frame.
    frames = pd.DataFrame(angles, columns=ANGLES).assign(
        time_s=np.arange(len(each)) / rate,
        status=[look if look in UNSEEN else "ok" for look in each],
        uncertainty_deg=uncertainty_deg,
        angle_source="landmarks",
        **dict.fromkeys([*HEAD_POSE, "camera_pitch_deg", "camera_yaw_deg"], 0.0),
        **{"face_x": 320.0, "face_y": 240.0, "face_side": 150.0, "road_frame": np.nan, "road_time_s": np.nan},
    )
    frames = frames.assign(**columns)[[look != "gap" for look in each]].reset_index(drop=True)
    return MeasuredTrip(trip or Trip("trip", "ana", Path("face.mp4")), Screen(), frames.reset_index(names="frame"))


def request(**options):
    """What coding a measured trip reads; the rest is None."""
    nothing = {field.name: None for field in fields(Request) if field.default is MISSING}
    return Request(**nothing | {"thresholds": Thresholds(), "fov_deg": 65, "recentre": Recentre.AUTO} | options)


def trained_model(calibration=None, warning=None, **data):
    data = {"synthetic": False, "screen": [1920, 1080], "camera": {}} | data
    return TrainedModel("model", None, data, [900, 500], 100, warning, calibration)


def coded(*looks, zones=None, options=None, **script):
    return code_trip(scripted(*looks, **script), request(**options or {}), zones)


def glances(result, kind="glance"):
    return result.glances[result.glances["kind"] == kind]
