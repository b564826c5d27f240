"""ST-GP+, and what users do with a trained run."""

import json
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from builders import drawn, tiny, tiny_plus, write_video
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import read_table
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin, write_cabin
from dgaze_st.methods import choose_recipe
from dgaze_st.training.resnet import resnet_features, torch_weights
from dgaze_st.vision.images import write_image
from dgaze_st.workflows.apply import apply
from dgaze_st.workflows.calibrate import calibrate
from dgaze_st.workflows.predict import predict
from dgaze_st.workflows.train import train


@pytest.fixture(scope="module")
def off_centre(tmp_path_factory):
    folder = tmp_path_factory.mktemp("off-centre")
    return prepare(write_cabin(folder / "cabin", Cabin(drivers=6, frames=15, off_centre_px=90)), folder / "data")


@pytest.fixture(scope="module")
def plus_run(off_centre):
    return train(tiny_plus(steps_per_epoch=180, batch_size=8), off_centre, off_centre.folder.with_name("run"))


def test_it_learns_on_a_rig_that_is_not_symmetric(plus_run):
    errors = read_table(plus_run.metrics).query("split == 'unseen'")["mae_px"]
    median = read_table(plus_run.references).query("predictor == 'median' and split == 'unseen'")["mae_px"].item()
    assert errors.iloc[-1] < 0.6 * median


def test_validation_people_stay_out_until_the_last_round_and_calibrate_the_radius(plus_run, off_centre):
    first, last = (
        read_table(each.train).merge(off_centre.manifest[["sample_id", "driver"]])
        for each in plus_run.finished_iterations()
    )
    (held_out,) = set(last["driver"]) - set(first["driver"])
    assert set(last["split"]) == {"set1", "set2", "set3"}
    assert (last["label_source"] == "truth").equals(last["split"] == "set3")
    truth = off_centre.manifest.query(f"driver == '{held_out}' and split == 'set3'").set_index("sample_id")[["x", "y"]]
    predicted = read_table(plus_run.iteration(1).predictions).set_index("sample_id").loc[truth.index]
    gaps = predicted[["x", "y"]] - truth
    assert json.loads(plus_run.iteration(1).validation.read_text())["mae_px"] == pytest.approx(
        abs(gaps).mean(axis=None), abs=0.01
    )
    shares = np.hypot(gaps["x"], gaps["y"]) / predicted["radius_px"]
    assert (shares <= 1.01).mean() > 0.8
    # The radius lies at the errors' 90th percentile, but from 2 to 2.9 times their median.
    assert np.clip(shares.quantile(0.9), 2 * shares.median(), 2.9 * shares.median()) == pytest.approx(1, abs=0.01)


def test_a_finished_run_stays_finished(plus_run, off_centre):
    train(tiny_plus(steps_per_epoch=180, batch_size=8, iterations=5), off_centre, plus_run.folder)
    assert len(plus_run.finished_iterations()) == 2


def test_no_truth_outside_set_3_reaches_it_and_rounds_may_run_one_by_one(small_cabin, tmp_path):
    dataset = Dataset.open(small_cabin / "dataset-with-landmarks")
    dataset = replace(dataset, manifest=dataset.manifest.replace({"split": {"set2": "set3"}}))
    whole = train(tiny_plus(), dataset, tmp_path / "whole")
    spoiled = dataset.manifest.copy()
    spoiled.loc[spoiled["split"] != "set3", ["x", "y"]] = 7.0
    for number in (1, 2):
        stepwise = train(tiny_plus(), replace(dataset, manifest=spoiled), tmp_path / "stepwise", iteration=number)
    assert stepwise.iteration(2).predictions.read_text() == whole.iteration(2).predictions.read_text()


def photo_table(folder, gazes, **columns):
    for number, gaze in enumerate(gazes):
        write_image(folder / f"{number}.png", drawn() * 0 if gaze is None else drawn(*gaze))
    table = pd.DataFrame({"driver": "me", "image": [f"{number}.png" for number in range(len(gazes))], **columns})
    table.to_csv(folder / "photos.csv", index=False)
    return folder / "photos.csv"


def test_predict_keeps_the_tables_rows_in_order(plus_run, tmp_path):
    table = photo_table(tmp_path, [(0, 25), None, (0, -10)])
    predict(table, plus_run.folder, tmp_path / "points.csv")
    points = pd.read_csv(tmp_path / "points.csv")
    assert points[["image", "status"]].to_numpy().tolist() == [["0.png", "ok"], ["1.png", "no_face"], ["2.png", "ok"]]
    assert points["x"][0] > points["x"][2] + 200
    assert list(points["radius_px"] > 0) == [True, False, True]
    with pytest.raises(UserError, match="exists already"):
        predict(table, plus_run.folder, table)


