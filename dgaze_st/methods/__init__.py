"""The methods, a folder each. Every folder's `recipes.py` has its `RECIPES`."""

from importlib import import_module
from typing import Any

from dgaze_st.core.console import load_keras
from dgaze_st.core.errors import UserError
from dgaze_st.training.recipe import Recipe

FOLDERS = ("thesis", "plus", "baselines", "mtgls")

load_keras()  # Every method imports Keras; this way it does so quietly.


def recipes() -> dict[str, Recipe]:
    """Every recipe, by name."""
    return {each.name: each for folder in FOLDERS for each in import_module(f"{__name__}.{folder}.recipes").RECIPES}


def choose_recipe(name: str, preset: str | None = None, **settings: Any) -> Recipe:
    """A method at a preset's sizes, such as `choose_recipe("st-gp", "quick", epochs=10)`.

    The settings are the options of `dgaze-st train`, or any other field of `Recipe`. None leaves one as it is.
    """
    if name not in (known := recipes()):
        raise UserError(f"There is no recipe {name!r}. Choose from {', '.join(known)}.")
    return known[name].at(preset, **settings)
