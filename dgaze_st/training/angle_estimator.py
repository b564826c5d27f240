"""L2CS-Net as a source of gaze angles."""

from functools import cached_property
from typing import Any

import pandas as pd

from dgaze_st.core.files import PathLike
from dgaze_st.core.keras_loader import load_keras
from dgaze_st.core.tables import ANGLES
from dgaze_st.networks.pretrained import L2CS_NET, read_tensors


class L2csEstimator:
    """Call it with rows that have a `face`, as a path or an image."""

    size_px = 448

    def __init__(self, weights: PathLike | None = None) -> None:
        self.path = L2CS_NET.locate(weights)

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        network = self._network
        from dgaze_st.training.prediction import predict_values

        angles = pd.DataFrame(predict_values(network, rows).round(2), rows.index, ANGLES)
        return angles.assign(angle_source=pd.Series("l2cs", rows.index).where(angles["yaw_deg"].notna()))

    @cached_property
    def _network(self) -> Any:
        load_keras()
        from dgaze_st.networks.l2cs import build_l2cs
        from dgaze_st.networks.resnet import load_torch_weights

        network = build_l2cs(self.size_px)
        load_torch_weights(network, read_tensors(self.path), self.path)
        return network
