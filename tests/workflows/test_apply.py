import errno
import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pandas as pd
import pytest

from builders import DRIVER, drawn, tiny, write_video
from dgaze_st.core.choices import Recentre
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import read_table
from dgaze_st.dataset.prepare import prepare
from dgaze_st.trips import measuring, overlay
from dgaze_st.vision.images import resize
from dgaze_st.vision.video import Video
from dgaze_st.workflows.apply import apply
from dgaze_st.workflows.train import train

BLACK = np.zeros_like(drawn())
# Ahead, a blink, ahead, the driver's right, ahead, no face, ahead.
LOOKS = [drawn()] * 12 + [drawn(lids=0)] * 3 + [drawn()] * 10 + [drawn(0, 28, (0, 12, 0))] * 10
LOOKS += [drawn()] * 10 + [BLACK] * 15 + [drawn()] * 5


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("trip") / "driver.mp4", LOOKS)


@pytest.fixture(scope="module")
def plain(video):
    apply(video, video.parent / "out")
    return frames_in(video.parent / "out")


@pytest.fixture(scope="module")
def cabin_run(small_cabin, tmp_path_factory):
    return train(tiny("st-gp", iterations=1, image_px=16), small_cabin / "dataset", tmp_path_factory.mktemp("run"))


def frames_in(folder):
    return pd.read_csv(folder / "frames.csv")


def test_every_frame_has_a_row_and_only_good_ones_a_point(plain, video):
    assert list(plain["frame"]) == list(range(65))
    assert list(plain["status"]) == ["ok"] * 12 + ["blink"] * 3 + ["ok"] * 30 + ["no_face"] * 15 + ["ok"] * 5
    assert (
        plain[["x", "y", "pitch_deg", "yaw_deg", "x_smooth"]].isna().eq(plain["status"] != "ok", axis=0).all(axis=None)
    )
    assert list(plain.loc[5, ["x", "y"]]) == pytest.approx([960, 540], abs=40)
    assert plain["x"][30] > 1300  # The pupils moved to the image's left.
    found = pd.read_csv(video.parent / "out/glances.csv").query("kind == 'glance' and not on_road")
    assert found[["area", "start_s", "end_s"]].to_numpy().tolist() == [["right", 1.0, 1.4]]
    summary = pd.read_csv(video.parent / "out/summary.csv").iloc[0]
    assert list(summary[["eyes_off_road_s", "share_unknown"]]) == pytest.approx([0.4, 18 / 65], abs=1e-3)


def test_the_same_clip_twice_as_large_and_turned_with_a_road_video_at_half_size(plain, tmp_path):
    images = [np.rot90(resize(image, (960, 720)), -1) for image in LOOKS[:45]]
    write_video(tmp_path / "d.mp4", images, adjust=lambda stream: stream.set_display_rotation(90))
    write_video(tmp_path / "r.mp4", [np.zeros((540, 960, 3), np.uint8)] * 2)
    apply(tmp_path / "d.mp4", tmp_path / "out", road=tmp_path / "r.mp4")
    frames = frames_in(tmp_path / "out")
    for name, scale, tolerance in (("yaw_deg", 1, 2), ("pitch_deg", 1, 2), ("x", 2, 40), ("y", 2, 40)):
        assert (scale * frames[name] - plain[name]).abs().mean() < tolerance


def test_cameras_at_different_rates_pair_by_time_and_the_overlay_shows_it(video, tmp_path):
    greys = [np.full((90, 160, 3), 10 * number, np.uint8) for number in range(22)]
    road = write_video(tmp_path / "r.mkv", greys, times_s=3 + np.arange(22) / 10)
    apply(video, tmp_path / "out", road=road, offset_s=-0.2, overlay=True)
    frames = frames_in(tmp_path / "out")
    np.testing.assert_array_equal(frames["road_frame"][[0, 5, 30, 33, 55, 64]], [np.nan, 0, 10, 11, 20, np.nan])
    with av.open(str(tmp_path / "out/overlay.mp4")) as container:
        assert container.streams.video[0].cctx.name == "h264"
    shown = [frame.rgb() for frame in Video(tmp_path / "out/overlay.mp4")]
    assert len(shown) == 65
    assert [int(shown[number][-5, -5, 0]) for number in (30, 55)] == pytest.approx([100, 200], abs=4)
    x, y = (frames.loc[30, ["x_smooth", "y_smooth"]] * 6).round().astype(int)
    assert shown[30][y, 720 + x].tolist() == pytest.approx([255, 40, 40], abs=30)


