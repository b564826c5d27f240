"""The optimizers that a recipe can name."""

import keras

_MOMENTUM = 0.9
_SGD_PENALTY = 1e-4
_ADAMW_DECAY = 0.05
_WARM_UP_SHARE = 0.05


def build_optimizer(name: str, rate: float, steps: int, loss_scale: float = 1) -> keras.optimizers.Optimizer:
    """`sgd` is the MTGLS paper's. `adamw` warms up, and then decays along a cosine.

    `rate` is for the loss divided by `loss_scale`. AdamW does not depend on that scale.
    """
    if name == "sgd":
        # Keras's decay bypasses the momentum, which would multiply the pull of a penalty in the loss by ten.
        decay = _SGD_PENALTY / (1 - _MOMENTUM) * loss_scale
        return keras.optimizers.SGD(rate / loss_scale, _MOMENTUM, weight_decay=decay)
    warm_up = int(_WARM_UP_SHARE * steps)
    schedule = keras.optimizers.schedules.CosineDecay(0.0, steps - warm_up, warmup_target=rate, warmup_steps=warm_up)
    return keras.optimizers.AdamW(schedule, weight_decay=_ADAMW_DECAY)
