"""Batch-norm folding and fusion, and a fused Adam: the same numbers from fewer or faster operations.

Each function returns a clone that shares the network's weights. The network itself stays plain Keras, and is saved.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from dgaze_st.training.inputs import Tensor


def fold_batch_norms(network: keras.Model) -> keras.Model:
    """For prediction. Each batch norm that follows a convolution moves into a copy of its kernel and bias.

    Under mixed precision, dense kernels are cast once here, and not for every batch.
    """
    makers = {id(each.output): each for each in network.layers}
    pairs = [(makers.get(id(each.input)), each) for each in network.layers]
    swaps: dict[keras.Layer, keras.Layer] = {}
    for before, norm in pairwise(network.layers) if isinstance(network, keras.Sequential) else pairs:
        linear = isinstance(before, layers.Conv2D) and before.activation is keras.activations.linear
        if linear and isinstance(norm, layers.BatchNormalization):
            swaps |= {before: _folded(before, norm), norm: layers.Identity(dtype=norm.dtype_policy)}
    swaps |= {
        each: _cast_once(each)
        for each in network.layers
        if isinstance(each, layers.Dense) and each.compute_dtype != each.dtype
    }
    return _clone(network, lambda layer: swaps.get(layer, layer), fold_batch_norms)


def fuse_batch_norms(network: keras.Model) -> keras.Model:
    """For training on TensorFlow. Keras builds a batch norm from a dozen float32 passes; this takes one kernel."""

    def fused(layer: keras.Layer) -> keras.Layer:
        on_images = isinstance(layer, layers.BatchNormalization) and len(layer.input.shape) == 4
        return _FusedNorm(layer) if on_images and layer.trainable else layer

    return _clone(network, fused, fuse_batch_norms)


def _clone(network: keras.Model, swap: Callable, of_part: Callable[[keras.Model], keras.Model]) -> keras.Model:
    def clone(layer: keras.Layer) -> keras.Layer:
        return of_part(layer) if isinstance(layer, keras.Function) else swap(layer)

    # Keras would compile the clone from the network's saved settings, in which it cannot find a loss of our own.
    ends = (network.inputs[0], network.outputs[0]) if isinstance(network, keras.Sequential) else None
    return keras.models.clone_model(keras.Model(*(ends or (network.input, network.output))), clone_function=clone)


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


class _FusedNorm(layers.Layer):
    def __init__(self, norm: layers.BatchNormalization) -> None:
        super().__init__(dtype=norm.dtype_policy)
        self.norm = norm

    def call(self, images: Tensor, training: bool = False) -> Tensor:
        import tensorflow as tf

        norm = self.norm
        if not training:
            return norm(images)
        normed, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(images, norm.gamma, norm.beta, epsilon=norm.epsilon)
        count = ops.cast(tf.size(images, tf.int64) // images.shape[-1], "float32")
        for moving, batch in ((norm.moving_mean, mean), (norm.moving_variance, unbiased * (count - 1) / count)):
            moving.assign(moving * norm.momentum + batch * (1 - norm.momentum))
        return normed

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape


def _folded(convolution: layers.Conv2D, norm: layers.BatchNormalization) -> layers.Conv2D:
    (kernel, *bias), (gamma, beta, mean, variance) = convolution.get_weights(), norm.get_weights()
    scale = gamma / np.sqrt(variance + norm.epsilon)
    folded = layers.Conv2D.from_config(convolution.get_config() | {"use_bias": True, "kernel_regularizer": None})
    folded.build(convolution.input.shape)
    folded.set_weights([kernel * scale, (sum(bias) - mean) * scale + beta])
    return folded


def _cast_once(dense: layers.Dense) -> layers.Dense:
    config = {"dtype": dense.compute_dtype, "kernel_initializer": "zeros", "kernel_regularizer": None}
    cast = layers.Dense.from_config(dense.get_config() | config)
    cast.build((None, dense.kernel.shape[0]))
    for target, source in zip(cast.weights, dense.weights, strict=True):
        target.assign(ops.cast(source, dense.compute_dtype))
    return cast
