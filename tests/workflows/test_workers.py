import os
import re
import shutil
import threading
import time

import loky
import psutil
import pytest
from distributed import Client, LocalCluster

from builders import drawn, files_in, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import read_table
from dgaze_st.core.workers import Workers
from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision import chunks
from dgaze_st.workflows.apply import apply


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_that_loses_a_worker_gives_the_single_process_data_set(client, small_cabin, tmp_path):
    victim = psutil.Process(next(iter(client.run(os.getpid).values())))

    def kill_once_at_work():
        while not any(tmp_path.glob("crops/*/*/*/*.jpg")):
            time.sleep(0.005)
        victim.kill()

    threading.Thread(target=kill_once_at_work, daemon=True).start()
    prepare(small_cabin / "cabin", tmp_path, scheduler=client.scheduler.address)
    assert victim.pid not in client.run(os.getpid).values()
    shared, alone = files_in(tmp_path), files_in(small_cabin / "dataset-with-landmarks")
    for files in (shared, alone):  # The two folders lie in different places, which their records say.
        files["dataset.json"] = re.sub(rb'"from_here": ".*"', b"", files["dataset.json"])
    assert shared == alone


def test_trips_give_the_same_files_anywhere_and_a_bad_one_stops_no_other(client, download, monkeypatch):
    monkeypatch.chdir(download)
    (download / "bad.mp4").write_text("not a video")
    names = ["driver2/driver_view/sample10.avi", "bad.mp4", "long.mp4"]
    write_video(download / "long.mp4", [drawn(0, yaw) for yaw in range(-15, 15)])
    monkeypatch.setattr(chunks, "CHUNK_FRAMES", (10, 10))
    (download / "trips.csv").write_text("\n".join(["driver_video", *names]))
    for out, where in {
        "one": {"workers": 1},
        "two": {"workers": 2},
        "dask": {"scheduler": client.scheduler.address},
    }.items():
        with pytest.raises(UserError, match=r"1 of 3 trips failed.*bad\.mp4"):
            apply("trips.csv", out, **where)
    assert list(read_table(download / "one/summary.csv")["complete"]) == [True, False, True]
    assert files_in(download / "one") == files_in(download / "two") == files_in(download / "dask")


def test_a_bad_clip_is_left_out_aloud_and_never_costs_a_data_set_its_rows(client, download, small_cabin, tmp_path):
    bad, whole = download / "driver3/driver_view/sample9.avi", read_table(small_cabin / "dataset/manifest.csv")
    shutil.move(bad, tmp_path / "good.avi")
    bad.write_text("not a video")
    with pytest.raises(UserError, match=r"all but 1 clip.*driver3, sample9"):
        prepare(download, tmp_path / "data", landmarks=False, scheduler=client.scheduler.address)
    kept = set(read_table(tmp_path / "data/manifest.csv")["sample_id"])
    assert kept == {name for name in whole["sample_id"] if not name.startswith("driver3/sample9/")}
    shutil.copy(tmp_path / "good.avi", bad)
    assert prepare(download, tmp_path / "data", landmarks=False).manifest.equals(whole)
    bad.write_text("not a video")
    with pytest.raises(UserError, match="left as it was"):
        prepare(download, tmp_path / "data", landmarks=False)
    assert read_table(tmp_path / "data/manifest.csv").equals(whole)


def test_much_work_goes_to_other_processes_and_little_stays_here():
    def where(seconds):
        return {pid for _, pid in Workers().run(lambda _: os.getpid(), [1, 2], [seconds] * 2, 1)}

    assert where(0.1) == {os.getpid()}
    assert len(where(60)) == min(loky.cpu_count(), 2)


def test_a_local_worker_that_dies_is_reported():
    with pytest.raises(UserError, match="A worker was killed"):
        list(Workers(2).run(lambda own: os.getpid() == own or os._exit(1), [os.getpid()] * 2, [1, 1], 1))
