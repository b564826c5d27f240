"""Fitting one network to one table, epoch by epoch, so that a stop loses one epoch at most."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Iteration
from dgaze_st.core.tables import read_table, write_table
from dgaze_st.training.checkpoints import restore_checkpoint, save_checkpoint


def seed_everything(*parts: int) -> None:
    keras.utils.set_random_seed(int(np.random.SeedSequence(parts).generate_state(1)[0] >> 2))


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


def fit_epochs(
    model: keras.Model,
    batches: Callable[[], Iterator],
    epochs: int,
    steps: int,
    callbacks: Sequence[keras.callbacks.Callback],
    iteration: Iteration,
    seed: int,
) -> None:
    """Call `fit` once per epoch, each with a generator of its own seed. Goes on from the checkpoint, if any."""
    done = restore_checkpoint(iteration.checkpoint, model) if iteration.checkpoint.exists() else 0
    history = read_table(iteration.history).head(done).to_dict("records") if done else []
    for epoch in range(done, epochs):
        seed_everything(seed, iteration.number, epoch + 1)
        with _plain_errors(batches()) as generator:
            fitted = model.fit(
                generator,
                steps_per_epoch=steps,
                initial_epoch=epoch,
                epochs=epoch + 1,
                callbacks=list(callbacks),
                shuffle=False,
                verbose=0,
            )
        logs = {name: float(f"{values[0]:.7g}") for name, values in fitted.history.items()}
        if not math.isfinite(logs["loss"]):
            raise UserError(
                f"Training diverged in epoch {epoch + 1} of {iteration.folder}: the loss is {logs['loss']}. "
                "No labels were written. Look for absurd labels in the data, or lower the learning rate."
            )
        history.append({"epoch": epoch + 1, **logs})
        write_table(iteration.history, pd.DataFrame(history))
        if epoch + 1 < epochs:
            save_checkpoint(iteration.checkpoint, model, epoch + 1)
