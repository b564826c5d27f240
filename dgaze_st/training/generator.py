"""The thesis's custom data generator (section 4.1.6)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import POINT
from dgaze_st.training.inputs import load_crops, normalise

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass
class SampleWeightHolder:
    """The weights of the batch that was drawn last."""

    sample_weights: np.ndarray | None = None


class ImageDataGenerator(Protocol):
    """What is used of `tensorflow.keras.preprocessing.image.ImageDataGenerator`."""

    rescale: float | None
    horizontal_flip: bool
    vertical_flip: bool

    def random_transform(self, x: np.ndarray) -> np.ndarray: ...

    def standardize(self, x: np.ndarray) -> np.ndarray: ...


def custom_generator(
    dataframe: pd.DataFrame,
    image_data_generator: ImageDataGenerator | None,
    labeled_weight: float,
    unlabeled_weight: float,
    sample_weight_holder: SampleWeightHolder,
    batch_size: int,
    target_size: tuple[int, int],
) -> Iterator[Batch]:
    """Yield random batches of (images, labels, weights) without end, recording the weights in the holder.

    Args:
        dataframe: `face` (an image's path), `x`, `y`, and the flag `labeled`.
        image_data_generator: Augments each image; None for no augmentation. Pixels are divided by 255 once: by its
            `rescale` if it has one, else here.
        labeled_weight: The weight of rows whose flag is true.
        unlabeled_weight: The weight of the other rows.
        sample_weight_holder: Receives each batch's weights.
        batch_size: Samples in a batch. Every row comes once before any comes again.
        target_size: The images' (width, height).

    The order follows NumPy's global seed, which `keras.utils.set_random_seed` sets.
    """
    if missing := [name for name in ("face", *POINT, "labeled") if name not in dataframe]:
        raise UserError(f"The dataframe has no column {', '.join(missing)}. It needs face, x, y and labeled.")
    if image_data_generator and (image_data_generator.horizontal_flip or image_data_generator.vertical_flip):
        raise UserError("A flipped face looks elsewhere, but its label would stay. Turn the generator's flips off.")
    paths = dataframe["face"].to_numpy()
    weights = np.where(dataframe["labeled"].to_numpy(bool), labeled_weight, unlabeled_weight).astype(np.float32)
    labels = dataframe[POINT].to_numpy(np.float32, copy=True)
    unusable = ~np.isfinite(labels).all(axis=1)
    if not len(paths) or (unusable & (weights != 0)).any():
        raise UserError("The dataframe needs at least one row, and an x and a y in every row that has a weight.")
    labels[unusable] = 0  # A weight of 0 does not cancel NaN.

    for chosen in shuffled_batches(len(paths), batch_size):
        images = _preprocess(load_crops(paths[chosen], target_size), image_data_generator)
        sample_weight_holder.sample_weights = weights[chosen]
        yield images, labels[chosen], weights[chosen]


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


def _preprocess(images: np.ndarray, augmenter: ImageDataGenerator | None) -> np.ndarray:
    if augmenter is None:
        return normalise(images)
    changed = np.stack([augmenter.standardize(augmenter.random_transform(image)) for image in images.astype("float32")])
    return changed if augmenter.rescale else normalise(changed)
