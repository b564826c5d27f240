"""Taking each driver's bias out of their pseudo-labels.

A teacher errs on a new person mostly by an offset and by too small a range. Both show in the mean and spread of that
person's pseudo-labels. But people may also truly look at different places, and a few frames may do so by chance. The
labelled drivers tell how much they do, and only the deviation beyond that is taken for bias.
"""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import POINT

_FEWEST_ROWS = 8
_LARGEST_SHIFT_SPREADS = 0.5
_LARGEST_LOG_STRETCH = 0.35


def align_drivers(table: pd.DataFrame) -> pd.DataFrame:
    """Shift and stretch the unlabelled rows of each driver towards the distribution of the labelled rows."""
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
    enough = drivers.size() >= _FEWEST_ROWS
    deviations = pd.concat([drivers.mean(), np.log(drivers.std() + 1e-3)], axis=1)[enough]
    return deviations, np.array([1, 1, 0.5, 0.5]) / drivers.size()[enough].to_numpy()[:, None]
