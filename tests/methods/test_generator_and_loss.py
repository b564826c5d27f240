import inspect
from itertools import islice

import keras
import numpy as np
import pytest
from tensorflow.keras.preprocessing.image import ImageDataGenerator

from dgaze_st.core.errors import UserError
from dgaze_st.methods.thesis.cnn import step_decay
from dgaze_st.methods.thesis.generator import SampleWeightHolder, custom_generator, weighted_mae_loss_wrapper


@pytest.fixture
def table(squares):
    rows = squares.usable_rows()
    return rows.assign(labeled=rows.index % 3 == 0)


def linear_model(holder, learning_rate):
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((4, 4, 3)), keras.layers.Flatten(), keras.layers.Dense(2)])
    model.compile(keras.optimizers.SGD(learning_rate), weighted_mae_loss_wrapper(holder))
    return model


def test_the_thesis_parameter_lists():
    assert " ".join(inspect.signature(custom_generator).parameters) == (
        "dataframe image_data_generator labeled_weight unlabeled_weight sample_weight_holder batch_size target_size"
    )
    assert list(inspect.signature(weighted_mae_loss_wrapper).parameters) == ["sample_weight_holder"]


def test_equation_4_4():
    assert [step_decay(epoch) for epoch in (0, 3, 4, 8, 9, 49)] == [1e-3, 1e-3, 5e-4, 5e-4, 2.5e-4, 1e-3 / 1024]


def test_equation_4_5_by_hand_from_the_holder():
    loss = weighted_mae_loss_wrapper(SampleWeightHolder(np.array([0.9, 0.1])))
    value = loss(np.array([[10.0, 20], [100, 100]]), np.array([[13.0, 16], [0, 300]]))
    assert float(value) == pytest.approx((0.9 * 7 + 0.1 * 300) / 2)


def test_the_loss_under_fit_is_equation_4_5_although_batches_are_read_ahead(table):
    holder, drawn, losses, read_ahead = SampleWeightHolder(), [], [], []
    model = linear_model(holder, learning_rate=0.0)

    def recorded():
        for batch in custom_generator(table, None, 0.9, 0.1, holder, 5, (4, 4)):
            drawn.append(batch)
            yield batch

    def record(step, logs):
        losses.append(logs["loss"])
        read_ahead.append(len(drawn) > step + 1)

    callback = keras.callbacks.LambdaCallback(on_train_batch_end=record)
    model.fit(recorded(), steps_per_epoch=8, callbacks=[callback], shuffle=False, verbose=0)
    kernel, bias = model.get_weights()
    by_hand = [(w * abs(y - x.reshape(5, -1) @ kernel - bias).sum(axis=1)).sum() / 5 for x, y, w in drawn[:8]]
    assert not model.run_eagerly
    assert any(read_ahead)
    np.testing.assert_allclose(losses, np.cumsum(by_hand) / np.arange(1, 9), rtol=1e-5)


def test_unweighted_validation_ignores_the_holder_and_repeats_at_a_rate_of_0(table):
    holder = SampleWeightHolder()
    model = linear_model(holder, learning_rate=0.0)
    validation = (np.zeros((5, 4, 4, 3)), np.full((5, 2), 10.0))
    batches = custom_generator(table, None, 0.9, 0.1, holder, 5, (4, 4))
    fitted = model.fit(batches, steps_per_epoch=2, epochs=3, validation_data=validation, shuffle=False, verbose=0)
    assert fitted.history["val_loss"] == [20, 20, 20]


@pytest.mark.parametrize("absurd", [1e9, np.nan])
def test_labels_of_weight_0_change_nothing(table, absurd):
    def weights_after(rows):
        holder = SampleWeightHolder()
        model = linear_model(holder, learning_rate=0.1)
        model.fit(custom_generator(rows, None, 1, 0, holder, 8, (4, 4)), steps_per_epoch=5, shuffle=False, verbose=0)
        return model.get_weights()[0]

    plain = weights_after(table)
    np.testing.assert_array_equal(weights_after(table.assign(x=table["x"].where(table["labeled"], -absurd))), plain)
    assert not np.array_equal(weights_after(table.assign(x=table["x"].mask(table["labeled"], -1e9))), plain)


@pytest.mark.parametrize(
    "augmenter", [None, ImageDataGenerator(rotation_range=20), ImageDataGenerator(rescale=1 / 255)]
)
def test_images_labels_and_weights_belong_together_and_pixels_are_divided_once(table, augmenter):
    holder, seen = SampleWeightHolder(), []
    weight_of = dict(zip(zip(table["x"], table["y"], strict=True), np.where(table["labeled"], 0.9, 0.1), strict=True))
    for images, labels, weights in islice(custom_generator(table, augmenter, 0.9, 0.1, holder, 16, (6, 4)), 5):
        assert images.shape == (16, 4, 6, 3)
        np.testing.assert_allclose(images[:, 2, 2, 0] * 255, labels[:, 0] // 8, atol=0.01)
        np.testing.assert_allclose(weights, [weight_of[tuple(label)] for label in labels], rtol=1e-6)
        np.testing.assert_array_equal(holder.sample_weights, weights)
        seen += map(tuple, labels)
    assert sorted(seen) == sorted(weight_of)


def test_flipping_without_the_label_is_refused(table):
    with pytest.raises(UserError, match="flip"):
        next(custom_generator(table, ImageDataGenerator(horizontal_flip=True), 1, 1, SampleWeightHolder(), 4, (4, 4)))
