"""The baselines' recipes and training. Where scikit-learn fits a linear map, it becomes the network's last layer."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.linear_model import RidgeCV
from sklearn.svm import LinearSVR

from dgaze_st.core.tables import EYES, POINT
from dgaze_st.gaze.directions import mae_sum_px
from dgaze_st.methods.baselines.networks import build_i_dgaze, build_itracker, build_mpiigaze, build_turkergaze
from dgaze_st.training.fitting import (
    add_weight_decay,
    build_optimizer,
    shuffled_batches,
    start_from_labels,
    write_history_of_one_fit,
)
from dgaze_st.training.inputs import INPUTS, network_inputs
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.prediction import input_shapes, predict_layer_input
from dgaze_st.training.recipe import Recipe

_WEIGHT_DECAY = 1e-5
PRESETS: dict[str, dict[str, Any]] = {
    "thesis": {},
    "quick": {"epochs": 12, "steps_per_epoch": 50, "image_px": 64},
    "demo": {"epochs": 4, "steps_per_epoch": 50, "image_px": 32},
}
I_DGAZE_ABLATION = {
    "eye": ("left_eye",),
    "eye-head": ("left_eye", "head_pose"),
    "features": ("facial_features",),
    "both-eyes": ("left_eye", "right_eye", "facial_features"),
}


def learn_i_dgaze(iteration: Iteration) -> keras.Model:
    names, table = iteration.recipe.inputs, iteration.training_table(iteration.recipe_labels())
    eyes = [name for name in names if name.endswith("_eye")]
    features = {name: INPUTS[name].make(table, ()) for name in names if name not in eyes}
    return _fit(iteration, table, build_i_dgaze(eyes, features))


def learn_mpiigaze(iteration: Iteration) -> keras.Model:
    table = iteration.training_table(iteration.recipe_labels())
    return _fit(iteration, table, build_mpiigaze(INPUTS["head_pose"].make(table, ())))


def learn_itracker(iteration: Iteration) -> keras.Model:
    table = iteration.training_table(iteration.recipe_labels())
    network = _fit(iteration, table, build_itracker(iteration.recipe.image_px))
    _refit_last_layer(network, table, LinearSVR(C=0.1, epsilon=0.01, tol=0.01, max_iter=20_000, random_state=0))
    return network


def learn_turkergaze(iteration: Iteration) -> keras.Model:
    table, network = iteration.training_table(iteration.recipe_labels()), build_turkergaze()
    fitted_px = _refit_last_layer(network, table, RidgeCV(np.logspace(-1, 5, 25)))
    write_history_of_one_fit(iteration.files, table[POINT].to_numpy(), fitted_px)
    return network


# They share I-DGAZE's schedule: 60 epochs at a constant rate.
_SHARED: dict[str, Any] = {"presets": PRESETS, "epochs": 60, "fewest_steps": 25}
I_DGAZE = Recipe(
    "i-dgaze",
    "I-DGAZE",
    learn_i_dgaze,
    inputs=("left_eye", "facial_features"),
    input_choices=(*EYES, "head_pose", "face_place", "facial_features"),
    calibration_frames=9,
    **_SHARED,
)
RECIPES = (
    Recipe("turkergaze", "TurkerGaze", learn_turkergaze, {name: {} for name in PRESETS}, inputs=tuple(EYES), epochs=1),
    Recipe("mpiigaze", "MPIIGaze", learn_mpiigaze, inputs=("left_eye", "head_pose"), **_SHARED),
    Recipe("itracker", "iTracker", learn_itracker, inputs=(*EYES, "face_grid"), image_px=224, **_SHARED),
    I_DGAZE,
)


def baselines(preset: str | None, ablation: bool = False, **sizes: Any) -> dict[str, Recipe]:
    """The four, and perhaps I-DGAZE on other inputs, by the name of each run's folder."""
    recipes = {each.name: each.at(preset, **sizes) for each in RECIPES}
    for name, inputs in I_DGAZE_ABLATION.items() if ablation else ():
        recipes[f"i-dgaze-{name}"] = I_DGAZE.at(preset, inputs=inputs, **sizes)
    return recipes


def _fit(iteration: Iteration, table: pd.DataFrame, network: keras.Model) -> keras.Model:
    shapes, labels = input_shapes(network), table[POINT].to_numpy(np.float32)

    def batches() -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
        for chosen in shuffled_batches(len(table), iteration.recipe.batch_size):
            yield network_inputs(shapes, table.iloc[chosen]), labels[chosen]

    start_from_labels(network, table)
    add_weight_decay(network, _WEIGHT_DECAY)
    network.compile(build_optimizer(network, iteration.recipe, len(table)), mae_sum_px, metrics=[mae_sum_px])
    iteration.fit(network, table, batches)
    return network


def _refit_last_layer(network: keras.Model, table: pd.DataFrame, regressor: RegressorMixin) -> np.ndarray:
    """Regress each axis on the last layer's input, both standardised. Returns the training rows' points."""
    last = network.layers[-1]
    features, labels = predict_layer_input(network, last, table), table[POINT].to_numpy()
    centre, scale = features.mean(axis=0), features.std(axis=0).mean() + 1e-9
    kernel, bias = np.empty((features.shape[1], 2)), np.empty(2)
    for axis, values in enumerate(labels.T):
        spread = max(values.std(), 1)
        regressor.fit((features - centre) / scale, (values - values.mean()) / spread)
        kernel[:, axis] = regressor.coef_ * spread / scale
        bias[axis] = values.mean() + spread * np.ravel(regressor.intercept_)[0] - centre @ kernel[:, axis]
    last.set_weights([kernel, bias])
    return features @ kernel + bias
