import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from builders import drawn, write_video
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.thinning import kept_places
from dgaze_st.vision import chunks


def test_by_default_a_trip_keeps_two_frames_a_second_and_a_short_one_a_hundred():
    assert kept_places(np.arange(3000) / 30, [], None).tolist() == list(range(0, 3000, 15))
    assert len(kept_places(np.arange(300) / 30, [], None)) == pytest.approx(100, abs=1)
    assert kept_places(np.arange(100) / 30, [], None) is None
    assert kept_places(np.arange(50) / 25, [0.1, 1.61, 9], 1).tolist() == [0, 2, 3, 25, 40]


@pytest.fixture
def trips(tmp_path):
    write_video(tmp_path / "a.mp4", [drawn(lids=0.05 if number in (10, 11) else 1) for number in range(20)], rate=10)
    (tmp_path / "labels.csv").write_text("time_s,x,y\n0.3,100,200\n1.7,300,400\n")
    (tmp_path / "trips.csv").write_text("driver_video,labels\na.mp4,labels.csv\n")
    return tmp_path / "trips.csv"


def test_a_thinned_trip_keeps_its_labels_its_blinks_and_only_the_crops_it_uses(trips, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(chunks, "CHUNK_FRAMES", (10, 10))
    rows = prepare(trips, tmp_path / "out", keep_fps=2).manifest
    assert capsys.readouterr().out.startswith("Cutting 6 of 20 frames (see --keep-fps) takes up to 18 files")
    assert rows["frame"].tolist() == [0, 3, 5, 10, 15, 17]
    assert rows["status"].tolist() == ["ok", "ok", "ok", "blink", "ok", "ok"]
    assert rows.dropna(subset="x")[["frame", "x"]].to_numpy().tolist() == [[3, 100], [17, 300]]
    assert len(list(tmp_path.rglob("*.jpg"))) == 18
    assert prepare(trips, tmp_path / "out").manifest.equals(rows)
    with pytest.raises(UserError, match=r"keep_fps is 2\.0 there, not all"):
        prepare(trips, tmp_path / "out", keep_fps="all")


def test_dgaze_keeps_every_frame(small_cabin, tmp_path):
    copy = shutil.copytree(small_cabin / "dataset", tmp_path / "dataset")
    (copy / "manifest.csv").unlink()
    rows = prepare(small_cabin / "cabin", copy, landmarks=False, keep_fps=1).manifest
    assert rows.equals(Dataset.open(small_cabin / "dataset").manifest)


def test_what_the_disk_cannot_hold_is_refused_before_any_crop(trips, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=300_000))
    with pytest.raises(UserError, match=r"20 frames takes up to 60 files .* only 0\.3 MB free.*--keep-fps"):
        prepare(trips, tmp_path / "out")
    assert not list(tmp_path.rglob("*.jpg"))
    assert len(prepare(trips, tmp_path / "out", keep_fps=1).manifest) == 4


@pytest.mark.parametrize("rate", [0, -1, "nan", "many", True])
def test_a_rate_that_is_no_rate_is_refused(tmp_path, rate):
    with pytest.raises(UserError, match="--keep-fps must be"):
        prepare("a.mp4", tmp_path, keep_fps=rate)
