import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pandas as pd
import pytest

from builders import crop_table, tiny
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import read_table
from dgaze_st.dataset.prepare import prepare
from dgaze_st.evaluation.report import report
from dgaze_st.methods import choose_recipe
from dgaze_st.training import fitting
from dgaze_st.training.fitting import write_history_of_one_fit
from dgaze_st.workflows.predict import predict
from dgaze_st.workflows.train import iterations, train, train_each


def csv_files(run):
    return {path.relative_to(run.folder).as_posix(): path.read_text() for path in run.folder.rglob("*.csv")}


@pytest.fixture
def after_one(st_gp_run, tmp_path):
    """A copy of the shared run as it was after its first iteration."""
    return Run(shutil.copytree(st_gp_run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("iteration_0[23]")))


def test_algorithm_1(st_gp_run, squares):
    first, second, third = (read_table(each.train) for each in st_gp_run.finished_iterations())
    assert first.value_counts(["split", "label_source"]).to_dict() == {("set3", "truth"): 10}
    assert third.value_counts(["split", "label_source"]).to_dict() == {("set1", "model"): 25, ("set2", "pog"): 8}
    assert third["sample_id"].is_unique
    assert set(second["sample_id"]) != set(third["sample_id"])
    written = read_table(st_gp_run.iteration(2).pseudo_labels)
    pd.testing.assert_frame_equal(written, third[list(written)])
    assert len(st_gp_run.predictions(2).merge(third[:25], on=["sample_id", "x", "y"])) == 25
    assert (squares.folder / written["face"][0]).is_file()


def test_algorithms_2_and_3(squares, tmp_path):
    no_sampling = read_table(train(tiny("st-gp-ns"), squares, tmp_path / "ns").iteration(2).train)
    assert no_sampling.value_counts(["split", "label_source"]).to_dict() == {
        ("set1", "model"): 25,
        ("set2", "model"): 25,
    }
    (only,) = train(tiny("ws-gp", epochs=5, steps_per_epoch=1), squares, tmp_path / "ws").finished_iterations()
    assert read_table(only.train).value_counts(["label_source", "weight"]).to_dict() == {
        ("pog", 0.1): 50,
        ("truth", 0.9): 10,
    }
    history = read_table(only.history)
    assert list(history["learning_rate"]) == [0.001] * 4 + [0.0005]
    assert (history["loss"] < 0.5 * history["mae_sum_px"]).all()


