"""Algorithms 1, 2 and 3. `experiments/st_gp.py`, `st_gp_ns.py` and `ws_gp.py` spell each out with these same steps."""

from functools import partial
from typing import Any

import keras

from dgaze_st.gaze.directions import mae_sum_px
from dgaze_st.methods.thesis.cnn import build_thesis_cnn, step_decay
from dgaze_st.methods.thesis.generator import SampleWeightHolder, custom_generator, weighted_mae_loss_wrapper
from dgaze_st.training.fitting import build_optimizer, start_from_labels
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.recipe import SET_3_TRUTH, Recipe, Rows

# Step decay counts epochs, and a thesis epoch is over 1,000 steps. One pass over a small set would let the rate decay
# before the network has learned, so the small presets fix an epoch's steps.
PRESETS: dict[str, dict[str, Any]] = {
    "thesis": {},
    "quick": {"iterations": 3, "epochs": 20, "steps_per_epoch": 200, "image_px": 45, "keep_aspect": True},
    "demo": {
        "iterations": 2,
        "epochs": 10,
        "steps_per_epoch": 110,
        "image_px": 24,
        "batch_size": 16,
        "reestimate_batch_norms": True,
    },
}


def learn_cnn(iteration: Iteration) -> keras.Model:
    """The last four lines of each algorithm: preprocess, define and compile the CNN, schedule, and train."""
    recipe, size, holder = iteration.recipe, iteration.target_size, SampleWeightHolder()
    table = iteration.training_table(iteration.recipe_labels())
    weights = recipe.labeled_weight, recipe.unlabeled_weight
    batches = partial(custom_generator, table, None, *weights, holder, recipe.batch_size, size)
    model = build_thesis_cnn(size)
    start_from_labels(model, table)
    model.compile(build_optimizer(model, recipe, len(table)), weighted_mae_loss_wrapper(holder), metrics=[mae_sum_px])
    scheduler = keras.callbacks.LearningRateScheduler(partial(step_decay, initial_rate=recipe.learning_rate))
    iteration.fit(model, table, batches, [scheduler])
    return model


ST_GP = Recipe("st-gp", "ST-GP", learn_cnn, PRESETS, later=(Rows(("set1",), "model"), Rows(("set2",), "pog", 0.3)))
ST_GP_NS = Recipe("st-gp-ns", "ST-GP (NS)", learn_cnn, PRESETS, later=(Rows(("set1", "set2"), "model"),))
WS_GP = Recipe(
    "ws-gp",
    "WS-GP",
    learn_cnn,
    PRESETS,
    first=(SET_3_TRUTH, Rows(("set1", "set2"), "pog")),
    labeled_weight=0.9,
    unlabeled_weight=0.1,
)
RECIPES = (ST_GP, ST_GP_NS, WS_GP)


def epoch_study(preset: str | None, lengths: list[int], **sizes: Any) -> dict[str, Recipe]:
    """ST-GP at several lengths (sections 4.1.4 and 5.2.2), by the name of each run's folder."""
    return {f"st-gp-{length}": ST_GP.at(preset, epochs=length, **sizes) for length in lengths}


def whole_thesis(preset: str | None, epochs: int | None, **sizes: Any) -> dict[str, Recipe]:
    """The three methods. ST-GP runs at half, once and one and a half times the epochs: in the thesis, 25, 50 and 75."""
    usual = ST_GP.at(preset, epochs=epochs).epochs
    others = {each.name: each.at(preset, epochs=epochs, **sizes) for each in (ST_GP_NS, WS_GP)}
    return epoch_study(preset, [max(1, usual // 2), usual, usual * 3 // 2], **sizes) | others
