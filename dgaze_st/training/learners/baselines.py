"""The thesis's baselines. Where scikit-learn fits a linear map, it becomes the network's last layer."""

from collections.abc import Iterator

import keras
import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.linear_model import RidgeCV
from sklearn.svm import LinearSVR

from dgaze_st.core.tables import POINT, write_table
from dgaze_st.networks.baselines import build_i_dgaze, build_itracker, build_mpiigaze, build_turkergaze
from dgaze_st.networks.thesis_cnn import start_from_labels
from dgaze_st.training.generator import shuffled_batches
from dgaze_st.training.hardware import trainee
from dgaze_st.training.inputs import INPUTS, network_inputs
from dgaze_st.training.lesson import Lesson
from dgaze_st.training.losses import mae_sum_px
from dgaze_st.training.prediction import input_shapes, predict_layer_input

_WEIGHT_DECAY = 1e-5


def learn_i_dgaze(lesson: Lesson) -> keras.Model:
    names = lesson.job.recipe.inputs
    eyes = [name for name in names if name.endswith("_eye")]
    features = {name: INPUTS[name].make(lesson.table, ()) for name in names if name not in eyes}
    return _fit(lesson, build_i_dgaze(eyes, features))


def learn_mpiigaze(lesson: Lesson) -> keras.Model:
    return _fit(lesson, build_mpiigaze(INPUTS["head_pose"].make(lesson.table, ())))


def learn_itracker(lesson: Lesson) -> keras.Model:
    network = _fit(lesson, build_itracker(lesson.job.recipe.image_px))
    _refit_last_layer(network, lesson.table, LinearSVR(C=0.1, epsilon=0.01, max_iter=20_000, random_state=0))
    return network


def learn_turkergaze(lesson: Lesson) -> keras.Model:
    network = build_turkergaze()
    loss = _refit_last_layer(network, lesson.table, RidgeCV(np.logspace(-1, 5, 25)))
    write_table(lesson.iteration.history, pd.DataFrame([{"epoch": 1, "loss": loss, "mae_sum_px": loss}]))
    return network


def _fit(lesson: Lesson, network: keras.Model) -> keras.Model:
    recipe, table, shapes = lesson.job.recipe, lesson.table, input_shapes(network)
    labels = table[POINT].to_numpy(np.float32)

    def batches() -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
        for chosen in shuffled_batches(len(table), recipe.batch_size):
            yield network_inputs(shapes, table.iloc[chosen]), labels[chosen]

    start_from_labels(network, labels)
    model = trainee(network, recipe.batch_size)
    model.compile(
        keras.optimizers.Adam(recipe.learning_rate, weight_decay=_WEIGHT_DECAY), mae_sum_px, metrics=[mae_sum_px]
    )
    lesson.fit(model, batches)
    return network


def _refit_last_layer(network: keras.Model, table: pd.DataFrame, regressor: RegressorMixin) -> float:
    """Regress each axis on the last layer's input, both standardised. Returns equation 4.3 on the training rows."""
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
    return round(float(abs(features @ kernel + bias - labels).sum(axis=1).mean()), 3)
