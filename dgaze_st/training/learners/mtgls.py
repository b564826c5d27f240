"""MTGLS downstream (Algorithm 2, lines 10 to 15): a probe, fine-tuning, or nearest neighbours."""

from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import ops

from dgaze_st.core.tables import GAZE_DIRECTION, POINT, ZONE, write_table
from dgaze_st.gaze.directions import levelled, to_vectors
from dgaze_st.networks.encoder_file import locate_encoder
from dgaze_st.networks.mtgls import build_encoder, build_knn, build_probe, pair_features
from dgaze_st.networks.pretrained import read_tensors
from dgaze_st.networks.resnet import load_torch_weights
from dgaze_st.training.eye_patches import eye_pairs, patches
from dgaze_st.training.generator import seeded_rng, shuffled_batches
from dgaze_st.training.hardware import trainee
from dgaze_st.training.inputs import INPUTS
from dgaze_st.training.job import Job
from dgaze_st.training.lesson import Lesson
from dgaze_st.training.optimizers import build_optimizer
from dgaze_st.training.prediction import predict_points, predict_values

Tensor = Any


def learn_probe(lesson: Lesson) -> keras.Model:
    encoder = _encoder(lesson.job)
    encoder.trainable = False  # This also keeps its batch norms in inference mode.
    return _fit(lesson, encoder)


def learn_finetune(lesson: Lesson) -> keras.Model:
    return _fit(lesson, _encoder(lesson.job))


def learn_knn(lesson: Lesson) -> keras.Model:
    table, encoder = lesson.table, _encoder(lesson.job)
    labels = _labels(lesson)
    if "direction" in labels:
        labels["direction"] = levelled(labels["direction"], INPUTS["context"].make(table, ())[:, 2])
    known = predict_values(pair_features(encoder), table)
    network = build_knn(encoder, known, INPUTS["clip_code"].make(table, ())[:, 0], labels)
    sample = table.sample(min(len(table), 1000), random_state=0)
    loss = round(float(abs(predict_points(network, sample)[POINT] - sample[POINT]).dropna().sum(axis=1).mean()), 3)
    write_table(lesson.iteration.history, pd.DataFrame([{"epoch": 1, "loss": loss, "mae_sum_px": loss}]))
    return network


def _encoder(job: Job) -> keras.Model:
    settings = job.recipe.pretraining
    assert settings is not None
    if not job.recipe.has("pretraining"):
        return build_encoder(settings.depth, settings.stages, settings.patch_px)
    path, card = locate_encoder(job.encoder or job.run.pretraining)
    encoder = build_encoder(card.depth, card.stages, card.patch_px)
    load_torch_weights(encoder, read_tensors(path), path)
    return encoder


def _labels(lesson: Lesson) -> dict[str, np.ndarray]:
    """Each target that some row has, in the order of the network's outputs. A row that lacks one has NaN."""
    table, zones = lesson.table, lesson.job.zones
    labels = {"point": table[POINT].to_numpy(float)}
    if table[GAZE_DIRECTION[0]].notna().any():
        labels["direction"] = to_vectors(table[GAZE_DIRECTION].to_numpy(float))
    if zones:
        one_hot = table[ZONE].to_numpy(object)[:, None] == np.array(zones, object)
        labels["zone"] = np.where(table[[ZONE]].notna(), one_hot, np.nan)
    return labels


def _fit(lesson: Lesson, encoder: keras.Model) -> keras.Model:
    recipe, table, labels = lesson.job.recipe, lesson.table, _labels(lesson)
    unit_px = max(float(np.nanstd(labels["point"], axis=0).mean()), 1)
    zones = len(lesson.job.zones)
    network = build_probe(encoder, np.nanmedian(labels["point"], axis=0), unit_px, "direction" in labels, zones)
    contexts = INPUTS["context"].make(table, ()).astype(np.float32)
    weights = np.column_stack([~np.isnan(each[:, 0]) for each in labels.values()]).astype(np.float32)
    weights[:, 0] *= table["weight"]
    values = np.nan_to_num(np.hstack(list(labels.values()))).astype(np.float32)

    def batches() -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
        rng = seeded_rng()
        for chosen in shuffled_batches(len(table), recipe.batch_size):
            pairs, truth, counted, context = (
                eye_pairs(table.iloc[chosen]),
                values[chosen],
                weights[chosen],
                contexts[chosen],
            )
            if "direction" in labels:  # A point or a zone has no mirror image when the driver sits off centre.
                mirrored = (rng.random(len(chosen)) < 0.5) & (counted[:, 1] > 0)
                pairs[mirrored], counted[mirrored] = pairs[mirrored, ::-1], np.eye(len(labels))[1]
                truth[mirrored, 2] *= -1
                context[mirrored, 2] *= -1
            inputs = {"eyes": patches(pairs, encoder.input_shape[1], encoder.input_shape[2], rng)}
            yield inputs | ({"context": context} if "direction" in labels else {}), np.hstack([truth, counted])

    def mae_sum_px(truth: Tensor, outputs: Tensor) -> Tensor:
        return ops.sum(ops.abs(outputs[:, :2] - truth[:, :2]), axis=1) * truth[:, -len(labels)]

    def loss(truth: Tensor, outputs: Tensor) -> Tensor:
        """Equation 4.3, 1 - cos and the cross-entropy, each scaled to start at about the same size."""
        total = mae_sum_px(truth, outputs)
        if "direction" in labels:
            cosine = ops.sum(truth[:, 2:5] * ops.normalize(outputs[:, 2:5]), axis=1)
            total += unit_px / spread * (1 - cosine) * truth[:, 1 - len(labels)]
        if zones:
            entropy = -ops.sum(
                truth[:, -zones - len(labels) : -len(labels)] * ops.log(outputs[:, -zones:] + 1e-7), axis=1
            )
            total += unit_px * entropy * truth[:, -1]
        return total

    spread = max(1 - float(np.nanmean(labels["direction"][:, 2])), 0.01) if "direction" in labels else 1
    model = trainee(keras.Model(network.input, ops.concatenate(network.outputs, axis=1)), recipe.batch_size)
    steps = recipe.epochs * recipe.steps(len(table))
    model.compile(build_optimizer(recipe.optimizer, recipe.learning_rate, steps, unit_px), loss, metrics=[mae_sum_px])
    lesson.fit(model, batches)
    return network
