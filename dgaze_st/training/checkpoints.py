"""The whole state of a fit between two epochs: weights, the optimizer's moments and dropout's random state."""

from pathlib import Path

import keras
import numpy as np

from dgaze_st.core.files import atomic


def _variables(model: keras.Model) -> list[keras.Variable]:
    """`model.weights` and Keras's own files leave the random state out, so a fit resumed from them would differ."""
    if not model.optimizer.built:
        model.optimizer.build(model.trainable_variables)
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
