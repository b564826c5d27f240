"""L2CS-Net (Abdelrahman et al., 2022), the thesis's source of gaze angles. Keras is loaded only once it is used."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.core.console import load_keras
from dgaze_st.core.files import PathLike
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.tables import ANGLES
from dgaze_st.training.pretrained import L2CS_NET, read_tensors

_BIN_CENTRES_DEG = np.arange(90, dtype="float32") * 4 - 180


class L2csEstimator:
    """Call it with rows that have a `face`, as a path or an image. `weights` is a file in place of the hub's."""

    size_px = 448

    def __init__(self, weights: PathLike | None = None) -> None:
        self.path = L2CS_NET.locate(weights).absolute()

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        network = _network(self.path, fingerprint(self.path), self.size_px)
        from dgaze_st.training.prediction import predict_values

        angles = pd.DataFrame(predict_values(network, rows).round(2), rows.index, ANGLES)
        return angles.assign(angle_source=pd.Series("l2cs", rows.index).where(angles["yaw_deg"].notna()))


def build_l2cs(size_px: int = 448) -> Any:
    """From a face to (pitch, yaw) in degrees: each head's expected bin. Its signs are this project's own."""
    from keras import Model, layers, ops

    from dgaze_st.training.resnet import imagenet_input, resnet_features

    face, normalised = imagenet_input(size_px, "face")
    features = layers.GlobalAveragePooling2D()(resnet_features(normalised, 50))
    heads = [layers.Dense(90, "softmax", name=f"fc_{axis}_gaze")(features) for axis in ("pitch", "yaw")]
    return Model(face, ops.sum(ops.stack(heads, axis=1) * _BIN_CENTRES_DEG, axis=-1), name="l2cs_net")


@lru_cache(1)
def _network(path: Path, _fingerprint: str, size_px: int) -> Any:
    load_keras()
    from dgaze_st.training.fusion import fold_batch_norms
    from dgaze_st.training.resnet import load_torch_weights

    network = build_l2cs(size_px)
    load_torch_weights(network, read_tensors(path), path)
    return fold_batch_norms(network)
