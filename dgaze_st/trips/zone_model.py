"""A classifier for very few labels: logistic regressions under several priors, averaged by their evidence.

Twenty labels cannot fix a weight for every feature. Each prior is a guess at which features tell the zones apart, and
the labels choose among the guesses. The evidence is Laplace's approximation (Bishop 2006, section 4.4.1).
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import softmax

from dgaze_st.trips.zone_cues import ANGLE_CUES, FEATURE_COUNT

_GUESSES = [
    # Gaze up, gaze right, head up, head right, and all other features.
    (0.5, 7, 0.1, 0.1, 0.1),
    (7, 0.5, 0.1, 0.1, 0.1),
    (7, 7, 0.1, 0.1, 0.1),
    (0.5, 7, 0.9, 0.9, 0.9),
    (7, 7, 0.9, 0.9, 0.9),
    (0.5, 0.5, 0.9, 7, 0.35),
    (0.5, 0.5, 7, 7, 0.35),
    (3, 3, 2.5, 2.5, 2.5),
]
_OWN_DRIVER_SD, _INTERCEPT_SD = 1.0, 10.0
_PRIOR_SDS = np.array(
    [[*each[:-1], *[each[-1]] * (FEATURE_COUNT - len(ANGLE_CUES)), _OWN_DRIVER_SD, _INTERCEPT_SD] for each in _GUESSES]
)
"""For each guess, the standard deviation of each input's weight. The inputs end with 1 for the own driver, and 1."""
_HOPELESS_NATS = 8


@dataclass(frozen=True, eq=False)
class ZoneModel:
    zone_count: int
    zones: np.ndarray
    """The numbers of the zones that it has examples of."""
    guesses: np.ndarray
    weights: np.ndarray
    """By guess, zone and input."""
    log_evidence: np.ndarray

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        found = np.zeros((len(inputs), self.zone_count))
        for share, weights in zip(softmax(self.log_evidence), self.weights, strict=True):
            found[:, self.zones] += share * softmax(inputs @ weights.T, axis=1)
        return found


def fit_model(
    inputs: np.ndarray, zones: np.ndarray, counts: np.ndarray, zone_count: int, like: ZoneModel | None = None
) -> ZoneModel:
    """`counts` says for how many labels each example stands. A model `like` it, of nearly the same ones, saves time."""
    known = np.unique(zones)
    guesses, starts = np.arange(len(_GUESSES)), np.zeros((len(_GUESSES), len(known), inputs.shape[1]))
    if like and np.array_equal(like.zones, known):
        hopeful = like.log_evidence > like.log_evidence.max() - _HOPELESS_NATS
        guesses, starts = like.guesses[hopeful], like.weights[hopeful]
    fits = [
        _regression(inputs * sds, zones[:, None] == known, counts, start / sds)
        for sds, start in zip(_PRIOR_SDS[guesses], starts, strict=True)
    ]
    weights, log_evidence = (np.array(each) for each in zip(*fits, strict=True))
    return ZoneModel(zone_count, known, guesses, weights * _PRIOR_SDS[guesses, None], log_evidence)


def _regression(
    inputs: np.ndarray, truth: np.ndarray, counts: np.ndarray, start: np.ndarray
) -> tuple[np.ndarray, float]:
    """The most probable weights under a standard normal prior, and the log evidence: -loss - log det(Hessian) / 2."""
    # With fewer examples than inputs, the weights lie in the examples' span, which makes a smaller problem.
    basis = np.linalg.qr(inputs.T)[0] if len(inputs) < inputs.shape[1] else np.eye(inputs.shape[1])
    inputs, shape = inputs @ basis, (len(start), basis.shape[1])

    def chances(flat: np.ndarray) -> np.ndarray:
        return softmax(inputs @ flat.reshape(shape).T, axis=1)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        found = chances(flat)
        gradient = (counts * (found - truth).T) @ inputs
        return flat @ flat / 2 - counts @ np.log(found[truth] + 1e-300), flat + gradient.ravel()

    def hessian(flat: np.ndarray) -> np.ndarray:
        found = chances(flat)
        spread = (found[:, :, None] * inputs[:, None]).reshape(len(inputs), -1)
        blocks = block_diag(*((inputs.T * (counts * zone)) @ inputs for zone in found.T))
        return np.eye(len(flat)) + blocks - (spread.T * counts) @ spread

    best = minimize(loss, (start @ basis).ravel(), method="L-BFGS-B", jac=True, options={"ftol": 1e-6})
    return best.x.reshape(shape) @ basis.T, -best.fun - np.linalg.slogdet(hessian(best.x))[1] / 2
