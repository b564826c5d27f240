"""The thesis's custom data generator and its weighted loss (section 4.1.6), which share the batch's weights."""

from collections.abc import Iterator
from dataclasses import dataclass

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import POINT
from dgaze_st.core.workers import on_all_cores
from dgaze_st.gaze.directions import mae_sum_px
from dgaze_st.methods.thesis.augmentation import ImageDataGenerator, has_fast_form, transform
from dgaze_st.training.fitting import shuffled_batches
from dgaze_st.training.inputs import Tensor, image_of, load_faces
from dgaze_st.vision.images import resize

_BY_HAND = object()
Batch = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass
class SampleWeightHolder:
    """The weights of the batch that was drawn last."""

    sample_weights: np.ndarray | None = None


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
        if image_data_generator is None:
            images = load_faces(paths[chosen], target_size)
        else:
            images = _augmented(paths[chosen], target_size, image_data_generator)
        sample_weight_holder.sample_weights = weights[chosen]
        yield images, labels[chosen], weights[chosen]


def _augmented(paths: np.ndarray, size: tuple[int, int], augmenter: ImageDataGenerator) -> np.ndarray:
    images = np.empty((len(paths), size[1], size[0], 3), np.float32)
    changes = [augmenter.get_random_transform(images.shape[1:]) for _ in paths] if has_fast_form(augmenter) else None

    def load(place: int) -> None:
        image = resize(image_of(paths[place]), size)
        images[place] = transform(image, changes[place], augmenter.fill_mode) if changes else image

    on_all_cores(load, len(paths))
    for image in images:  # In order, as the user's own functions may draw random numbers.
        image[:] = augmenter.standardize(image if changes else augmenter.random_transform(image))
    return images if augmenter.rescale else np.divide(images, 255, out=images)


class _WeightedMaeLoss(keras.losses.Loss):
    def __init__(self, sample_weight_holder: SampleWeightHolder) -> None:
        super().__init__(name="weighted_mae_loss", reduction="sum_over_batch_size")  # By n, not by the weights' sum.
        self.sample_weight_holder = sample_weight_holder

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return mae_sum_px(y_true, y_pred)

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = _BY_HAND) -> Tensor:
        # Keras always passes the third argument, if only as None.
        if sample_weight is _BY_HAND:
            sample_weight = self.sample_weight_holder.sample_weights
        return super().__call__(y_true, y_pred, sample_weight)


def weighted_mae_loss_wrapper(sample_weight_holder: SampleWeightHolder) -> keras.losses.Loss:
    """Equation 4.5: the mean over the batch of w * (|x - x^| + |y - y^|). With every w at 1 it is equation 4.3.

    Under `fit`, the weights are those that travel with the batch: Keras reads batches ahead and freezes Python values
    when it traces, so the holder's would be another batch's. Called by hand as `loss(y_true, y_pred)`, the weights
    are the holder's, which belong to the batch just drawn.
    """
    return _WeightedMaeLoss(sample_weight_holder)
