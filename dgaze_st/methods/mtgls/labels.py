"""MTGLS's pseudo-labels (section 3.1.1), which need no gaze labels, and noisy-label learning (Algorithm 1).

An eye patch has nine labels: its pseudo-gaze as a unit vector, and the head's three angles and three coordinates. Each
lies between -1 and 1, and is NaN where the data lacks it. In pre-training they are learned beside the network.
"""

import keras
import numpy as np
import pandas as pd
from keras import ops

from dgaze_st.core.tables import HEAD_POSE
from dgaze_st.gaze.angles import line_of_sight_deg
from dgaze_st.gaze.directions import levelled, to_vectors
from dgaze_st.training.inputs import Tensor
from dgaze_st.vision.observation import FACE_PLACE

NAMES = ["gaze_right", "gaze_up", "gaze_ahead", "pitch", "yaw", "roll", "across", "down", "distance"]
GAZE, HEAD = slice(0, 3), slice(3, 9)
MIRROR_SIGNS = np.array([-1, 1, 1, 1, -1, -1, -1, 1, 1], np.float32)
_HEAD_UNIT_DEG = 90
_EYES_FOR_HALF_TRUST = 10
_USUAL_FACE_SHARE = 0.3
"""Of the picture's height."""
K = 10.0
_HALF_RANGE = 0.45


def auxiliary_labels(rows: pd.DataFrame, eyes: np.ndarray, refine: bool = False) -> np.ndarray:
    """(2 * rows, 9), from (pupil_dx, pupil_dy, eye_openness) of each row's left eye and then its right."""
    rows = rows.iloc[np.arange(len(eyes)) // 2]
    head_deg = rows[HEAD_POSE].to_numpy(float)
    known_deg, bare = np.nan_to_num(head_deg), rows["camera_yaw_deg"].isna().to_numpy()
    sight_deg = line_of_sight_deg(eyes, known_deg, bare)
    gaze = levelled(
        to_vectors(_refined(sight_deg, rows["driver"].to_numpy()) if refine else sight_deg), known_deg[:, 2]
    )
    x, y, side, width, height = rows[FACE_PLACE].to_numpy(float).T
    place = np.column_stack([2 * x / width - 1, 2 * y / height - 1, np.log(_USUAL_FACE_SHARE * height / side) / 2])
    return np.clip(np.hstack([gaze, head_deg / _HEAD_UNIT_DEG, place]), -1, 1).astype(np.float32)


def _refined(sight_deg: np.ndarray, drivers: np.ndarray) -> np.ndarray:
    """Not in the paper: both eyes' mean, less each driver's own bias, which would teach the network who they are.

    A driver with few frames is moved less, as their mean says little.
    """
    both = pd.DataFrame(sight_deg.reshape(-1, 2, 2).mean(axis=1).repeat(2, axis=0))
    by_driver = (both - both.mean()).groupby(drivers)
    return (both - by_driver.transform("sum") / (by_driver.transform("count") + _EYES_FOR_HALF_TRUST)).to_numpy()


def to_probability(values: Tensor) -> Tensor:
    """From -1..1 into 0.05..0.95, where a KL divergence and a logit are defined."""
    return 0.5 + _HALF_RANGE * values


def from_probability(probabilities: Tensor) -> Tensor:
    return (probabilities - 0.5) / _HALF_RANGE


def label_losses(predicted: Tensor, learned: Tensor, noisy: Tensor) -> Tensor:
    """L_reg + L_c for each number: the Bernoulli KL(y_p || y_d), and (y_d - y^)^2."""
    p, d = (ops.clip(each, 1e-4, 1 - 1e-4) for each in (predicted, learned))
    return p * ops.log(p / d) + (1 - p) * ops.log((1 - p) / (1 - d)) + ops.square(learned - noisy)


class NoisyLabels(keras.layers.Layer):
    """Holds Y_d, a row per patch. It gives y_d = sigmoid(K Y_d), and in training moves the batch's rows one step.

    The step is plain gradient descent on `label_losses`. It is taken here, as a batch norm updates its statistics,
    so that the network's optimizer, with its momentum and weight decay, never touches the labels.
    """

    def __init__(self, noisy: np.ndarray, step_size: float) -> None:
        super().__init__(dtype="float32")
        self._step_size = step_size
        self.table = self.add_weight(noisy.shape, "zeros", trainable=False, aggregation="sum", name="labels")
        self.table.assign(np.log(noisy / (1 - noisy)) / K)

    def call(self, predicted: Tensor, noisy: Tensor, rows: Tensor, signs: Tensor, training: bool = False) -> Tensor:
        """`signs` is -1 for a number that a mirrored patch turns round, 0 for one that is unknown, and else 1."""
        rows = ops.cast(rows, "int32")
        learned = ops.sigmoid(K * signs * ops.take(self.table, rows[:, 0], axis=0))
        if training:
            gradient = K * (learned - ops.stop_gradient(predicted) + 2 * (learned - noisy) * learned * (1 - learned))
            self.table.assign_add(ops.scatter(rows, -self._step_size * signs * gradient, self.table.shape))
        return ops.stop_gradient(learned)

    def compute_output_shape(self, predicted_shape: tuple[int, ...]) -> tuple[int, ...]:
        return predicted_shape

    def learned(self) -> np.ndarray:
        return 1 / (1 + np.exp(-K * ops.convert_to_numpy(self.table)))
