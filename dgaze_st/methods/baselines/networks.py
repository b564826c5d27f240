"""The networks of the thesis's baselines, re-implemented from their papers' descriptions."""

from collections.abc import Mapping, Sequence

import keras
import numpy as np
from keras import layers

from dgaze_st.training.inputs import Tensor

EYE_SHAPE = (36, 60)
FACE_GRID_CELLS = 25


def build_i_dgaze(eyes: Sequence[str], features: Mapping[str, np.ndarray]) -> keras.Model:
    """I-DGAZE (Dua et al., 2020). With the left eye and the ten features, its merged layer is 4,550 + 16 wide.

    `features` gives the training values of each input that is not an image, by which it is standardised.
    """
    inputs = {name: keras.Input((*EYE_SHAPE, 3), name=name) for name in eyes}
    branches = [_le_net(image, 3, first_dropout=0.5) for image in inputs.values()]
    for name, values in features.items():
        inputs[name], standard = standardised_input(name, values)
        branches.append(layers.Dense(16, "relu")(standard))
    merged = layers.Concatenate(name="merged")(branches)
    return keras.Model(inputs, _point(layers.Dense(500, "relu")(merged)), name="i_dgaze")


def build_mpiigaze(head_poses: np.ndarray) -> keras.Model:
    """MPIIGaze (Zhang et al., 2015): a LeNet on one equalised eye, joined by the head's pose after its dense layer."""
    eye = keras.Input((*EYE_SHAPE, 1), name="left_eye_equalised")
    head, standard = standardised_input("head_pose", head_poses)
    joined = layers.Concatenate()([layers.Dense(500, "relu")(_le_net(eye, 5)), standard])
    return keras.Model({eye.name: eye, head.name: head}, _point(joined), name="mpiigaze")


def build_itracker(size_px: int = 224) -> keras.Model:
    """iTracker (Krafka et al., 2016): both eyes through one tower, the face through another, and the face grid."""
    inputs = {name: keras.Input((size_px, size_px, 3), name=name) for name in ("left_eye", "right_eye", "face")}
    inputs["face_grid"] = keras.Input((FACE_GRID_CELLS**2,), name="face_grid")
    eye_tower = _alex_net()
    branches = [
        _dense(layers.Concatenate()([eye_tower(inputs["left_eye"]), eye_tower(inputs["right_eye"])]), 128),
        _dense(_alex_net()(inputs["face"]), 128, 64),
        _dense(inputs["face_grid"], 256, 128),
    ]
    fc1 = layers.Dense(128, "relu", name="fc1")(layers.Concatenate()(branches))
    return keras.Model(inputs, _point(fc1), name="itracker")


def build_turkergaze() -> keras.Model:
    """TurkerGaze (Xu et al., 2015): a linear map from both eyes' 6x10 equalised pixels. Ridge gives its weights."""
    inputs = {name: keras.Input((6, 10, 1), name=name) for name in ("left_eye_equalised", "right_eye_equalised")}
    pixels = layers.Concatenate()([layers.Flatten()(eye) for eye in inputs.values()])
    return keras.Model(inputs, _point(pixels), name="turkergaze")


def standardised_input(name: str, values: np.ndarray) -> tuple[Tensor, Tensor]:
    """An input, and the same less the training mean, over the training spread. What never varied is shut out."""
    raw = keras.Input(values.shape[1:], name=name)
    spread = values.std(axis=0, dtype=float)
    variance = np.where(spread > 1e-6, spread**2, 1e30)
    return raw, layers.Normalization(mean=values.mean(axis=0).tolist(), variance=variance.tolist())(raw)


def _le_net(image: Tensor, kernel: int, first_dropout: float = 0) -> Tensor:
    x = layers.Conv2D(20, kernel, activation="relu")(layers.Rescaling(2, -1)(image))
    x = layers.Dropout(first_dropout)(layers.MaxPooling2D()(x))
    return layers.Flatten()(layers.MaxPooling2D()(layers.Conv2D(50, kernel, activation="relu")(x)))


def _alex_net() -> keras.Sequential:
    """Batch norm stands in for the original's local response normalisation, which Keras does not have."""
    tower = keras.Sequential([layers.Rescaling(2, -1)])
    for filters, kernel, stride in ((96, 11, 4), (256, 5, 1)):
        tower.add(layers.Conv2D(filters, kernel, stride, "same", activation="relu"))
        tower.add(layers.MaxPooling2D(3, 2, "same"))
        tower.add(layers.BatchNormalization(momentum=0.9))
    for layer in (layers.Conv2D(384, 3, padding="same", activation="relu"), layers.Conv2D(64, 1, activation="relu")):
        tower.add(layer)
    tower.add(layers.Flatten())
    return tower


def _dense(x: Tensor, *widths: int) -> Tensor:
    for width in widths:
        x = layers.Dense(width, "relu")(x)
    return x


def _point(x: Tensor) -> Tensor:
    return layers.Dense(2, dtype="float32", name="point")(x)