def test_the_metrics_are_those_of_the_saved_model(st_gp_run, squares):
    model = keras.saving.load_model(st_gp_run.iteration(3).model)
    assert not model.compiled
    truth = squares.manifest.query("split == 'unseen'")[["x", "y"]].to_numpy()
    colours = np.column_stack([truth // (8, 5), np.full(20, 90)]) / 255
    gaps = abs(model(np.broadcast_to(colours[:, None, None], (20, 8, 8, 3))).numpy() - truth)
    row = read_table(st_gp_run.metrics).query("iteration == 3 and split == 'unseen'").iloc[0]
    expected = [20, gaps.mean(), 2 * gaps.mean(), np.hypot(*gaps.T).mean()]
    assert list(row[["n", "mae_px", "mae_sum_px", "euclidean_px"]]) == pytest.approx(expected, abs=0.02)


def test_one_iteration_at_a_time_and_a_stop_in_the_middle_equal_a_run_at_once(
    st_gp_run, squares, tmp_path, monkeypatch
):
    save = fitting.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    recipe = tiny("st-gp", iterations=3)
    train(recipe, squares, tmp_path, iteration=1)
    monkeypatch.setattr(fitting, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, squares, tmp_path, iteration=2)
    train(recipe, squares, tmp_path, iteration=2)  # It would stop again if it repeated the first epoch.
    monkeypatch.undo()
    run = train(recipe, squares, tmp_path, iteration=3, keep_models=1)
    assert csv_files(run) == csv_files(st_gp_run)
    assert [each.model.exists() for each in run.finished_iterations()] == [False, False, True]


def test_a_large_network_is_saved_only_every_three_minutes(squares, tmp_path, monkeypatch):
    clock, saved = {"s": 0}, []

    def finish_an_epoch(*_):
        clock["s"] += 100

    monkeypatch.setattr(fitting, "_LARGE_PARAMETERS", 10)
    monkeypatch.setattr(fitting, "time", SimpleNamespace(monotonic=lambda: clock["s"]))
    monkeypatch.setattr(fitting, "write_table", finish_an_epoch)
    monkeypatch.setattr(fitting, "save_checkpoint", lambda _path, _model, epochs_done: saved.append(epochs_done))
    train(tiny("st-gp", iterations=1, epochs=6), squares, tmp_path)
    assert saved == [2, 4]


def test_epochs_do_not_seed_tensorflow_which_would_compile_the_step_again(squares, tmp_path, monkeypatch):
    seeds = []
    monkeypatch.setattr("tensorflow.random.set_seed", seeds.append)
    train(tiny("st-gp", iterations=1, epochs=4), squares, tmp_path)
    assert len(seeds) == 1


def test_another_seed_gives_another_result(st_gp_run, squares, tmp_path):
    other = train(tiny("st-gp", iterations=1), squares, tmp_path, seed=1)
    assert other.iteration(1).pseudo_labels.read_text() != st_gp_run.iteration(1).pseudo_labels.read_text()


def test_spoiling_all_truth_outside_set_3_changes_no_pseudo_label(st_gp_run, squares, tmp_path):
    spoiled = squares.manifest.copy()
    spoiled.loc[spoiled["split"] != "set3", ["x", "y"]] = 7.0
    run = train(tiny("st-gp"), replace(squares, manifest=spoiled), tmp_path)
    for number in (1, 2):
        assert run.iteration(number).pseudo_labels.read_text() == st_gp_run.iteration(number).pseudo_labels.read_text()
    assert read_table(run.metrics)["mae_px"][0] != read_table(st_gp_run.metrics)["mae_px"][0]


def test_the_next_round_trains_on_what_the_edited_file_says(after_one, squares):
    path = after_one.iteration(1).pseudo_labels
    written = read_table(path)
    (added, *_) = sorted(set(squares.manifest.query("split == 'set2'")["sample_id"]) - set(written["sample_id"]))
    edited = written.drop([0, 25])  # One of the model's rows, and one of PoG's.
    edited.loc[[1, 26], "x"] = 12.5
    edited.loc[[2, 27], ["x", "y"]] = np.nan
    edited.loc[99] = pd.Series({"sample_id": added, "x": 3.0, "y": 4.0})
    edited[::-1].to_csv(path, sep=";", decimal=",")
    train(tiny("st-gp"), squares, after_one.folder)
    taught, columns = read_table(after_one.iteration(2).train), ["sample_id", "x", "y"]
    assert taught[columns].to_numpy().tolist() == edited.dropna(subset="x")[columns].to_numpy().tolist()
    assert list(taught["label_source"]) == ["edited", *["model"] * 22, "edited", *["pog"] * 5, "edited"]

    train(tiny("st-gp"), squares, after_one.folder, iteration=2)
    edited.to_csv(path)  # Saved again, with the same points.
    train(tiny("st-gp"), squares, after_one.folder)
    edited[1:].to_csv(path)
    train(tiny("st-gp"), squares, after_one.folder, iteration=1)
    with pytest.raises(UserError, match="has been edited since iteration 2 was trained"):
        train(tiny("st-gp"), squares, after_one.folder, iteration=2)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("d/images/000000,1,2", "line 2: this sample is of an unseen"),
        ("a/images/000000,50000,2", "far off the 1920x1080"),
        ("", "nothing to train on"),
    ],
)
def test_an_edit_that_cannot_be_trained_on_is_refused(after_one, squares, row, message):
    after_one.iteration(1).pseudo_labels.write_text(f"sample_id,x,y\n{row}")
    with pytest.raises(UserError, match=message):
        train(tiny("st-gp"), squares, after_one.folder)


