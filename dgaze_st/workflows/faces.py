"""A source's faces, cut as a model's own training data was, for work that needs no lasting data set."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.console import say
from dgaze_st.core.datasets import with_crop_paths
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.workers import Workers
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.extraction import choose_face_model, is_ready_cut
from dgaze_st.dataset.gathering import gather
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.vision.face_models import face_model_of
from dgaze_st.vision.seats import QUESTION, WhoDrivesError


@contextmanager
def faces_of(
    clips: list[Clip], model: TrainedModel, models: PathLike | None, seat: Seat | None
) -> Iterator[pd.DataFrame]:
    """Yield a row for every image or frame, as in a manifest. The crops are deleted afterwards."""
    faces = None
    if not is_ready_cut(clips):
        faces = face_model_of(model.data, models) or choose_face_model(clips, None, models, model.data["landmarks"])
    record = model.data.get("faces", {})
    of_version_1 = record is not None and "digest" not in record
    with tempfile.TemporaryDirectory(prefix="dgaze-st-") as scratch:
        try:
            found = gather([clips], Path(scratch), model.screen, faces, seat, None, Workers(), of_version_1)
        except WhoDrivesError as error:  # Its picture must outlast the crops, in a folder that only the user can read.
            kept = tempfile.mkdtemp(prefix="dgaze-st-")
            for picture in Path(scratch).rglob(QUESTION):
                (copy := kept / picture.relative_to(scratch)).parent.mkdir(parents=True)
                shutil.copyfile(picture, copy)
            raise WhoDrivesError(str(error).replace(scratch, kept)) from None
        if found.unreadable:
            raise UserError(" ".join(found.unreadable.values()))
        for warning in found.warnings:
            say(f"Warning: {warning}")
        yield with_crop_paths(found.manifest, Path(scratch))
