"""A trained network's points."""

import zipfile
from pathlib import Path

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.console import progress
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import POINT
from dgaze_st.training.generator import load_crops, normalise

BATCH_SIZE = 32


def load_network(path: Path) -> keras.Model:
    """Keras's safe mode runs no code from the file."""
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (ValueError, TypeError, KeyError, zipfile.BadZipFile) as error:
        raise UserError(f"{path} is damaged, or is not a model from dgaze_st: {str(error).splitlines()[0]}") from error


def predict_batch(network: keras.Model, rows: pd.DataFrame) -> np.ndarray:
    """(x, y) for a few rows, whose crops are paths or images."""
    _, height, width, _ = network.input_shape
    return np.asarray(network.predict_on_batch(normalise(load_crops(rows["face"], (width, height)))), float)


def predict_rows(network: keras.Model, rows: pd.DataFrame) -> pd.DataFrame:
    """`sample_id, x, y` for rows of a data set. One batch of images is in memory at a time."""
    points = []
    with progress("Predicting", len(rows), "face") as bar:
        for start in range(0, len(rows), BATCH_SIZE):
            points.append(predict_batch(network, rows.iloc[start : start + BATCH_SIZE]))
            bar.update(len(points[-1]))
    return rows[["sample_id"]].join(pd.DataFrame(np.concatenate(points).round(2), rows.index, POINT))
