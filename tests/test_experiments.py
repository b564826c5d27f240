"""The scripts in experiments/, and the commands that train."""

import json
import re
import runpy
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from builders import files_in
from dgaze_st import UserError, apply
from dgaze_st.evaluation import report
from dgaze_st.methods import recipes
from dgaze_st.methods.mtgls import settings, study
from dgaze_st.vision import face_models
from dgaze_st.workflows import demo

EXPERIMENTS = Path(__file__).parents[1] / "experiments"


@pytest.fixture
def run(monkeypatch, tmp_path, small_cabin):
    """Runs a script, or with None the command, in this process: in an empty folder, at tiny sizes."""
    shutil.copytree(small_cabin, tmp_path / "runs/synthetic")
    monkeypatch.chdir(tmp_path)
    # Drawing takes longer than such training. tests/evaluation/test_report.py checks the pictures.
    monkeypatch.setattr(report, "save_figure", lambda _, stem: stem.with_suffix(".png").touch())
    for presets in (recipe.presets for recipe in recipes().values()):
        monkeypatch.setitem(presets, "demo", presets["demo"] | {"epochs": 1, "steps_per_epoch": 2, "image_px": 8})

    def call(script, *arguments):
        monkeypatch.setattr(sys, "argv", ["program", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            if script:
                runpy.run_path(str(EXPERIMENTS / script), run_name="__main__")
            else:
                runpy.run_module("dgaze_st", run_name="__main__")
        assert stopped.value.code == 0

    return call


def methods(folder):
    return list(pd.read_csv(Path(folder) / "table_5_2.csv")["method"].unique())[:-2]


def test_the_demo_needs_no_model_file_and_its_page_shows_what_was_measured(run, capsys, monkeypatch):
    for name, value in {"DRIVER_COUNT": 4, "UNSEEN_COUNT": 1, "CLIP_FRAMES": 4, "TRIP_S": 2}.items():
        monkeypatch.setattr(demo, name, value)
    monkeypatch.setattr(face_models, "_find", lambda *_: pytest.fail("The demo looked for a model file."))
    run(None, "demo", "--out", "demo", "--iterations", 1, "--workers", 1)
    assert methods("demo/report")[2:] == ["ST-GP (1)", "ST-GP (NS 1)", "WS-GP (1)"]
    said, page = capsys.readouterr().out, Path("demo/index.html").read_text(encoding="utf-8")
    assert "SYNTHETIC" in said and said.endswith(f"Open {Path('demo/index.html')}\n")
    error_px = pd.read_csv("demo/st-gp-plus/metrics.csv").query("split == 'unseen'")["mae_px"].iloc[-1]
    assert f"ends with an error of {error_px:.0f} px" in page
    Path("demo/trip/overlay.mp4").rename("demo/trip/overlay_before_labels.mp4")  # As the labelling page does.
    assert all(Path("demo", link).is_file() for link in re.findall(r'(?:href|src)="(?!data:)([^"]+)', page))
    run(None, "label", "demo/trip", "--suggest", 3)
    assert len(pd.read_csv("demo/trip/suggestions.csv")) == 3
    with pytest.raises(UserError, match="--angles-file"):
        apply("demo/recording/driver.mp4", "bare", landmarks=False)


def test_each_script_writes_the_same_files_as_the_command(run, squares):
    options = [squares.folder, "--preset", "demo", "--iterations", 2, "--epochs", 5, "--steps", 1, "--fov", 80]
    for name in ("st-gp", "st-gp-ns", "ws-gp"):
        script = f"{name.replace('-', '_')}.py"
        run(script, *options, "--iteration", 1)
        assert not Path(f"runs/{name}/iteration_02").exists()
        run(script, *options)
        run(None, "train", name, *options, "--out", name)
        assert Path(f"runs/{name}/report/figure_5_2b.png").exists()
        shutil.rmtree(f"runs/{name}/report")
        assert files_in(Path("runs", name)) == files_in(Path(name))
    run("plot_mae.py", "runs/st-gp", "runs/st-gp-ns", "runs/ws-gp", "--out", "plots")
    assert methods("plots") == ["ST-GP (5)", "ST-GP (NS 5)", "WS-GP (5)"]


def test_a_script_with_no_data_set_runs_on_the_synthetic_cabin(run):
    run("st_gp_plus.py", "--iteration", 1)
    assert methods("runs/st-gp-plus/report") == ["ST-GP+ without pretraining"]


def test_the_epoch_study(run):
    run("epoch_study.py", "--epochs", 1, "--epochs", 2, "--iterations", 1)
    assert methods("runs/epoch-study/report") == ["ST-GP (1)", "ST-GP (2)"]


def test_the_whole_thesis_goes_on_where_it_stopped(run, capsys):
    run("baselines.py", "--out", "runs/thesis")
    capsys.readouterr()
    run("thesis.py", "--iterations", 1)
    assert capsys.readouterr().out.count("nothing is left to do") == 4
    table = pd.read_csv("runs/thesis/report/table_5_3.csv").set_index("method")
    assert list(table["published_test_px"].dropna()) == [190.71, 189.63, 190.5, 186.89, 182.67]
    assert table["unseen_mae_px"].notna().all()
    assert table.loc["TurkerGaze", "unseen_mae_px"] < table.loc["Answer the median", "unseen_mae_px"]
    run("calibration.py", "runs/thesis/turkergaze", "runs/synthetic/dataset-with-landmarks", "--draws", 1)
    assert "MAE after" in capsys.readouterr().out
    assert Path("runs/thesis/report/figure_5_3.png").exists()
    assert pd.read_csv("runs/thesis/pog/object_accuracy.csv")["accuracy"].min() > 0.7


def test_mtgls_and_its_studies(run, monkeypatch):
    small = replace(settings.PRETRAININGS["demo"], stages=0, patch_px=(8, 8), batch_size=4)
    monkeypatch.setitem(settings.PRETRAININGS, "demo", small)
    monkeypatch.setattr(study, "ABLATION", study.ABLATION[::7])
    run("mtgls.py", "--epochs", 1, "--steps", 2, "--all-labels")
    assert len(pd.read_csv("runs/mtgls/comparison.csv").dropna(subset="mae_px")) == 4
    assert list(pd.read_csv("runs/mtgls/table_4.csv")["published_cave_deg"]) == [3.4, 3.0]
    assert {path.stem for path in Path("runs/mtgls").glob("*.png")} == {
        "figure_3",
        "figure_4_arrows",
        "figure_4_features",
    }
    manifest = pd.read_csv("runs/synthetic/dataset-with-landmarks/manifest.csv").query("split == 'unseen'")
    for path in Path("runs/mtgls").glob("fold-*/*/*/iteration_01/predictions.csv"):
        assert not pd.read_csv(path)["sample_id"].isin(manifest["sample_id"]).any()
    run(None, "pretrain", "runs/synthetic/dataset", "--out", "encoder", "--preset", "demo", "--steps", 1, "--epochs", 1)
    run(None, "train", "mtgls-knn", "runs/synthetic/dataset", "--out", "knn", "--encoder", "encoder")
    assert not Path("knn/pretraining").exists()


def test_pog_reports_its_own_error(run, squares):
    run("pog.py", squares.folder, "--out", "no-boxes")
    assert not Path("no-boxes/object_accuracy.csv").exists()
    run("pog.py", "runs/synthetic/dataset", "--out", "pog")
    errors = pd.read_csv("pog/pog_metrics.csv").query("split == 'unseen'").set_index("predictor")["mae_px"]
    assert errors["pog customized"] < 0.6 * errors["median"]
    assert json.loads(Path("pog/pog.json").read_text())["correlation"]["x"] > 0.9
