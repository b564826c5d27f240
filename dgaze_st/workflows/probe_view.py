"""What a trained MTGLS probe makes of new people: its features, its gaze, and how far calibration helps."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.console import load_keras
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import GAZE_DIRECTION, POINT, read_table
from dgaze_st.evaluation.adaptation import calibration_curve
from dgaze_st.evaluation.mtgls_figures import arrows_figure, embedding_figure
from dgaze_st.gaze.pog import angles_to, origin_from_camera
from dgaze_st.training.eye_patches import eye_pairs

_MOST_FACES = 2000
_MOST_PER_DRIVER = 756
"""The paper's 256 to calibrate on, and 500 to score."""


@dataclass(frozen=True, eq=False)
class ProbeView:
    """The labelled rows of the unseen drivers, or with none those of Set 1, as a probe or fine-tuned run sees them."""

    dataset: Dataset
    rows: pd.DataFrame
    columns: list[str]
    """The direction's, where the data has one, and else the point's."""
    predicted: np.ndarray
    network: Any

    @classmethod
    def of(cls, run: Run, dataset: Dataset) -> Self:
        iteration, rows = run.final_iteration(), dataset.usable_rows()
        predictions = read_table(iteration.predictions).set_index("sample_id")
        columns = GAZE_DIRECTION if GAZE_DIRECTION[0] in predictions else POINT
        rows = rows.dropna(subset=columns).sample(frac=1, random_state=0)
        rows = rows[rows["split"] == ("unseen" if (rows["split"] == "unseen").any() else "set1")]
        if len(rows) < 8:
            raise UserError("MTGLS's figures need points or directions for an unseen driver, or for Set 1.")
        rows = rows.groupby("driver").head(_MOST_PER_DRIVER)
        load_keras()
        from dgaze_st.training.prediction import load_network

        return cls(
            dataset,
            rows,
            columns,
            predictions.loc[rows["sample_id"], columns].to_numpy(),
            load_network(iteration.model),
        )

    @property
    def unit(self) -> str:
        return "px" if self.columns == POINT else "degrees"

    def calibration(self) -> pd.DataFrame:
        features = self._input_of("raw", self.rows)
        truth, drivers = self.rows[self.columns].to_numpy(float), self.rows["driver"].to_numpy()
        return calibration_curve(features, self.predicted, truth, drivers, self.columns != POINT)

    def embedding(self) -> Figure:
        """Of the left eyes."""
        rows = self.rows[:_MOST_FACES]
        left, _ = np.split(self._input_of("features_norm", rows), 2, axis=1)
        return embedding_figure(
            left, eye_pairs(rows)[:, 0], rows["x" if self.columns == POINT else self.columns[1]].to_numpy()
        )

    def arrows(self, count: int = 18) -> Figure:
        both = [self.predicted[:count], self.rows[self.columns].to_numpy(float)[:count]]
        if self.columns == POINT:
            both = [angles_to(each, origin_from_camera(self.dataset.screen)) for each in both]
        return arrows_figure(eye_pairs(self.rows[:count])[:, 0], *both)

    def _input_of(self, layer: str, rows: pd.DataFrame) -> np.ndarray:
        from dgaze_st.training.prediction import predict_layer_input

        return predict_layer_input(self.network, self.network.get_layer(layer), rows)
