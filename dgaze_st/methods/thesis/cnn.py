"""The base CNN regression architecture (Table 4.1), and its learning rate's step decay (equation 4.4)."""

import keras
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


def step_decay(
    epoch: int,
    _current_rate: float | None = None,
    *,
    initial_rate: float = 0.001,
    drop: float = 0.5,
    epochs_per_drop: int = 5,
) -> float:
    """Equation 4.4: LR(e) = LR0 * d ** floor((e + 1) / Ed). Keras counts epochs from 0, so e = 4 drops first."""
    return initial_rate * drop ** ((epoch + 1) // epochs_per_drop)