def test_a_run_of_format_version_1_goes_on_as_algorithm_1(after_one, st_gp_run, squares):
    """There, the file had the model's points for all of Sets 1 and 2."""
    files, record = after_one.iteration(1), after_one.record()
    expected = read_table(st_gp_run.iteration(2).train).set_index("sample_id")[["x", "y"]]
    old = after_one.predictions()[squares.manifest["split"].isin(["set1", "set2"])].set_index("sample_id")
    changed, deleted = expected.index[-2:]
    old, expected = old.drop(deleted), expected.drop(deleted)
    old.loc[changed] = expected.loc[changed] = 5.0
    old.to_csv(files.pseudo_labels)
    files.labels_as_written.unlink()
    settings = {name: value for name, value in record["settings"].items() if name not in ("fov_deg", "literal")}
    record |= {"format_version": 1, "settings": settings | {"network": "thesis_cnn", "parts": []}}
    (after_one.folder / "recipe.json").write_text(json.dumps(record))
    train(tiny("st-gp"), squares, after_one.folder)
    pd.testing.assert_frame_equal(read_table(after_one.iteration(2).train).set_index("sample_id")[["x", "y"]], expected)


def test_pogs_settings_reach_training(tmp_path):
    """Most faces look ahead, and the last ten 20 degrees to the right."""
    angles = {"pitch_deg": 0.0, "yaw_deg": np.repeat([0.0, 20], [30, 10])}
    dataset = prepare(crop_table(tmp_path / "source", ["a"], 40, x=np.nan, y=np.nan, **angles), tmp_path / "data")
    turn = np.radians(20)
    for number, (options, x) in enumerate(
        [
            ({"fov": 90}, 960 + 960 * np.tan(turn)),
            ({"fov": 120}, 960 + 960 / np.sqrt(3) * np.tan(turn)),
            ({"literal": True}, 960 * np.cos(turn) + 480 * np.sin(turn)),
        ]
    ):
        first = next(iterations("ws-gp", dataset, tmp_path / str(number), **options))
        assert first.recipe_labels()["x"].max() == pytest.approx(x, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"optimizer": "lion"}, "optimizer lion"),
        ({"epochs": 0}, "--epochs must be at least 1"),
        ({"epoch": 3}, "setting epoch"),
        ({"fov": float("nan")}, "--fov"),
        ({"forward": "ahead"}, "--forward"),
        ({"preset": "full"}, "thesis, quick, demo"),
        ({"iteration": 0}, "--iteration"),
    ],
)
def test_python_gets_the_command_lines_checks(squares, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        train("st-gp", squares, tmp_path, **options)


def test_a_diverged_round_writes_no_labels(squares, tmp_path):
    def learn(iteration):
        table = iteration.training_table(iteration.recipe_labels())
        model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(2)])
        model.compile(keras.optimizers.SGD(1e30), "mse")
        iteration.fit(model, table, lambda: (each for each in [(np.ones((1, 1)), np.full((1, 2), 9.0))] * 9))

    with pytest.raises(UserError, match="diverged in epoch 1"):
        train(replace(tiny("st-gp"), learn=learn), squares, tmp_path)
    assert not Run(tmp_path).iteration(1).done


@pytest.mark.parametrize(
    ("recipe", "options", "message"),
    [
        (tiny("st-gp", epochs=3), {}, "epochs is 2 there, not 3"),
        (tiny("st-gp-ns"), {}, "name is st-gp there, not st-gp-ns"),
        (tiny("st-gp"), {"seed": 5}, "seed is 0 there, not 5"),
        (tiny("st-gp"), {"iteration": 3}, "Run iteration 2 first"),
    ],
)
def test_other_settings_are_refused(after_one, squares, recipe, options, message):
    before = csv_files(after_one), after_one.record()
    with pytest.raises(UserError, match=message):
        train(recipe, squares, after_one.folder, **options)
    assert (csv_files(after_one), after_one.record()) == before


def test_other_data_is_refused(after_one, squares):
    with pytest.raises(UserError, match="other data"):
        train(tiny("st-gp"), replace(squares, manifest=squares.manifest.assign(pitch_deg=1.0)), after_one.folder)


def test_a_crop_that_is_lost_or_damaged_is_named(squares, tmp_path):
    dataset = Dataset.open(shutil.copytree(squares.folder, tmp_path / "data"))
    crop = Path(dataset.usable_rows().query("split == 'set1'")["face"].iloc[0])
    crop.write_text("damaged")
    with pytest.raises(UserError, match=f"{crop.name} is not an image"):
        train(tiny("ws-gp", batch_size=2, steps_per_epoch=30), dataset, tmp_path / "run")
    crop.unlink()
    with pytest.raises(UserError, match=f"{crop.name} is missing"):
        train(tiny("ws-gp"), dataset, tmp_path / "run")


