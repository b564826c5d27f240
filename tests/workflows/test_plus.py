"""ST-GP+, and what users do with a trained run."""

import json
import shutil
from dataclasses import replace

import keras
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from builders import drawn, tiny, tiny_plus, write_video
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import write_record
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import read_table
from dgaze_st.dataset.folds import folds_of_everyone, with_labelled_people
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin, write_cabin
from dgaze_st.methods import choose_recipe
from dgaze_st.methods.plus import training as plus_training
from dgaze_st.training.inputs import hide_truth
from dgaze_st.training.iteration import Iteration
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


def test_validation_people_stay_out_until_the_last_round_and_set_the_radius(plus_run, off_centre):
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
    kernel = keras.saving.load_model(plus_run.iteration(1).model).get_layer("to_pixels").get_weights()[0]
    factor = kernel[2, 2] / kernel[0, 0]
    # One held-out person's own factor counts for a ninth beside the usual one, but is moved by 1.6 times at most.
    own = factor * shares.quantile(0.9)
    assert factor == pytest.approx(np.clip((own * 2.6**8) ** (1 / 9), own / 1.6, own * 1.6), rel=0.01)


def test_the_last_round_is_scored_on_labels_that_no_round_trained_on(plus_run, off_centre):
    trained = pd.concat(read_table(each.train) for each in plus_run.finished_iterations())["sample_id"]
    truth = off_centre.manifest.query("split == 'set3'").set_index("sample_id").drop(trained, errors="ignore")
    first, last = (
        abs(plus_run.predictions(n).set_index("sample_id").loc[truth.index, ["x", "y"]] - truth[["x", "y"]]).mean(
            axis=None
        )
        for n in (1, 2)
    )
    assert json.loads(plus_run.iteration(2).validation.read_text())["mae_px"] == pytest.approx(last, abs=0.01)
    assert last <= first
    assert plus_run.warning() is None


@pytest.mark.parametrize(("times_the_best", "kept"), [(1.09, True), (1.11, False)])
def test_a_last_round_within_a_tenth_of_the_best_is_kept(plus_run, off_centre, monkeypatch, times_the_best, kept):
    last = Iteration(tiny_plus(), 2, off_centre.usable_rows(), None, off_centre.screen, off_centre.folder, plus_run, 0)
    last = replace(last, rows=hide_truth(last.rows))
    truth, best = last.rows[["x", "y"]], plus_run.predictions(1)[["x", "y"]]
    monkeypatch.setattr(plus_training, "predict_points", lambda *_: truth + times_the_best * (best - truth))
    monkeypatch.setattr(plus_training, "load_network", lambda _: "the best")
    assert plus_training._supported("its own", last) == ("its own" if kept else "the best")


def test_a_last_round_that_is_worse_gives_way_to_the_best_before_it(plus_run, off_centre, tmp_path):
    run = Run(shutil.copytree(plus_run.folder, tmp_path / "run"))
    shutil.rmtree(run.iteration(2).folder)
    labels = read_table(run.iteration(1).pseudo_labels)
    labels.assign(x=0, y=0).to_csv(run.iteration(1).pseudo_labels, index=False)
    record = run.record()
    record["settings"] |= {"steps_per_epoch": 20, "labeled_weight": 0.0}
    write_record(run.folder / "recipe.json", record.pop("format_version"), record)
    train(tiny_plus(steps_per_epoch=20, batch_size=8, labeled_weight=0.0), off_centre, run.folder)
    pd.testing.assert_frame_equal(run.predictions(2), run.predictions(1))


def test_init_starts_from_an_earlier_run_that_never_saw_the_unseen(plus_run, off_centre, st_gp_run, tmp_path):
    recipe = tiny_plus(iterations=1, image_px=24)
    runs = [train(recipe, off_centre, tmp_path / name, init=init) for name, init in (("a", plus_run), ("b", None))]
    started, scratch = (run.scores().query("split == 'unseen'")["mae_px"].item() for run in runs)
    assert started < 0.6 * scratch
    with pytest.raises(UserError, match="init is"):
        train(recipe, off_centre, tmp_path / "a")
    with pytest.raises(UserError, match="not from st-gp to st-gp-plus"):
        train(recipe, off_centre, tmp_path / "c", init=st_gp_run)
    with pytest.raises(UserError, match="who is unseen in this data set"):
        train(recipe, folds_of_everyone(off_centre, 3, 0)[0], tmp_path / "c", init=plus_run)


def test_with_no_labels_it_learns_from_pog_and_gives_no_radius(small_cabin, tmp_path):
    dataset = with_labelled_people(Dataset.open(small_cabin / "dataset-with-landmarks"), 0, 0)
    run = train(tiny_plus(fov=90), dataset, tmp_path / "run")
    first, last = (read_table(each.train) for each in run.finished_iterations())
    assert (set(first["label_source"]), set(first["split"])) == ({"pog"}, {"set1", "set2", "set3"})
    assert (last["label_source"] == "pog").equals(last["split"] == "set3")
    assert dict(last.groupby("label_source")["weight"].mean()) == pytest.approx({"pog": 0.4 / 5, "model": 0.6})
    assert list(run.predictions()) == ["sample_id", "x", "y"]
    assert run.record()["data"]["road_camera"] == {"focal_px": 960, "estimated": False}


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
    assert points["radius_px"].isna().all()  # The camera is another than the model's.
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
    assert pd.read_csv(tmp_path / "fitted/frames.csv")["radius_px"].isna().all()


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
    run = train("st-gp-plus", off_centre, tmp_path / "run", weights=tmp_path, **sizes)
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
