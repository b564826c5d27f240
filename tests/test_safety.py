"""Limits, other people's files, and the user's own folders."""

import json
import shutil
import struct
import zlib

import keras
import numpy as np
import pytest

from builders import crop_table, drawn, tiny, write_video
from dgaze_st.core import limits, user_tables
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.dataset.objects import read_objects
from dgaze_st.dataset.prepare import prepare
from dgaze_st.evaluation.report import report
from dgaze_st.training import forecast
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.vision import video_file
from dgaze_st.workflows.apply import apply
from dgaze_st.workflows.calibrate import calibrate
from dgaze_st.workflows.pog import run_pog
from dgaze_st.workflows.train import train


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 20_000, 8, 2, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b""))
    (tmp_path / "t.csv").write_text("driver,image\na,a.png\n")
    with pytest.raises(UserError, match="30000x20000 pixels, over the limit of 210 million"):
        prepare(tmp_path / "t.csv", tmp_path / "out")


def test_a_huge_table_is_refused_before_it_is_parsed(tmp_path):
    with (tmp_path / "long.csv").open("wb") as file:
        file.truncate(limits.TABLE_BYTES + 1)
    (tmp_path / "wide.csv").write_text("driver" + ",a" * 20_000 + "\n" + "x\n" * 5000)
    for name, message in (("long.csv", "larger than 500 MB"), ("wide.csv", "60,000,000 cells")):
        with pytest.raises(UserError, match=message):
            user_tables.read_user_table(tmp_path / name, ["driver"])


def test_a_huge_video_mask_or_screen_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(video_file, "VIDEO_PIXELS", 480 * 360 - 1)
    with pytest.raises(UserError, match="480x360 pixels"):
        apply(write_video(tmp_path / "d.mp4", [drawn()]), tmp_path / "out")
    coco = {
        "categories": [{"id": 1, "name": "car"}],
        "images": [{"id": 1, "frame_id": 0, "width": 10**5, "height": 10**5}],
    }
    coco["annotations"] = [
        {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9], "segmentation": [[0, 0, 9, 0, 9, 9]]}
    ]
    (tmp_path / "o.json").write_text(json.dumps(coco))
    with pytest.raises(UserError, match="100000x100000 pixels"):
        read_objects(tmp_path / "o.json")
    with pytest.raises(UserError, match="up to 16384"):
        Screen.parse("1920x108000")


def test_a_run_too_large_for_the_memory_says_so_before_its_first_step(squares, tmp_path, monkeypatch):
    monkeypatch.setattr(forecast, "memory_limit_bytes", lambda: 10**7)
    with pytest.raises(UserError, match="GB of memory"):
        train(tiny("st-gp"), squares, tmp_path)
    assert not list(tmp_path.glob("*/history.csv"))


def test_a_model_that_holds_code_is_not_run(st_gp_run, squares, tmp_path):
    run, witness = shutil.copytree(st_gp_run.folder, tmp_path / "run"), str(tmp_path / "ran")
    layer = keras.layers.Lambda(lambda x, path=witness: (__import__("pathlib").Path(path).touch(), x)[1])
    keras.Sequential([keras.Input((8, 8, 3), name="face"), layer]).save(run / "iteration_03/model.keras")
    (tmp_path / "ran").unlink()
    with pytest.raises(UserError, match="not a model from dgaze_st"):
        TrainedModel.open(run).predict(squares.usable_rows())
    assert not (tmp_path / "ran").exists()


def test_pickled_labels_are_not_loaded(download, tmp_path):
    np.save(download / "road_view/trip1_out.npy", np.array([[1, 2], [3, 4]], object))
    with pytest.raises(UserError, match="as plain numbers"):
        prepare(download, tmp_path / "out")


def test_names_stay_in_the_folder_and_stay_text(tmp_path):
    names = ["../../up", "=1+1", "<b>|x", "C:\\con"]
    dataset = prepare(crop_table(tmp_path / "source", names, 10, clip="/.."), tmp_path / "a/b/data", unseen=names[1:3])
    report([train(tiny("ws-gp"), dataset, tmp_path / "run").folder], tmp_path / "report")
    assert [path.name for path in (tmp_path / "a").iterdir()] == ["b"]
    assert len(list((dataset.folder / "crops").rglob("*.png"))) == 40
    assert ",'=1+1," in (tmp_path / "report/error_by_driver.csv").read_text()
    assert r"\<b\>\|x" in (tmp_path / "report/report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name", ["dataset.json", "recipe.json", "apply.json", "pog.json", "report.md", "model.keras", "calibration.json"]
)
def test_a_users_own_file_of_one_of_our_names_is_never_replaced(name, squares, st_gp_run, tmp_path):
    table, clip, mine = (
        squares.folder.parent / "source/table.csv",
        write_video(tmp_path / "d.mp4", [drawn()]),
        tmp_path / "mine",
    )
    mine.mkdir()
    (mine / name).write_text('{"format_version": 1}')
    for command in (
        lambda: prepare(table, mine),
        lambda: train(tiny("st-gp"), squares, mine),
        lambda: apply(clip, mine),
        lambda: run_pog(squares, mine),
        lambda: report([st_gp_run.folder], mine),
        lambda: calibrate(table, st_gp_run.folder, mine, driver="a"),
    ):
        with pytest.raises(UserError, match="holds other files"):
            command()
    assert {path.name: path.read_text() for path in mine.iterdir()} == {name: '{"format_version": 1}'}


def test_a_newer_data_set_or_run_is_refused(squares, st_gp_run, tmp_path):
    for folder, record, read in (
        (squares.folder, "dataset.json", Dataset.open),
        (st_gp_run.folder, "recipe.json", TrainedModel.open),
    ):
        path = shutil.copytree(folder, tmp_path / folder.name) / record
        path.write_text(path.read_text().replace('"format_version": 2', '"format_version": 3'))
        with pytest.raises(UserError, match="format version 3; this release reads up to 2"):
            read(path.parent)
