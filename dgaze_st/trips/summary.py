"""The usual measures of a trip's visual behaviour."""

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Thresholds
from dgaze_st.trips.areas import UNKNOWN
from dgaze_st.trips.glances import SMOOTH_DIRECTION, describe_runs, runs_of
from dgaze_st.trips.timing import frame_durations_s

MEASURES = {
    "frames": "Frames",
    "duration_s": "Duration (s)",
    "percent_road_centre": "Road centre (% of the known time)",
    "spread_horizontal_deg": "Horizontal spread (SD, degrees)",
    "spread_vertical_deg": "Vertical spread (SD, degrees)",
    "eyes_off_road_s": "Eyes off the road (s)",
    "off_road_glances": "Glances off the road",
    "mean_glance_s": "Mean glance off the road (s)",
    "share_long_glances": "Share of those that are long",
    "share_unknown": "Share of frames unknown",
}


def summarise_trip(frames: pd.DataFrame, thresholds: Thresholds) -> dict[str, float]:
    """Measures from labelled frames. Unknown frames count as neither on the road nor off it.

    A glance off the road lasts until the gaze is back on it, however many areas it visits.
    """
    durations_s = frame_durations_s(frames["time_s"].to_numpy())
    known = (frames["area"] != UNKNOWN).to_numpy()
    summary = dict.fromkeys(MEASURES, np.nan)
    summary |= {"frames": len(frames), "duration_s": frames["time_s"].iloc[-1] + durations_s[-1]}
    summary["share_unknown"] = 1 - known.mean()
    if (weights := durations_s[known]).sum():
        directions = frames[SMOOTH_DIRECTION].to_numpy()[known]
        central = np.linalg.norm(directions, axis=1) <= thresholds.road_centre_deg
        spread = np.sqrt(np.average((directions - np.average(directions, 0, weights)) ** 2, 0, weights))
        away_s = describe_runs(frames, runs_of(frames, "on_road", thresholds.longest_gap_s)).query("~on_road")[
            "duration_s"
        ]
        summary |= {
            "percent_road_centre": 100 * np.average(central, weights=weights),
            "spread_horizontal_deg": spread[1],
            "spread_vertical_deg": spread[0],
            "eyes_off_road_s": weights[~frames["on_road"][known].to_numpy(bool)].sum(),
            "off_road_glances": len(away_s),
            "mean_glance_s": away_s.mean(),
            "share_long_glances": (away_s > thresholds.long_glance_s).mean(),
        }
    return {name: value if isinstance(value, int) else round(float(value), 4) for name, value in summary.items()}
