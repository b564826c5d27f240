import shutil
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

from builders import drawn, tiny_mtgls, tiny_plus, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import IterationFiles
from dgaze_st.core.tables import read_table
from dgaze_st.dataset.folds import person_folds
from dgaze_st.dataset.prepare import prepare
from dgaze_st.evaluation.report import report
from dgaze_st.gaze.directions import angle_between_deg, to_angles_deg, to_vectors
from dgaze_st.methods.mtgls.labels import NAMES
from dgaze_st.methods.mtgls.pretraining import fit_encoder, pretrain
from dgaze_st.methods.mtgls.settings import choose_pretraining
from dgaze_st.training import fitting
from dgaze_st.training.pretrained import read_tensors
from dgaze_st.training.resnet import torch_weights
from dgaze_st.vision.images import write_image
from dgaze_st.workflows.apply import apply
from dgaze_st.workflows.train import train

SMALL = {"stages": 1, "patch_px": (16, 24)}
TINY = choose_pretraining("demo", epochs=2, steps_per_epoch=2, batch_size=4, **SMALL)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Bare eye crops: a dark disc that moves with the gaze, a caruncle on the nose's side, and a skin per driver."""
    folder, rng = tmp_path_factory.mktemp("eyes"), np.random.default_rng(0)
    rows = pd.DataFrame(
        rng.uniform((-10, -20), (10, 20), (240, 2)).round(1), columns=["gaze_pitch_deg", "gaze_yaw_deg"]
    )
    y, x = np.mgrid[:64, :64] - 31.5
    for number, (pitch, yaw) in enumerate(rows.to_numpy()):
        for name, nose in (("left_eye", -20), ("right_eye", 20)):
            eye = np.where((x / 22) ** 2 + (y / 12) ** 2 < 1, 240, 120 + number // 60 * 15)
            eye[np.hypot(x - nose, y) < 4] = 90
            eye[np.hypot(x + yaw / 2, y + 2 + pitch / 2) < 6] = 20
            write_image(folder / f"{number}{name}.png", np.dstack([eye.astype(np.uint8)] * 3))
            rows.loc[number, name] = f"{number}{name}.png"
    rows = rows.assign(face=rows["left_eye"], driver=np.repeat(list("abcd"), 60))
    rows = rows.assign(x=960 + 40 * rows["gaze_yaw_deg"], y=540 - 40 * rows["gaze_pitch_deg"])
    rows["zone"] = np.where(rows["gaze_yaw_deg"] > 0, "01", "=left")
    rows["split"] = np.where(rows["driver"] == "d", "unseen", np.resize(["set1", "set3"], 240))
    rows.to_csv(folder / "table.csv", index=False)
    return folder / "table.csv"


@pytest.fixture(scope="module")
def eyes(table):
    return prepare(table, table.parent / "data")


@pytest.fixture(scope="module")
def encoder(eyes):
    return pretrain(eyes, eyes.folder.with_name("encoder"), "demo", epochs=1, steps=300, **SMALL)


def test_a_trial_run_of_ten_steps_is_not_taken_for_diverged(eyes, tmp_path):
    run = train("mtgls-finetune", eyes, tmp_path, preset="demo", epochs=1, steps=10)
    assert run.scores().query("split == 'unseen'")["mae_px"].item() < 1000


@pytest.mark.parametrize("name", ["probe", "finetune", "knn"])
def test_each_recipe_learns_all_three_targets(name, eyes, encoder, tmp_path):
    run = train(tiny_mtgls(name, steps_per_epoch=200, batch_size=16), eyes, tmp_path / "run", encoder=encoder.parent)
    assert read_table(run.metrics).query("split == 'unseen'")["mae_px"].item() < 150  # The median has 300.
    both = eyes.manifest.query("split == 'unseen'").merge(read_table(run.iteration(1).predictions), on="sample_id")
    gaps = np.hypot(
        both["gaze_pitch_deg_x"] - both["gaze_pitch_deg_y"], both["gaze_yaw_deg_x"] - both["gaze_yaw_deg_y"]
    )
    assert read_table(run.direction_metrics).query("split == 'unseen'")["error_deg"].item() == pytest.approx(
        gaps.mean(), rel=0.02
    )
    assert gaps.mean() < 6
    right = (both["zone_x"] == both["zone_y"]).mean()
    assert read_table(run.zone_metrics).query("split == 'unseen'")["accuracy"].item() == pytest.approx(right, abs=1e-3)
    assert right > 0.8

    trained = torch_weights(keras.saving.load_model(run.iteration(1).model).get_layer("encoder"))
    frozen = all(np.array_equal(value, trained[key]) for key, value in read_tensors(encoder).items())
    assert frozen == (name != "finetune")
    apply(write_video(tmp_path / "d.mp4", [drawn()] * 2), tmp_path / "trip", model=run.folder)
    assert set(read_table(tmp_path / "trip/frames.csv")["zone"]) <= {"01", "'=left"}


def test_pseudo_gaze_follows_the_true_gaze_in_both_eyes(eyes, encoder):
    labels = read_table(encoder.with_name("labels.csv")).merge(eyes.manifest)
    assert set(labels["driver"]) == {"a", "b", "c"}
    assert labels["gaze_right"].corr(labels["gaze_yaw_deg"]) > 0.9
    assert labels["gaze_up"].corr(labels["gaze_pitch_deg"]) > 0.8
    assert labels[["yaw", "distance_learned"]].isna().all(axis=None)


def test_learned_labels_end_nearer_the_truth_than_they_began(eyes, tmp_path):
    rows = eyes.usable_rows()[:120]
    truth = rows[["gaze_pitch_deg", "gaze_yaw_deg"]].to_numpy().repeat(2, axis=0)
    noisy = np.full((len(truth), len(NAMES)), np.nan, np.float32)
    noisy[:, :3] = to_vectors(truth + np.random.default_rng(0).normal(0, 8, truth.shape))
    settings = choose_pretraining("demo", epochs=1, steps_per_epoch=400, **SMALL)
    _, learned = fit_encoder(rows, noisy, settings, IterationFiles(0, tmp_path), 0)
    before, after = (angle_between_deg(to_angles_deg(each[:, :3]), truth).mean() for each in (noisy, learned))
    print(f"The labels' error: {before:.1f} degrees before, {after:.1f} after")
    assert after < 0.7 * before


def test_pre_training_resumes_and_sees_no_truth_and_no_unseen_driver(eyes, tmp_path, monkeypatch):
    whole = pretrain(eyes, tmp_path / "whole", TINY)
    spoiled = eyes.manifest.assign(x=1.0, y=2.0, gaze_yaw_deg=3.0, zone="z")
    spoiled.loc[spoiled["split"] == "unseen", ["face", "left_eye", "right_eye"]] = "dataset.json"  # No image.
    save = fitting.save_checkpoint

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        pretrain(replace(eyes, manifest=spoiled), tmp_path / "stopped", TINY)
    stopped = pretrain(replace(eyes, manifest=spoiled), tmp_path / "stopped", TINY)
    for name in ("encoder.safetensors", "history.csv", "labels.csv"):
        assert stopped.with_name(name).read_bytes() == whole.with_name(name).read_bytes()
    with pytest.raises(UserError, match="epochs is 2 there"):
        pretrain(eyes, tmp_path / "whole", TINY, epochs=3)


def test_other_weights_of_the_same_name_are_refused(eyes, encoder, tmp_path):
    start = Path(shutil.copy(encoder, tmp_path / "start.safetensors"))
    pretrain(eyes, tmp_path / "out", TINY, epochs=1, weights=start)
    save_file({key: value + 1 for key, value in read_tensors(encoder).items()}, start)
    with pytest.raises(UserError, match="other settings: weights"):
        pretrain(eyes, tmp_path / "out", TINY, epochs=1, weights=start)


def test_an_encoder_that_saw_an_unseen_driver_is_refused(eyes, encoder, tmp_path):
    fold = person_folds(eyes, 3, 0)[0]
    assert fold.manifest.groupby("split")["driver"].nunique().to_dict() == {"set1": 2, "set3": 2, "unseen": 1}
    for recipe, given in ((tiny_mtgls("knn"), {"encoder": encoder}), (tiny_plus(), {"weights": encoder})):
        with pytest.raises(UserError, match="who is unseen"):
            train(recipe, fold, tmp_path, **given)


def test_zones_alone_are_enough_and_a_run_pre_trains_by_itself(table, tmp_path, capsys):
    source = shutil.copytree(table.parent, tmp_path / "source", ignore=shutil.ignore_patterns("data", "encoder"))
    rows = read_table(table)[["driver", "face", "left_eye", "right_eye", "zone"]]
    rows.assign(zone=rows["zone"].where(rows.index % 2 == 0)).to_csv(source / "table.csv", index=False)
    dataset = prepare(source / "table.csv", tmp_path / "data", unseen=["d"])
    assert (dataset.manifest["split"] == "set3").sum() == 90
    run = train(tiny_mtgls("knn", pretraining=TINY), dataset, tmp_path / "run")
    assert (run.pretraining / "encoder.safetensors").exists()
    assert read_table(run.confusion).query("split == 'unseen'")["n"].sum() == 30
    report([run.folder], tmp_path / "report")
    assert "Gaze zone" in capsys.readouterr().out
    assert len(list((tmp_path / "report").glob("confusion_*.png"))) == 1
