"""MTGLS downstream (Algorithm 2, lines 10 to 15): a probe, fine-tuning, or nearest neighbours."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import ops

from dgaze_st.core.errors import MissingInputError
from dgaze_st.core.tables import GAZE_DIRECTION, OTHER_TARGETS, POINT, ZONE
from dgaze_st.gaze.directions import levelled, mae_sum_px, to_vectors
from dgaze_st.methods.mtgls.encoder_file import locate_encoder
from dgaze_st.methods.mtgls.networks import build_encoder, build_knn, build_probe, pair_features
from dgaze_st.methods.mtgls.pretraining import pretrain_encoder
from dgaze_st.methods.mtgls.settings import PRETRAININGS, Pretraining
from dgaze_st.training.eye_patches import eye_pairs, patches
from dgaze_st.training.fitting import (
    build_optimizer,
    seed_everything,
    seeded_rng,
    shuffled_batches,
    write_history_of_one_fit,
)
from dgaze_st.training.inputs import INPUTS, Tensor
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.prediction import predict_points, predict_values
from dgaze_st.training.pretrained import read_tensors
from dgaze_st.training.recipe import Recipe
from dgaze_st.training.resnet import load_torch_weights

_ROWS_FOR_HISTORY = 1000


def learn_probe(iteration: Iteration) -> keras.Model:
    encoder = _encoder(iteration)
    encoder.trainable = False  # This also keeps its batch norms in inference mode.
    return _fit(iteration, encoder)


def learn_finetune(iteration: Iteration) -> keras.Model:
    return _fit(iteration, _encoder(iteration))


def learn_knn(iteration: Iteration) -> keras.Model:
    encoder, table = _encoder(iteration), iteration.training_table(iteration.recipe_labels())
    labels = _labels(table, iteration.zones)
    if "direction" in labels:
        labels["direction"] = levelled(labels["direction"], INPUTS["context"].make(table, ())[:, 2])
    known = predict_values(pair_features(encoder), table)
    network = build_knn(encoder, known, INPUTS["clip_code"].make(table, ())[:, 0], labels)
    sample = table.sample(min(len(table), _ROWS_FOR_HISTORY), random_state=0)
    write_history_of_one_fit(
        iteration.files, sample[POINT].to_numpy(), predict_points(network, sample)[POINT].to_numpy()
    )
    return network


def _need_two_clips(iteration: Iteration) -> None:
    if len(iteration.rows.query("split == 'set3'").drop_duplicates(["driver", "clip"])) < 2:
        raise MissingInputError(
            f"{iteration.recipe.name} takes no neighbour from a face's own clip, so Set 3 needs two clips or drivers. "
            "An image table can have a clip column."
        )


def _presets(**quick: Any) -> dict[str, dict[str, Any]]:
    small = {"optimizer": "adamw", "learning_rate": 0.006}
    sizes = {
        "paper": {},
        "quick": {**small, "epochs": 5, "steps_per_epoch": 300, **quick},
        "demo": {**small, "epochs": 2, "steps_per_epoch": 150, "batch_size": 16},
    }
    return {name: {**each, "pretraining": PRETRAININGS[name]} for name, each in sizes.items()}


_SHARED: dict[str, Any] = {
    "preset": "paper",
    "epochs": 25,
    "fewest_steps": 300,
    "optimizer": "sgd",
    "learning_rate": 1e-4,
    "unlabeled_weight": 0.1,  # Of PoG's points, where the data has directions or zones but no points.
    "settles_trial_runs": True,
    "other_targets": tuple(OTHER_TARGETS),
    "ablations": ("pretraining", *Pretraining().ablations),
}
PROBE = Recipe(
    "mtgls-probe", "MTGLS probe", learn_probe, _presets(epochs=3, learning_rate=0.002), inputs=("eyes",), **_SHARED
)
RECIPES = (
    PROBE,
    Recipe("mtgls-finetune", "MTGLS fine-tuned", learn_finetune, _presets(), inputs=("eyes",), **_SHARED),
    Recipe(
        "mtgls-knn", "MTGLS k-NN", learn_knn, _presets(), check=_need_two_clips, inputs=("eyes", "clip_code"), **_SHARED
    ),
)


def _encoder(iteration: Iteration) -> keras.Model:
    """The one that was named, or else the run's own, which is pre-trained first."""
    recipe, settings, folder = iteration.recipe, iteration.recipe.pretraining, iteration.run.pretraining
    assert isinstance(settings, Pretraining)
    if not recipe.has("pretraining"):
        return build_encoder(settings.depth, settings.stages, settings.patch_px)
    if iteration.encoder is None:
        pretrain_encoder(iteration.rows, settings, folder, iteration.seed, recipe.precision, iteration.weights)
        seed_everything(iteration.seed, iteration.number)
    path, card = locate_encoder(iteration.encoder or folder)
    encoder = build_encoder(card.depth, card.stages, card.patch_px)
    load_torch_weights(encoder, read_tensors(path), path)
    return encoder


