"""MTGLS's noisy-label learning (Algorithm 1): each patch's label is itself learned, beside the network."""

from typing import Any

import keras
import numpy as np
from keras import ops

Tensor = Any
K = 10.0
_HALF_RANGE = 0.45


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