def test_with_no_road_video_the_overlay_is_the_driver_alone_and_segments_get_their_rows(tmp_path):
    (tmp_path / "tasks.csv").write_text("name,start_s,end_s\nradio,0.4,0.6\n")
    path = write_video(tmp_path / "d.mp4", LOOKS[15:45])
    apply(path, tmp_path / "out", overlay=True, segments=tmp_path / "tasks.csv")
    shown = [frame.rgb() for frame in Video(tmp_path / "out/overlay.mp4")]
    assert shown[0].shape == (540, 720, 3)
    # Below the captions, green marks a look at the road and amber one away from it.
    green = [(abs(shown[number][60:] - np.array([60, 220, 120])).sum(axis=2) < 90).sum() for number in (5, 15)]
    assert green[0] > 20 > green[1]
    segment = pd.read_csv(tmp_path / "out/segments.csv").iloc[0]
    assert list(segment[["trip", "segment", "frames", "eyes_off_road_s"]]) == ["d", "radio", 5, 0.2]
    apply(path, tmp_path / "out")
    assert not {"overlay.mp4", "segments.csv"} & {each.name for each in (tmp_path / "out").iterdir()}


def test_no_face_at_all(tmp_path):
    with pytest.raises(UserError, match="No face was found in any of the 3 frames"):
        apply(write_video(tmp_path / "d.mp4", [BLACK] * 3), tmp_path / "out")
    assert list(frames_in(tmp_path / "out")["status"]) == ["no_face"] * 3


def test_a_single_frame(tmp_path):
    assert apply(write_video(tmp_path / "d.mp4", LOOKS[:1]), tmp_path / "out", overlay=True)["frames"].item() == 1


def test_a_cut_file_is_never_called_whole(tmp_path, capsys):
    path = write_video(tmp_path / "d.avi", LOOKS[:40])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    summary = apply(path, tmp_path / "out").iloc[0]
    assert 10 < summary["frames"] < 40
    assert not summary["complete"]
    assert "INCOMPLETE" in capsys.readouterr().out.splitlines()[-1]
    assert "its header says 1.60 s" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_stop_leaves_no_half_written_result_and_the_measuring_is_not_repeated(
    video, plain, tmp_path, monkeypatch, stop
):
    def fail_midway(image, line, text, colour):
        if text.startswith("1.00"):
            raise stop

    with monkeypatch.context() as patch, pytest.raises(type(stop)):
        patch.setattr(overlay, "_write_text", fail_midway)
        apply(video, tmp_path, overlay=True)
    assert not [path for path in tmp_path.iterdir() if path.name.endswith((".mp4", ".html", "summary.csv"))]
    monkeypatch.setattr(measuring, "follow_driver", None)
    apply(video, tmp_path)
    pd.testing.assert_frame_equal(frames_in(tmp_path), plain)
    with pytest.raises(UserError, match=r"results of another file, driver\.mp4"):
        apply(write_video(tmp_path / "other.mp4", LOOKS[:1]), tmp_path)


