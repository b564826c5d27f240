"""One drive gives the same glances, and the same data set, however the cameras saved it."""

import cameras
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from builders import drawn
from dgaze_st.cli.main import app
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision.images import resize
from dgaze_st.workflows import objects
from dgaze_st.workflows.apply import apply

AHEAD, LEFT = (resize(each, (320, 240)) for each in (drawn(), drawn(0, -35, (0, -20, 0))))
DRIVE = [AHEAD] * 10 + [LEFT] * 8 + [AHEAD] * 6
RATE_HZ = 10
LOSSLESS = {suffix: [cameras.LOSSLESS] for suffix in (".mp4", ".mkv", ".ts", ".avi", ".h264")}


def results(out):
    glances = pd.read_csv(out / "glances.csv").query("kind == 'glance' and not on_road")
    return pd.read_csv(out / "frames.csv"), glances[["area", "start_s", "end_s"]].to_numpy().tolist()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    video = cameras.write_tracks(tmp_path_factory.mktemp("plain") / "v.mp4", [DRIVE], RATE_HZ, codec=cameras.LOSSLESS)
    apply(video, video.parent / "out")
    frames, glances = results(video.parent / "out")
    assert glances == [["left", 1.0, 1.8]]
    return frames, glances


@pytest.mark.parametrize("seed", range(3))
def test_random_files_tracks_and_clocks_give_the_same_frames_times_and_glances(plain, tmp_path, seed):
    source, settings = cameras.save_at_random(np.random.default_rng(seed), tmp_path / "card", DRIVE, RATE_HZ, LOSSLESS)
    options = [f"--{name}" + f"={value}" * (value is not True) for name, value in settings.items() if value]
    outcome = CliRunner().invoke(app, ["apply", str(source), "--out", str(tmp_path / "out"), *options])
    assert outcome.exit_code == 0, outcome.exception
    frames, glances = results(tmp_path / "out")
    assert glances == plain[1]
    columns = ["frame", "time_s", "status", "area"]
    pd.testing.assert_frame_equal(frames[columns], plain[0][columns])
    # The encoder halves the colours' resolution after the picture is turned, so the pixels differ a little.
    np.testing.assert_allclose(frames[["yaw_deg", "pitch_deg"]], plain[0][["yaw_deg", "pitch_deg"]], atol=0.75)


def test_a_gap_between_the_files_of_a_trip_is_in_no_glance(tmp_path):
    for name, images, start_s in (("1.ts", DRIVE[:14], 0), ("2.ts", DRIVE[14:], 61.4)):
        cameras.write_tracks(tmp_path / name, [images], RATE_HZ, start_s, cameras.LOSSLESS)
    (tmp_path / "trips.csv").write_text("trip,driver_video,condition\nmon,2.ts,wet\nmon,1.ts,wet\n")
    summary = apply(tmp_path / "trips.csv", tmp_path / "out", workers=1).iloc[0]
    assert results(tmp_path / "out/trips/mon")[1] == [["left", 1.0, 1.4], ["left", 61.4, 61.8]]
    assert (summary["share_unknown"], summary["condition"]) == (pytest.approx(60 / 62.4, abs=1e-3), "wet")
    assert "60.0 s in 1 gap" in summary["notes"]


def test_prepare_reads_a_folder_of_frames(tmp_path):
    folder = cameras.write_frames(tmp_path / "ana", [each[::-1, ::-1] for each in DRIVE[5:17]])
    manifest = prepare(folder, tmp_path / "data", fps=4, turn=180, workers=1).manifest
    assert manifest[["driver", "time_s", "status"]].to_numpy().tolist() == [["ana", n / 4, "ok"] for n in range(12)]


def test_objects_are_found_on_the_chosen_track_of_a_run_of_files(tmp_path, monkeypatch):
    def detect(image, threshold):
        box = {"xmin": 0, "ymin": 0, "xmax": image.width, "ymax": image.height}
        return [{"label": f"sign {cameras.number_on(np.asarray(image))}", "score": 1, "box": box}]

    monkeypatch.setattr(objects, "_load_detector", lambda name: detect)
    for part in range(2):
        cameras.write_tracks(tmp_path / f"card/{part}.mp4", [DRIVE[:4], cameras.numbered(4, 4 * part)], RATE_HZ)
    found = objects.detect_objects(tmp_path / "card", tmp_path / "objects.csv", every_s=0.3, track=2)
    assert found[["frame", "last_frame", "class", "x2"]].to_numpy().tolist() == [
        [0, 1, "sign 0", 64],
        [2, 4, "sign 3", 64],
        [5, 7, "sign 6", 64],
    ]
