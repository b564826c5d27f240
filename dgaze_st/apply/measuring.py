"""The slow pass over a driver video: the face in every frame, and a model's point for it."""

from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.apply.trained_model import TrainedModel
from dgaze_st.core.cache import Noted, cached_table, file_stamps
from dgaze_st.core.choices import Seat
from dgaze_st.core.console import progress
from dgaze_st.core.files import digest
from dgaze_st.core.tables import OK, POINT
from dgaze_st.vision.following import follow_driver
from dgaze_st.vision.landmark_model import load_landmark_model
from dgaze_st.vision.observation import Observation
from dgaze_st.vision.video import Video

_BATCH_SIZE = 32


def measure(video: Path, folder: Path, landmarks: Path | None, seat: Seat, model: TrainedModel | None) -> Noted:
    """The table of `follow_driver`, with `x` and `y` if there is a model. It is kept in `folder` for a later call."""

    def work() -> Noted:
        if model is None or model.data["landmarks"] or landmarks is None:
            return _one_pass(video, landmarks, seat, model)
        # The model learned from the detector's boxes and must see those; the angles still need the landmarks.
        table, notes = _one_pass(video, landmarks, seat, None)
        return table.join(_one_pass(video, None, seat, model)[0][POINT]), notes

    fingerprint = digest(file_stamps([video, *([model.path] if model else [])]), landmarks is not None, str(seat))
    return cached_table(folder / "cache" / "measured.csv", fingerprint, work)


def _one_pass(video: Path, landmarks: Path | None, seat: Seat, model: TrainedModel | None) -> Noted:
    waiting: dict[int, dict[str, Any]] = {}
    points = [pd.DataFrame(columns=POINT, dtype=float)]

    def predict_waiting() -> None:
        if model and waiting:
            points.append(model.predict(pd.DataFrame(list(waiting.values()), list(waiting))))
        waiting.clear()

    def on_frame(number: int, seen: Observation) -> None:
        bar.update()
        if model and seen.status == OK:
            waiting[number] = {**seen.features, **seen.crops}
        if len(waiting) == _BATCH_SIZE:
            predict_waiting()

    with progress(video.name, Video(video).stated_frames or None, "frame") as bar:
        shapes = load_landmark_model(landmarks) if landmarks else None
        table, notes = follow_driver(video, shapes, seat, on_frame, with_face_crop=model is not None)
    predict_waiting()
    return (table.join(pd.concat(points)) if model else table), notes