def test_a_pass_that_an_earlier_tracker_made_is_made_again(tmp_path, monkeypatch):
    video = write_video(tmp_path / "short.mp4", LOOKS[:2])
    apply(video, tmp_path / "out")
    monkeypatch.setattr(measuring, "REVISION", measuring.REVISION + 1)
    monkeypatch.setattr(measuring, "follow_driver", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        apply(video, tmp_path / "out")


def test_a_table_of_trips_with_awkward_names_and_one_bad_video(video, tmp_path):
    (tmp_path / "bad.mp4").write_text("not a video")
    (tmp_path / "trips.csv").write_text(f"Trip;Driver Video;driver\nbad;bad.mp4;a\n=../<b>x;{video};007\n")
    with pytest.raises(UserError, match=r"1 of 2 trips failed.*bad\.mp4"):
        apply(tmp_path / "trips.csv", tmp_path / "out")
    summary = read_table(tmp_path / "out/summary.csv")
    assert summary[["trip", "driver", "frames"]].iloc[1].tolist() == ["'=../<b>x", "007", 65]
    pages = [path.read_text(encoding="utf-8") for path in (tmp_path / "out").rglob("report.html")]
    assert ["&lt;b&gt;x" in page and "<b>" not in page and "http" not in page for page in pages] == [True, True]


def test_a_model_sees_in_apply_what_it_saw_in_training(cabin_run, small_cabin, tmp_path):
    manifest = read_table(small_cabin / "dataset/manifest.csv").query("split != 'unseen' and clip == 'sample10'")
    clip = manifest[manifest["driver"] == manifest["driver"].iloc[0]][["sample_id", "driver", "frame"]]
    path = small_cabin / "cabin/dataset_download" / clip["driver"].iloc[0] / "driver_view/sample10.avi"
    run, record = shutil.copytree(cabin_run.folder, tmp_path / "run"), cabin_run.record()
    record["data"]["ranges"] = {}  # Beyond the range of its few labels, the angles would take over.
    (run / "recipe.json").write_text(json.dumps(record))
    assert not apply(path, tmp_path / "out", model=run)["recentred"].item()
    trained = clip.merge(read_table(cabin_run.iteration(1).predictions))
    assert np.ptp(trained["x"]) > 0.2
    np.testing.assert_allclose(
        frames_in(tmp_path / "out").loc[trained["frame"], ["x", "y"]], trained[["x", "y"]], atol=0.1
    )


def test_a_model_of_another_face_model_needs_no_second_pass(cabin_run, tmp_path, monkeypatch):
    places, read = [], Video.read
    monkeypatch.setattr(Video, "read", lambda video, wanted: places.extend(wanted) or read(video, wanted))
    apply(write_video(tmp_path / "d.mp4", [drawn()] * 3), tmp_path / "out", model=cabin_run.folder)
    assert cabin_run.record()["data"]["faces"]["name"] == "dlib"
    assert frames_in(tmp_path / "out")["x"].notna().all()
    assert places == [0, 1, 2]


def test_another_camera_is_recentred_and_a_look_beyond_the_road_comes_from_the_angles(cabin_run, tmp_path):
    moved = replace(DRIVER, place_px=np.array([340, 165]))
    path = write_video(tmp_path / "d.mp4", [drawn(driver=moved)] * 20 + [drawn(0, -40, (0, -18, 0), driver=moved)] * 10)
    summary = apply(path, tmp_path / "auto", model=cabin_run.folder).iloc[0]
    apply(path, tmp_path / "never", model=cabin_run.folder, recentre=Recentre.NEVER)
    assert summary["recentred"]
    assert "place across the picture" in (tmp_path / "auto/report.html").read_text(encoding="utf-8")
    auto, never = frames_in(tmp_path / "auto"), frames_in(tmp_path / "never")
    assert abs(auto["x"] - never["x"]).min() > 1
    assert list(auto["area"][[10, 28]]) == ["road_centre", "left"]


def test_trips_become_training_data_beside_labelled_data(video, small_cabin, tmp_path):
    write_video(tmp_path / "road.mp4", [np.zeros((54, 96, 3), np.uint8)])
    (tmp_path / "moments.csv").write_text("time_s,x,y\n0.21,48,27\n1.2,80,27\n1.21,0,0\n")
    (tmp_path / "trips.csv").write_text(f"driver_video,road_video,labels\n{video},road.mp4,moments.csv\n")
    dataset = prepare([tmp_path / "trips.csv", small_cabin / "cabin"], tmp_path / "data", unseen=["driver5"])
    own = dataset.manifest.query("driver == 'driver'")
    assert own.query("split == 'set3'")[["frame", "x", "y"]].to_numpy().tolist() == [[5, 960, 540], [30, 1600, 540]]
    assert own.query("status == 'ok'")["split"].value_counts().drop("set3").sum() == 45
    run = train(tiny("st-gp"), dataset, tmp_path / "run")
    assert read_table(run.iteration(2).train)["sample_id"].str.startswith("driver/").all()

    (tmp_path / "moments.csv").write_text("time_s,x,y\n1200,48,27\n")
    with pytest.raises(UserError, match="line 2: time_s is outside"):
        prepare(tmp_path / "trips.csv", tmp_path / "other")
