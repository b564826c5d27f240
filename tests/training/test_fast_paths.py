"""Each faster way gives what the plain way gives."""

import json

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.keras.preprocessing.image import ImageDataGenerator

from builders import portrait, python, tiny
from dgaze_st.core.tables import read_table
from dgaze_st.methods.mtgls.networks import build_encoder, pair_features
from dgaze_st.methods.thesis.augmentation import transform
from dgaze_st.methods.thesis.cnn import build_thesis_cnn
from dgaze_st.training import hardware, prediction
from dgaze_st.training.fusion import FusedAdam, fold_batch_norms, fuse_batch_norms
from dgaze_st.vision.images import resize
from dgaze_st.workflows.train import train

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("fill_mode", ["nearest", "reflect"])
def test_augmentation_equals_keras(fill_mode):
    ranges = {"rotation_range": 20, "width_shift_range": 0.1, "height_shift_range": 0.2, "shear_range": 10}
    augmenter = ImageDataGenerator(**ranges, zoom_range=0.2, brightness_range=(0.6, 1.4), fill_mode=fill_mode)
    image = resize(portrait(), (60, 80))
    for seed in range(5):
        change = augmenter.get_random_transform(image.shape, seed)
        assert (
            abs(transform(image, change, fill_mode) - augmenter.apply_transform(image.astype(float), change)).max() <= 4
        )


@pytest.mark.parametrize("nested", [False, True])
def test_folding_batch_norms_changes_no_answer(nested):
    network = pair_features(build_encoder(18, 2, (16, 16))) if nested else build_thesis_cnn((16, 16))
    for variable in network.weights:
        if "normalization" in variable.path or "bn" in variable.path or "bias" in variable.path:
            variable.assign(RNG.uniform(0.3, 1, variable.shape))
    images = RNG.random((3, *network.inputs[0].shape[1:]))
    inputs, folded = {"eyes": images} if nested else images, fold_batch_norms(network)
    assert len(folded.weights) < len(network.weights)
    np.testing.assert_allclose(folded(inputs), network(inputs), rtol=1e-3)


def test_a_step_with_fused_batch_norms_equals_a_plain_one():
    images, labels, weights = RNG.random((4, 8, 8, 3)), RNG.random((4, 2)), []
    for fuse in (lambda plain: plain, fuse_batch_norms):
        keras.utils.set_random_seed(0)
        model = fuse(network := build_thesis_cnn((8, 8)))
        model.compile(keras.optimizers.SGD(0.1), "mse")
        model.train_on_batch(images, labels)
        weights.append(network.get_weights())
    for plain, fused in zip(*weights, strict=True):
        np.testing.assert_allclose(fused, plain, atol=1e-4)


def test_fused_adam_equals_keras():
    kernels = []
    for adam in (keras.optimizers.Adam, FusedAdam):
        model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(2, kernel_initializer="ones")])
        model.compile(adam(0.1), "mse")
        for step in range(5):
            model.train_on_batch(np.array([[1.0, step]]), np.array([[3.0, -step]]))
        kernels.append(model.get_weights()[0])
    assert abs(kernels[0] - 1).min() > 0.05
    np.testing.assert_allclose(*kernels, rtol=1e-5)


def test_mixed_precision_learns_and_keeps_the_last_layer_in_float32(squares, tmp_path, monkeypatch):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda: True)
    run = train(tiny("ws-gp", epochs=6, steps_per_epoch=100, batch_size=16, precision="mixed"), squares, tmp_path)
    layers = keras.saving.load_model(run.iteration(1).model).layers
    assert (layers[0].compute_dtype, layers[-1].compute_dtype) == ("bfloat16", "float32")
    median = read_table(run.references).query("predictor == 'median' and split == 'unseen'")["mae_px"].item()
    assert read_table(run.metrics).query("split == 'unseen'")["mae_px"].item() < 0.5 * median
    assert keras.config.dtype_policy().name == "float32"
    monkeypatch.setattr(prediction, "has_bfloat16", lambda: False)
    network = fold_batch_norms(prediction.load_network(run.iteration(1).model))
    assert {layer.compute_dtype for layer in network.layers} == {"float32"}
    stored = read_table(run.iteration(1).predictions)[["x", "y"]]
    assert abs(prediction.predict_points(network, squares.usable_rows()) - stored).mean(axis=None) < 10


