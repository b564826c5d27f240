"""python benchmarks/apply_memory.py driver.mp4"""

import tempfile
from pathlib import Path

from timing import command
from video_speed import write_at_size

from dgaze_st.cli.running import run_script
from dgaze_st.vision.video import Video


def main(source: Path) -> None:
    """The peak memory of `apply --overlay` on a video, and on the same video ten times over."""
    video = Video(source)
    for frames in (video.count_frames() * times for times in (1, 10)):
        with tempfile.TemporaryDirectory() as scratch:
            path = write_at_size(source, Path(scratch, "driver.mp4"), video.frame_at(0).size, frames)
            peak_gb = command("apply", path, "--road", path, "--overlay", "--out", Path(scratch, "out")).peak_gb
            print(f"{frames:,} frames: {1000 * peak_gb:.0f} MB")


if __name__ == "__main__":
    run_script(main)
