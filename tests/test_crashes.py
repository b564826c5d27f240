"""Real processes, killed or out of disk. DGAZE_ST_KILLS=20 runs the long form."""

import os
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest

from builders import drawn, files_in, tiny, write_video
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.prepare import prepare
from dgaze_st.workflows.apply import apply
from dgaze_st.workflows.train import train

KILLS = int(os.environ.get("DGAZE_ST_KILLS", 2))
TRAIN = "from builders import *; from dgaze_st.cli import running; from dgaze_st.workflows.train import train\n"
TRAIN += "running.run_app(lambda: train(tiny('st-gp'), sys.argv[1], sys.argv[3]))"


class Work:
    """A command, the same as a function, the file that shows that it has begun, and the one that it writes last."""

    def __init__(self, arguments, function, first, last, folder):
        self.arguments, self.function, self.first, self.last = arguments, function, first, last
        child = self.start(folder)
        start = time.perf_counter()
        assert child.wait() == 0
        self.seconds, self.files = (
            max(path.stat().st_mtime for path in folder.rglob("*")) - self.began,
            files_in(folder),
        )
        assert 0 < self.seconds < time.perf_counter() - start + 1

    def start(self, out, wait=True, **options):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        arguments = [sys.executable, *map(str, self.arguments), "--out", str(out)]
        child = subprocess.Popen(arguments, env=environment, stdout=subprocess.DEVNULL, **options)
        while wait and child.poll() is None and not any(out.glob(self.first)):
            time.sleep(0.005)
        self.began = time.time()
        return child

    def check_and_finish(self, out):
        left = files_in(out)
        if self.last in left:
            assert left.keys() >= self.files.keys() - {"contact_sheet.png"}
        for marker in [name for name in left if name.endswith("pseudo_labels.csv")]:  # Its whole round is there.
            round_ = [name for name in self.files if name.startswith(marker.removesuffix("pseudo_labels.csv"))]
            assert {name: left.get(name) for name in round_} == {name: self.files[name] for name in round_}
        for name in left.keys() & {"frames.csv", "overlay.mp4", "report.html", "manifest.csv", self.last}:
            assert left[name] == self.files[name]
        self.function(out)
        assert files_in(out) == self.files


@pytest.fixture(scope="module", params=["prepare", "train", "apply"])
def work(request, small_cabin, squares, tmp_path_factory):
    folder, cabin = tmp_path_factory.mktemp("whole"), small_cabin / "cabin"
    if request.param == "prepare":
        arguments = ["-m", "dgaze_st", "prepare", cabin, "--workers", 2]
        return Work(arguments, lambda out: prepare(cabin, out), "parts", "manifest.csv", folder)
    if request.param == "train":
        again = lambda out: train(tiny("st-gp"), squares, out)  # noqa: E731
        return Work(["-c", TRAIN, squares.folder], again, "iteration_01", "iteration_02/pseudo_labels.csv", folder)
    video = write_video(tmp_path_factory.mktemp("trip") / "d.mp4", [drawn(0, yaw) for yaw in range(-20, 20)])
    arguments = ["-m", "dgaze_st", "apply", video, "--overlay"]
    return Work(arguments, lambda out: apply(video, out, overlay=True), "apply.json", "summary.csv", folder)


@pytest.mark.parametrize("number", range(KILLS))
def test_after_a_kill_running_again_gives_the_uninterrupted_result(work, number, tmp_path):
    child = work.start(tmp_path)
    time.sleep(work.seconds * (number + np.random.default_rng(number).random()) / KILLS)
    child.kill()
    child.wait()
    time.sleep(0.3)  # Its workers notice within a tenth of a second.
    work.check_and_finish(tmp_path)


def test_a_full_disk_ends_in_one_line_and_loses_nothing(work, tmp_path):
    resource = pytest.importorskip("resource")
    limit = max(len(content) for name, content in work.files.items() if not name.endswith(".png")) // 2

    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    child = work.start(tmp_path, preexec_fn=cap, stderr=subprocess.PIPE, text=True)
    (line,) = child.communicate()[1].splitlines()
    assert (child.returncode, "run the same command again" in line) == (1, True)
    work.check_and_finish(tmp_path)


def test_a_second_command_on_the_same_folder_is_refused_and_spoils_nothing(work, tmp_path):
    child = work.start(tmp_path)
    psutil.Process(child.pid).suspend()
    try:
        with pytest.raises(UserError, match="Another dgaze-st is writing"):
            work.function(tmp_path)
    finally:
        psutil.Process(child.pid).resume()
    assert child.wait() == 0
    assert files_in(tmp_path) == work.files
