"""The object that the driver looks at, in each frame and glance, and the time on each class."""

from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import POINT
from dgaze_st.dataset.objects import read_road_objects
from dgaze_st.dataset.trips import Trip
from dgaze_st.evaluation.fixated import fixated_classes
from dgaze_st.trips.glances import SMOOTH_POINT

TIME_ON = "seconds_on_"


def read_trip_objects(path: Path, trip: Trip) -> pd.DataFrame:
    if trip.road_video is None:
        raise UserError(f"The objects in {path} lie on frames of a road video, but the trip {trip.name} has none.")
    return read_road_objects(path, trip.road_video, trip.name)


def name_objects(frames: pd.DataFrame, objects: pd.DataFrame) -> pd.DataFrame:
    points = frames[["road_frame", *SMOOTH_POINT]].set_axis(["road_frame", *POINT], axis=1)
    return frames.assign(object=fixated_classes(points, objects))


def name_glances(glances: pd.DataFrame, frames: pd.DataFrame) -> pd.DataFrame:
    """A glance's or fixation's object is the one that most of its frames have."""
    codes, names = pd.factorize(frames["object"])
    spans = [codes[first : last + 1] for first, last in glances[["first_frame", "last_frame"]].to_numpy()]
    return glances.assign(
        object=[names[np.bincount(span[span >= 0]).argmax()] if span.max() >= 0 else None for span in spans]
    )


def seconds_by_class(timed: pd.DataFrame) -> dict[str, float]:
    """Of a timeline, or a part of one. Empty where no objects were given."""
    if "object" not in timed:
        return {}
    seconds = (timed["end_s"] - timed["start_s"]).groupby(timed["object"]).sum()
    return {f"{TIME_ON}{name}": round(value, 4) for name, value in seconds.items()}
