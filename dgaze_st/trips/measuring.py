"""The slow pass over a driver video: the face in every frame, and what networks say of it."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.console import load_keras
from dgaze_st.core.identity import TableWithNotes, cached_notes, fingerprint
from dgaze_st.core.tables import ANGLES, EYES, GAZE_DIRECTION, OK, POINT, RADIUS, read_table
from dgaze_st.core.workers import Workers
from dgaze_st.gaze.camera import AS_FED, CAMERA_COLUMNS
from dgaze_st.trips.results import Request
from dgaze_st.vision.chunks import Pass, run_passes
from dgaze_st.vision.eye_states import judge_eyes
from dgaze_st.vision.eyes import APPEARANCE_SHAPE, eye_appearance
from dgaze_st.vision.following import REVISION, Chunk, follow_driver
from dgaze_st.vision.frames import Frame
from dgaze_st.vision.observation import EYE_PLACES, FEATURES, NOSE_AND_PUPILS, PICTURE_SIZE, Observation, observe
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.tracker import DriverTracker

Predictor = Callable[[pd.DataFrame], pd.DataFrame]
_MEASURED, _APPEARANCE = Path("cache/measured.csv"), Path("cache/appearance.bytes")
_BATCH_SIZE = 128
_NUMBERS = [*FEATURES, *POINT, RADIUS, *ANGLES, *GAZE_DIRECTION, *(AS_FED + name for name in CAMERA_COLUMNS)]


def measuring_pass(recording: Recording, folder: Path, seat: Seat | None, request: Request) -> Pass:
    """It gives the table of `follow_driver`, with the model's and the estimator's columns. `folder` keeps that."""
    seat, model = seat or request.seat, request.model
    faces = [each and each.record for each in (request.faces, request.model_faces)]
    networks = [each and each.path for each in (model, request.estimator)]
    made_from = fingerprint(recording, faces, networks, model and model.calibration, seat, REVISION)
    work = partial(_measure_chunk, request)
    return Pass(recording, seat, work, folder / _MEASURED, made_from, folder, folder / _APPEARANCE)


def measure(recording: Recording, folder: Path, seat: Seat | None, request: Request) -> TableWithNotes:
    """The table of `measuring_pass`, its eyes judged. The pass is made here only if it has not been yet."""
    wanted = measuring_pass(recording, folder, seat, request)
    if errors := run_passes([wanted], Workers(1)):
        raise errors[wanted]
    unused = NOSE_AND_PUPILS + ([] if request.overlay else EYE_PLACES) + ([] if request.model else PICTURE_SIZE)
    table = read_table(wanted.path, single=_NUMBERS, usecols=lambda name: name not in unused)
    return table.assign(status=judge_eyes(table)), cached_notes(wanted.path, wanted.fingerprint) or {}


def read_appearance(folder: Path) -> np.ndarray:
    """Grey thumbnails of each measured frame's eyes: (frames, left and right, 8, 16). Zeros where there are none."""
    return np.fromfile(folder / _APPEARANCE, np.uint8).reshape(-1, *APPEARANCE_SHAPE)


class _Batches:
    """Runs a network on another thread, as its frames come."""

    def __init__(self, predictor: Predictor, thread: ThreadPoolExecutor) -> None:
        self._predictor, self._thread = predictor, thread
        self._waiting: dict[int, Mapping[str, Any]] = {}
        self._sent: list[Future[pd.DataFrame]] = []

    def add(self, number: int, seen: Observation) -> None:
        if seen.status == OK:
            self._waiting[number] = {**seen.features, **seen.crops}
        if len(self._waiting) == _BATCH_SIZE:
            self._send()

    def table(self) -> pd.DataFrame:
        if self._waiting:
            self._send()
        return pd.concat(each.result() for each in self._sent) if self._sent else pd.DataFrame()

    def _send(self) -> None:
        if len(self._sent) > 1:
            self._sent[-2].result()  # Crops must not pile up before a slow network.
        faces, self._waiting = self._waiting, {}
        self._sent.append(self._thread.submit(lambda: self._predictor(pd.DataFrame(list(faces.values()), list(faces)))))


def _measure_chunk(request: Request, chunk: Chunk) -> TableWithNotes:
    """A model is fed by the face model that it was trained on, tracking just as it did for `prepare`."""
    model, estimator, model_faces = request.model, request.estimator, request.model_faces
    if model or estimator:
        load_keras()  # Here, as it must not silence the terminal from another thread.
    feeder = model_faces.load() if model_faces and model_faces.record != request.faces.record else None
    feeders_tracker = feeder and DriverTracker(feeder, chunk.seat or Seat.LARGEST)

    def predict(rows: pd.DataFrame) -> pd.DataFrame:
        assert model
        as_fed = rows.reindex(columns=CAMERA_COLUMNS if feeder else []).add_prefix(AS_FED)
        return model.predict(rows).join(as_fed)

    def on_frame(frame: Frame, picture: Picture, seen: Observation) -> None:
        appearance.write(eye_appearance([seen.crops[name] for name in EYES if name in seen.crops]).tobytes())
        if estimator:
            estimated.add(frame.number, seen)
        if feeder and feeders_tracker and not frame.damaged:
            face = feeders_tracker.update_beside(picture, frame.time_s, seen.box if seen.status == OK else None)
            seen = observe(picture, face, feeder)
        if model:
            predicted.add(frame.number, seen)

    with ThreadPoolExecutor(1) as thread, chunk.path.with_suffix(_APPEARANCE.suffix).open("wb") as appearance:
        estimated, predicted = _Batches(estimator or pd.DataFrame, thread), _Batches(predict, thread)
        with_face_crop = bool(estimator or (model and not feeder))
        table, notes = follow_driver(chunk, request.faces.load(), on_frame, lambda _: with_face_crop)
        return table.join(pd.concat([estimated.table(), predicted.table()], axis=1), "frame"), notes
