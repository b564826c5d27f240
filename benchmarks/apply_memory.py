"""python benchmarks/apply_memory.py driver.mp4"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

import psutil

from dgaze_st.cli.running import run_script
from dgaze_st.vision.video import Video
from dgaze_st.vision.video_writer import video_writer


def peak_megabytes(*arguments: object) -> float:
    with subprocess.Popen([sys.executable, "-m", "dgaze_st", *map(str, arguments)]) as child:
        peak, watched = 0, psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, watched.memory_info().rss)
            time.sleep(0.02)
    if child.returncode:
        sys.exit(child.returncode)
    return peak / 1e6


def main(source: Path) -> None:
    """The peak memory of `apply --overlay` on a video, and on the same video ten times over."""
    video = Video(source)
    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "driver.mp4")
            with video_writer(path, video.rate_hz) as write:
                for number, frame in enumerate(chain.from_iterable(repeat(video, times))):
                    write(frame.rgb(), number / video.rate_hz)
            peak = peak_megabytes("apply", path, "--road", path, "--overlay", "--out", Path(scratch, "out"))
            print(f"{number + 1:,} frames: {peak:.0f} MB")


if __name__ == "__main__":
    run_script(main)
