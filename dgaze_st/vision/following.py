"""A video as a table of observations of its driver: the pass that `prepare` and `apply` share."""

from array import array
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.errors import UserError
from dgaze_st.core.identity import TableWithNotes
from dgaze_st.core.workers import prefetch
from dgaze_st.vision.face import FaceFinder
from dgaze_st.vision.frames import Frame
from dgaze_st.vision.images import single_threaded_opencv
from dgaze_st.vision.observation import DAMAGED, FEATURES, NO_FACE, Observation, observe
from dgaze_st.vision.orientation import OrientationCheck
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.recording import Recording, RecordingLike
from dgaze_st.vision.seats import ask_who_drives
from dgaze_st.vision.tracker import DriverTracker
from dgaze_st.vision.video import Video

_FRAMES_AT_ONCE = 4
_FRAME_S = 0.006
_USUAL_FRAME_BYTES = 20_000


@single_threaded_opencv()
def follow_driver(
    recording: Recording,
    finder: FaceFinder,
    seat: Seat | None,
    question_path: Path,
    on_frame: Callable[[Frame, Picture, Observation], object],
    with_face_crop: bool = True,
) -> TableWithNotes:
    """One row per decoded frame, its eyes not yet judged, and the notes `damage` and `saw_others`.

    The crops go to `on_frame` and are then dropped, so memory holds no more than the table. If two people could each
    be the driver, it stops, and writes their picture to `question_path`.
    """
    video, tracker = Video(recording), DriverTracker(finder, seat)
    orientation = OrientationCheck(recording, finder)
    statuses, numbers = [], array("d")
    for frame, picture in prefetch(((each, each.picture()) for each in video), _FRAMES_AT_ONCE):
        seen = Observation(DAMAGED)
        if not frame.damaged:
            orientation.update(frame, picture)
            seen = observe(picture, tracker.update(picture, frame.time_s), finder, with_face_crop)
        on_frame(frame, picture, seen)
        statuses.append(seen.status)
        numbers.extend([frame.time_s, *(seen.features.get(name, np.nan) for name in FEATURES)])
        if tracker.question(finished=False) is not None:
            break
    orientation.finish()
    if (question := tracker.question(finished=True)) is not None:
        raise ask_who_drives(recording, question, question_path)
    question_path.unlink(missing_ok=True)
    table = pd.DataFrame(np.reshape(numbers, (len(statuses), -1)), columns=["time_s", *FEATURES])
    table = table.assign(status=statuses).reset_index(names="frame")
    someone_else = (table["time_s"] < tracker.others_until_s) & (table["status"] != DAMAGED)
    table.loc[someone_else, FEATURES], table.loc[someone_else, "status"] = np.nan, NO_FACE
    return table, {"damage": video.damage, "saw_others": tracker.saw_others}


def video_seconds(recording: RecordingLike) -> float:
    """A guess at how long `follow_driver` takes. A file that will not open is for it to complain of."""
    try:
        recording = Recording.of(recording)
        frames = Video(recording).stated_frames
        return _FRAME_S * (frames or sum(file.stat().st_size for file in recording.files) / _USUAL_FRAME_BYTES)
    except UserError:
        return 0
