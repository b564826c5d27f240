import keras
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.gaze.directions import angle_between_deg, to_angles_deg, to_vectors
from dgaze_st.methods import choose_recipe
from dgaze_st.methods.mtgls.labels import MIRROR_SIGNS, NoisyLabels, auxiliary_labels, label_losses
from dgaze_st.methods.mtgls.networks import build_knn
from dgaze_st.methods.mtgls.probe_study import calibration_curve
from dgaze_st.training.fitting import build_optimizer


def test_the_default_preset_is_the_papers():
    recipe = choose_recipe("mtgls-probe")
    before = recipe.pretraining
    assert (before.depth, before.optimizer, before.learning_rate, before.batch_size, before.epochs) == (
        50,
        "sgd",
        0.01,
        32,
        500,
    )
    assert [part for part in before.ablations if before.has(part)] == ["pseudo_gaze", "head_pose", "eye_side", "nll"]
    assert (recipe.optimizer, recipe.learning_rate, recipe.epochs) == ("sgd", 1e-4, 25)


@given(st.floats(-89, 89), st.floats(-179, 179))
def test_angles_survive_being_a_vector(pitch, yaw):
    np.testing.assert_allclose(to_angles_deg(to_vectors(np.array([[pitch, yaw]]))), [[pitch, yaw]], atol=1e-9)


def test_angles_between_directions_by_hand():
    first, second = np.array([[0, 0], [90, 0], [45, 0]]), np.array([[0, 30], [90, 70], [45, 90]])
    np.testing.assert_allclose(angle_between_deg(first, second), [30, 0, 60], atol=1e-9)


def test_a_mirrored_face_has_the_mirrored_labels():
    def labels(sign):
        head = {"head_pitch_deg": 9, "head_yaw_deg": 18 * sign, "head_roll_deg": 12 * sign, "camera_yaw_deg": 0}
        place = {"face_x": 320 + 80 * sign, "face_y": 300, "face_side": 100, "image_width": 640, "image_height": 480}
        return auxiliary_labels(pd.DataFrame([head | place]), np.array([[0.03 * sign, -0.04, -0.7]] * 2))

    np.testing.assert_allclose(labels(-1), labels(1) * MIRROR_SIGNS, atol=1e-6)
    np.testing.assert_allclose(labels(1)[0, 3:8], [0.1, 0.2, 12 / 90, 0.25, 0.25], atol=1e-6)


def test_the_labels_start_as_they_are_and_step_down_the_losses_gradient():
    noisy, predicted = np.array([[0.3, 0.6], [0.9, 0.2]], "float32"), np.array([[0.5, 0.7]], "float32")
    layer = NoisyLabels(noisy, 0.01)
    np.testing.assert_allclose(layer.learned(), noisy, atol=1e-6)
    assert float(label_losses(*np.array([0.5, 0.25, 0.75]))) == pytest.approx(
        0.5 * np.log(2) + 0.5 * np.log(2 / 3) + 0.25
    )

    def loss(value):  # The first number of row 1, in a mirrored patch.
        learned = 1 / (1 + np.exp(10 * value))
        return 0.5 * np.log(0.5 / learned) + 0.5 * np.log(0.5 / (1 - learned)) + (learned - 0.1) ** 2

    value = np.log(9) / 10
    for _ in range(2):
        layer(
            predicted, np.array([[0.1, 0.5]], "float32"), np.array([[1]]), np.array([[-1, 0]], "float32"), training=True
        )
        value -= 0.01 * (loss(value + 1e-6) - loss(value - 1e-6)) / 2e-6
    np.testing.assert_allclose(layer.learned(), [[0.3, 0.6], [1 / (1 + np.exp(-10 * value)), 0.2]], atol=1e-5)


def test_nearest_neighbours_by_hand():
    patch = keras.Input((1, 3, 1))
    encoder = keras.Model(patch, keras.layers.Flatten()(patch))
    rng = np.random.default_rng(0)
    known, points, query = rng.random((40, 6)), rng.uniform(0, 1000, (40, 2)), rng.random(6)
    clips = np.arange(40) % 3 + 16_000_000
    points[:5] = np.nan
    network = build_knn(encoder, known, clips, {"point": points})
    found = network({"eyes": query.reshape(1, 2, 1, 3, 1), "clip_code": clips[None, :1]})
    similarity = known @ query / np.linalg.norm(known, axis=1) / np.linalg.norm(query)
    nearest = [each for each in np.argsort(-similarity) if each >= 5 and each % 3][:10]
    np.testing.assert_allclose(
        np.ravel(found), np.average(points[nearest], 0, np.exp(similarity[nearest] / 0.07)), rtol=1e-4
    )


def test_only_a_persons_own_samples_remove_their_offset():
    rng, drivers = np.random.default_rng(0), np.repeat(list("abcd"), 90)
    truth = rng.normal(size=(360, 2))
    curve = calibration_curve(
        rng.normal(size=(360, 4)), truth + np.repeat([5, -5, 5, -5], 90)[:, None], truth, drivers, False
    )
    means = curve.groupby(["setting", "samples"])["error"].mean()
    assert list(means["person-specific"].index) == [0, 1, 2, 4, 8, 16, 32, 64]
    assert means["person-specific", 0] == pytest.approx(5)
    assert means["person-specific", 64] < 1 < 4.5 < means["person-independent", 64]


def test_the_papers_sgd_has_momentum_and_its_weight_penalty_once():
    """By hand, for the loss w * 2 at a rate of 0.01: g = 2 + 1e-4 w; v = 0.9 v - 0.01 g; w = w + v."""
    dense = keras.layers.Dense(1, use_bias=False, kernel_initializer=keras.initializers.Constant(1000))
    model = keras.Sequential([keras.Input((1,)), dense])
    model.compile(build_optimizer(model, choose_recipe("mtgls-probe").pretraining, 1), lambda _, output: output)
    weight, velocity = 1000.0, 0.0
    for _ in range(3):
        model.train_on_batch(np.array([[2.0]]), np.zeros(1))
        velocity = 0.9 * velocity - 0.01 * (2 + 1e-4 * weight)
        weight += velocity
    assert dense.kernel.numpy().item() == pytest.approx(weight, abs=3e-4)  # Without the penalty it is 6e-3 larger.
