import json
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

from dgaze_st.core.errors import UserError
from dgaze_st.evaluation.comparison import comparison_table, driver_interval
from dgaze_st.evaluation.conclusions import conclusions
from dgaze_st.evaluation.errors import fit_to_labels, point_errors
from dgaze_st.evaluation.qualitative import varied_rows
from dgaze_st.evaluation.report import report
from dgaze_st.evaluation.results import Results
from dgaze_st.evaluation.tables import error_table, latex, wide_table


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
    found = report(runs, tmp_path / "report")
    table = pd.read_csv(tmp_path / "report/table_5_2.csv").set_index("method")
    own = table.loc["ST-GP (2)"]
    assert own[["mae_px", "mae_px_sd", "seeds"]].to_numpy().tolist() == [[111, 10, 3], [112, 10, 3], [113, 10, 3]]
    points = squares.manifest.set_index("split")[["x", "y"]]
    median_error = abs(points.loc["unseen"] - points.loc["set3"].median()).mean(axis=None)
    assert table.loc["Answer the median", "mae_px"] == pytest.approx(median_error, abs=0.01)
    assert "112.0 ± 10.0" in (tmp_path / "report/table_5_1.md").read_text(encoding="utf-8")
    assert list(found.figures["figure_5_2b"].axes[0].lines[0].get_ydata()) == [111, 112, 113]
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
    assert np.isnan(driver_interval(np.array([100.0, 200, 150, 120]), np.full(4, 1000))).all()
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


@pytest.mark.parametrize(("epochs", "published"), [(50, {160.09}), (25, set()), (20, set())])
def test_a_published_figure_stands_only_beside_its_own_epochs(st_gp_run, tmp_path, epochs, published):
    results = Results.load([variant(st_gp_run, tmp_path / "run", 100, {"epochs": epochs})])
    table = error_table(results, "unseen")
    assert set(table["published_dgaze_mae_px"].dropna()) == published
    assert set(comparison_table(results)["published_unseen_px"].dropna()) == published
    assert ("Published (DGAZE, best of ten iterations)" in wide_table(table)) == bool(published)


def with_driver_errors(run, folder, by_iteration, **settings):
    """A copy of the run whose unseen drivers have these errors in its three iterations."""
    variant(run, folder, 0, settings)
    rows = [(n, "unseen", f"p{who}", 10, px) for n, each in enumerate(by_iteration, 1) for who, px in enumerate(each)]
    drivers = pd.DataFrame(rows, columns=["iteration", "split", "driver", "n", "mae_px"])
    drivers = drivers.assign(mae_sum_px=0.0, euclidean_px=0.0)
    drivers.to_csv(folder / "driver_metrics.csv", index=False)
    last = drivers.query("iteration == 3").rename(columns={"driver": "group"})
    last.assign(by="driver").to_csv(folder / "breakdown.csv", index=False)
    means = drivers.drop(columns="driver").groupby(["iteration", "split"], as_index=False).mean()
    means.to_csv(folder / "metrics.csv", index=False)
    return folder


def test_the_conclusions_follow_from_the_numbers(st_gp_run, tmp_path):
    base = np.array([100.0, 120, 140, 160, 180])
    helped = with_driver_errors(st_gp_run, tmp_path / "a", [base, base - 40, base - [8, 9, 10, 11, 12]])
    hurt = with_driver_errors(st_gp_run, tmp_path / "b", [base, base, np.add(base, [30, -30, 30, -30, 10])], epochs=7)
    text = " ".join(conclusions(Results.load([hurt, helped])))
    assert "On 5 unseen drivers, ST-GP (2) ends with the lowest MAE, 130.0 px; ST-GP (7) is next, with 142.0." in text
    assert "That lead is within noise" in text
    # By hand: -10 +- 2.776 * sqrt(2.5 / 5).
    assert (
        "Self-training lowered the MAE of ST-GP (2): 140.0 px in iteration 1, and 130.0 in iteration 3. That change is "
        "beyond noise (95% interval over drivers: -12.0 to -8.0 px). Its best iteration here is 2, with 100.0."
    ) in text
    assert (
        "raised the MAE of ST-GP (7): 140.0 px in iteration 1, and 142.0 in iteration 3. That change is within" in text
    )
    assert "With fewer than 5 drivers" in " ".join(conclusions(Results.load([st_gp_run])))


def test_the_fit_to_its_own_labels_shows_a_shrunken_range():
    labels = pd.DataFrame({"sample_id": list("abc"), "x": [0.0, 100, 200], "y": [0.0, 10, 20]})
    fit = fit_to_labels(labels.assign(x=[50.0, 110, 150])[::-1], labels)
    assert fit == pytest.approx(
        {"n": 3, "fit_mae_px": 110 / 6, "slope_x": 0.5, "slope_y": 1, "shift_x_px": 10 / 3, "shift_y_px": 0}, abs=1e-3
    )


def test_the_page_concludes_first_and_latex_keeps_names_as_text(st_gp_run, tmp_path):
    report(st_gp_run, tmp_path, format="latex")
    page = (tmp_path / "report.md").read_text(encoding="utf-8")
    places = [page.index(text) for text in ("ends with an MAE", "figure_5_2b.png", "Table 5.2.", "Slope in x")]
    assert places == sorted(places)
    assert "ST-GP (2) & " in (tmp_path / "table_5_2.tex").read_text(encoding="utf-8")
    row = latex(pd.DataFrame({"a": [r"[5%_\x]"], "b": ["1 ± 2"]}), "", "t").splitlines()[8]
    assert row == r"{[}5\%\_\textbackslash{}x{]} & 1 $\pm$ 2 \\"


def test_figure_5_3_has_varied_targets_even_where_most_are_alike():
    rng = np.random.default_rng(0)
    points = np.where(rng.random((600, 1)) < 0.7, 500, rng.uniform(0, 1000, (600, 2)))
    rows = pd.DataFrame(points, columns=["x", "y"]).assign(
        driver=np.arange(600) % 6, split=["set1"] * 400 + ["unseen"] * 200
    )
    chosen = varied_rows(rows)
    assert list(chosen["split"]) == ["set1"] * 4 + ["unseen"] * 2
    assert pdist(chosen[["x", "y"]]).min() > 150
    assert chosen["driver"].is_unique
