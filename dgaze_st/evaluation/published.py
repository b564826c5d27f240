"""Figures as published. None was measured by this project."""

from collections.abc import Mapping
from typing import Any

from dgaze_st.training.recipes import RECIPES

# Bhagat (2023), Table 5.3, on DGAZE.
PUBLISHED_MAE_PX = {
    # The thesis copies these five from Dua et al. (2020), whose split is another.
    "turkergaze": {"train": 171.30, "val": 176.37, "test": 190.71},
    "mpiigaze": {"train": 144.32, "val": 229.0, "test": 189.63},
    "itracker": {"train": 140.10, "val": 205.65, "test": 190.50},
    "i-dgaze": {"train": 133.34, "val": 204.77, "test": 186.89},
    "i-dgaze calibrated": {"train": 133.34, "val": 187.18, "test": 182.67},
    # Its own, at 50 epochs and the best of ten iterations. Their "test" is Set 3.
    "st-gp": {"train": 79.22, "test": 82.96, "unseen": 160.09},
    "st-gp-ns": {"train": 56.39, "test": 79.14, "unseen": 162.13},
    "ws-gp": {"train": 23.70, "test": 154.80, "unseen": 149.79},
}
# Ghosh et al. (2022), Tables 1 and 4, on the Columbia Gaze Data Set.
MTGLS_DEG = {"MTGLS probe": 3.20, "MTGLS fine-tuned": 3.14}
MTGLS_ABLATION_DEG = {
    ("pseudo_gaze",): 3.40,
    ("head_pose",): 3.52,
    ("eye_side",): 3.67,
    ("pseudo_gaze", "head_pose"): 3.30,
    ("pseudo_gaze", "eye_side"): 3.33,
    ("head_pose", "eye_side"): 3.31,
    ("pseudo_gaze", "head_pose", "eye_side"): 3.23,
    ("pseudo_gaze", "head_pose", "eye_side", "nll"): 3.00,
}


def published_on(split: str, recipe: str) -> float | None:
    """The thesis's own figure on one of its splits. It does not say which of the two MAEs it reports."""
    figures = PUBLISHED_MAE_PX.get(recipe, {})
    return figures.get({"set3": "test"}.get(split, split)) if "unseen" in figures else None


def is_published_form(settings: Mapping[str, Any]) -> bool:
    """A run with other inputs is an ablation, to which the published figure does not belong."""
    return settings["name"] in RECIPES and tuple(settings["inputs"]) == RECIPES[settings["name"]].inputs
