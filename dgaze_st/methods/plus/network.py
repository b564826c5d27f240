"""ST-GP+'s network.

Both eyes pass through the first stages of one ResNet-18, the right eye as its mirror image. Swapping the two and
turning the head round is then the mirror image of the whole face, so the network can be made to give mirrored gaze
for mirrored faces at no cost. That is true of eyes on any rig. How gaze lands on the road image is not symmetric
when the driver sits off centre, so a separate term, which is never mirrored, learns that.
"""

from dataclasses import dataclass
from typing import Self

import keras
import numpy as np
from keras import layers, ops

from dgaze_st.training.inputs import Tensor
from dgaze_st.training.prediction import input_shapes
from dgaze_st.training.resnet import resnet_features

SMALL_FACE_SHAPE = (24, 24, 1)
_POINT_SIGNS = np.array([[1, 1], [-1, 1]], "float32")
_HEAD_SIGNS = np.array([[1, 1, 1], [1, -1, -1]], "float32")
_CONTEXT_UNITS = np.array([20, 20, 20, 0.3, 0.3, 0.3])
"""Degrees, and shares of the picture. They are fixed, so that a trait which hardly varies is not blown up."""


@dataclass(frozen=True)
class Layout:
    """What decides the shapes of the network's weights."""

    eye_width_px: int
    third_stage: bool
    with_face: bool

    @classmethod
    def of(cls, network: keras.Model) -> Self:
        shapes, trunk = input_shapes(network), network.get_layer("trunk")
        return cls(shapes["eyes"][2], trunk.output_shape[-1] > 128, "small_face" in shapes)

    @property
    def eye_shape(self) -> tuple[int, int, int]:
        return self.eye_width_px * 2 // 3, self.eye_width_px, 1


@dataclass(frozen=True)
class EyeNet:
    network: keras.Model
    """To x, y and perhaps an error radius, in pixels."""
    for_training: keras.Model
    """The same weights. To the point, each eye's own point, and the expected error, before `to_pixels`."""
    trunk: keras.Model
    to_pixels: layers.Dense
    """Not trained, but set from the labels and from validation."""


def build_eye_net(layout: Layout, contexts: np.ndarray, symmetric: bool = True, with_radius: bool = True) -> EyeNet:
    """`contexts` holds the training rows' head poses and face places. What is constant in them is shut out."""
    inputs = {"eyes": keras.Input((2, *layout.eye_shape), name="eyes"), "context": keras.Input((6,), name="context")}
    scale = (np.ptp(contexts, axis=0) > 0) / _CONTEXT_UNITS
    middle = np.median(contexts, axis=0) * (0, 0, 0, 1, 1, 1)
    context = layers.Rescaling(scale.tolist(), (-middle * scale).tolist())(inputs["context"])
    context = layers.GaussianNoise(0.05)(context)

    patch = keras.Input(layout.eye_shape)
    trunk = keras.Model(patch, resnet_features(patch, 18, stages=2.5 if layout.third_stage else 2), name="trunk")
    features = layers.Dropout(0.1)(layers.Flatten()(trunk(ops.reshape(inputs["eyes"], (-1, *layout.eye_shape)))))
    features = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(layers.Dense(128, use_bias=False)(features)))
    eyes = ops.reshape(features, (-1, 2, 128))

    # Axis 1 is the face and its mirror image. Stacking them also keeps every gradient a sum of two terms at most:
    # TensorFlow adds three in whatever order they arrive, and the same seed would not give the same digits.
    views = _join(eyes, ops.flip(eyes, axis=1))
    heads = ops.expand_dims(context[:, :3], 1) * _HEAD_SIGNS
    by_view = _head(2)(_join(views, heads)) * _POINT_SIGNS
    gaze = ops.mean(by_view, axis=1) if symmetric else by_view[:, 0]
    by_eye = _head(2)(_join(views[:, :, :128], heads)) * _POINT_SIGNS

    surroundings = [context]
    if layout.with_face:
        inputs["small_face"] = keras.Input(SMALL_FACE_SHAPE, name="small_face")
        surroundings.append(_face_features(inputs["small_face"]))
    rig = layers.Dense(2, kernel_initializer="zeros", dtype="float32", name="rig")(_join(*surroundings, gaze))
    points = ops.concatenate([ops.expand_dims(gaze, 1), by_eye], axis=1) + ops.expand_dims(rig, 1)

    disagreement = ops.mean(ops.abs(by_eye[:, 0] - by_eye[:, 1]), axis=1, keepdims=True)
    expected_error = ops.softplus(_head(1)(ops.stop_gradient(_join(ops.sum(eyes, axis=1), disagreement))))
    to_pixels = layers.Dense(3, trainable=False, dtype="float32", name="to_pixels")
    pixels = to_pixels(_join(points[:, 0], expected_error + disagreement))
    network = keras.Model(inputs, pixels if with_radius else pixels[:, :2], name="eye_net")
    return EyeNet(network, keras.Model(inputs, _join(ops.reshape(points, (-1, 6)), expected_error)), trunk, to_pixels)


def _join(*tensors: Tensor) -> Tensor:
    return layers.Concatenate(dtype="float32")(list(tensors))


def _head(outputs: int) -> keras.Sequential:
    return keras.Sequential([layers.Dense(128, "silu"), layers.Dense(outputs, dtype="float32")])


def _face_features(face: Tensor) -> Tensor:
    """Small, and dropped whole for half of the samples: a face mostly tells who it is, which invites overfitting."""
    for filters in (8, 16, 16):
        face = layers.Conv2D(filters, 3, 2, "same", activation="relu")(face)
    return layers.Dropout(0.5, noise_shape=(None, 1))(layers.Dense(8, "tanh")(layers.Flatten()(face)))
