"""Fitting a model's points to one driver, from as little as one labelled frame."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from dgaze_st.core.screen import Screen

# Sizes are in units of the model's usual MAE. Each prior maps a standard deviation to how often it holds.
_OFFSET_PRIOR = {0.2: 0.75, 0.7: 0.245, 5.0: 0.005}
"""A driver's offset is mostly small, but a camera may have been moved."""
_SLOPE_PRIOR = {0.04: 0.8, 0.2: 0.2}
_NOISE_SCALES = (0.4, 0.65, 1.0, 1.6, 2.6)
_NOISE_DEGREES_OF_FREEDOM = 3
"""Student's t: a slipped landmark or a wrong label is then not taken for an offset."""
_USUAL_MAE_SHARE = 0.06
"""Of the screen's width, where there is no such score."""
_OFFSETS = 0.4 * np.sinh(np.linspace(-4.5, 4.5, 301))
_SLOPES = np.linspace(-0.6, 0.6, 61)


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
        offset, slope = np.transpose([_fit_axis(*each, usual_mae_px) for each in zip(places, errors, strict=True)])
        return cls(tuple((1 + slope).tolist()), tuple((offset - slope * centre).tolist()))


def usual_mae_px(scores: pd.DataFrame, screen: Screen) -> float:
    """The size of a model's noise, for calibrating. Its last score on Set 1 or 2 tells it, with no unseen driver."""
    untrained = scores.loc[scores["split"].isin(["set1", "set2"]), "mae_px"]
    return max(float(untrained.iloc[-1]), 1) if len(untrained) else _USUAL_MAE_SHARE * screen.width


def _fit_axis(places_px: np.ndarray, errors_px: np.ndarray, usual_mae_px: float) -> tuple[float, float]:
    """The posterior's median offset and slope, worked out on a grid. The median is what minimises an MAE."""
    offsets, slopes = _OFFSETS[:, None, None], _SLOPES[:, None]
    scales, freedom = np.array(_NOISE_SCALES), _NOISE_DEGREES_OF_FREEDOM
    log_posterior = np.log(_masses(_OFFSETS, _OFFSET_PRIOR)[:, None, None] * _masses(_SLOPES, _SLOPE_PRIOR)[:, None])
    for place, error in zip(places_px / usual_mae_px, errors_px / usual_mae_px, strict=True):
        misfit = (error - offsets - slopes * place) / scales
        log_posterior = log_posterior - np.log(scales) - (freedom + 1) / 2 * np.log1p(misfit**2 / freedom)
    posterior = softmax(log_posterior)
    return usual_mae_px * _median(_OFFSETS, posterior.sum(axis=(1, 2))), _median(_SLOPES, posterior.sum(axis=(0, 2)))


def _masses(grid: np.ndarray, prior: dict[float, float]) -> np.ndarray:
    return sum(share / sd * np.exp(-0.5 * (grid / sd) ** 2) for sd, share in prior.items()) * np.gradient(grid)


def _median(grid: np.ndarray, masses: np.ndarray) -> float:
    return float(np.interp(0.5, np.cumsum(masses) - masses / 2, grid))
