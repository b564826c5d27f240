"""A chunk of a video as a table of observations of its driver: the pass that `prepare` and `apply` share."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.identity import TableWithNotes
from dgaze_st.core.workers import prefetch
from dgaze_st.vision.face import FaceFinder
from dgaze_st.vision.frames import Frame
from dgaze_st.vision.images import single_threaded_opencv
from dgaze_st.vision.observation import DAMAGED, FEATURES, Observation, observe
from dgaze_st.vision.occupants import Occupants
from dgaze_st.vision.orientation import OrientationCheck, settle_orientation
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.seats import ask_who_drives
from dgaze_st.vision.tracker import DriverTracker
from dgaze_st.vision.video import Video

REVISION = 4
"""Part of every kept pass's fingerprint. Raise it with any change to what is found in the same pictures."""
_FRAMES_AT_ONCE = 4


@dataclass(frozen=True, eq=False)
class Chunk:
    recording: Recording
    places: range
    seat: Seat | None
    path: Path
    """Where its table is kept."""
    question_path: Path
    before: Occupants | None
    """Who was in view up to its start. None if that is not known yet, which makes its result a guess."""


@single_threaded_opencv()
def follow_driver(
    chunk: Chunk,
    finder: FaceFinder,
    on_frame: Callable[[Frame, Picture, Observation], object],
    needs_face_crop: Callable[[Frame], bool],
) -> TableWithNotes:
    """One row per decoded frame, its eyes not yet judged, and the notes that joining the chunks needs.

    The crops go to `on_frame` and are then dropped. If two people could each be the driver, it stops, and writes
    their picture to the chunk's `question_path`. A guess asks nothing, since earlier frames may hold the answer.
    """
    recording, before = chunk.recording, chunk.before
    tracker = DriverTracker(finder, chunk.seat, Occupants() if before is None else before if before.driver else None)
    video, orientation = Video(recording), OrientationCheck(finder)
    statuses, numbers = [], array("d")
    for frame, picture in prefetch(((each, each.picture()) for each in video.read(chunk.places)), _FRAMES_AT_ONCE):
        seen = Observation(DAMAGED)
        if not frame.damaged:
            orientation.update(frame, picture)
            seen = observe(picture, tracker.update(picture, frame.time_s), finder, needs_face_crop(frame))
        on_frame(frame, picture, seen)
        statuses.append(seen.status)
        numbers.extend([frame.number, frame.time_s, *(seen.features.get(name, np.nan) for name in FEATURES)])
        if before and tracker.question(finished=False) is not None:
            break
    if before and (question := tracker.question(finished=True)) is not None:
        if chunk.places.start == 0:  # Faces that are upside down are the first thing to mend.
            settle_orientation(recording, orientation.log_odds, finished=True)
        raise ask_who_drives(recording, question, chunk.question_path)
    columns = ["frame", "time_s", *FEATURES]
    table = pd.DataFrame(np.reshape(numbers, (-1, len(columns))), columns=columns).astype({"frame": int})
    return table.assign(status=statuses), {
        "occupants": tracker.occupants.to_json(),
        "others_until_s": tracker.others_until_s if tracker.others_until_s > -np.inf else None,
        "log_odds": orientation.log_odds,
        "broken": list(video.broken.items()),
    }
