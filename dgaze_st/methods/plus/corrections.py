"""Correcting the teacher's pseudo-labels before a student learns them: alignment and adaptation."""

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.tables import POINT
from dgaze_st.gaze.calibration import head_turn_deg
from dgaze_st.training.inputs import network_inputs
from dgaze_st.training.prediction import input_shapes, predict_points

_FEWEST_ROWS_TO_ALIGN, _FEWEST_ROWS_TO_ADAPT = 8, 30
_LARGEST_SHIFT_SPREADS = 0.5
_LARGEST_LOG_STRETCH = 0.35
_SAMPLE_ROWS = 1000
"""Enough for a mean of the features."""


def align_drivers(table: pd.DataFrame) -> pd.DataFrame:
    """Shift and stretch the unlabelled rows of each driver towards the distribution of the labelled rows.

    A teacher errs on a new person mostly by an offset and by too small a range. Both show in the mean and spread of
    that person's pseudo-labels. But people may also truly look at different places, and a few frames may do so by
    chance. The labelled drivers tell how much they do, and only the deviation beyond that is taken for bias.
    """
    truth, guessed = table[table["labeled"]], table[~table["labeled"]]
    mean, spread = truth[POINT].mean().to_numpy(), truth[POINT].std().to_numpy()
    if not (spread > 0).all():
        return table
    (known, known_chance), (seen, chance) = (_deviations(rows, mean, spread) for rows in (truth, guessed))
    if len(known) < 2 or seen.empty:
        return table
    true_variance = np.maximum((known**2).sum() / (len(known) - 1) - known_chance.mean(axis=0), 0).to_numpy()
    bias_variance = np.maximum((seen**2).mean().to_numpy() - true_variance - chance.mean(axis=0), 0)
    limits = np.repeat([_LARGEST_SHIFT_SPREADS, _LARGEST_LOG_STRETCH], 2)
    bias = np.clip(seen * bias_variance / (bias_variance + true_variance + chance), -limits, limits)

    own, centre = (each.reindex(guessed["driver"]).fillna(0).to_numpy() for each in (bias, seen))
    standard = (guessed[POINT].to_numpy() - mean) / spread
    standard = (standard - centre[:, :2]) * np.exp(-own[:, 2:]) + centre[:, :2] - own[:, :2]
    aligned = table.copy()
    aligned.loc[guessed.index, POINT] = (mean + spread * standard).round(2)
    return aligned


def _deviations(rows: pd.DataFrame, mean: np.ndarray, spread: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Each driver's mean and log spread against the labels', and the variance that sampling alone gives those four."""
    drivers = ((rows[POINT] - mean) / spread).groupby(rows["driver"])
    enough = drivers.size() >= _FEWEST_ROWS_TO_ALIGN
    deviations = pd.concat([drivers.mean(), np.log(drivers.std() + 1e-3)], axis=1)[enough]
    return deviations, np.array([1, 1, 0.5, 0.5]) / drivers.size()[enough].to_numpy()[:, None]


def unlabelled_drivers(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the drivers who have no label, and enough frames to adapt to."""
    drivers = table.groupby("driver")["labeled"]
    return table[(drivers.transform("size") >= _FEWEST_ROWS_TO_ADAPT) & ~drivers.transform("any")]


def adapt_to_drivers(teacher: keras.Model, table: pd.DataFrame) -> pd.DataFrame:
    """New points for the rows of `unlabelled_drivers`. Each driver's keep the mean and spread that they had.

    Unfamiliar lids shift all of a person's eye features alike. The layers after them are not linear, so this also bends
    the points, which alignment cannot mend. Here the shift is taken out of the features, as in adaptive batch
    normalisation (Li et al., 2018).

    `table` has the teacher's inputs, the flag `labeled`, and the true or aligned points. The part of a shift that
    comes from where the driver looks, or how they hold their head, stays in.
    """
    norm = next(each for each in teacher.layers if isinstance(each, keras.layers.BatchNormalization))
    encoder = keras.Model({"eyes": teacher.input["eyes"]}, norm.input)

    def measure(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows = rows.sample(min(len(rows), _SAMPLE_ROWS), random_state=0)
        poses = np.hstack([rows[POINT].to_numpy(float), head_turn_deg(rows)])
        by_eye = encoder.predict(network_inputs(input_shapes(encoder), rows), verbose=0).astype(float)
        features = by_eye.reshape(len(rows), 2, -1).mean(axis=1)
        return pd.DataFrame(poses, rows["driver"]), pd.DataFrame(features, rows["driver"])

    known_poses, known_features = known = measure(table[table["labeled"]])
    slopes = np.linalg.lstsq(*(each - each.groupby(level=0).transform("mean") for each in known))[0]
    usual, adapted = norm.moving_mean.numpy(), table[POINT].copy()
    for _, own in unlabelled_drivers(table).groupby("driver"):
        poses, features = measure(own)
        shift = features.mean() - known_features.mean() - (poses.mean() - known_poses.mean()) @ slopes
        norm.moving_mean.assign(usual + shift.to_numpy(np.float32))
        points = predict_points(teacher, own)[POINT]
        standard = ((points - points.mean()) / points.std()).fillna(0)
        adapted.loc[own.index] = (own[POINT].mean() + own[POINT].std() * standard).round(2)
    norm.moving_mean.assign(usual)
    return adapted
