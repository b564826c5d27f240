"""The methods, as data. One loop runs them all."""

import math
from dataclasses import dataclass, replace
from typing import Any

from dgaze_st.core.choices import Forward
from dgaze_st.core.errors import UserError
from dgaze_st.labels.training_table import Rows

SET_3_TRUTH = Rows(("set3",), "truth")


@dataclass(frozen=True)
class Recipe:
    name: str
    title: str
    first: tuple[Rows, ...]
    """What iteration 1 trains on."""
    later: tuple[Rows, ...] = ()
    """What each later iteration trains on. With none, the method has a single iteration."""
    iterations: int = 10
    epochs: int = 50
    steps_per_epoch: int | None = None
    """None is one pass over the rows."""
    batch_size: int = 32
    image_px: int = 300
    keep_aspect: bool = False
    """Take `image_px` as the longer side, and the shape from the data's crops."""
    learning_rate: float = 0.001
    labeled_weight: float = 1.0
    unlabeled_weight: float = 1.0
    forward: Forward = Forward.CUSTOMIZED
    preset: str = "thesis"

    def steps(self, rows: float) -> int:
        """The batches in one epoch over a table of this many rows."""
        return self.steps_per_epoch or math.ceil(rows / self.batch_size)


ST_GP = Recipe(  # Algorithm 1.
    "st-gp",
    "ST-GP",
    first=(SET_3_TRUTH,),
    later=(Rows(("set1",), "model"), Rows(("set2",), "pog", share=0.3)),
)
ST_GP_NS = Recipe(  # Algorithm 2.
    "st-gp-ns",
    "ST-GP (NS)",
    first=(SET_3_TRUTH,),
    later=(Rows(("set1", "set2"), "model"),),
)
WS_GP = Recipe(  # Algorithm 3.
    "ws-gp",
    "WS-GP",
    first=(SET_3_TRUTH, Rows(("set1", "set2"), "pog")),
    iterations=1,
    labeled_weight=0.9,
    unlabeled_weight=0.1,
)
RECIPES = {recipe.name: recipe for recipe in (ST_GP, ST_GP_NS, WS_GP)}

# Step decay counts epochs, and a thesis epoch is over 1,000 steps. One pass over a small set would let the rate
# decay before the network has learned, so the small presets fix an epoch's steps.
PRESETS: dict[str, dict[str, Any]] = {
    "thesis": {},
    "quick": {"iterations": 3, "epochs": 20, "steps_per_epoch": 200, "image_px": 64, "keep_aspect": True},
    "demo": {"iterations": 3, "epochs": 12, "steps_per_epoch": 80, "image_px": 32, "batch_size": 16},
}


def choose_recipe(name: str, preset: str | None = None, **overrides: Any) -> Recipe:
    """A method at a preset's sizes. Overrides are fields of `Recipe`; None leaves a field as it is."""
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    recipe = RECIPES[name]
    preset = preset or recipe.preset
    if preset not in PRESETS:
        raise UserError(f"{name} has no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    given = {field: value for field, value in overrides.items() if value is not None}
    recipe = replace(recipe, **PRESETS[preset] | given, preset=preset)
    return recipe if recipe.later else replace(recipe, iterations=1)
