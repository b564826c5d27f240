"""Fitting a model's points to one driver, from as little as one labelled frame."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT, RADIUS

HEAD_TURN = ["head_yaw_deg", "head_pitch_deg"]
"""In the order of the axes that they move."""

# Sizes are in units of the model's usual MAE. Each prior maps a standard deviation to how often it holds.
_OFFSET_PRIOR = {0.03: 0.2, 0.8: 0.797, 6.0: 0.003}
"""A driver's offset is mostly small, but a camera may have been moved."""
_GAIN_PRIOR = {0.01: 0.5, 0.09: 0.497, 0.6: 0.003}
_OTHER_CAMERA_PRIORS = ({6.0: 1.0}, {0.5: 1.0})
"""For the offset and the gain, where the camera is known to be another."""
_HEAD_PRIOR = {0.002: 0.3, 0.035: 0.7}
"""For a degree. How deep a person's eyes lie decides how far a turn of the head seems to move them."""
_NOISE_PRIOR = {0.1: 0.2, 0.3: 0.2, 0.7: 0.25, 1.5: 0.25, 3.5: 0.1}
_NOISE_DEGREES_OF_FREEDOM = 2
"""Student's t: a slipped landmark or a wrong label is then not taken for an offset."""
_PASSES = 20
_PERSONAL_SHARE = 0.3
"""Of a new person's squared error, the part that a perfect calibration takes away."""
_USUAL_MAE_SHARE = 0.06
"""Of the screen's width, where there is no such score."""


@dataclass(frozen=True)
class Calibration:
    """point = gain * the model's point + offset + slope * the head's turn, on each axis: yaw for x, pitch for y."""

    gain: tuple[float, ...] = (1.0, 1.0)
    offset_px: tuple[float, ...] = (0.0, 0.0)
    head_px_per_deg: tuple[float, ...] = (0.0, 0.0)
    radius_factor: float | None = 1.0
    """None where the radius cannot be known."""

    def __call__(self, points_px: np.ndarray, head_deg: np.ndarray | float = 0) -> np.ndarray:
        return points_px * self.gain + self.offset_px + np.multiply(head_deg, self.head_px_per_deg)

    def correct(self, predicted: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
        """A model's points and radii for these rows, calibrated."""
        corrected = predicted.copy()
        corrected[POINT] = self(predicted[POINT].to_numpy(), head_turn_deg(rows)).round(2)
        if RADIUS in corrected:
            corrected[RADIUS] = (corrected[RADIUS] * (self.radius_factor or np.nan)).round(2)
        return corrected

    @classmethod
    def fit(
        cls,
        predicted_px: np.ndarray,
        truth_px: np.ndarray,
        screen: Screen,
        usual_mae_px: float,
        head_deg: np.ndarray | None = None,
        other_camera: bool = False,
    ) -> Self:
        """Bayesian regression of the errors. A few frames move the points a little, and many move them all the way.

        `usual_mae_px` is the model's error on faces that it did not train on: it tells noise from a true offset.
        `head_deg` has each frame's (yaw, pitch). On another camera the model's radius does not hold.
        """
        head_deg = np.zeros(predicted_px.shape) if head_deg is None else head_deg
        centre, usual_head_deg = np.divide(screen, 2), head_deg.mean(axis=0)
        terms = np.dstack([np.ones(head_deg.shape), (predicted_px - centre) / usual_mae_px, head_deg - usual_head_deg])
        errors = (truth_px - predicted_px) / usual_mae_px
        priors = _OTHER_CAMERA_PRIORS if other_camera else (_OFFSET_PRIOR, _GAIN_PRIOR)
        fits = np.array([_regress(terms[:, axis], errors[:, axis], *priors) for axis in (0, 1)])
        offset_px, stretch, slope = fits.T * [[usual_mae_px], [1], [usual_mae_px]]
        learned = len(errors) / (len(errors) + terms.shape[2] / _PERSONAL_SHARE)
        return cls(
            tuple((1 + stretch).tolist()),
            tuple((offset_px - stretch * centre - slope * usual_head_deg).tolist()),
            tuple(slope.tolist()),
            None if other_camera else round((1 - _PERSONAL_SHARE * learned) ** 0.5, 3),
        )


def head_turn_deg(rows: pd.DataFrame) -> np.ndarray:
    """Rows of (yaw, pitch). A level head stands in for a missing one, as it does for the networks."""
    return np.nan_to_num(rows.reindex(columns=HEAD_TURN).to_numpy(float))


def usual_mae_px(scores: pd.DataFrame, screen: Screen) -> float:
    """The size of a model's noise, for calibrating. Its last score on Set 1 or 2 tells it, with no unseen driver."""
    untrained = scores.loc[scores["split"].isin(["set1", "set2"]), "mae_px"]
    return max(float(untrained.iloc[-1]), 1) if len(untrained) else _USUAL_MAE_SHARE * screen.width


def _regress(terms: np.ndarray, errors: np.ndarray, offset: dict[float, float], gain: dict[float, float]) -> np.ndarray:
    """The terms' weights, as about their posterior median, which is what minimises an MAE.

    Each choice of priors and noise gets a variational Bayes fit, and counts by its evidence.
    """
    priors = (offset, gain, _HEAD_PRIOR, _NOISE_PRIOR)
    choices = np.array(list(product(*(prior.items() for prior in priors))))
    variances, noise, log_chances = choices[:, :3, 0] ** 2, choices[:, 3:, 0] ** 2, np.log(choices[..., 1]).sum(axis=1)
    freedom, misfits = _NOISE_DEGREES_OF_FREEDOM, np.ones((len(choices), len(errors)))
    for _ in range(_PASSES):
        weighted = terms.T * ((freedom + 1) / (freedom + misfits) / noise)[:, None]
        covariances = np.linalg.inv(weighted @ terms + np.eye(3) / variances[:, None])
        means = (covariances @ (weighted @ errors)[..., None])[..., 0]
        misfits = ((errors - means @ terms.T) ** 2 + (terms @ covariances * terms).sum(axis=2)) / noise
    fit = -(np.log(noise) + (freedom + 1) * np.log1p(misfits / freedom)).sum(axis=1)
    moved = (means**2 + covariances.diagonal(axis1=1, axis2=2)) / variances + np.log(variances)
    chances = softmax(log_chances + (fit - moved.sum(axis=1) + np.linalg.slogdet(covariances)[1]) / 2)
    return np.quantile(means, 0.5, axis=0, weights=chances, method="inverted_cdf")
