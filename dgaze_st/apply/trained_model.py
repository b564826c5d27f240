"""A trained run, as `apply` uses it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.keras_loader import load_keras
from dgaze_st.core.runs import Run
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.labels.pog import forward_angle

_PX_PER_DEG = 30
"""Only puts pixels on the scale of degrees, for which the histogram's bins are made."""


def usual_point(points_px: np.ndarray) -> np.ndarray:
    """The point that is looked at most: the forward direction, in pixels."""
    return forward_angle(points_px / _PX_PER_DEG) * _PX_PER_DEG


@dataclass(frozen=True, eq=False)
class TrainedModel:
    name: str
    path: Path
    data: dict[str, Any]
    """What `recipe.json` says of the training data."""
    forward_px: np.ndarray
    """Where the training drivers looked most."""

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        run = Run.open(folder)
        record, iteration = run.record(), run.final_iteration()
        if not iteration.model.is_file():
            raise UserError(f"The model file {iteration.model} is missing.")
        labels = read_table(run.iteration(1).train).query("split == 'set3'")
        name = f"{record['settings']['title']}, iteration {iteration.number}"
        return cls(name, iteration.model, record["data"], usual_point(labels[POINT].to_numpy()))

    @property
    def screen(self) -> Screen:
        return Screen(*self.data["screen"])

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Points on the training data's screen, for a few rows whose crops are images."""
        network = self._network
        from dgaze_st.training.prediction import predict_batch

        return pd.DataFrame(predict_batch(network, rows), rows.index, POINT)

    @cached_property
    def _network(self) -> Any:
        load_keras()  # Late: PoG, and a trip that is measured already, need no TensorFlow.
        from dgaze_st.training.prediction import load_network

        return load_network(self.path)
