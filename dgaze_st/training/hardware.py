"""Where, and in what precision, a network trains."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import keras
from numpy._core._multiarray_umath import __cpu_features__

from dgaze_st.core.choices import Precision
from dgaze_st.core.console import say
from dgaze_st.networks.twins import fuse_batch_norms, plain_twin, synchronise_batch_norms


@contextmanager
def training_scope(precision: str, batch_size: int) -> Iterator[None]:
    """Networks that are built inside take this precision, and are mirrored over the machine's GPUs."""
    if precision == Precision.MIXED and has_bfloat16():
        keras.config.set_dtype_policy("mixed_bfloat16")
    elif precision == Precision.MIXED:
        say("  This processor has no bfloat16, which would be slower here, so the run stays in float32.")
    try:
        with ExitStack() as stack:
            if strategy := _mirrored(batch_size):
                stack.enter_context(strategy.scope())
            yield
    finally:
        keras.config.set_dtype_policy("float32")


def trainee(network: keras.Model, batch_size: int) -> keras.Model:
    """The model to compile and fit in the network's place. The network is then saved with no optimizer."""
    if _mirrored(batch_size):
        return synchronise_batch_norms(network)
    return fuse_batch_norms(network) if uses_fused_kernels() else plain_twin(network)


def uses_fused_kernels() -> bool:
    """With mixed precision on TensorFlow. Plain float32 runs on Keras's own layers and optimizer."""
    return keras.config.dtype_policy().name != "float32" and keras.backend.backend() == "tensorflow"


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


def has_bfloat16() -> bool:
    return bool(gpu_names()) or __cpu_features__.get("AVX512BF16", False)
