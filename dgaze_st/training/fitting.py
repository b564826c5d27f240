"""Fitting one network to one table, epoch by epoch, so that a stop loses one epoch, or a few minutes, at most."""

import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd
from keras.src.trainers.data_adapters import get_data_adapter

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import atomic
from dgaze_st.core.runs import IterationFiles
from dgaze_st.core.tables import POINT, read_table, write_table
from dgaze_st.gaze.directions import mae_sum_px
from dgaze_st.training.recipe import Schedule

_MOMENTUM = 0.9
_SGD_DECAY = 1e-4
_ADAMW_DECAY = 0.05
_WARM_UP_SHARE, _FEWEST_WARM_UP_STEPS = 0.05, 10
_BATCHES_FOR_STATISTICS, _NUMBERS_AT_ONCE = 40, 1_200_000
_LARGE_PARAMETERS, _LARGE_CHECKPOINT_EVERY_S = 50_000_000, 180
"""A large network's checkpoint is gigabytes. On a GPU, writing it can take longer than an epoch."""


def seed_everything(*parts: int) -> None:
    keras.utils.set_random_seed(_seed_of(parts))


def seed_batches(*parts: int) -> None:
    """Python and NumPy alone. Seeding TensorFlow empties its caches, and it would compile the training step again.

    Keras's random layers have a state of their own, which is in the checkpoint.
    """
    random.seed(seed := _seed_of(parts))
    np.random.seed(seed)


def _seed_of(parts: Sequence[int]) -> int:
    return int(np.random.SeedSequence(parts).generate_state(1)[0] >> 2)


def start_afresh(seed: int, iteration: int) -> None:
    """Forget earlier networks, and seed the next one."""
    keras.backend.clear_session()
    seed_everything(seed, iteration)


def seeded_rng() -> np.random.Generator:
    """Random numbers of a generator's own, which follow NumPy's global seed but no other thread's draws."""
    return np.random.default_rng(np.random.randint(2**31))


def shuffled_batches(rows: int, batch_size: int) -> Iterator[np.ndarray]:
    """Full batches of row numbers, from one shuffled pass after another."""
    rng, waiting = seeded_rng(), np.empty(0, int)
    while True:
        while len(waiting) < batch_size:
            waiting = np.concatenate([waiting, rng.permutation(rows)])
        yield waiting[:batch_size]
        waiting = waiting[batch_size:]


def start_from_labels(model: keras.Model, table: pd.DataFrame) -> None:
    """Start the last layer at the labels' median, with its kernel scaled by a third of their spread.

    From Keras's own start the output is near 0 px, and the learning rate decays before it has reached the screen.
    """
    last, labels_px = model.layers[-1], table.loc[table["weight"] > 0, POINT].to_numpy()
    kernel, _ = last.get_weights()
    last.set_weights([kernel * np.maximum(labels_px.std(axis=0) / 3, 1), np.median(labels_px, axis=0)])


def build_optimizer(
    model: keras.Model, schedule: Schedule, rows: int, loss_scale: float = 1
) -> keras.optimizers.Optimizer:
    """`adam` keeps its rate. `sgd` has momentum and weight decay. `adamw` warms up, and then decays along a cosine.

    The schedule's rate is for the loss divided by `loss_scale`. Only SGD depends on that scale.
    """
    if schedule.optimizer == "adam":
        return keras.optimizers.Adam(schedule.learning_rate)
    if schedule.optimizer == "sgd":
        add_weight_decay(model, _SGD_DECAY * loss_scale)
        return keras.optimizers.SGD(schedule.learning_rate / loss_scale, _MOMENTUM)
    steps = schedule.epochs * schedule.steps(rows)
    warm_up = max(int(_WARM_UP_SHARE * steps), _FEWEST_WARM_UP_STEPS)
    rates = keras.optimizers.schedules.CosineDecay(
        0.0, max(steps - warm_up, 1), warmup_target=schedule.learning_rate, warmup_steps=warm_up
    )
    return keras.optimizers.AdamW(rates, weight_decay=_ADAMW_DECAY)


def add_weight_decay(model: keras.Model, decay: float) -> None:
    """Add `decay` times each weight to its gradient, as PyTorch's Adam and SGD do.

    Keras's own `weight_decay` multiplies a weight by 1 - rate * decay, which float32 rounds to 1 at small rates.
    """
    for variable in model.trainable_weights:
        variable.regularizer = keras.regularizers.L2(decay / 2)


@contextmanager
def _plain_errors(batches: Iterator) -> Iterator[Iterator]:
    """TensorFlow wraps a generator's error in pages of its own, so the error is kept and raised as it was."""
    errors: list[UserError] = []

    def watched() -> Iterator:
        try:
            yield from batches
        except UserError as error:
            errors.append(error)
            raise

    try:
        yield watched()
    except Exception:
        if not errors:
            raise
        raise errors[0] from None


