"""The thesis's losses."""

from typing import Any

import keras
from keras import ops

from dgaze_st.training.generator import SampleWeightHolder

Tensor = Any
_BY_HAND = object()


def mae_sum_px(y_true: Tensor, y_pred: Tensor) -> Tensor:
    """The terms of equation 4.3, |x - x^| + |y - y^|, one per sample. A scalar here would defeat sample weights."""
    return ops.sum(ops.abs(y_true - y_pred), axis=-1)


class _WeightedMaeLoss(keras.losses.Loss):
    def __init__(self, sample_weight_holder: SampleWeightHolder) -> None:
        super().__init__(name="weighted_mae_loss", reduction="sum_over_batch_size")  # By n, not by the weights' sum.
        self.sample_weight_holder = sample_weight_holder

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return mae_sum_px(y_true, y_pred)

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = _BY_HAND) -> Tensor:
        # Keras always passes the third argument, if only as None.
        if sample_weight is _BY_HAND:
            sample_weight = self.sample_weight_holder.sample_weights
        return super().__call__(y_true, y_pred, sample_weight)


def weighted_mae_loss_wrapper(sample_weight_holder: SampleWeightHolder) -> keras.losses.Loss:
    """Equation 4.5: the mean over the batch of w * (|x - x^| + |y - y^|). With every w at 1 it is equation 4.3.

    Under `fit`, the weights are those that travel with the batch: Keras reads batches ahead and freezes Python values
    when it traces, so the holder's would be another batch's. Called by hand as `loss(y_true, y_pred)`, the weights
    are the holder's, which belong to the batch just drawn.
    """
    return _WeightedMaeLoss(sample_weight_holder)
