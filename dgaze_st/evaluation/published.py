"""The thesis's Table 5.3, as published (Bhagat, 2023), on DGAZE. None of these figures was measured by this project."""

from collections.abc import Mapping
from typing import Any

# The thesis copies these from Dua et al. (2020), whose split is another.
_BASELINES_PX = {
    "turkergaze": {"train": 171.30, "val": 176.37, "test": 190.71},
    "mpiigaze": {"train": 144.32, "val": 229.0, "test": 189.63},
    "itracker": {"train": 140.10, "val": 205.65, "test": 190.50},
    "i-dgaze": {"train": 133.34, "val": 204.77, "test": 186.89},
}
_I_DGAZE_CALIBRATED_PX = {"train": 133.34, "val": 187.18, "test": 182.67}
_I_DGAZE_INPUTS = ["left_eye", "facial_features"]
# Its own, each the best of ten iterations. Their "test" is Set 3.
THESIS_PX = {
    "st-gp": {"train": 79.22, "test": 82.96, "unseen": 160.09},
    "st-gp-ns": {"train": 56.39, "test": 79.14, "unseen": 162.13},
    "ws-gp": {"train": 23.70, "test": 154.80, "unseen": 149.79},
}
_THESIS_EPOCHS = 50


def published_px(settings: Mapping[str, Any], calibrated: bool = False) -> dict[str, float]:
    """The figures that belong to a run: none for other epochs than the thesis's, or for I-DGAZE on other inputs."""
    name = settings["name"]
    if name in THESIS_PX:
        return THESIS_PX[name] if settings["epochs"] == _THESIS_EPOCHS and not calibrated else {}
    if has_other_inputs(settings):
        return {}
    if calibrated:
        return _I_DGAZE_CALIBRATED_PX if name == "i-dgaze" else {}
    return _BASELINES_PX.get(name, {})


def published_on(split: str, settings: Mapping[str, Any]) -> float | None:
    """The thesis's own figure on one of its splits. It does not say which of the two MAEs it reports."""
    return published_px(settings).get({"set3": "test"}.get(split, split)) if settings["name"] in THESIS_PX else None


def has_other_inputs(settings: Mapping[str, Any]) -> bool:
    return settings["name"] == "i-dgaze" and list(settings["inputs"]) != _I_DGAZE_INPUTS
