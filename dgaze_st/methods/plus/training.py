"""ST-GP+: the eye network, going on from its teacher's weights, on harder images than the teacher labelled."""

from collections.abc import Iterator
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
from keras import ops

from dgaze_st.core.console import say
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.gaze import directions
from dgaze_st.methods.plus.network import EyeNet, Layout, build_eye_net
from dgaze_st.methods.plus.radius import radius_factor
from dgaze_st.methods.plus.validation import TOLERANCE, mae_px, round_of, seed_labels, validation_rows
from dgaze_st.training.eye_patches import MILD, STRONG, eye_pairs, patches
from dgaze_st.training.fitting import build_optimizer, seeded_rng
from dgaze_st.training.inputs import INPUTS, Tensor, has_inputs, network_inputs
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.prediction import input_shapes, load_network, predict_points
from dgaze_st.training.pretrained import RESNET_18, read_tensors
from dgaze_st.training.pseudo_labels import SOURCE
from dgaze_st.training.resnet import load_torch_weights

_EYE_LOSS_WEIGHT = 0.5
_FINE_TUNING_RATE = 0.5
"""Of the recipe's learning rate, for a network that has learned gaze already."""
_POG_WEIGHT, _POG_STRETCH = 0.2, 0.3
"""PoG's points count for less than the truth. They rest on the lids' shape, whose errors are not to be copied."""
_THIRD_STAGE_PX = 64
"""Narrower eyes leave it too few cells."""


def learn_eye_net(iteration: Iteration) -> keras.Model:
    recipe = iteration.recipe
    weights = {"pog": _POG_WEIGHT * recipe.labeled_weight}
    table = iteration.training_table(_labels(iteration), by_source=weights)
    net = _start(iteration, table)
    kernel, bias = net.to_pixels.get_weights()
    unit_px, shapes = float(kernel[0, 0]), input_shapes(net.network)
    targets = ((table[POINT].to_numpy() - bias[:2]) / unit_px).astype(np.float32)
    seeds = table[SOURCE].isin(["truth", "pog"])
    chances = (table["weight"] / seeds.groupby(seeds).transform("size")).cumsum().to_numpy()
    crops = table[["face", "left_eye", "right_eye"]].astype(object)
    contexts = network_inputs({"context": shapes.pop("context")}, table)["context"]
    _, height, width, _ = shapes.pop("eyes")
    strong = STRONG if iteration.has_truth else replace(STRONG, stretch=_POG_STRETCH)
    augmentation = strong if recipe.has("strong_augmentation") else MILD

    def batches() -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
        rng = seeded_rng()
        while True:
            chosen = np.searchsorted(chances, rng.uniform(0, chances[-1], recipe.batch_size))
            rows = crops.iloc[chosen]
            eyes = patches(eye_pairs(rows), height, width, rng, augmentation)
            yield {"eyes": eyes, "context": contexts[chosen], **network_inputs(shapes, rows)}, targets[chosen]

    def mae_sum_px(truth: Tensor, outputs: Tensor) -> Tensor:
        return unit_px * directions.mae_sum_px(truth, outputs[:, :2])

    def loss(truth: Tensor, outputs: Tensor) -> Tensor:
        """Equation 4.3 for the pair and for each eye alone, and the error of the expected error."""
        by_eye = ops.mean(directions.mae_sum_px(truth[:, None], ops.reshape(outputs[:, 2:6], (-1, 2, 2))), axis=1)
        misjudged = ops.abs(unit_px * outputs[:, 6] - ops.stop_gradient(mae_sum_px(truth, outputs)) / 2)
        return mae_sum_px(truth, outputs) + _EYE_LOSS_WEIGHT * unit_px * by_eye + misjudged

    model = net.for_training
    rate = recipe.learning_rate * (1 if iteration.number == 1 and not iteration.init else _FINE_TUNING_RATE)
    model.compile(build_optimizer(model, replace(recipe, learning_rate=rate), len(table)), loss, metrics=[mae_sum_px])
    iteration.fit(model, table, batches)
    if iteration.has_truth:
        net.to_pixels.set_weights([np.eye(3) * unit_px, bias])  # The factor is measured without the teacher's.
        net.to_pixels.set_weights([np.diag([1, 1, radius_factor(net.network, iteration)]) * unit_px, bias])
    return _supported(net.network, iteration)


def _labels(iteration: Iteration) -> pd.DataFrame:
    """With no truth, PoG's points stand in: those of every set at first, and later those of Set 3."""
    from_pog = iteration.number == 1 and not iteration.has_truth
    labels = (
        seed_labels(iteration).dropna(subset="x").assign(**{SOURCE: "pog"}) if from_pog else iteration.recipe_labels()
    )
    return labels[~labels["sample_id"].isin(validation_rows(iteration)["sample_id"])]


def _start(iteration: Iteration, table: pd.DataFrame) -> EyeNet:
    """From the teacher's weights; in the first round, from those of `--init` or of ImageNet."""
    recipe, teacher, known = iteration.recipe, round_of(iteration).teacher, seed_labels(iteration).dropna(subset="x")
    earlier = load_network(path) if (path := teacher.model if teacher else iteration.init) else None
    weights = RESNET_18.locate(iteration.weights) if recipe.has("pretraining") and not earlier else None
    tensors = read_tensors(weights) if weights else {}
    third_stage = recipe.has("third_stage") and recipe.image_px >= _THIRD_STAGE_PX
    third_stage &= not tensors or "layer3.0.conv1.weight" in tensors  # MTGLS's quick encoder has none.
    own = Layout(recipe.image_px, third_stage, recipe.has("face") and bool(has_inputs(known, ["face_place"]).any()))
    contexts = INPUTS["context"].make(known, ()) * recipe.has("context")
    net = build_eye_net(Layout.of(earlier) if earlier else own, contexts, recipe.has("symmetry"), iteration.has_truth)
    if earlier:
        net.network.set_weights(earlier.get_weights())
    elif weights:
        load_torch_weights(net.trunk, tensors, weights)
    if not teacher:
        labels = table[POINT].to_numpy()
        unit_px = max(labels.std(axis=0).mean(), 1)
        net.to_pixels.set_weights([np.eye(3) * unit_px, np.append(np.median(labels, axis=0), 0)])
    return net


def _supported(network: keras.Model, iteration: Iteration) -> keras.Model:
    """The last round's network unless it is worse than the best before it, on labels that neither has trained on."""
    plan, rows = round_of(iteration), validation_rows(iteration)
    if not (plan.final and plan.best):
        return network
    own_px, best_px = mae_px(predict_points(network, rows), rows), mae_px(read_table(plan.best.predictions), rows)
    if own_px <= best_px * (1 + TOLERANCE):
        return network
    say(f"  Iteration {plan.best.number} is better ({best_px:.1f} px against {own_px:.1f}), so the run ends with that.")
    return load_network(plan.best.model)
