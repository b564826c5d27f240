"""A video as a table of observations of its driver: the pass that `prepare` and `apply` share."""

from array import array
from collections.abc import Callable
from pathlib import Path

import dlib
import numpy as np
import pandas as pd

from dgaze_st.core.cache import TableWithNotes
from dgaze_st.core.choices import Seat
from dgaze_st.core.errors import UserError
from dgaze_st.core.threads import prefetch
from dgaze_st.vision.blinks import mark_blinks
from dgaze_st.vision.images import single_threaded_opencv
from dgaze_st.vision.observation import DAMAGED, FEATURES, Observation, observe
from dgaze_st.vision.tracker import DriverTracker
from dgaze_st.vision.video import Video

_FRAMES_AT_ONCE = 4
_FRAME_S = 0.005
_USUAL_FRAME_BYTES = 20_000


@single_threaded_opencv()
def follow_driver(
    path: Path,
    model: dlib.shape_predictor | None,
    seat: Seat,
    on_frame: Callable[[int, Observation], object],
    with_face_crop: bool = True,
) -> TableWithNotes:
    """One row per decoded frame, and the notes `damage` and `saw_others`.

    The crops go to `on_frame` and are then dropped, so memory holds no more than the table.
    """
    video, tracker = Video(path), DriverTracker(model, seat)
    statuses, numbers = [], array("d")
    for frame, picture in prefetch(((each, each.picture()) for each in video), _FRAMES_AT_ONCE):
        seen = Observation(DAMAGED)
        if not frame.damaged:
            seen = observe(picture, tracker.update(picture, frame.time_s), with_face_crop)
        on_frame(frame.number, seen)
        statuses.append(seen.status)
        numbers.extend([frame.time_s, *(seen.features.get(name, np.nan) for name in FEATURES)])
    table = pd.DataFrame(np.reshape(numbers, (len(statuses), -1)), columns=["time_s", *FEATURES])
    table = mark_blinks(table.assign(status=statuses)).reset_index(names="frame")
    return table, {"damage": video.damage, "saw_others": tracker.saw_others}


def video_seconds(path: Path) -> float:
    """A guess at how long `follow_driver` takes. A file that will not open is for it to complain of."""
    try:
        return _FRAME_S * (Video(path).stated_frames or path.stat().st_size / _USUAL_FRAME_BYTES)
    except UserError:
        return 0
