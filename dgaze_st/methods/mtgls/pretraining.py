"""MTGLS's pre-training (Algorithm 2, lines 1 to 9): eye features from pseudo-labels alone."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras import layers, ops

from dgaze_st.core.choices import Precision
from dgaze_st.core.console import progress, say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError, check_choice, check_seed
from dgaze_st.core.files import PathLike, read_versioned_json, write_record
from dgaze_st.core.folders import claim_folder, refuse_other_settings
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.runs import IterationFiles, migrated_settings
from dgaze_st.core.tables import CROPS, EYES, write_table
from dgaze_st.methods.mtgls.encoder_file import FILE_NAME, FORMAT_VERSION, EncoderCard, write_encoder
from dgaze_st.methods.mtgls.labels import (
    GAZE,
    HEAD,
    MIRROR_SIGNS,
    NAMES,
    NoisyLabels,
    auxiliary_labels,
    from_probability,
    label_losses,
    to_probability,
)
from dgaze_st.methods.mtgls.networks import build_encoder
from dgaze_st.methods.mtgls.settings import Pretraining, choose_pretraining
from dgaze_st.training.eye_patches import patches, read_eyes
from dgaze_st.training.fitting import build_optimizer, fit_epochs, seed_everything, seeded_rng, shuffled_batches
from dgaze_st.training.forecast import Progress, check_resources
from dgaze_st.training.hardware import for_this_hardware, training_scope
from dgaze_st.training.inputs import Tensor, hide_truth
from dgaze_st.training.leaks import clip_fingerprints
from dgaze_st.training.pretrained import RESNET_18, read_tensors
from dgaze_st.training.resnet import load_torch_weights, start_as_identity, torch_weights
from dgaze_st.vision.eyes import Eye, measure_eye

_RECORD = "pretraining.json"
_ROWS_AT_ONCE = 1000


def pretrain(
    dataset: Dataset | PathLike,
    out: PathLike,
    preset: str | Pretraining | None = None,
    *,
    seed: int = 0,
    precision: Precision | str = Precision.FLOAT32,
    weights: PathLike | None = None,
    **settings: Any,
) -> Path:
    """Learn MTGLS's eye encoder with no gaze labels, in a folder of its own, for any number of runs to use.

    Returns the encoder's file. The options are those of `dgaze-st pretrain`; `weights` is a ResNet to start from.
    """
    chosen = (
        preset.changed("pre-training", **settings)
        if isinstance(preset, Pretraining)
        else choose_pretraining(preset, **settings)
    )
    dataset, out, start = Dataset.open(dataset), Path(out), RESNET_18.locate(weights) if weights else None
    record = chosen.settings() | {
        "seed": check_seed(seed),
        "precision": check_choice("--precision", precision, Precision),
        "weights": start and fingerprint(start),
    }
    with claim_folder(out, _RECORD):
        if (out / "history.csv").exists():
            stored = migrated_settings(read_versioned_json(out / _RECORD, FORMAT_VERSION))
            if not dataset.matches(stored["data_hash"]):
                raise UserError(f"{out} was trained on other data than {dataset.folder} holds. Choose another --out.")
            known_by_name = start and stored["weights"] == start.name  # As the first release recorded them.
            refuse_other_settings(out, stored | ({"weights": record["weights"]} if known_by_name else {}), record)
        write_record(out / _RECORD, FORMAT_VERSION, record | {"data_hash": dataset.data_hash})
        path = pretrain_encoder(hide_truth(dataset.usable_rows()), chosen, out, seed, precision, start)
    say(f"Encoder: {path}")
    return path


def pretrain_encoder(
    rows: pd.DataFrame, settings: Pretraining, folder: Path, seed: int, precision: str, weights: Path | None = None
) -> Path:
    """Write the encoder into `folder`, unless it is there. It goes on from the last epoch, and sees no unseen row."""
    if (folder / FILE_NAME).exists():
        return folder / FILE_NAME
    weights = weights or (RESNET_18.locate() if settings.has("imagenet") else None)
    rows = rows[rows["split"] != "unseen"].reset_index(drop=True)
    say(f"MTGLS: pre-training ResNet-{settings.depth} on {2 * len(rows):,} eyes, with no gaze labels")
    folder.mkdir(parents=True, exist_ok=True)
    noisy = _noisy_labels(rows, settings.has("refinement"))
    encoder, learned = fit_encoder(rows, noisy, settings, IterationFiles(0, folder), seed, precision, weights)

    table = pd.DataFrame({"sample_id": rows["sample_id"].repeat(2).to_numpy(), "eye": np.tile(EYES, len(rows))})
    values = pd.DataFrame(np.hstack([noisy, learned]), columns=[*NAMES, *(f"{name}_learned" for name in NAMES)])
    write_table(folder / "labels.csv", table.join(values.astype(float).round(4)))
    card = EncoderCard(settings.depth, settings.stages, settings.patch_px, sorted(clip_fingerprints(rows)))
    write_encoder(folder / FILE_NAME, torch_weights(encoder), card)
    IterationFiles(0, folder).checkpoint.unlink(missing_ok=True)
    return folder / FILE_NAME


def fit_encoder(
    rows: pd.DataFrame,
    noisy: np.ndarray,
    settings: Pretraining,
    files: IterationFiles,
    seed: int,
    precision: str = "float32",
    weights: Path | None = None,
) -> tuple[keras.Model, np.ndarray]:
    """The encoder, and the labels as they were learned. `noisy` has two rows, left eye and right, for each row."""
    crops, known, start = rows[CROPS].to_numpy(object), ~np.isnan(noisy), to_probability(np.nan_to_num(noisy))

    def batches() -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
        rng = seeded_rng()
        for chosen in shuffled_batches(len(noisy), settings.batch_size):
            mirrored = rng.random(len(chosen)) < 0.5
            eyes = read_eyes(crops[chosen // 2], chosen % 2)
            eyes[mirrored] = eyes[mirrored, :, ::-1]
            signs = known[chosen] * np.where(mirrored[:, None], MIRROR_SIGNS, np.float32(1))
            targets = 0.5 + signs * (start[chosen] - 0.5)
            inputs = {"patch": patches(eyes, *settings.patch_px, rng), "row": np.int32(chosen[:, None]), "signs": signs}
            is_right = (chosen % 2 == 1) != mirrored
            yield inputs | {"noisy": targets}, np.column_stack([targets, abs(signs), is_right]).astype(np.float32)

    steps = settings.steps(len(noisy))
    seed_everything(seed, 0)
    with training_scope(precision, settings.batch_size):
        encoder = build_encoder(settings.depth, settings.stages, settings.patch_px)
        if weights:
            load_torch_weights(encoder, read_tensors(weights), weights)
        else:
            start_as_identity(encoder)
        labels = NoisyLabels(start, settings.label_step * settings.has("nll"))
        model, terms = _with_heads(encoder, labels), _loss_terms(settings)
        optimizer = build_optimizer(model, settings, len(noisy))
        model.compile(optimizer, lambda truth, outputs: sum(term(truth, outputs) for term in terms), metrics=terms)
        check_resources(files.folder, model, settings.batch_size, 1, None)
        watcher = Progress("Pre-training", settings.epochs, steps, 0)
        with watcher.bar:
            fit_epochs(
                for_this_hardware(model, settings.batch_size), batches, settings.epochs, steps, [watcher], files, seed
            )
    return encoder, np.where(known, from_probability(labels.learned()), np.nan)


def _noisy_labels(rows: pd.DataFrame, refine: bool) -> np.ndarray:
    crops = rows[CROPS].to_numpy(object).repeat(2, axis=0)
    measures: list[Eye] = []
    with progress("Finding pupils", len(crops), "eye", delay_s=2) as bar:
        for start in range(0, len(crops), _ROWS_AT_ONCE):
            part = crops[start : start + _ROWS_AT_ONCE]
            measures += map(measure_eye, read_eyes(part, np.arange(len(part)) % 2))
            bar.update(len(part))
    return auxiliary_labels(rows, np.array(measures), refine)


def _with_heads(encoder: keras.Model, labels: NoisyLabels) -> keras.Model:
    """Its output is the nine predictions and the nine learned labels, as probabilities, and the logit of "right"."""
    inputs = {name: keras.Input((len(NAMES),), name=name) for name in ("noisy", "signs")}
    inputs |= {
        "patch": keras.Input(encoder.input_shape[1:], name="patch"),
        "row": keras.Input((1,), dtype="int32", name="row"),
    }
    # Unscaled, ResNet-50's 2,048 features make SGD at the paper's rate overshoot until the sigmoids are stuck.
    features = encoder(inputs["patch"]) * min(1, 128 / encoder.output_shape[-1]) ** 0.5
    raw = layers.Dense(len(NAMES) + 1, kernel_initializer="zeros", dtype="float32")(features)
    gaze = layers.UnitNormalization(dtype="float32")(raw[:, GAZE] + np.array([0, 0, 1], "float32"))
    predicted = ops.concatenate([to_probability(gaze), ops.sigmoid(raw[:, HEAD])], axis=1)
    learned = labels(predicted, inputs["noisy"], inputs["row"], inputs["signs"])
    return keras.Model(inputs, ops.concatenate([predicted, learned, raw[:, -1:]], axis=1))


def _loss_terms(settings: Pretraining) -> list[Callable[[Tensor, Tensor], Tensor]]:
    """The terms of section 3.1.3 that are in use. A row of truth has the noisy labels, their mask, and the side."""
    size = len(NAMES)

    def mean_of_known(values: Tensor, truth: Tensor, part: slice) -> Tensor:
        known = truth[:, size:-1][:, part]
        return ops.sum((values[:, part] * known), axis=1) / ops.maximum(ops.sum(known, axis=1), 1)

    def pseudo_gaze(truth: Tensor, outputs: Tensor) -> Tensor:
        return 1 - ops.sum(from_probability(truth[:, GAZE]) * from_probability(outputs[:, GAZE]), axis=1)

    def head_pose(truth: Tensor, outputs: Tensor) -> Tensor:
        errors = from_probability(truth[:, :size]) - from_probability(outputs[:, :size])
        return mean_of_known(ops.square(errors), truth, HEAD)

    def eye_side(truth: Tensor, outputs: Tensor) -> Tensor:
        return ops.binary_crossentropy(truth[:, -1], outputs[:, -1], from_logits=True)

    def nll(truth: Tensor, outputs: Tensor) -> Tensor:
        each = label_losses(outputs[:, :size], outputs[:, size:-1], truth[:, :size])
        parts = [part for name, part in (("pseudo_gaze", GAZE), ("head_pose", HEAD)) if settings.has(name)]
        return sum((mean_of_known(each, truth, part) for part in parts), 0 * truth[:, 0])

    return [term for term in (pseudo_gaze, head_pose, eye_side, nll) if settings.has(term.__name__)]
