"""ST-GP+: the eye network, going on from its teacher's weights, on harder images than the teacher labelled."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import ops

from dgaze_st.core.tables import POINT, RADIUS, read_table
from dgaze_st.gaze import directions
from dgaze_st.methods.plus.network import EYES_SHAPE, EyeNet, build_eye_net
from dgaze_st.methods.plus.validation import round_of, validation_rows
from dgaze_st.training.eye_patches import eye_pairs, patches
from dgaze_st.training.fitting import build_optimizer, seeded_rng
from dgaze_st.training.inputs import INPUTS, has_inputs, network_inputs
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.prediction import input_shapes, load_network, predict_points
from dgaze_st.training.pretrained import RESNET_18, read_tensors
from dgaze_st.training.resnet import load_torch_weights

Tensor = Any
COVERAGE = 0.9
_EYE_LOSS_WEIGHT = 0.5
_TAIL_LIMITS = (2.0, 2.9)
"""The 90th percentile over the median. Among a few people, one hard face would else set the radius for all."""
_ROWS_FOR_RADIUS = 1000


def learn_eye_net(iteration: Iteration) -> keras.Model:
    recipe, labels = iteration.recipe, iteration.recipe_labels()
    validating = labels["sample_id"].isin(validation_rows(iteration)["sample_id"])
    table = iteration.training_table(labels if round_of(iteration).final else labels[~validating])
    net = _start(iteration, table)
    kernel, bias = net.to_pixels.get_weights()
    unit_px, shapes = float(kernel[0, 0]), input_shapes(net.network)
    targets = ((table[POINT].to_numpy() - bias[:2]) / unit_px).astype(np.float32)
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
            yield {"eyes": eyes, "context": contexts[chosen], **network_inputs(shapes, rows)}, targets[chosen]

    def mae_sum_px(truth: Tensor, outputs: Tensor) -> Tensor:
        return unit_px * directions.mae_sum_px(truth, outputs[:, :2])

    def loss(truth: Tensor, outputs: Tensor) -> Tensor:
        """Equation 4.3 for the pair and for each eye alone, and the error of the expected error."""
        by_eye = ops.mean(directions.mae_sum_px(truth[:, None], ops.reshape(outputs[:, 2:6], (-1, 2, 2))), axis=1)
        misjudged = ops.abs(unit_px * outputs[:, 6] - ops.stop_gradient(mae_sum_px(truth, outputs)) / 2)
        return mae_sum_px(truth, outputs) + _EYE_LOSS_WEIGHT * unit_px * by_eye + misjudged

    model = net.for_training
    model.compile(build_optimizer(model, recipe, len(table)), loss, metrics=[mae_sum_px])
    iteration.fit(model, table, batches)
    kernel[2, 2] *= _radius_factor(net.network, iteration)
    net.to_pixels.set_weights([kernel, bias])
    return net.network


def _start(iteration: Iteration, table: pd.DataFrame) -> EyeNet:
    teacher = round_of(iteration).teacher
    known = iteration.rows[iteration.rows["x"].notna()]
    with_face = iteration.recipe.has("face") and bool(has_inputs(known, ["face_place"]).any())
    contexts = INPUTS["context"].make(known, ()) * iteration.recipe.has("context")
    net = build_eye_net(contexts, with_face, symmetric=iteration.recipe.has("symmetry"))
    if teacher is not None:
        net.network.set_weights(load_network(teacher.model).get_weights())
        return net
    if iteration.recipe.has("pretraining"):
        path = RESNET_18.locate(iteration.weights)
        load_torch_weights(net.trunk, read_tensors(path), path)
    labels = table[POINT].to_numpy()
    net.to_pixels.set_weights([np.eye(3) * max(labels.std(axis=0).mean(), 1), np.append(np.median(labels, axis=0), 0)])
    return net


def _radius_factor(network: keras.Model, iteration: Iteration) -> float:
    """What makes the radius hold 90% of the validation rows.

    The final round has trained on those rows. It keeps the typical radius of its teacher, which had not.
    """
    teacher = round_of(iteration).teacher
    if round_of(iteration).final and teacher is not None:
        rows = iteration.rows[iteration.rows["split"] != "unseen"]
        rows = rows.sample(min(len(rows), _ROWS_FOR_RADIUS), random_state=0)
        calibrated: pd.Series = read_table(teacher.predictions).loc[rows.index, RADIUS]
        return float(calibrated.median() / predict_points(network, rows)[RADIUS].median())
    rows = validation_rows(iteration)
    predicted = predict_points(network, rows)
    ratios = np.linalg.norm(predicted[POINT] - rows[POINT], axis=1) / predicted[RADIUS].clip(lower=0.01)
    typical = float(np.median(ratios))
    return float(np.clip(np.quantile(ratios, COVERAGE), *np.multiply(_TAIL_LIMITS, typical)))