def test_calibrating_fits_the_model_to_a_driver_in_another_seat(plus_run, tmp_path):
    gazes = np.array([(pitch, yaw) for pitch in (-12, 0, 12) for yaw in (-15, 0, 15)])
    truth = (960, 540) + 1500 * np.tan(np.radians(gazes[:, ::-1])) * (1, -1)
    calibrate(photo_table(tmp_path, gazes, x=truth[:, 0], y=truth[:, 1]), plus_run.folder, tmp_path / "mine")
    video = write_video(tmp_path / "d.mp4", [drawn(5, yaw) for yaw in range(-12, 13, 3)])
    true_x = 960 + 1500 * np.tan(np.radians(range(-12, 13, 3)))
    apply(video, tmp_path / "plain", model=plus_run.folder, recentre="never")
    summary = apply(video, tmp_path / "fitted", model=tmp_path / "mine", overlay=True).iloc[0]
    before, after = (
        abs(pd.read_csv(tmp_path / each / "frames.csv")["x"] - true_x).mean() for each in ("plain", "fitted")
    )
    assert after < 0.8 * before
    assert not summary["recentred"]
    assert "calibrated on 9 frame(s)" in summary["gaze_from"]
    assert (pd.read_csv(tmp_path / "fitted/frames.csv")["radius_px"] > 0).all()


def test_calibrating_any_run_from_one_labelled_moment(st_gp_run, squares, tmp_path):
    (tmp_path / "moments.csv").write_text("time_s,x,y\n0.04,1900,540\n")
    video = write_video(tmp_path / "d.mp4", [drawn()] * 3)
    fitted = calibrate(video, st_gp_run.folder, tmp_path / "mine", labels=tmp_path / "moments.csv")
    assert 960 < fitted(np.array([960.0, 540]))[0] < 1900
    with pytest.raises(UserError, match="--driver from: a, b, c, d"):
        calibrate(squares.folder.parent / "source/table.csv", st_gp_run.folder, tmp_path / "other")


@pytest.mark.parametrize("name", ["turkergaze", "mpiigaze", "itracker", "i-dgaze"])
def test_a_baseline_learns_runs_in_apply_and_names_what_it_lacks(name, off_centre, squares, tmp_path):
    recipe = choose_recipe(name, "demo", epochs=1, steps_per_epoch=120, batch_size=16)
    run = train(recipe, off_centre, tmp_path / "run")
    median = read_table(run.references).query("predictor == 'median' and split == 'set1'")["mae_px"].item()
    assert read_table(run.metrics).query("split == 'set1'")["mae_px"].item() < 0.8 * median
    apply(write_video(tmp_path / "d.mp4", [drawn()] * 2), tmp_path / "out", model=run.folder)
    assert pd.read_csv(tmp_path / "out/frames.csv")["x"].notna().all()
    with pytest.raises(UserError, match="this data set has no left_eye"):
        train(recipe, squares, tmp_path / "none")


def test_an_option_of_another_recipe_is_refused():
    with pytest.raises(UserError, match="--without alignment does not apply to st-gp"):
        tiny("st-gp", without=("alignment",))


def test_without_adds_to_what_the_preset_leaves_out():
    assert choose_recipe("st-gp-plus", "demo", without=["alignment"]).without == ("alignment", "pretraining")


def test_the_next_round_trains_on_exactly_what_the_file_says(plus_run):
    written = read_table(plus_run.iteration(1).pseudo_labels)[["sample_id", "x", "y"]]
    taught = read_table(plus_run.iteration(2).train).query("label_source == 'model'")[list(written)]
    assert taught.to_numpy().tolist() == written.to_numpy().tolist()


def test_it_starts_from_the_pretrained_weights(off_centre, tmp_path):
    """At a rate of 0 the kernels stay as they were loaded: the file's three colours, added up."""
    rng, patch = np.random.default_rng(0), keras.Input((32, 48, 3))
    shapes = torch_weights(keras.Model(patch, resnet_features(patch, 18, stages=2)))
    tensors = {key: rng.uniform(0.01, 0.02, value.shape).astype("float32") for key, value in shapes.items()}
    save_file(tensors, tmp_path / "model.safetensors")
    sizes = {"iterations": 1, "epochs": 1, "steps": 1, "batch_size": 2, "learning_rate": 0}
    run = train("st-gp-plus", off_centre, tmp_path / "run", preset="quick", weights=tmp_path, **sizes)
    trunk = torch_weights(keras.saving.load_model(run.iteration(1).model).get_layer("trunk"))
    np.testing.assert_allclose(trunk["conv1.weight"], tensors["conv1.weight"].sum(axis=1, keepdims=True), rtol=1e-5)
    np.testing.assert_array_equal(trunk["layer2.1.conv2.weight"], tensors["layer2.1.conv2.weight"])


def test_the_baselines_weight_decay_shrinks_a_weight_that_the_labels_leave_alone(off_centre, tmp_path):
    """The head's pose never varies here, so its weights get no other gradient."""
    level = replace(off_centre, manifest=off_centre.manifest.assign(head_pitch_deg=0, head_yaw_deg=0, head_roll_deg=0))
    sizes = {"preset": "demo", "epochs": 1, "batch_size": 2, "inputs": ["head_pose"]}
    runs = [train("i-dgaze", level, tmp_path / str(steps), steps=steps, **sizes) for steps in (1, 21)]
    early, late = (keras.saving.load_model(run.iteration(1).model).trainable_weights[0].numpy() for run in runs)
    # Adam moves a weight by the rate in each step; by less here, where the gradient is as small as its epsilon.
    assert 0.5 * 20 * 0.001 < abs(early).mean() - abs(late).mean() < 20 * 0.001
