"""The base CNN regression architecture (thesis, Table 4.1)."""

import keras
import numpy as np
from keras import layers

L2_PENALTY = 1e-5
DROPOUT = 0.35


def build_thesis_cnn(target_size: tuple[int, int] = (300, 300)) -> keras.Sequential:
    """From faces of (width, height), scaled to 0..1, to (x, y) in pixels. 179,945,602 parameters at 300 px."""
    width, height = target_size
    l2 = keras.regularizers.L2(L2_PENALTY)
    model = keras.Sequential([keras.Input((height, width, 3), name="face")], name="thesis_cnn")
    for number, filters in enumerate((64, 128, 256), start=1):
        model.add(layers.Conv2D(filters, (3, 3), padding="same", kernel_regularizer=l2, name=f"conv2d_{number}"))
        model.add(layers.BatchNormalization())
        model.add(layers.ReLU())
        model.add(layers.MaxPooling2D((2, 2), name=f"max_pooling2d_{number}"))
        model.add(layers.Dropout(DROPOUT, name=f"dropout_{number}"))
    model.add(layers.Flatten(name="flatten_1"))
    for number, units in enumerate((512, 256), start=1):
        model.add(layers.Dense(units, kernel_regularizer=l2, name=f"dense_{number}"))
        model.add(layers.BatchNormalization())
        model.add(layers.ReLU())
        model.add(layers.Dropout(DROPOUT, name=f"dropout_{number + 3}"))
    # Always float32: bfloat16 moves in steps of 8 px above 1024.
    model.add(layers.Dense(2, kernel_regularizer=l2, dtype="float32", name="dense_3"))
    return model


def start_from_labels(model: keras.Model, labels_px: np.ndarray) -> None:
    """Start the last layer at the labels' median, with its kernel scaled by a third of their spread.

    From Keras's own start the output is near 0 px, and the learning rate decays before it has reached the screen.
    """
    last = model.layers[-1]
    kernel, _ = last.get_weights()
    last.set_weights([kernel * np.maximum(labels_px.std(axis=0) / 3, 1), np.median(labels_px, axis=0)])