@pytest.mark.parametrize(("capabilities", "expected"), [([(7, 5)], False), ([(8, 0)], True), ([(9, 0), (7, 0)], False)])
def test_only_gpus_from_ampere_on_have_bfloat16(capabilities, expected, monkeypatch):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda _: capabilities)
    monkeypatch.setattr(tf.config.experimental, "get_device_details", lambda gpu: {"compute_capability": gpu})
    assert hardware.has_bfloat16() == expected


def test_fit_gets_no_autotuning_thread_to_wait_for(squares, tmp_path, monkeypatch):
    fit, autotuned = keras.Model.fit, []

    def watched(model, batches, **options):
        autotuned.append(batches.options().autotune.enabled)
        return fit(model, batches, **options)

    monkeypatch.setattr(keras.Model, "fit", watched)
    train(tiny("st-gp", iterations=1, epochs=2, steps=2), squares, tmp_path / "run")
    assert autotuned == [False, False]


def test_float32_on_one_device_fits_the_model_itself():
    model = build_thesis_cnn((8, 8))
    assert hardware.for_this_hardware(model, 32) is model


TWO_DEVICES = """
import json, sys, numpy as np, tensorflow as tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_visible_devices([], "GPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
import keras
from dgaze_st.training.hardware import for_this_hardware, training_scope
from dgaze_st.methods.thesis.generator import SampleWeightHolder
from dgaze_st.methods.thesis.generator import weighted_mae_loss_wrapper
from dgaze_st.methods import choose_recipe
from dgaze_st.workflows.train import train

with training_scope("float32", 4):
    dense = keras.layers.Dense(2, use_bias=False, kernel_initializer="zeros")
    norm = keras.layers.BatchNormalization(epsilon=0, scale=False, center=False)
    model = keras.Sequential([keras.Input((1,)), norm, dense])
    model.compile(keras.optimizers.SGD(1.0), weighted_mae_loss_wrapper(SampleWeightHolder()))
    batch = [[1], [1], [-1], [-1]], [[10, 20], [30, 40], [50, 60], [70, -80]], [0.9, 0.9, 0.1, 0.9]
    batches = (tuple(np.array(each, "float32") for each in batch) for _ in range(3))
    fitted = for_this_hardware(model, 4).fit(batches, steps_per_epoch=1, shuffle=False, verbose=0)
train(choose_recipe("st-gp", "demo", epochs=2, steps_per_epoch=2, image_px=8, iterations=1), sys.argv[1], sys.argv[2])
replicas = model.distribute_strategy.num_replicas_in_sync
print(json.dumps([replicas, fitted.history["loss"][0], dense.kernel.numpy().tolist()]))
"""


def test_equation_4_5_and_its_gradient_are_exact_on_two_devices(squares, tmp_path):
    result = python("-c", TWO_DEVICES, squares.folder, tmp_path)
    assert result.returncode == 0, result.stderr[-3000:]
    replicas, loss, kernel = json.loads(result.stdout.splitlines()[-1])
    assert replicas == 2
    assert loss == pytest.approx((0.9 * 30 + 0.9 * 70 + 0.1 * 110 + 0.9 * 150) / 4)
    np.testing.assert_allclose(kernel, [[(0.9 + 0.9 - 0.1 - 0.9) / 4, (0.9 + 0.9 - 0.1 + 0.9) / 4]], rtol=1e-5)
    assert len(read_table(tmp_path / "iteration_01/pseudo_labels.csv")) == 25 + 8
