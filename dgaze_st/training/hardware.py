"""Where, and in what precision, a network trains."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import keras
from numpy._core._multiarray_umath import __cpu_features__

from dgaze_st.core.choices import Precision
from dgaze_st.core.console import say
from dgaze_st.training.fusion import FusedAdam, fuse_batch_norms


@contextmanager
def training_scope(precision: str, batch_size: int) -> Iterator[None]:
    """Networks that are built inside take this precision, and are mirrored over the machine's GPUs."""
    outer = keras.config.dtype_policy()
    if precision == Precision.MIXED and has_bfloat16():
        keras.config.set_dtype_policy("mixed_bfloat16")
    elif precision == Precision.MIXED:
        say("  This hardware has no bfloat16, which would be slower here, so the run stays in float32.")
    try:
        with strategy.scope() if (strategy := _mirrored(batch_size)) else nullcontext():
            yield
    finally:
        keras.config.set_dtype_policy(outer)


def for_this_hardware(model: keras.Model, batch_size: int) -> keras.Model:
    """The compiled model itself; or, with mixed precision on TensorFlow, a clone of it on fused kernels."""
    if _mirrored(batch_size):
        for layer in model._flatten_layers():
            if isinstance(layer, keras.layers.BatchNormalization):
                layer.synchronized = True  # It then sees the whole batch, as it does on one device.
        return model
    if keras.config.dtype_policy().name == "float32" or keras.backend.backend() != "tensorflow":
        return model
    clone, settings = fuse_batch_norms(model), dict(model._compile_config.config)
    if type(model.optimizer) is keras.optimizers.Adam:
        settings["optimizer"] = FusedAdam.from_config(model.optimizer.get_config())
    clone.compile(**settings)
    return clone


def has_bfloat16() -> bool:
    """NVIDIA's GPUs have it from compute capability 8.0 (Ampere) on."""
    if capabilities := _compute_capabilities():
        return min(capabilities) >= 8
    return bool(__cpu_features__.get("AVX512BF16"))


def _compute_capabilities() -> list[float]:
    if keras.backend.backend() == "jax":
        import jax

        return [float(getattr(each, "compute_capability", 0)) for each in jax.devices() if each.platform == "gpu"]
    import tensorflow as tf

    details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
    return [each.get("compute_capability", (0,))[0] for each in details]


def gpu_names() -> list[str]:
    return [name for name in keras.distribution.list_devices() if name.startswith("gpu")]


def _mirrored(batch_size: int) -> Any:
    """Keras averages the GPUs' mean losses. That is the batch's own mean only if they get equal shares of it."""
    names = gpu_names() or keras.distribution.list_devices("cpu")
    count = max(each for each in range(1, len(names) + 1) if batch_size % each == 0)
    return _strategy(tuple(names[:count])) if count > 1 and keras.backend.backend() == "tensorflow" else None


@cache
def _strategy(names: tuple[str, ...]) -> Any:
    """One for the whole process: a second would number its exchanges as the first did, and they would collide."""
    import tensorflow as tf

    say(f"  Training on {len(names)} devices.")
    return tf.distribute.MirroredStrategy(names)
