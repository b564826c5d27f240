"""A trained network's points."""

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.console import progress
from dgaze_st.core.tables import POINT
from dgaze_st.training.generator import load_faces, normalise

BATCH_SIZE = 32


def target_size(network: keras.Model) -> tuple[int, int]:
    _, height, width, _ = network.input_shape
    return width, height


def predict_rows(network: keras.Model, rows: pd.DataFrame) -> pd.DataFrame:
    """`sample_id, x, y` for rows of a data set. One batch of images is in memory at a time."""
    points = []
    with progress("Predicting", len(rows), "face") as bar:
        for start in range(0, len(rows), BATCH_SIZE):
            faces = load_faces(rows["face"].iloc[start : start + BATCH_SIZE], target_size(network))
            points.append(network.predict_on_batch(normalise(faces)))
            bar.update(len(faces))
    return rows[["sample_id"]].join(pd.DataFrame(np.concatenate(points).astype(float).round(2), rows.index, POINT))
