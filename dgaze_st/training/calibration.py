"""Fitting a model's points to one driver, from as little as one labelled frame."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import softmax

from dgaze_st.core.screen import Screen

_OFFSET_PRIORS = {0.3: 0.75, 0.8: 0.22, 4.0: 0.03}
"""How large a driver's offset may be, in units of the noise, and how often: mostly small, but a camera may be moved."""
_GAIN_PRIORS = {0.06: 0.8, 0.25: 0.2}
_NOISE_FACTORS = (0.6, 1.0, 1.7)
_OUTLIER_NOISES = 2.0


@dataclass(frozen=True)
class Calibration:
    """point = gain * the model's point + offset, on each axis."""

    gain: tuple[float, ...] = (1.0, 1.0)
    offset_px: tuple[float, ...] = (0.0, 0.0)

    def __call__(self, points_px: np.ndarray) -> np.ndarray:
        return points_px * self.gain + self.offset_px

    @classmethod
    def fit(cls, predicted_px: np.ndarray, truth_px: np.ndarray, screen: Screen, usual_mae_px: float) -> Self:
        """Bayesian regression of the errors. A few frames move the points a little, and many move them all the way.

        `usual_mae_px` is the model's error on faces that it did not train on: it tells noise from a true offset.
        """
        centre = np.divide(screen, 2)
        errors, places = (truth_px - predicted_px).T, (predicted_px - centre).T
        offset, slope = np.transpose(
            [_fit_axis(*each, 1.25 * usual_mae_px) for each in zip(places, errors, strict=True)]
        )
        return cls(tuple((1 + slope).tolist()), tuple((offset - slope * centre).tolist()))


def _fit_axis(places: np.ndarray, errors: np.ndarray, noise_px: float) -> np.ndarray:
    """(offset, slope), averaged over the priors by how well each explains the errors. Outliers count for less."""
    design, weights = np.column_stack([np.ones_like(places), places]), np.ones_like(places)
    fit = np.array([np.median(errors), 0])
    for _ in range(3):
        weights = np.minimum(1, _OUTLIER_NOISES * noise_px / (abs(errors - design @ fit) + 1e-9))
        fits, evidence = [], []
        for offset, gain, factor in product(_OFFSET_PRIORS, _GAIN_PRIORS, _NOISE_FACTORS):
            precision, prior = weights / (factor * noise_px) ** 2, np.array([offset * noise_px, gain]) ** 2
            posterior, moment = (design.T * precision) @ design + np.diag(1 / prior), design.T @ (precision * errors)
            fits.append(np.linalg.solve(posterior, moment))
            misfit = precision @ errors**2 - moment @ fits[-1]
            volume = np.linalg.slogdet(posterior)[1] + np.log(prior).sum() - np.log(precision).sum()
            evidence.append(np.log(_OFFSET_PRIORS[offset] * _GAIN_PRIORS[gain]) - (misfit + volume) / 2)
        fit = softmax(evidence) @ np.array(fits)
    return fit
