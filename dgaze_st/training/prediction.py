"""A trained network's points."""

import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.console import progress
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import POINT, RADIUS
from dgaze_st.training.inputs import Shape, has_inputs, network_inputs

_BATCH_SIZE = 32


def load_network(path: Path) -> keras.Model:
    """Keras's safe mode runs no code from the file."""
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is damaged, or is not a model from dgaze_st: {str(error).splitlines()[0]}") from error


def input_shapes(network: keras.Model) -> dict[str, Shape]:
    return {tensor.name: tuple(tensor.shape[1:]) for tensor in network.inputs}


def predict_values(network: keras.Model, rows: pd.DataFrame) -> np.ndarray:
    """The network's output for each row; NaN where a row lacks an input. One batch is in memory at a time."""
    shapes = input_shapes(network)
    able = np.flatnonzero(has_inputs(rows, shapes))
    values = np.full((len(rows), network.outputs[0].shape[-1]), np.nan)
    with progress("Predicting", len(able), "face", delay_s=2) as bar:
        for start in range(0, len(able), _BATCH_SIZE):
            chosen = able[start : start + _BATCH_SIZE]
            inputs = network_inputs(shapes, rows.iloc[chosen])
            values[chosen] = network.predict_on_batch(inputs if list(inputs) != ["face"] else inputs["face"])
            bar.update(len(chosen))
    return values


def predict_points(network: keras.Model, rows: pd.DataFrame, columns: Sequence[str] = (*POINT, RADIUS)) -> pd.DataFrame:
    """`x`, `y` and, from a network that gives one, `radius_px`, on the rows' own index."""
    values = predict_values(network, rows)
    return pd.DataFrame(values.round(2), rows.index, columns[: values.shape[1]])


def predict_rows(network: keras.Model, rows: pd.DataFrame) -> pd.DataFrame:
    """The same beside each row's `sample_id`."""
    return rows[["sample_id"]].join(predict_points(network, rows))
