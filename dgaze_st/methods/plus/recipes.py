"""ST-GP+'s recipe, and the labels that each of its rounds hands to the next."""

from dataclasses import replace
from typing import Any

import pandas as pd

from dgaze_st.core.tables import POINT
from dgaze_st.methods.plus.corrections import adapt_to_drivers, align_drivers, unlabelled_drivers
from dgaze_st.methods.plus.training import learn_eye_net
from dgaze_st.methods.plus.validation import held_out, plan_round, round_of, validate
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.prediction import load_network
from dgaze_st.training.recipe import SET_3_TRUTH, Recipe, Rows

# `image_px` is an eye's width. The rates are high, as this ResNet's pretrained weights are large.
PRESETS: dict[str, dict[str, Any]] = {
    "full": {"iterations": 3, "epochs": 4, "steps_per_epoch": 250, "image_px": 72, "learning_rate": 0.006},
    "quick": {"iterations": 2, "epochs": 2, "steps_per_epoch": 200, "image_px": 48, "learning_rate": 0.01},
    "demo": {
        "iterations": 2,
        "epochs": 2,
        "steps_per_epoch": 300,
        "batch_size": 16,
        "image_px": 24,
        "learning_rate": 0.005,
        "without": ("pretraining",),
    },
}


def teachers_labels(iteration: Iteration) -> pd.DataFrame:
    """Validate this round, and give the next one's pseudo-labels: the last good model's, less each driver's bias."""
    validate(iteration)
    recipe, own = iteration.recipe, iteration.labels("set1", "set2", by="model")
    if round_of(iteration).final:
        return own
    following = plan_round(iteration.run, iteration.number + 1, recipe.iterations)
    if following.teacher is None or not (following.self_train and recipe.has("unlabelled")):
        return own[:0]
    guessed = replace(iteration, number=following.teacher.number).labels("set1", "set2", by="model")
    table = pd.concat([iteration.labels("set3", by="truth").assign(labeled=True), guessed.assign(labeled=False)])
    table = table.join(iteration.rows["driver"])[following.final | ~held_out(iteration)[table.index]]
    table = align_drivers(table) if recipe.has("alignment") else table
    if recipe.has("adaptation") and len(unlabelled_drivers(table)):
        teacher = load_network(following.teacher.model)
        table[POINT] = adapt_to_drivers(teacher, iteration.rows.loc[table.index].assign(**table[[*POINT, "labeled"]]))
    return table.loc[~table["labeled"], guessed.columns]


ST_GP_PLUS = Recipe(
    "st-gp-plus",
    "ST-GP+",
    learn_eye_net,
    PRESETS,
    preset="full",
    pseudo_label=teachers_labels,
    check=held_out,
    later=(SET_3_TRUTH, Rows(("set1", "set2"), "model")),
    optimizer="adamw",
    labeled_weight=0.4,  # Here the weights are the shares of each batch.
    unlabeled_weight=0.6,
    validation_share=0.25,
    ablations=(
        "pretraining",
        "symmetry",
        "context",
        "face",
        "third_stage",
        "strong_augmentation",
        "alignment",
        "adaptation",
        "unlabelled",
    ),
    later_ablations=("alignment", "adaptation", "unlabelled"),
    takes_init=True,
    settles_trial_runs=True,
)
RECIPES = (ST_GP_PLUS,)