def _without_autotuning(batches: Iterator) -> Any:
    """The data set that Keras makes of a generator on TensorFlow, but with no thread that tunes it.

    On a busy core that thread misses its signal to stop, and the epoch's end waits for it, for up to a minute.
    """
    if keras.backend.backend() != "tensorflow":
        return batches
    import tensorflow as tf

    options = tf.data.Options()
    options.autotune.enabled = False
    return get_data_adapter(batches).get_tf_dataset().with_options(options)


def fit_epochs(
    model: keras.Model,
    batches: Callable[[], Iterator],
    epochs: int,
    steps: int,
    callbacks: Sequence[keras.callbacks.Callback],
    files: IterationFiles,
    seed: int,
) -> None:
    """Call `fit` once per epoch, each with a generator of its own seed. Goes on from the checkpoint, if any."""
    with _plain_errors(batches()) as generator:  # TensorFlow traces a step twice if the first trace makes variables.
        model._symbolic_build(data_batch=next(generator))
    done = restore_checkpoint(files.checkpoint, model) if files.checkpoint.exists() else 0
    history = read_table(files.history).head(done).to_dict("records") if done else []
    wait_s = _LARGE_CHECKPOINT_EVERY_S if model.count_params() > _LARGE_PARAMETERS else 0
    saved_s = time.monotonic()
    for epoch in range(done, epochs):
        seed_batches(seed, files.number, epoch + 1)
        with _plain_errors(batches()) as generator:
            fitted = model.fit(
                _without_autotuning(generator),
                steps_per_epoch=steps,
                initial_epoch=epoch,
                epochs=epoch + 1,
                callbacks=list(callbacks),
                shuffle=False,
                verbose=0,
            )
        logs = {
            name.removeprefix("point_") if "mae" in name else name: float(f"{values[0]:.7g}")
            for name, values in fitted.history.items()
        }
        if not math.isfinite(logs["loss"]):
            raise UserError(
                f"Training diverged in epoch {epoch + 1} of {files.folder}: the loss is {logs['loss']}. "
                "No labels were written. Look for absurd labels in the data, or lower the learning rate."
            )
        history.append({"epoch": epoch + 1, **logs})
        write_table(files.history, pd.DataFrame(history))
        if epoch + 1 < epochs and time.monotonic() - saved_s >= wait_s:
            save_checkpoint(files.checkpoint, model, epoch + 1)
            saved_s = time.monotonic()


def reestimate_batch_norms(model: keras.Model, batches: Iterator) -> None:
    """Set each batch norm's statistics to those of some batches, with dropout off.

    Dropout widens what the next batch norm sees in training. With those statistics, a network that predicts without
    dropout pulls its points towards the middle, and in self-training each student does so again.
    """
    layers = list(model._flatten_layers())
    rates = {each: each.rate for each in layers if isinstance(each, keras.layers.Dropout)}
    momenta = {each: each.momentum for each in layers if isinstance(each, keras.layers.BatchNormalization)}
    for dropout in rates:
        dropout.rate = 0
    for done, inputs in enumerate(_joined([batch[0] for batch in islice(batches, _BATCHES_FOR_STATISTICS)])):
        for norm in momenta:
            norm.momentum = done / (done + 1)
        model(inputs, training=True)
    for dropout, rate in rates.items():
        dropout.rate = rate
    for norm, momentum in momenta.items():
        norm.momentum = momentum


def _joined(inputs: list[Any]) -> Iterator[Any]:
    """Batches joined into large ones. A small one underestimates the variance, which stretches the points."""
    count = max(1, _NUMBERS_AT_ONCE // sum(each.size for each in keras.tree.flatten(inputs[0])))
    for start in range(0, max(1, len(inputs) - count + 1), count):
        yield keras.tree.map_structure(lambda *parts: np.concatenate(parts), *inputs[start : start + count])


def write_history_of_one_fit(files: IterationFiles, labels_px: np.ndarray, fitted_px: np.ndarray) -> None:
    """For a model that is fitted in one go, with no epochs."""
    loss = round(float(np.nanmean(mae_sum_px(labels_px, fitted_px))), 3)
    write_table(files.history, pd.DataFrame([{"epoch": 1, "loss": loss, "mae_sum_px": loss}]))


def _variables(model: keras.Model) -> list[keras.Variable]:
    """Weights, the optimizer's moments, and dropout's random state, which Keras's own files leave out."""
    metrics = {id(variable) for variable in model.metrics_variables}
    return [variable for variable in model.variables if id(variable) not in metrics] + model.optimizer.variables


def save_checkpoint(path: Path, model: keras.Model, epochs_done: int) -> None:
    with atomic(path) as partial:
        np.savez(partial, epochs_done, *_variables(model))


def restore_checkpoint(path: Path, model: keras.Model) -> int:
    """Returns the number of epochs done."""
    with np.load(path) as saved:
        for place, variable in enumerate(_variables(model), start=1):
            variable.assign(saved[f"arr_{place}"])
        return int(saved["arr_0"])
