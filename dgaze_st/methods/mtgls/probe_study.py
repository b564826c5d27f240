"""What a trained MTGLS probe makes of new people: its features, its gaze, and how far calibration helps."""

from dataclasses import dataclass
from typing import Self

import keras
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import GAZE_DIRECTION, POINT, read_table
from dgaze_st.gaze.directions import angle_between_deg
from dgaze_st.gaze.pog import origin_from_camera, pinhole_angles
from dgaze_st.methods.mtgls.figures import arrows_figure, calibration_figure, embedding_figure
from dgaze_st.training.eye_patches import eye_pairs
from dgaze_st.training.prediction import load_network, predict_layer_input

COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
SETTINGS = ("person-specific", "person-independent")
_FEWEST_SCORED = 20
_PENALTY = 2.0
_DRAWS = 10
_MOST_FACES = 2000
_MOST_PER_DRIVER = 756
"""The paper's 256 to calibrate on, and 500 to score."""


def calibration_curve(
    features: np.ndarray, predicted: np.ndarray, truth: np.ndarray, drivers: np.ndarray, in_degrees: bool
) -> pd.DataFrame:
    """Refit the last layer on some samples of a person, or of the other people, and score that person's other rows.

    `features` is that layer's input. A ridge holds the layer near its trained weights. Every count and both settings
    are scored on the same rows. The result has `setting, samples, driver, error`, with 0 samples for no calibration.
    """
    centred = features - features.mean(axis=0)
    design = np.column_stack([centred / (np.linalg.norm(centred, axis=1).mean() + 1e-9), np.full(len(features), 0.5)])
    people = [name for name, size in pd.Series(drivers).value_counts().sort_index().items() if size > _FEWEST_SCORED]
    fewest = min((np.sum(drivers == name) for name in people), default=0)
    counts, rng, rows = [each for each in COUNTS if each <= fewest - _FEWEST_SCORED], np.random.default_rng(0), []
    for driver in people * _DRAWS:
        own, others = (rng.permutation(np.flatnonzero(each)) for each in (drivers == driver, drivers != driver))
        scored = own[max(counts) :]
        for setting, pool in zip(SETTINGS, (own, others), strict=True):
            for count in (each for each in (0, *counts) if each <= len(pool) > 0):
                moved, used = predicted[scored], pool[:count]
                if count:
                    ridge = Ridge(_PENALTY, fit_intercept=False).fit(design[used], (truth - predicted)[used])
                    moved = moved + ridge.predict(design[scored])
                errors = angle_between_deg(moved, truth[scored]) if in_degrees else abs(moved - truth[scored])
                rows.append((setting, count, driver, errors.mean()))
    table = pd.DataFrame(rows, columns=["setting", "samples", "driver", "error"])
    return table.groupby(["setting", "samples", "driver"], as_index=False, sort=False).mean()


@dataclass(frozen=True, eq=False)
class ProbeStudy:
    """The labelled rows of the unseen drivers, or with none those of Set 1, as a probe or fine-tuned run sees them."""

    dataset: Dataset
    rows: pd.DataFrame
    columns: list[str]
    """The direction's, where the data has one, and else the point's."""
    predicted: np.ndarray
    network: keras.Model

    @classmethod
    def of(cls, run: Run, dataset: Dataset) -> Self:
        """For a run of `mtgls-probe` or `mtgls-finetune`, and the data set that it was trained on."""
        iteration, rows = run.final_iteration(), dataset.usable_rows()
        predictions = read_table(iteration.predictions).set_index("sample_id")
        columns = GAZE_DIRECTION if GAZE_DIRECTION[0] in predictions else POINT
        rows = rows.dropna(subset=columns).sample(frac=1, random_state=0)
        rows = rows[rows["split"] == ("unseen" if (rows["split"] == "unseen").any() else "set1")]
        if len(rows) < 8:
            raise UserError("MTGLS's figures need points or directions for an unseen driver, or for Set 1.")
        rows = rows.groupby("driver").head(_MOST_PER_DRIVER)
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
        """The numbers of Figure 3: each person's error by the number of calibration samples."""
        features = self._input_of("raw", self.rows)
        truth, drivers = self.rows[self.columns].to_numpy(float), self.rows["driver"].to_numpy()
        return calibration_curve(features, self.predicted, truth, drivers, self.columns != POINT)

    def calibration_figure(self) -> Figure:
        """Figure 3."""
        return calibration_figure(self.calibration(), self.unit)

    def embedding(self) -> Figure:
        """Figure 4, left: a map of the left eyes' features."""
        rows = self.rows[:_MOST_FACES]
        left, _ = np.split(self._input_of("features_norm", rows), 2, axis=1)
        return embedding_figure(
            left, eye_pairs(rows)[:, 0], rows["x" if self.columns == POINT else self.columns[1]].to_numpy()
        )

    def arrows(self, count: int = 18) -> Figure:
        """Figure 4, right: the true and the estimated gaze on some eyes."""
        both = [self.predicted[:count], self.rows[self.columns].to_numpy(float)[:count]]
        if self.columns == POINT:
            both = [pinhole_angles(each, origin_from_camera(self.dataset.screen)) for each in both]
        return arrows_figure(eye_pairs(self.rows[:count])[:, 0], *both)

    def _input_of(self, layer: str, rows: pd.DataFrame) -> np.ndarray:
        return predict_layer_input(self.network, self.network.get_layer(layer), rows)
