"""A trained network's points."""

import math
import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.console import progress
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import GAZE_DIRECTION, POINT, RADIUS, ZONE
from dgaze_st.core.workers import prefetch
from dgaze_st.gaze.directions import to_angles_deg
from dgaze_st.training.hardware import has_bfloat16
from dgaze_st.training.inputs import Shape, has_inputs, network_inputs

_BATCH_NUMBERS = 4_000_000
_BATCH_LIMITS = (32, 128)


def load_network(path: Path) -> keras.Model:
    """Keras's safe mode runs no code from the file. A mixed-precision model stays so only where that is faster."""
    try:
        network = keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, OSError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is damaged, or is not a model from dgaze_st: {str(error).splitlines()[0]}") from error
    if not has_bfloat16():
        for layer in network._flatten_layers():
            layer.dtype_policy = "float32"
    return network


def input_shapes(network: keras.Model) -> dict[str, Shape]:
    return {tensor.name: tuple(tensor.shape[1:]) for tensor in network.inputs}


def predict_values(network: keras.Model, rows: pd.DataFrame) -> np.ndarray:
    """Each row's outputs, side by side; NaN where it lacks an input. At most three batches are in memory."""
    shapes = input_shapes(network)
    able = np.flatnonzero(has_inputs(rows, shapes))
    values = np.full((len(rows), sum(output.shape[-1] for output in network.outputs)), np.nan)
    size = int(np.clip(_BATCH_NUMBERS // sum(map(math.prod, shapes.values())), *_BATCH_LIMITS))
    parts = (able[start : start + size] for start in range(0, len(able), size))
    batches = ((chosen, network_inputs(shapes, rows.iloc[chosen])) for chosen in parts)
    with progress("Predicting", len(able), "face", delay_s=2) as bar:
        for chosen, inputs in prefetch(batches, 1) if len(able) > size else batches:
            outputs = network.predict_on_batch(inputs if list(inputs) != ["face"] else inputs["face"])
            values[chosen] = np.hstack(keras.tree.flatten(outputs))[: len(chosen)]  # Each mirrored GPU answers it.
            bar.update(len(chosen))
    return values


def predict_layer_input(network: keras.Model, layer: keras.Layer, rows: pd.DataFrame) -> np.ndarray:
    return predict_values(keras.Model(network.input, layer.input), rows)


def predict_points(network: keras.Model, rows: pd.DataFrame, zones: Sequence[str] = ()) -> pd.DataFrame:
    """`x` and `y` on the rows' own index, and the radius, direction or zone of a network that gives them."""
    ends = np.cumsum([output.shape[-1] for output in network.outputs])
    point, *others = np.split(predict_values(network, rows), ends[:-1], axis=1)
    table = pd.DataFrame(point, rows.index, [*POINT, RADIUS][: point.shape[1]])
    named = dict(zip(network.output_names[1:], others, strict=True)) if others else {}
    if "direction" in named:
        table[GAZE_DIRECTION] = to_angles_deg(named["direction"])
    if "zone" in named and zones:
        table[ZONE] = pd.Series(np.array(zones)[named["zone"].argmax(axis=1)], rows.index).where(table["x"].notna())
    return table.round(2)
