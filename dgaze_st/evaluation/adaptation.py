"""MTGLS's Figure 3: the error against the number of calibration samples."""

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from dgaze_st.gaze.directions import angle_between_deg

COUNTS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
SETTINGS = ("person-specific", "person-independent")
_FEWEST_SCORED = 20
_PENALTY = 2.0
_DRAWS = 10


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
