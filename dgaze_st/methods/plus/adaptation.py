"""Labelling a driver who has no labels, with the teacher adapted to their eyes.

Unfamiliar lids shift all of a person's eye features alike. The layers after them are not linear, so this also bends the
points, which alignment cannot mend. Here the shift is taken out of the features, as in adaptive batch normalisation
(Li et al., 2018).
"""

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.tables import POINT
from dgaze_st.gaze.calibration import head_turn_deg
from dgaze_st.training.inputs import network_inputs
from dgaze_st.training.prediction import input_shapes, predict_points

_FEWEST_ROWS = 30
_SAMPLE_ROWS = 1000
"""Enough for a mean of the features."""


def unlabelled_drivers(table: pd.DataFrame) -> list[pd.DataFrame]:
    """The rows of each driver who has no label, and enough frames to adapt to."""
    return [own for _, own in table.groupby("driver") if len(own) >= _FEWEST_ROWS and not own["labeled"].any()]


def adapt_to_drivers(teacher: keras.Model, table: pd.DataFrame) -> pd.DataFrame:
    """New points for the rows of `unlabelled_drivers`. Each driver's keep the mean and spread that they had.

    `table` has the teacher's inputs, the flag `labeled`, and the true or aligned points. The part of a shift that
    comes from where the driver looks, or how they hold their head, stays in.
    """
    norm = next(each for each in teacher.layers if isinstance(each, keras.layers.BatchNormalization))
    encoder = keras.Model({"eyes": teacher.input["eyes"]}, norm.input)

    def measure(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows = rows.sample(min(len(rows), _SAMPLE_ROWS), random_state=0)
        looks = np.hstack([rows[POINT].to_numpy(float), head_turn_deg(rows)])
        by_eye = encoder.predict(network_inputs(input_shapes(encoder), rows), verbose=0).astype(float)
        features = by_eye.reshape(len(rows), 2, -1).mean(axis=1)
        return pd.DataFrame(looks, rows["driver"]), pd.DataFrame(features, rows["driver"])

    known_looks, known_features = known = measure(table[table["labeled"]])
    slopes = np.linalg.lstsq(*(each - each.groupby("driver").transform("mean") for each in known))[0]
    usual, adapted = norm.moving_mean.numpy(), table[POINT].copy()
    for own in unlabelled_drivers(table):
        looks, features = measure(own)
        shift = features.mean() - known_features.mean() - (looks.mean() - known_looks.mean()) @ slopes
        norm.moving_mean.assign(usual + shift.to_numpy(np.float32))
        points = predict_points(teacher, own)[POINT]
        standard = ((points - points.mean()) / points.std()).fillna(0)
        adapted.loc[own.index] = (own[POINT].mean() + own[POINT].std() * standard).round(2)
    norm.moving_mean.assign(usual)
    return adapted
