"""L2CS-Net (Abdelrahman et al., 2022), the thesis's source of gaze angles."""

import keras
import numpy as np
from keras import layers, ops

from dgaze_st.networks.resnet import imagenet_input, resnet_features

_BIN_CENTRES_DEG = np.arange(90, dtype="float32") * 4 - 180


def build_l2cs(size_px: int = 448) -> keras.Model:
    """From a face to (pitch, yaw) in degrees: each head's expected bin. Its signs are this project's own."""
    face, normalised = imagenet_input(size_px, "face")
    features = layers.GlobalAveragePooling2D()(resnet_features(normalised, 50))
    heads = [layers.Dense(90, "softmax", name=f"fc_{axis}_gaze")(features) for axis in ("pitch", "yaw")]
    return keras.Model(face, ops.sum(ops.stack(heads, axis=1) * _BIN_CENTRES_DEG, axis=-1), name="l2cs_net")
