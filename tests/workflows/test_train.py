import shutil
from dataclasses import replace
from pathlib import Path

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
from dgaze_st.training import fitting
from dgaze_st.workflows.train import train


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
    taught = read_table(st_gp_run.iteration(2).pseudo_labels).merge(third[:25], on=["sample_id", "x", "y", "face"])
    assert len(taught) == 25
    assert (squares.folder / taught["face"][0]).is_file()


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


def test_the_next_round_reads_edited_labels(after_one, squares):
    path = after_one.iteration(1).pseudo_labels
    edited = read_table(path).assign(x=12.5)[::-2]
    edited.to_csv(path, sep=";", decimal=",")
    train(tiny("st-gp"), squares, after_one.folder)
    taught = read_table(after_one.iteration(2).train).query("label_source == 'model'")
    assert set(taught["x"]) == {12.5}
    assert set(taught["sample_id"]) < set(edited["sample_id"])


def test_a_diverged_round_writes_no_labels(after_one, squares):
    path = after_one.iteration(1).pseudo_labels
    read_table(path).assign(x=3e38).to_csv(path)
    with pytest.raises(UserError, match="diverged"):
        train(tiny("st-gp"), squares, after_one.folder)
    assert not after_one.iteration(2).done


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
        train(tiny("st-gp"), replace(squares, data_hash="changed"), after_one.folder)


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
