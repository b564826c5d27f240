"""The optimizers that a recipe can name."""

from typing import Any

import keras
from keras import ops

from dgaze_st.training.hardware import uses_fused_kernels

_MOMENTUM = 0.9
_SGD_PENALTY = 1e-4
_ADAMW_DECAY = 0.05
_WARM_UP_SHARE = 0.05


def build_optimizer(name: str, rate: float, steps: int = 0, loss_scale: float = 1) -> keras.optimizers.Optimizer:
    """`adam` is the thesis's, and `sgd` the MTGLS paper's. `adamw` warms up, and then decays along a cosine.

    `rate` is for the loss divided by `loss_scale`. AdamW does not depend on that scale.
    """
    if name == "adam":
        return (FusedAdam if uses_fused_kernels() else keras.optimizers.Adam)(rate)
    if name == "sgd":
        # Keras's decay bypasses the momentum, which would multiply the pull of a penalty in the loss by ten.
        decay = _SGD_PENALTY / (1 - _MOMENTUM) * loss_scale
        return keras.optimizers.SGD(rate / loss_scale, _MOMENTUM, weight_decay=decay)
    warm_up = int(_WARM_UP_SHARE * steps)
    schedule = keras.optimizers.schedules.CosineDecay(0.0, steps - warm_up, warmup_target=rate, warmup_steps=warm_up)
    return keras.optimizers.AdamW(schedule, weight_decay=_ADAMW_DECAY)


class FusedAdam(keras.optimizers.Adam):
    """The same update in one pass over the weights, where Keras makes a dozen."""

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        import tensorflow as tf

        place, step = self._get_variable_index(variable), ops.cast(self.iterations + 1, "float32")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[place].handle,
            v=self._velocities[place].handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