def _labels(table: pd.DataFrame, zones: list[str]) -> dict[str, np.ndarray]:
    """Each target that some row has, in the order of the network's outputs. A row that lacks one has NaN."""
    labels = {"point": table[POINT].to_numpy(float)}
    if table[GAZE_DIRECTION[0]].notna().any():
        labels["direction"] = to_vectors(table[GAZE_DIRECTION].to_numpy(float))
    if zones:
        one_hot = table[ZONE].to_numpy(object)[:, None] == np.array(zones, object)
        labels["zone"] = np.where(table[[ZONE]].notna(), one_hot, np.nan)
    return labels


def _fit(iteration: Iteration, encoder: keras.Model) -> keras.Model:
    """On equation 4.3, 1 - cos and the cross-entropy, each scaled to start at about the same size."""
    recipe, table = iteration.recipe, iteration.training_table(iteration.recipe_labels())
    labels = _labels(table, iteration.zones)
    unit_px, directed = max(float(np.nanstd(labels["point"], axis=0).mean()), 1), "direction" in labels
    network = build_probe(encoder, np.nanmedian(labels["point"], axis=0), unit_px, directed, len(iteration.zones))
    contexts = INPUTS["context"].make(table, ()).astype(np.float32)
    values = {name: np.nan_to_num(each).astype(np.float32) for name, each in labels.items()}
    weights = {name: (~np.isnan(each[:, 0])).astype(np.float32) for name, each in labels.items()}
    weights["point"] *= table["weight"].to_numpy(np.float32)

    def batches() -> Iterator[tuple[dict[str, np.ndarray], ...]]:
        rng = seeded_rng()
        for chosen in shuffled_batches(len(table), recipe.batch_size):
            pairs, context = eye_pairs(table.iloc[chosen]), contexts[chosen]
            truth, counted = ({name: each[chosen] for name, each in part.items()} for part in (values, weights))
            if directed:  # A point or a zone has no mirror image when the driver sits off centre.
                mirrored = (rng.random(len(chosen)) < 0.5) & (counted["direction"] > 0)
                pairs[mirrored] = pairs[mirrored, ::-1]
                truth["direction"][mirrored, 0] *= -1
                context[mirrored, 2] *= -1
                counted |= {name: each * ~mirrored for name, each in counted.items() if name != "direction"}
            inputs = {"eyes": patches(pairs, encoder.input_shape[1], encoder.input_shape[2], rng)}
            yield inputs | ({"context": context} if directed else {}), truth, counted

    def cosine_distance(truth: Tensor, predicted: Tensor) -> Tensor:
        return 1 - ops.sum(truth * ops.normalize(predicted), axis=1)

    spread = max(1 - float(np.nanmean(labels["direction"][:, 2])), 0.01) if directed else 1
    losses = {"point": mae_sum_px, "direction": cosine_distance, "zone": "categorical_crossentropy"}
    scales = {"point": 1.0, "direction": unit_px / spread, "zone": unit_px}
    model = keras.Model(network.input, dict(zip(labels, network.outputs, strict=True)))
    model.compile(
        build_optimizer(model, recipe, len(table), unit_px),
        {name: losses[name] for name in labels},
        {name: scales[name] for name in labels},
        weighted_metrics={"point": [mae_sum_px]},
    )
    iteration.fit(model, table, batches)
    return network
