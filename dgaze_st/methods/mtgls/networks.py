"""MTGLS's encoder, and the two ways in which gaze is read from its features (Ghosh et al., 2022, section 3.2).

Both take the two eyes, the right one as its mirror image, and answer `point`, and perhaps `direction` and `zone`.
"""

import keras
import numpy as np
from keras import layers, ops

from dgaze_st.gaze.directions import unroll
from dgaze_st.training.inputs import Tensor
from dgaze_st.training.resnet import resnet_features

NEIGHBOURS = 10
TEMPERATURE = 0.07


def build_encoder(depth: int, stages: int, patch_px: tuple[int, int]) -> keras.Model:
    """From one grey eye of (height, width) to z, the output of the global average pooling."""
    patch = keras.Input((*patch_px, 1))
    return keras.Model(patch, layers.GlobalAveragePooling2D()(resnet_features(patch, depth, stages)), name="encoder")


def pair_features(encoder: keras.Model) -> keras.Model:
    """From both eyes to their features, side by side."""
    eyes = keras.Input((2, *encoder.input_shape[1:]), name="eyes")
    each = encoder(ops.reshape(eyes, (-1, *encoder.input_shape[1:])))
    return keras.Model({"eyes": eyes}, ops.reshape(each, (-1, 2 * encoder.output_shape[-1])), name="features")


def build_probe(
    encoder: keras.Model, centre_px: np.ndarray, unit_px: float, direction: bool, zones: int
) -> keras.Model:
    """The paper's "linear probe": dense layers of 512 and 256. A batch norm first puts any encoder on one scale."""
    features = pair_features(encoder)
    hidden = layers.BatchNormalization(momentum=0.9, name="features_norm")(features.output)
    for width in (512, 256):
        hidden = layers.Dense(width, "relu")(hidden)
    raw = layers.Dense(2 + 3 * direction + zones, kernel_initializer="zeros", dtype="float32", name="raw")(hidden)
    answers = {"point": layers.Rescaling(unit_px, centre_px.tolist(), dtype="float32")(raw[:, :2])}
    if direction:
        answers["direction"] = layers.Rescaling(0.3, [0, 0, 1], dtype="float32")(raw[:, 2:5])
    if zones:
        answers["zone"] = ops.softmax(raw[:, -zones:])
    return _with_outputs(features.input, answers, "mtgls_probe")


def build_knn(encoder: keras.Model, known: np.ndarray, clips: np.ndarray, labels: dict[str, np.ndarray]) -> keras.Model:
    """The mean label of the most similar `known` features by cosine, weighted by exp(similarity / 0.07).

    No neighbour comes from the query's own clip. Each target has its own, among the rows whose label is not NaN.
    """
    features, clip = pair_features(encoder), keras.Input((1,), name="clip_code")
    unit = layers.UnitNormalization(dtype="float32")
    similarity = _fixed(unit(features.output), (known / (np.linalg.norm(known, axis=1, keepdims=True) + 1e-12)).T)
    own_clip = ops.abs(_fixed(clip, np.ones((1, len(clips))), -clips)) < 0.5
    answers = {}
    for name, values in labels.items():
        barred = ops.logical_or(own_clip, np.isnan(values[:, 0]))
        scores = ops.where(barred, -1e4, similarity / TEMPERATURE)
        least = ops.min(ops.top_k(scores, min(NEIGHBOURS, len(known)))[0], axis=1, keepdims=True)
        answers[name] = _fixed(ops.softmax(ops.where(scores >= least, scores, -1e5)), np.nan_to_num(values))
    return _with_outputs({**features.input, "clip_code": clip}, answers, "mtgls_knn")


def _with_outputs(inputs: dict[str, Tensor], answers: dict[str, Tensor], name: str) -> keras.Model:
    """A direction is learned as it lies in the levelled patches, and is rolled back here."""
    if "direction" in answers:
        inputs = {**inputs, "context": keras.Input((6,), name="context")}
        roll = inputs["context"][:, 2] * (np.pi / 180)
        right, up, ahead = ops.unstack(answers["direction"], 3, axis=1)
        answers["direction"] = ops.stack([*unroll(right, up, ops.cos(roll), ops.sin(roll)), ahead], axis=1)
    return keras.Model(
        inputs, [layers.Identity(dtype="float32", name=key)(each) for key, each in answers.items()], name=name
    )


def _fixed(x: Tensor, kernel: np.ndarray, bias: np.ndarray | None = None) -> Tensor:
    """A table as a frozen dense layer, so that the model saves and loads like any other."""
    layer = layers.Dense(kernel.shape[1], trainable=False, kernel_initializer="zeros", dtype="float32")
    result = layer(x)
    layer.set_weights([kernel, np.zeros(kernel.shape[1]) if bias is None else bias])
    return result
