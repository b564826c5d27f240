import keras
import numpy as np
import pandas as pd
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import save_file

from builders import drawn, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.prepare import prepare
from dgaze_st.training.l2cs import L2csEstimator, build_l2cs
from dgaze_st.training.resnet import load_torch_weights, resnet_features
from dgaze_st.workflows.apply import apply


def torch_tensors(model, fill):
    """Tensors with PyTorch's names and shapes for a model's layers."""
    names = {
        "kernel": "weight",
        "gamma": "weight",
        "beta": "bias",
        "moving_mean": "running_mean",
        "moving_variance": "running_var",
    }
    weights = [(layer, each) for layer in model.layers for each in layer.weights if layer.trainable_weights]
    return {f"{layer.name}.{names.get(each.name, each.name)}": fill(tuple(each.shape)[::-1]) for layer, each in weights}


def test_two_stages_equal_pytorchs_arithmetic_done_in_numpy():
    rng, images = np.random.default_rng(0), keras.Input((18, 22, 3))
    model = keras.Model(images, resnet_features(images, 18, stages=2))
    tensors = torch_tensors(
        model, lambda shape: rng.normal(0, 0.05, shape) if shape[1:] else rng.uniform(0.5, 1, shape)
    )
    load_torch_weights(model, tensors, "a test")

    def windows(x, size, stride):
        padded = np.pad(x, [(0, 0), *[(size // 2, size // 2)] * 2])
        return sliding_window_view(padded, (size, size), (1, 2))[:, ::stride, ::stride]

    def unit(x, conv, norm, stride=1):
        kernel = tensors[f"{conv}.weight"]
        mean, variance, gain, bias = (
            tensors[f"{norm}.{n}"][:, None, None] for n in ("running_mean", "running_var", "weight", "bias")
        )
        return (np.einsum("chwij,ocij->ohw", windows(x, kernel.shape[-1], stride), kernel) - mean) / (
            variance + 1e-5
        ) ** 0.5 * gain + bias

    image = rng.normal(size=(3, 18, 22))
    x = windows(unit(image, "conv1", "bn1", 2).clip(0), 3, 2).max(axis=(3, 4))
    for block, stride in (("layer1.0", 1), ("layer1.1", 1), ("layer2.0", 2), ("layer2.1", 1)):
        y = unit(unit(x, f"{block}.conv1", f"{block}.bn1", stride).clip(0), f"{block}.conv2", f"{block}.bn2")
        x = (y + (unit(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride == 2 else x)).clip(0)
    np.testing.assert_allclose(model(image.transpose(1, 2, 0)[None])[0], x.transpose(1, 2, 0), rtol=1e-3, atol=1e-3)

    del tensors["layer2.1.bn2.bias"]
    with pytest.raises(UserError, match=r"a test has no tensor layer2\.1\.bn2\.bias"):
        load_torch_weights(model, tensors, "a test")


def test_l2cs_net_gives_each_heads_expected_bin_to_prepare_and_apply(tmp_path):
    network = build_l2cs(32)
    assert sum(int(np.prod(each.shape)) for each in network.trainable_weights) == 23_508_032 + 2 * 90 * 2049
    tensors = torch_tensors(network, lambda shape: np.zeros(shape, np.float16))
    tensors["fc_yaw_gaze.bias"][[50, 51]] = 30  # Halfway between 20 and 24 degrees.
    tensors["fc_pitch_gaze.bias"][42] = 30
    save_file(tensors, tmp_path / "l2cs_gaze360_resnet50.safetensors")
    estimator = L2csEstimator(tmp_path)
    estimator.size_px = 32
    video = write_video(tmp_path / "d.mp4", [drawn()] * 3 + [drawn() * 0])
    manifest = prepare(video, tmp_path / "data", estimator=estimator).manifest
    assert manifest[["pitch_deg", "yaw_deg", "angle_source"]].dropna().to_numpy().tolist() == [[-12, 22, "l2cs"]] * 3
    assert "l2cs" in apply(video, tmp_path / "out", estimator=estimator)["gaze_from"].item()
    np.testing.assert_array_equal(pd.read_csv(tmp_path / "out/frames.csv")["yaw_deg"], [22, 22, 22, np.nan])


def test_weights_that_are_missing_are_named(tmp_path):
    with pytest.raises(UserError, match=r"not at .*l2cs_gaze360_resnet50\.safetensors"):
        L2csEstimator(tmp_path)
