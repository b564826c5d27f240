"""The commands, run through the command line in this process."""

import shutil
import sys
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest

from builders import python, write_video
from dgaze_st.cli.main import main
from dgaze_st.cli.running import run_app
from dgaze_st.core.tables import read_table
from dgaze_st.workflows import objects

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture
def command(monkeypatch, tmp_path):
    """Returns 0, or the line of the error."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        monkeypatch.setattr(sys, "argv", ["dgaze-st", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code

    return call


@pytest.fixture
def table(tmp_path):
    """The stored run's crops, last first, each labelled with the point that the run stored for it."""
    shutil.copytree(STORED / "version_1", tmp_path, dirs_exist_ok=True)
    crops = read_table(tmp_path / "dataset/manifest.csv")[["driver", "face", "left_eye", "right_eye"]]
    rows = crops.join(read_table(tmp_path / "run/iteration_01/predictions.csv")[["x", "y"]])[::-1]
    rows.to_csv(tmp_path / "dataset/table.csv", index=False)
    return rows


def test_predict_gives_each_row_its_point_and_replaces_no_file(command, table, capsys):
    arguments = ["predict", "dataset/table.csv", "--model", "run", "--out", "points.csv"]
    assert command(*arguments) == 0
    points = read_table(Path("points.csv"))
    assert (list(points["image"]), list(points["driver"])) == (list(table["face"]), list(table["driver"]))
    np.testing.assert_allclose(points[["x", "y"]], table[["x", "y"]], atol=0.1)
    assert "MAE on the 8 labelled rows: 0.0 px" in capsys.readouterr().out
    assert "points.csv exists already" in command(*arguments)


def test_calibrate_learns_a_drivers_offset_and_checks_the_labels(command, table):
    arguments = ["calibrate", "dataset/table.csv", "--model", "run", "--out", "fitted"]
    table.assign(x=table["x"] / 1920, y=table["y"] / 1080).to_csv("dataset/table.csv", index=False)
    assert "Choose with --driver from: NA, 007" in command(*arguments)
    assert "between 0 and 1" in command(*arguments, "--driver", "007")
    shifted = table.assign(x=table["x"] + 300).query("driver == '007'")
    pd.concat([shifted] * 5).to_csv("dataset/table.csv", index=False)
    assert command(*arguments) == 0
    assert command("predict", "dataset/table.csv", "--model", "fitted", "--out", "after") == 0
    np.testing.assert_allclose(read_table(Path("after/predictions.csv"))[["x", "y"]][:6], shifted[["x", "y"]], atol=30)
    assert "holds a calibration already" in command(*arguments)


def test_objects_looks_at_the_chosen_region_and_gives_every_frame_a_box(command, monkeypatch):
    def find_the_white_square(picture, threshold):
        left, top, width, height = cv2.boundingRect((np.asarray(picture)[..., 0] > 128).astype(np.uint8))
        box = {"xmin": left, "ymin": top, "xmax": left + width, "ymax": top + height}
        return [{"label": "car", "score": threshold, "box": box}]

    monkeypatch.setattr(objects, "_load_detector", lambda _: find_the_white_square)
    frames = np.zeros((10, 64, 256, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[16:32, 128 + 8 * number : 144 + 8 * number] = 255
    write_video(Path("road.mp4"), frames)
    assert command("objects", "road.mp4", "--region", "right", "--min-score", 0.5) == 0
    boxes = read_table(Path("objects.csv"))
    assert boxes.drop(columns="time_s").to_numpy().tolist() == [
        [0, 2, "car", 0.5, 0, 16, 16, 32],
        [3, 9, "car", 0.5, 40, 16, 56, 32],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("apply --smoothing-s inf", "--smoothing-s must be a finite number"),
        ("apply --offset nan", "--offset must be a finite number"),
        ("apply --fov nan", "--fov must be a finite number"),
        ("apply --weights run", "goes with --angles l2cs"),
        ("apply --workers 0", "--workers must be at least 1"),
        ("apply --road-turn 45", "45"),
        ("prepare --seed -1", "--seed must be from 0"),
        ("prepare --faces mesh --no-landmarks", "does not go with --faces mesh"),
        ("objects --every-s nan", "--every-s must be a finite number"),
    ],
)
def test_a_wrong_value_ends_in_one_line(command, arguments, message):
    line = command(*arguments.split(), STORED / "version_1_trips/study/a.mp4", "--out", "out")
    assert (line.startswith("Error: "), message in line, "\n" in line) == (True, True, False)


def tensorflow_runs_out():
    import tensorflow as tf

    try:
        tf.zeros((2**20, 2**20, 2**10)).numpy()
    except Exception as error:
        raise RuntimeError("Keras wraps the errors of a layer in its own.") from error


def a_library_does_not_fit():
    raise ImportError("libtensorflow_framework.so.2: failed to map segment from shared object")


@pytest.mark.parametrize(
    "work",
    [
        tensorflow_runs_out,
        a_library_does_not_fit,
        lambda: np.zeros(2**60, np.uint8),
        lambda: cv2.resize(np.zeros((1, 1, 4)), (2**24, 2**24)),
    ],
)
def test_running_out_of_memory_ends_in_one_line_whichever_library_says_it(work):
    with pytest.raises(SystemExit, match=r"^Error: the memory ran out\.[^\n]*$"):
        run_app(work)


def test_a_fault_of_ours_keeps_its_traceback():
    with pytest.raises(ZeroDivisionError):
        run_app(lambda: 1 / 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prepare", "nothing.csv"], "There is no file nothing.csv"),
        (["prepare", "."], "is not a DGAZE folder"),
        (["prepare", ".", "--screen", "wide"], "'wide'"),
        (["train", "st-gq", "."], "no recipe 'st-gq'"),
        (["train", "st-gp", "."], "is not a data set"),
        (["report", "."], "is not a run"),
    ],
)
def test_a_mistake_ends_in_one_plain_line(command, arguments, message):
    (line,) = command(*arguments, "--out", "out").splitlines()
    assert (line.startswith("Error: "), message in line) == (True, True)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
@pytest.mark.parametrize(("cap_gb", "library"), [(0.6, "NumPy and OpenCV"), (2.5, "TensorFlow")])
def test_a_memory_cap_under_which_a_library_would_crash_ends_in_one_line(cap_gb, library):
    cap = f"import resource; resource.setrlimit(resource.RLIMIT_AS, ({cap_gb * 1e9:.0f},) * 2)"
    load = "from dgaze_st.cli.running import run_app; from dgaze_st import load_keras; run_app(load_keras)"
    result = python("-c", f"{cap}; {load}")
    (line,) = result.stderr.splitlines()
    assert (result.returncode, line.startswith(f"Error: Loading {library} needs")) == (1, True)
