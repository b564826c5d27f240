"""`prepare`, `apply` and the overlay, beside dlib and MediaPipe."""

from collections.abc import Iterator
from itertools import chain, count, islice
from pathlib import Path

import cv2
import dlib
import numpy as np
from timing import Row, command, run, seconds

from dgaze_st.core.tables import read_table
from dgaze_st.vision.video import Video
from dgaze_st.vision.video_writer import video_writer
from dgaze_st.workflows.apply import apply

RATE_HZ = 25
_CLIPS = 4
_HOG_FRAMES = 30


def write_at_size(source: Path, path: Path, size: tuple[int, int], frames: int) -> Path:
    """The source over and over, scaled to this height. DGAZE's codec for an .avi, and H.264 for an .mp4."""
    with video_writer(path, RATE_HZ) as write:
        for number, frame in enumerate(islice(chain.from_iterable(Video(source) for _ in count()), frames)):
            scale = size[1] / frame.size[1]
            matrix = np.array([[scale, 0, (size[0] - scale * frame.size[0]) / 2], [0, scale, 0]])
            write(cv2.warpAffine(frame.rgb(), matrix, size, borderMode=cv2.BORDER_REPLICATE), number / RATE_HZ)
    return path


def time_prepare(driver: Path, scratch: Path) -> Iterator[Row]:
    detector, video = dlib.get_frontal_face_detector(), Video(driver)
    hog = _HOG_FRAMES / seconds(lambda: [detector(frame.rgb(), 0) for frame in islice(video, _HOG_FRAMES)])
    table = scratch / "trips.csv"
    table.write_text("trip,driver_video\n" + "".join(f"t{each},{driver.absolute()}\n" for each in range(_CLIPS)))
    for name, source in ((f"{_CLIPS} clips", table), ("one clip", driver)):
        took = command("prepare", source, "--out", scratch / name).seconds
        frames = len(read_table(scratch / name / "manifest.csv"))
        yield Row.of_rates(f"`prepare`, {name}, start-up included", frames / took, "dlib HOG", hog, "frames")


def time_apply(driver: Path, model: Path, mediapipe: Path | None, scratch: Path) -> Iterator[Row]:
    apply(write_at_size(driver, scratch / "short.avi", (1440, 1080), 150), scratch / "warm", model=model)
    ours = Video(driver).stated_frames / seconds(lambda: apply(driver, scratch / "apply", model=model))
    work = "`apply` with ST-GP+, after start-up"
    if mediapipe is None:
        yield Row(work, f"{ours:.0f} frames/s")
    else:
        theirs = float(run(Path(__file__).with_name("mediapipe_peer.py"), driver, python=mediapipe).last_line)
        yield Row.of_rates(work, ours, "MediaPipe Face Mesh", theirs, "frames")


def time_overlay(driver: Path, road: Path, model: Path, scratch: Path) -> Iterator[Row]:
    took = command("apply", driver, "--road", road, "--model", model, "--overlay", "--out", scratch / "overlay").seconds
    work = "`apply --overlay` with ST-GP+, start-up included"
    yield Row.of_rates(work, Video(driver).stated_frames / took, "Real time", RATE_HZ, "frames")
