"""A source's faces, cut as a model's own training data was, for work that needs no lasting data set."""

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
from dgaze_st.dataset.gathering import gather
from dgaze_st.dataset.prepare import choose_landmark_model
from dgaze_st.training.trained_model import TrainedModel


@contextmanager
def faces_of(clips: list[Clip], model: TrainedModel, models: PathLike | None, seat: Seat) -> Iterator[pd.DataFrame]:
    """Yield a row for every image or frame, as in a manifest. The crops are deleted afterwards."""
    landmarks = choose_landmark_model(clips, models) if model.data["landmarks"] else None
    with tempfile.TemporaryDirectory(prefix="dgaze-st-") as scratch:
        found = gather([clips], Path(scratch), model.screen, landmarks, seat, None, Workers())
        if found.unreadable:
            raise UserError(" ".join(found.unreadable.values()))
        for warning in found.warnings:
            say(f"Warning: {warning}")
        yield with_crop_paths(found.manifest, Path(scratch))
