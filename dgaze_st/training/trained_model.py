"""A trained run, or one that `calibrate` has fitted to a driver, as `apply` and `predict` use it."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dgaze_st.core.console import load_keras
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.runs import Run
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.gaze.calibration import Calibration, usual_mae_px
from dgaze_st.gaze.camera import usual_point

CALIBRATION_RECORD = "calibration.json"
CALIBRATION_FORMAT_VERSION = 2
CALIBRATED_MODEL = "model.keras"


@dataclass(frozen=True, eq=False)
class TrainedModel:
    name: str
    path: Path
    data: dict[str, Any]
    """What `recipe.json` says of the training data."""
    forward_px: list[float]
    """Where the training drivers looked most."""
    usual_mae_px: float
    warning: str | None = None
    """Why it should not be relied on."""
    calibration: Calibration | None = None

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        folder = Path(folder).absolute()
        model = cls._calibrated(folder) if (folder / CALIBRATION_RECORD).is_file() else cls._of_run(Run.open(folder))
        if not model.path.is_file():
            raise UserError(f"The model file {model.path} is missing.")
        return model

    @classmethod
    def _of_run(cls, run: Run) -> Self:
        record, iteration = run.record(), run.final_iteration()
        labels = read_table(run.iteration(1).train).query("split == 'set3'")[POINT].dropna().to_numpy()
        name = f"{record['settings']['title']}, iteration {iteration.number}"
        usual_px = usual_mae_px(read_table(run.metrics), Screen(*record["data"]["screen"]))
        return cls(name, iteration.model, record["data"], usual_point(labels).tolist(), usual_px, run.warning())

    @classmethod
    def _calibrated(cls, folder: Path) -> Self:
        record = read_versioned_json(folder / CALIBRATION_RECORD, CALIBRATION_FORMAT_VERSION)
        fields = {name: record[name] for name in ("name", "data", "forward_px", "usual_mae_px")}
        calibration = Calibration(**record["calibration"])
        return cls(**fields, path=folder / CALIBRATED_MODEL, warning=record.get("warning"), calibration=calibration)

    @property
    def screen(self) -> Screen:
        return Screen(*self.data["screen"])

    def predict(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`x`, `y` and perhaps `radius_px`, on the training data's screen. The rows' crops are paths or images."""
        network = _network(self.path, fingerprint(self.path))
        from dgaze_st.training.prediction import predict_points

        points = predict_points(network, rows, self.data.get("zones", ()))
        return self.calibration.correct(points, rows) if self.calibration else points


@lru_cache(1)
def _network(path: Path, _fingerprint: str) -> Any:
    """Kept, so that a worker loads it once for all its trips."""
    load_keras()  # Late: PoG, and a trip that is measured already, need no TensorFlow.
    from dgaze_st.training.fusion import fold_batch_norms
    from dgaze_st.training.prediction import load_network

    return fold_batch_norms(load_network(path))