def test_with_no_labels_at_all_pog_seeds_the_first_round(tmp_path, capsys):
    dataset = prepare(crop_table(tmp_path / "source", drivers=["a"], x=np.nan, y=np.nan), tmp_path / "data")
    run = train(tiny("st-gp-ns", iterations=1), dataset, tmp_path / "run")
    assert set(read_table(run.iteration(1).train)["label_source"]) == {"pog"}
    assert pd.read_csv(run.metrics).empty
    report([run.folder], tmp_path / "report")
    assert "Agreement with PoG" in capsys.readouterr().out
    assert "No new person was tested" in (tmp_path / "report/report.md").read_text(encoding="utf-8")


def test_a_method_that_needs_angles_says_so_before_it_trains(tmp_path):
    dataset = prepare(crop_table(tmp_path / "s", pitch_deg=np.nan, yaw_deg=np.nan), tmp_path / "data", landmarks=False)
    with pytest.raises(UserError, match="needs gaze angles"):
        train(tiny("st-gp"), dataset, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_the_network_learns(squares, tmp_path):
    run = train(tiny("ws-gp", epochs=6, steps_per_epoch=100, batch_size=16), squares, tmp_path)
    median = read_table(run.references).query("predictor == 'median' and split == 'unseen'")["mae_px"].item()
    assert read_table(run.metrics).query("split == 'unseen'")["mae_px"].item() < 0.5 * median


def test_a_shared_first_iteration_is_trained_once_and_changes_no_result(st_gp_run, squares, tmp_path, capsys):
    recipes = {"ns": tiny("st-gp-ns", iterations=1), "ws": tiny("ws-gp"), "st-gp": tiny("st-gp")}
    *_, copied = train_each(recipes, squares, tmp_path)
    assert capsys.readouterr().out.count("copied from there") == 1
    for name in ("iteration_01/pseudo_labels.csv", "iteration_02/predictions.csv"):
        assert (copied.folder / name).read_bytes() == (st_gp_run.folder / name).read_bytes()
    assert not tiny("st-gp").starts_like(tiny("st-gp-ns", epochs=3))
    alike = [tiny("st-gp-plus").starts_like(tiny("st-gp-plus", without=[part])) for part in ("unlabelled", "face")]
    assert alike == [True, False]


def test_a_run_from_before_the_batch_norm_setting_goes_on_without_it(squares, tmp_path):
    recipe = choose_recipe("st-gp-ns", "demo", epochs=1, steps=2, image_px=8, iterations=1)
    old = train(recipe, squares, tmp_path / "old", reestimate_batch_norms=False)
    assert not old.predictions().equals(train(recipe, squares, tmp_path / "new").predictions())
    record = old.record()
    del record["settings"]["reestimate_batch_norms"]
    (old.folder / "recipe.json").write_text(json.dumps(record | {"begun_in_format": 1}))
    for _ in range(2):
        train(recipe, squares, old.folder, iterations=2)
    assert (len(old.finished_iterations()), old.record()["settings"]["reestimate_batch_norms"]) == (2, None)


def constant_model(x, y):
    """A recipe whose network answers one point, whatever it sees."""

    def learn(iteration):
        table = iteration.training_table(iteration.recipe_labels())
        write_history_of_one_fit(iteration.files, table[["x", "y"]].to_numpy(), np.array([[x, y]]))
        last = keras.layers.Dense(2, kernel_initializer="zeros", bias_initializer=keras.initializers.Constant([x, y]))
        return keras.Sequential([keras.Input((8, 8, 3), name="face"), keras.layers.Flatten(), last])

    return replace(tiny("st-gp", iterations=1), learn=learn)


def test_points_far_off_the_screen_stop_the_run(squares, tmp_path):
    with pytest.raises(UserError, match="diverged in iteration 1: 100% of its points lie far off"):
        train(constant_model(4000, 540), squares, tmp_path)
    assert not list(tmp_path.rglob("pseudo_labels.csv"))


def test_a_model_no_better_than_the_median_is_marked_and_predict_says_it_first(squares, tmp_path, capsys):
    run = train(constant_model(1900, 20), squares, tmp_path / "run")
    assert "no better than" in capsys.readouterr().out.splitlines()[-1]
    predict(squares.folder.parent / "source/table.csv", run, tmp_path / "points.csv")
    assert capsys.readouterr().out.startswith("Warning: This model is no better than")
