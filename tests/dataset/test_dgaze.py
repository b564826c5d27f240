import shutil

import numpy as np
import pandas as pd
import pytest

from builders import drawn, write_video
from dgaze_st.core.choices import AngleTool
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.dataset import extraction
from dgaze_st.dataset.dgaze import dgaze_clips
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision.images import read_image


def one_clip(root, driver_frames, boxes, drop_rate):
    write_video(root / "driver7/driver_view/sample10.avi", driver_frames)
    write_video(root / "road_view/trip10_out_hist.avi", [np.zeros((36, 64, 3), np.uint8)] * len(boxes))
    np.savetxt(root / "road_view/trip10_out.txt", [(n, *box) for n, box in enumerate(boxes)], "%d", ",")
    (root / "driver7/drop_rate_per_video.csv").write_text(f",sample_no,drop_rate\n0,sample10.avi,{drop_rate}\n")


def test_the_download_layout_from_its_parent(tmp_path, capsys):
    boxes = [(100 * n, 0, 100 * n + 20, 40) for n in range(5)] + [(1900, 1000, 2100, 1100)]
    frames = [drawn()] * 5 + [np.zeros_like(drawn())] + [drawn()] * 2
    one_clip(tmp_path / "dataset_download", frames, boxes, 4.0)
    manifest = prepare(tmp_path, tmp_path / "out").manifest
    assert list(manifest["frame"]) == [0, 1, 2, 4, 5, 6]
    assert list(manifest["x"]) == [10, 110, 210, 310, 410, 1920]
    assert list(manifest["y"]) == [20] * 5 + [1050]
    assert list(manifest["status"]) == ["ok"] * 4 + ["no_face", "ok"]
    assert read_image(tmp_path / "out" / manifest["left_eye"][0]).shape == (64, 64, 3)
    assert read_image(tmp_path / "out" / manifest["face"][0]).shape == (300, 300, 3)
    summary = capsys.readouterr().out
    assert "1 no_face" in summary
    assert "clamped to the screen: 1" in summary


def test_the_aligned_layout(tmp_path):
    driver = tmp_path / "dataset/driver2"
    (driver / "road_view").mkdir(parents=True)
    for number, labels in ((1, [[320, 180]] * 3), (10, [[n, 0, 0, 10 * n, 20] for n in range(3)])):
        write_video(driver / f"driver_view/sample{number}.avi", [drawn()] * 3)
        np.save(driver / f"road_view/sample{number}.npy", labels)
    manifest = prepare(tmp_path / "dataset", tmp_path / "out", landmarks=False).manifest
    assert list(manifest["x"]) == [320, 320, 320, 0, 5, 10]

    np.save(driver / "road_view/sample1.npy", [[320, 180]] * 4)
    with pytest.raises(UserError, match=r"has 3 frames, but .*sample1.npy has 4 labels"):
        prepare(tmp_path / "dataset", tmp_path / "out", landmarks=False)


@pytest.mark.parametrize("labels", [4, 6])
def test_a_label_more_or_fewer_is_reported_with_both_counts(tmp_path, capsys, labels):
    one_clip(tmp_path / "d", [drawn()] * 5, [(0, 0, 20, 20)] * 5, -1)
    np.savetxt(tmp_path / "d/road_view/trip10_out.txt", [(n, 0, 0, 20, 20) for n in range(labels)], "%d", ",")
    assert len(prepare(tmp_path / "d", tmp_path / "out", landmarks=False).manifest) == min(5, labels)
    message = capsys.readouterr().out
    assert "has 5 frames" in message
    assert f"has {labels} labels" in message


def test_the_cabin_passes_the_real_detector_and_its_angles_follow_the_labels(small_cabin):
    dataset = Dataset.open(small_cabin / "dataset")
    assert dataset.synthetic
    assert set(dataset.manifest["status"]) == {"ok"}
    assert dataset.manifest["yaw_deg"].corr(dataset.manifest["x"]) > 0.9


def test_a_stopped_prepare_goes_on_by_clip(download, small_cabin, tmp_path, monkeypatch):
    follow, started = extraction.follow_driver, []

    def stop_at_the_sixth(video, *arguments):
        started.append(video)
        if len(started) == 6:
            raise KeyboardInterrupt
        return follow(video, *arguments)

    monkeypatch.setattr(extraction, "follow_driver", stop_at_the_sixth)
    with pytest.raises(KeyboardInterrupt):
        prepare(download, tmp_path / "out", landmarks=False)
    with pytest.raises(UserError, match="again to finish"):
        Dataset.open(tmp_path / "out")
    resumed = prepare(download, tmp_path / "out", landmarks=False)
    assert len(started) == 12 + 1
    pd.testing.assert_frame_equal(resumed.manifest, Dataset.open(small_cabin / "dataset").manifest)


@pytest.mark.parametrize(
    ("remove", "options", "message"),
    [
        ("road_view/trip11_out.txt", {}, r"sample11.avi cannot be labelled: .*trip11_out.txt is missing"),
        ("driver3/drop_rate_per_video.csv", {}, "drop_rate_per_video.csv"),
        (None, {"unseen": ["driver99"]}, "'driver99', who is not in the data"),
        (None, {"landmarks": True, "models": "nowhere"}, "shape_predictor_68_face_landmarks.dat is not at nowhere"),
        (None, {"seed": 1}, "seed is 0 there, not 1"),
        ("driver3/driver_view/sample9.avi", {}, "holds other data, such as the clip 'sample9' of 'driver3'"),
    ],
)
def test_a_mistake_is_named_and_earlier_work_stays(download, small_cabin, tmp_path, remove, options, message):
    out = shutil.copytree(small_cabin / "dataset", tmp_path / "out")
    before = Dataset.open(out).data_hash
    if remove:
        (download / remove).unlink()
    with pytest.raises(UserError, match=message):
        prepare(download, out, **{"landmarks": False} | options)
    assert Dataset.open(out).data_hash == before


def test_small_angles_in_one_clip_are_degrees_but_in_all_of_a_drivers_clips_are_radians(download):
    paths = sorted(download.glob("driver2/driver_view/*_angles.csv"))
    for path in paths:
        assert len(dgaze_clips(download, AngleTool.DEGREES)) == 12
        path.write_text("frame,pitch_deg,yaw_deg\n0,0.4,-1.2\n")
    with pytest.raises(UserError, match="look like radians"):
        dgaze_clips(download, AngleTool.DEGREES)
