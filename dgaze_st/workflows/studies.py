"""Several runs and one report: the thesis's studies."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dgaze_st.core.console import say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import MissingInputError
from dgaze_st.core.files import PathLike
from dgaze_st.evaluation.report import report
from dgaze_st.training.recipes import BASELINES, choose_recipe
from dgaze_st.training.settings import Recipe
from dgaze_st.workflows.train import train

I_DGAZE_ABLATION = {
    "eye": ("left_eye",),
    "eye-head": ("left_eye", "head_pose"),
    "features": ("facial_features",),
    "both-eyes": ("left_eye", "right_eye", "facial_features"),
}


def baselines(preset: str | None, ablation: bool, **sizes: Any) -> dict[str, Recipe]:
    """By the name of each run's folder."""
    recipes = {each.name: choose_recipe(each.name, preset, **sizes) for each in BASELINES}
    for name, inputs in I_DGAZE_ABLATION.items() if ablation else ():
        recipes[f"i-dgaze-{name}"] = choose_recipe("i-dgaze", preset, inputs=inputs, **sizes)
    return recipes


def epoch_study(preset: str | None, lengths: list[int], **sizes: Any) -> dict[str, Recipe]:
    return {f"st-gp-{length}": choose_recipe("st-gp", preset, epochs=length, **sizes) for length in lengths}


def whole_thesis(preset: str | None, epochs: int | None, **sizes: Any) -> dict[str, Recipe]:
    """ST-GP runs at half, once and one and a half times the epochs: in the thesis, 25, 50 and 75."""
    usual = choose_recipe("st-gp", preset, epochs=epochs).epochs
    others = {name: choose_recipe(name, preset, epochs=epochs, **sizes) for name in ("st-gp-ns", "ws-gp")}
    lengths = [max(1, usual // 2), usual, usual * 3 // 2]
    return baselines(preset, ablation=False, epochs=epochs, **sizes) | epoch_study(preset, lengths, **sizes) | others


def run_study(recipes: Mapping[str, Recipe], dataset: Dataset | PathLike, out: Path, **options: Any) -> None:
    """Train each recipe in its own folder, and report on all. One whose inputs the data lacks is left out, aloud."""
    dataset, runs, left_out = Dataset.open(dataset), [], []
    for name, recipe in recipes.items():
        try:
            runs.append(train(recipe, dataset, out / name, **options).folder)
        except MissingInputError as error:
            left_out.append(error)
    if not runs:
        raise left_out[0]
    report(runs, out / "report")
    for reason in left_out:
        say(f"Left out: {reason}")
