"""ST-GP+: the eye network, going on from its teacher's weights, on harder images than the teacher labelled."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import ops

from dgaze_st.core.tables import POINT, RADIUS, read_table
from dgaze_st.networks.eye_net import EYES_SHAPE, EyeNet, build_eye_net
from dgaze_st.networks.pretrained import RESNET_18, read_tensors
from dgaze_st.networks.resnet import load_torch_weights
from dgaze_st.training.eye_patches import eye_pairs, patches
from dgaze_st.training.generator import seeded_rng
from dgaze_st.training.hardware import trainee
from dgaze_st.training.inputs import INPUTS, has_inputs, network_inputs
from dgaze_st.training.lesson import Lesson
from dgaze_st.training.optimizers import build_optimizer
from dgaze_st.training.prediction import input_shapes, load_network, predict_points

Tensor = Any
COVERAGE = 0.9
_EYE_LOSS_WEIGHT = 0.5
_TAIL_LIMITS = (2.0, 2.9)
"""The 90th percentile over the median. Among a few people, one hard face would else set the radius for all."""
_ROWS_FOR_RADIUS = 1000


def learn_eye_net(lesson: Lesson) -> keras.Model:
    recipe, table = lesson.job.recipe, lesson.table
    net = _start(lesson)
    kernel, bias = net.to_pixels.get_weights()
    unit_px, shapes = float(kernel[0, 0]), input_shapes(net.network)
    labels = ((table[POINT].to_numpy() - bias[:2]) / unit_px).astype(np.float32)
    chances = (table["weight"] / table.groupby("labeled")["weight"].transform("size")).cumsum().to_numpy()
    crops = table[["face", "left_eye", "right_eye"]].astype(object)
    contexts = network_inputs({"context": shapes.pop("context")}, table)["context"]
    del shapes["eyes"]

    def batches() -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
        rng = seeded_rng()
        while True:
            chosen = np.searchsorted(chances, rng.uniform(0, chances[-1], recipe.batch_size))
            rows = crops.iloc[chosen]
            eyes = patches(eye_pairs(rows), EYES_SHAPE[1], EYES_SHAPE[2], rng)
            yield {"eyes": eyes, "context": contexts[chosen], **network_inputs(shapes, rows)}, labels[chosen]

    def mae_sum_px(truth: Tensor, outputs: Tensor) -> Tensor:
        return unit_px * ops.sum(ops.abs(outputs[:, :2] - truth), axis=1)

    def loss(truth: Tensor, outputs: Tensor) -> Tensor:
        """Equation 4.3 for the pair and for each eye alone, and the error of the expected error."""
        by_eye = ops.sum(ops.abs(ops.reshape(outputs[:, 2:6], (-1, 2, 2)) - truth[:, None]), axis=(1, 2)) / 2
        misjudged = ops.abs(unit_px * outputs[:, 6] - ops.stop_gradient(mae_sum_px(truth, outputs)) / 2)
        return mae_sum_px(truth, outputs) + _EYE_LOSS_WEIGHT * unit_px * by_eye + misjudged

    steps = recipe.epochs * recipe.steps(len(table))
    model = trainee(net.trainee, recipe.batch_size)
    model.compile(build_optimizer(recipe.optimizer, recipe.learning_rate, steps), loss, metrics=[mae_sum_px])
    lesson.fit(model, batches)
    kernel[2, 2] *= _radius_factor(net.network, lesson)
    net.to_pixels.set_weights([kernel, bias])
    return net.network


def _start(lesson: Lesson) -> EyeNet:
    job, teacher = lesson.job, lesson.step.teacher
    known = job.rows[job.rows["x"].notna()]
    with_face = job.recipe.has("face") and bool(has_inputs(known, ["face_place"]).any())
    contexts = INPUTS["context"].make(known, ()) * job.recipe.has("context")
    net = build_eye_net(contexts, with_face, symmetric=job.recipe.has("symmetry"))
    if teacher is not None:
        net.network.set_weights(load_network(teacher.model).get_weights())
        return net
    if job.recipe.has("pretraining"):
        path = RESNET_18.locate(job.weights)
        load_torch_weights(net.trunk, read_tensors(path), path)
    labels = lesson.table[POINT].to_numpy()
    net.to_pixels.set_weights([np.eye(3) * max(labels.std(axis=0).mean(), 1), np.append(np.median(labels, axis=0), 0)])
    return net


def _radius_factor(network: keras.Model, lesson: Lesson) -> float:
    """What makes the radius hold 90% of the validation rows.

    The final round has trained on those rows. It keeps the typical radius of its teacher, which had not.
    """
    job, teacher = lesson.job, lesson.step.teacher
    if lesson.step.final and teacher is not None:
        rows = job.rows[job.rows["split"] != "unseen"]
        rows = rows.sample(min(len(rows), _ROWS_FOR_RADIUS), random_state=0)
        calibrated: pd.Series = read_table(teacher.predictions).loc[rows.index, RADIUS]
        return float(calibrated.median() / predict_points(network, rows)[RADIUS].median())
    rows = job.validation_rows()
    predicted = predict_points(network, rows)
    ratios = np.linalg.norm(predicted[POINT] - rows[POINT], axis=1) / predicted[RADIUS].clip(lower=0.01)
    typical = float(np.median(ratios))
    return float(np.clip(np.quantile(ratios, COVERAGE), *np.multiply(_TAIL_LIMITS, typical)))
