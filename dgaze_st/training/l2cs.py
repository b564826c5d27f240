"""L2CS-Net as a source of gaze angles."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.console import load_keras
from dgaze_st.core.files import PathLike
from dgaze_st.core.tables import ANGLES
from dgaze_st.networks.pretrained import L2CS_NET, read_tensors


class L2csEstimator:
    """Call it with rows that have a `face`, as a path or an image."""

    size_px = 448

    def __init__(self, weights: PathLike | None = None) -> None:
        self.path = L2CS_NET.locate(weights).absolute()

    def __call__(self, rows: pd.DataFrame) -> pd.DataFrame:
        network = _network(self.path, self.size_px)
        from dgaze_st.training.prediction import predict_values

        angles = pd.DataFrame(predict_values(network, rows).round(2), rows.index, ANGLES)
        return angles.assign(angle_source=pd.Series("l2cs", rows.index).where(angles["yaw_deg"].notna()))


@lru_cache(1)
def _network(path: Path, size_px: int) -> Any:
    load_keras()
    from dgaze_st.networks.l2cs import build_l2cs
    from dgaze_st.networks.resnet import load_torch_weights
    from dgaze_st.networks.twins import fold_batch_norms

    network = build_l2cs(size_px)
    load_torch_weights(network, read_tensors(path), path)
    return fold_batch_norms(network)
