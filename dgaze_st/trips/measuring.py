"""The slow pass over a driver video: the face in every frame, and what networks say of it."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.cache import TableWithNotes, cached_table, file_stamps
from dgaze_st.core.choices import Seat
from dgaze_st.core.console import load_keras, progress
from dgaze_st.core.files import digest
from dgaze_st.core.tables import OK
from dgaze_st.trips.results import Request
from dgaze_st.vision.following import follow_driver
from dgaze_st.vision.landmark_model import load_landmark_model
from dgaze_st.vision.observation import Observation
from dgaze_st.vision.video import Video

Predictor = Callable[[pd.DataFrame], pd.DataFrame]
_BATCH_SIZE = 128


def measure(video: Path, folder: Path, seat: Seat, request: Request) -> TableWithNotes:
    """The table of `follow_driver`, with the model's and the estimator's columns. `folder` keeps it for later calls."""
    model, landmarks = request.model, request.landmarks
    estimators: list[Predictor] = [request.estimator] if request.estimator else []

    def work() -> TableWithNotes:
        if model or estimators:
            load_keras()  # Here, as it must not silence the terminal from another thread.
        if model is None or model.data["landmarks"] or landmarks is None:
            return _one_pass(video, landmarks, seat, estimators + ([model.predict] if model else []))
        # The model learned from the detector's boxes and must see those; the angles still need the landmarks.
        table, notes = _one_pass(video, landmarks, seat, estimators)
        return table.join(_one_pass(video, None, seat, [model.predict])[0].drop(columns=table, errors="ignore")), notes

    files = [video, *(each.path for each in (model, request.estimator) if each)]
    fingerprint = digest(file_stamps(files), model and model.calibration, landmarks is not None, str(seat))
    return cached_table(folder / "cache" / "measured.csv", fingerprint, work)


def _one_pass(video: Path, landmarks: Path | None, seat: Seat, predictors: Sequence[Predictor]) -> TableWithNotes:
    waiting: dict[int, dict[str, Any]] = {}
    predicted: list[Future[pd.DataFrame]] = []

    def predict(faces: dict[int, dict[str, Any]]) -> pd.DataFrame:
        rows = pd.DataFrame(list(faces.values()), list(faces))
        return pd.concat([each(rows) for each in predictors], axis=1)

    def send_waiting() -> None:
        if len(predicted) > 1:
            predicted[-2].result()  # Crops must not pile up before a slow network.
        predicted.append(thread.submit(predict, waiting.copy()))
        waiting.clear()

    def on_frame(number: int, seen: Observation) -> None:
        bar.update()
        if predictors and seen.status == OK:
            waiting[number] = {**seen.features, **seen.crops}
        if len(waiting) == _BATCH_SIZE:
            send_waiting()

    with progress(video.name, Video(video).stated_frames or None, "frame") as bar, ThreadPoolExecutor(1) as thread:
        shapes = load_landmark_model(landmarks) if landmarks else None
        table, notes = follow_driver(video, shapes, seat, on_frame, with_face_crop=bool(predictors))
        if waiting:
            send_waiting()
    return (table.join(pd.concat(each.result() for each in predicted)) if predicted else table), notes
