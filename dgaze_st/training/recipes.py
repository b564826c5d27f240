"""The methods, as data. One loop runs them all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from dgaze_st.core.errors import UserError
from dgaze_st.labels.training_table import Rows
from dgaze_st.training.settings import AUXILIARY_TASKS, SET_3_TRUTH, Pretraining, Recipe

ST_GP = Recipe("st-gp", "ST-GP", later=(Rows(("set1",), "model"), Rows(("set2",), "pog", share=0.3)))  # Algorithm 1.
ST_GP_NS = Recipe("st-gp-ns", "ST-GP (NS)", later=(Rows(("set1", "set2"), "model"),))  # Algorithm 2.
WS_GP = Recipe(  # Algorithm 3.
    "ws-gp", "WS-GP", first=(SET_3_TRUTH, Rows(("set1", "set2"), "pog")), labeled_weight=0.9, unlabeled_weight=0.1
)
ST_GP_PLUS = Recipe(
    "st-gp-plus",
    "ST-GP+",
    "eye_net",
    later=(SET_3_TRUTH, Rows(("set1", "set2"), "model")),
    optimizer="adamw",
    learning_rate=0.015,  # High, as this ResNet's pretrained weights are large.
    labeled_weight=0.4,  # Here the weights are the shares of each batch.
    unlabeled_weight=0.6,
    validation_share=0.25,
    parts=("pretraining", "symmetry", "context", "face", "alignment", "unlabelled"),
    preset="full",
)
# The baselines share I-DGAZE's schedule: 60 epochs at a constant rate.
_BASELINE: dict[str, Any] = {"epochs": 60, "fewest_steps": 25}
BASELINES = (
    Recipe("turkergaze", "TurkerGaze", "turkergaze", ("left_eye", "right_eye"), epochs=1),
    Recipe("mpiigaze", "MPIIGaze", "mpiigaze", ("left_eye", "head_pose"), **_BASELINE),
    Recipe("itracker", "iTracker", "itracker", ("left_eye", "right_eye", "face_grid"), image_px=224, **_BASELINE),
    Recipe("i-dgaze", "I-DGAZE", "i_dgaze", ("left_eye", "facial_features"), calibration_frames=9, **_BASELINE),
)
I_DGAZE_INPUTS = ("left_eye", "right_eye", "head_pose", "face_place", "facial_features")
_MTGLS: dict[str, Any] = {
    "epochs": 25,
    "fewest_steps": 300,
    "optimizer": "sgd",
    "learning_rate": 1e-4,
    "unlabeled_weight": 0.1,  # Of PoG's points, where the data has directions or zones but no points.
    "parts": ("pretraining", *Pretraining().parts),
    "preset": "paper",
    "pretraining": Pretraining(),
}
MTGLS = (
    Recipe("mtgls-probe", "MTGLS probe", "mtgls_probe", ("eyes",), **_MTGLS),
    Recipe("mtgls-finetune", "MTGLS fine-tuned", "mtgls_finetune", ("eyes",), **_MTGLS),
    Recipe("mtgls-knn", "MTGLS k-NN", "mtgls_knn", ("eyes", "clip_code"), **_MTGLS),
)
RECIPES = {recipe.name: recipe for recipe in (ST_GP, ST_GP_NS, WS_GP, ST_GP_PLUS, *BASELINES, *MTGLS)}

# The paper's SGD, from random weights, needs its 100,000 steps. The small presets have a few thousand.
_SMALL: dict[str, Any] = {"depth": 18, "stages": 2, "patch_px": (32, 48), "optimizer": "adamw"}
PRETRAININGS = {
    "paper": Pretraining(),
    "quick": Pretraining(**_SMALL, epochs=10, steps_per_epoch=300, batch_size=64, without=()),
    "demo": Pretraining(**_SMALL, epochs=3, steps_per_epoch=200, learning_rate=0.004, without=("imagenet",)),
}
_SMALL_HEAD: dict[str, Any] = {"optimizer": "adamw", "learning_rate": 0.006}
_MTGLS_PRESETS: dict[str, dict[str, Any]] = {
    "paper": {},
    "quick": {**_SMALL_HEAD, "epochs": 5, "steps_per_epoch": 300},
    "demo": {**_SMALL_HEAD, "epochs": 2, "steps_per_epoch": 150, "batch_size": 16},
}

_BASELINE_PRESETS: dict[str, dict[str, Any]] = {
    "thesis": {},
    "quick": {"epochs": 12, "steps_per_epoch": 50, "image_px": 64},
    "demo": {"epochs": 4, "steps_per_epoch": 50, "image_px": 32},
}
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    # Step decay counts epochs, and a thesis epoch is over 1,000 steps. One pass over a small set would let the rate
    # decay before the network has learned, so the small presets fix an epoch's steps.
    "thesis_cnn": {
        "thesis": {},
        "quick": {"iterations": 3, "epochs": 20, "steps_per_epoch": 200, "image_px": 45, "keep_aspect": True},
        # With fewer than about 1,000 steps, the batch norms' running statistics lag, and every point is shifted.
        "demo": {"iterations": 3, "epochs": 10, "steps_per_epoch": 110, "image_px": 24, "batch_size": 16},
    },
    "eye_net": {
        "full": {"iterations": 4, "epochs": 4, "steps_per_epoch": 250},
        "quick": {"iterations": 2, "epochs": 2, "steps_per_epoch": 200},
        "demo": {"iterations": 2, "epochs": 3, "steps_per_epoch": 100, "batch_size": 16, "without": ("pretraining",)},
    },
    "turkergaze": {name: {} for name in _BASELINE_PRESETS},
    **dict.fromkeys(("mpiigaze", "itracker", "i_dgaze"), _BASELINE_PRESETS),
    "mtgls_probe": _MTGLS_PRESETS | {"quick": _MTGLS_PRESETS["quick"] | {"epochs": 3, "learning_rate": 0.002}},
    **dict.fromkeys(("mtgls_finetune", "mtgls_knn"), _MTGLS_PRESETS),
}


def choose_recipe(
    name: str, preset: str | None = None, pretraining_epochs: int | None = None, **overrides: Any
) -> Recipe:
    """A method at a preset's sizes. Overrides are fields of `Recipe`; None leaves a field as it is.

    An MTGLS recipe's epochs and steps hold for its pre-training too, unless `pretraining_epochs` is given.
    """
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}. Choose from {', '.join(RECIPES)}.")
    base = RECIPES[name]
    preset, presets = preset or base.preset, PRESETS[base.network]
    if preset not in presets:
        raise UserError(f"{name} has no preset {preset!r}. Choose from {', '.join(presets)}.")
    given = _given(overrides)
    recipe = replace(base, **presets[preset] | given, preset=preset)
    _refuse_unknown("--without", recipe.without, base.parts, name)
    _refuse_unknown("--inputs", given.get("inputs", ()), I_DGAZE_INPUTS if base.network == "i_dgaze" else (), name)
    if recipe.pretraining:
        without = tuple(part for part in recipe.without if part in recipe.pretraining.parts)
        sizes = {"epochs": pretraining_epochs or given.get("epochs"), "steps_per_epoch": given.get("steps_per_epoch")}
        recipe = replace(recipe, pretraining=given.get("pretraining") or choose_pretraining(preset, without, **sizes))
    return recipe if recipe.later else replace(recipe, iterations=1)


def choose_pretraining(preset: str | None = None, without: Sequence[str] = (), **overrides: Any) -> Pretraining:
    """As `choose_recipe`, with the fields of `Pretraining`. `without` adds to what the preset leaves out."""
    if (base := PRETRAININGS.get(preset or "paper")) is None:
        raise UserError(f"Pre-training has no preset {preset!r}. Choose from {', '.join(PRETRAININGS)}.")
    _refuse_unknown("--without", without, base.parts, "pre-training")
    settings = replace(base, without=tuple(sorted({*base.without, *without})), **_given(overrides))
    if not any(map(settings.has, AUXILIARY_TASKS)):
        raise UserError(f"Pre-training needs at least one of {', '.join(AUXILIARY_TASKS)}.")
    return settings


def _given(overrides: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in overrides.items() if value is not None}


def _refuse_unknown(option: str, chosen: Sequence[str], known: Sequence[str], name: str) -> None:
    if unknown := set(chosen) - set(known):
        raise UserError(f"{option} {min(unknown)} does not apply to {name}. Its choices: {', '.join(known) or 'none'}.")
