import json
import shutil

import numpy as np
import pandas as pd
import pytest

from dgaze_st.core.errors import UserError
from dgaze_st.evaluation.comparison import driver_interval
from dgaze_st.evaluation.errors import point_errors
from dgaze_st.evaluation.figures import mae_by_iteration
from dgaze_st.evaluation.report import report
from dgaze_st.evaluation.results import Results
from dgaze_st.evaluation.tables import error_table, wide_table


def variant(run, folder, mae_px, settings=None, **record):
    shutil.copytree(run.folder, folder, ignore=shutil.ignore_patterns("*.keras"))
    changed = run.record() | record
    changed["settings"] |= settings or {}
    (folder / "recipe.json").write_text(json.dumps(changed))
    metrics = pd.read_csv(run.metrics)
    metrics.assign(mae_px=mae_px + metrics["iteration"]).to_csv(folder / "metrics.csv", index=False)
    return folder


def test_the_three_errors():
    errors = point_errors(np.array([[3.0, 4], [0, 0]]), np.array([[0.0, 0], [6, -8]]))
    assert errors == {"mae_px": 5.25, "mae_sum_px": 10.5, "euclidean_px": 7.5}


def test_seeds_are_averaged_with_their_spread(st_gp_run, squares, tmp_path):
    runs = [variant(st_gp_run, tmp_path / str(seed), 100 + 10 * seed, seed=seed) for seed in range(3)]
    results = report(runs, tmp_path / "report")
    table = pd.read_csv(tmp_path / "report/table_5_2.csv").set_index("method")
    own = table.loc["ST-GP (2)"]
    assert own[["mae_px", "mae_px_sd", "seeds"]].to_numpy().tolist() == [[111, 10, 3], [112, 10, 3], [113, 10, 3]]
    assert set(own["published_dgaze_mae_px"]) == {160.09}
    points = squares.manifest.set_index("split")[["x", "y"]]
    median_error = abs(points.loc["unseen"] - points.loc["set3"].median()).mean(axis=None)
    assert table.loc["Answer the median", "mae_px"] == pytest.approx(median_error, abs=0.01)
    assert "112.0 ± 10.0" in (tmp_path / "report/table_5_1.md").read_text(encoding="utf-8")
    assert list(mae_by_iteration(results, "unseen").axes[0].lines[0].get_ydata()) == [111, 112, 113]
    for name in ("5_1a", "5_1b", "5_2a", "5_2b"):
        assert (tmp_path / f"report/figure_{name}.png").read_bytes().startswith(b"\x89PNG")
        assert (tmp_path / f"report/figure_{name}.pdf").read_bytes().startswith(b"%PDF")


def test_runs_with_other_settings_are_not_averaged(st_gp_run, tmp_path):
    other = variant(st_gp_run, tmp_path / "other", 0, {"forward": "generalized"}, seed=1)
    methods = list(Results.load([st_gp_run.folder, other]).methods)
    assert methods == ["ST-GP (2), forward customized", "ST-GP (2), forward generalized"]


@pytest.mark.parametrize(
    ("record", "message"), [({"data_hash": "x"}, "different data"), ({}, "same settings and seed")]
)
def test_runs_that_cannot_be_compared_are_refused(st_gp_run, tmp_path, record, message):
    with pytest.raises(UserError, match=message):
        Results.load([st_gp_run.folder, variant(st_gp_run, tmp_path / "other", 0, **record)])


def test_the_interval_resamples_drivers():
    assert driver_interval(np.array([100.0, 200]), np.array([1000, 1000])) == (100, 200)
    errors = np.random.default_rng(0).normal(100, 20, 400)
    low, high = driver_interval(errors, np.full(400, 50))
    assert (high - low) / 2 == pytest.approx(1.96 * errors.std() / 20, rel=0.1)


def test_errors_by_region_and_by_a_column_added_after_training(st_gp_run, squares, tmp_path):
    manifest = squares.manifest.assign(Glasses=np.where(squares.manifest["x"] < 640, "=yes", "a|<b>"))
    manifest.to_csv(shutil.copytree(squares.folder, tmp_path / "moved") / "manifest.csv", index=False)
    report([st_gp_run.folder], tmp_path / "report", by=["Glasses"], dataset=tmp_path / "moved")
    truth = manifest.query("split == 'unseen' and x < 640").set_index("sample_id")[["x", "y"]]
    gaps = abs(pd.read_csv(st_gp_run.iteration(3).predictions, index_col=0).loc[truth.index] - truth)
    (path,) = (tmp_path / "report").glob("error_by_Glasses*.csv")
    by_glasses = pd.read_csv(path, index_col=[0, 1])["ST-GP (2)"]
    assert by_glasses["unseen", "'=yes"] == pytest.approx(gaps.mean(axis=None), abs=0.06)
    by_region = pd.read_csv(tmp_path / "report/error_by_region.csv", index_col=[0, 1])["ST-GP (2)"]
    assert by_region["unseen", "top left"] == pytest.approx(gaps[truth["y"] < 360].mean(axis=None), abs=0.06)
    assert r"a\|\<b\>" in (tmp_path / "report/report.md").read_text(encoding="utf-8")

    (tmp_path / "report/mine.csv").touch()
    report([st_gp_run.folder], tmp_path / "report")
    assert (path.exists(), (tmp_path / "report/mine.csv").exists()) == (False, True)


@pytest.mark.parametrize(("ended", "final"), [(True, "152.5 ± 70.0"), (False, "152.0 ± 70.7")])
def test_a_seed_with_fewer_iterations_stays_in_the_final_mean(st_gp_run, tmp_path, ended, final):
    runs = [variant(st_gp_run, tmp_path / str(seed), 100 + 100 * seed, seed=seed) for seed in range(2)]
    shutil.rmtree(runs[1] / "iteration_03")
    pd.read_csv(runs[1] / "metrics.csv").query("iteration < 3").to_csv(runs[1] / "metrics.csv", index=False)
    (runs[1] / "iteration_02/validation.json").write_text(json.dumps({"final": ended}))
    assert wide_table(error_table(Results.load(runs), "unseen"))["Final MAE"][0] == final
