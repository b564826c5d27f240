"""`prepare`, `apply`, `predict` and the overlay, beside dlib and MediaPipe."""

import shutil
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import mkdtemp

import av
import cv2
import dlib
import numpy as np
import pandas as pd
from timing import Row, command, run, seconds

from dgaze_st.dataset.prepare import prepare
from dgaze_st.vision.video import Video
from dgaze_st.vision.video_writer import video_writer
from dgaze_st.workflows.apply import apply
from dgaze_st.workflows.predict import predict

RATE_HZ, DRIVER_PX, ROAD_PX = 25, (1440, 1080), (1920, 1080)
_HOG_FRAMES, _WARMING_FRAMES = 20, 30
_SHORT_CLIP_FRAMES = 100
"""About the mean of DGAZE's."""
_SEAT_COLOUR = (40, 40, 45)


def write_at_size(source: Path, path: Path, size: tuple[int, int], frames: int) -> Path:
    """The source over and over, scaled to this height. DGAZE's codec for an .avi, and H.264 for an .mp4."""
    once = path.with_stem(f"{path.stem}-once")
    with video_writer(once, RATE_HZ) as write:
        for number, frame in enumerate(islice(Video(source), frames)):
            scale = size[1] / frame.size[1]
            matrix = np.array([[scale, 0, (size[0] - scale * frame.size[0]) / 2], [0, scale, 0]])
            write(cv2.warpAffine(frame.rgb(), matrix, size, borderMode=cv2.BORDER_REPLICATE), number / RATE_HZ)
    return repeat(once, path, frames)


def repeat(source: Path, path: Path, frames: int) -> Path:
    """A video of `video_writer`, looped or cut to this length without encoding it again."""
    with av.open(source) as old, av.open(path, "w") as new:
        stream, tick_s = new.add_stream_from_template(old.streams.video[0]), old.streams.video[0].time_base
        assert tick_s
        stream.time_base = tick_s
        packets = [(bytes(each), each.is_keyframe) for each in old.demux() if each.size]
        for number, (data, is_key) in enumerate(islice(cycle(packets), frames)):
            packet = av.Packet(data)
            packet.stream, packet.time_base, packet.is_keyframe = stream, tick_s, is_key
            packet.pts = packet.dts = round(number / RATE_HZ / tick_s)
            new.mux(packet)
    return path


def time_prepare(driver: Path, scratch: Path) -> Iterator[Row]:
    detector, video = dlib.get_frontal_face_detector(), Video(driver)
    hog = _HOG_FRAMES / seconds(lambda: [detector(frame.rgb(), 0) for frame in islice(video, _HOG_FRAMES)])
    short = video.stated_frames // _SHORT_CLIP_FRAMES
    for name, clips, frames in (("one clip", 1, video.stated_frames), (f"{short} clips", short, _SHORT_CLIP_FRAMES)):
        root = Path(mkdtemp(dir=scratch))
        _write_dgaze(root / "dataset", repeat(driver, root / "clip.avi", frames), clips, frames)
        took = command("prepare", root / "dataset", "--out", root / "out").seconds
        shutil.rmtree(root)
        work = f"`prepare` of DGAZE's layout, {name}, start-up included ({driver.stem})"
        yield Row.of_rates(work, clips * frames / took, "dlib HOG", hog, "frames")


def time_apply(driver: Path, model: Path, mediapipe: Path | None, scratch: Path) -> Iterator[Row]:
    _apply_seconds(repeat(driver, scratch / "short.avi", _WARMING_FRAMES), scratch, model)
    row = _beside_mediapipe(driver, mediapipe, "frames")
    for name, run_folder in (("", None), (" with ST-GP+", model)):
        rate = Video(driver).stated_frames / _apply_seconds(driver, scratch, run_folder)
        yield row(f"`apply`{name} ({driver.stem})", rate)


def time_photos(photos: list[Path], count: int, model: Path, mediapipe: Path | None, scratch: Path) -> Iterator[Row]:
    (folder := scratch / "photos").mkdir()
    copies = [shutil.copyfile(each, folder / f"{at}.jpg") for at, each in enumerate(islice(cycle(photos), count))]
    rows, table, few = pd.DataFrame({"image": copies, "driver": "d"}), scratch / "photos.csv", scratch / "few.csv"
    rows.to_csv(table, index=False)
    rows.head(_WARMING_FRAMES).to_csv(few, index=False)
    predict(few, model, scratch / "warm.csv")
    row = _beside_mediapipe(folder, mediapipe, "photos")
    yield row("`prepare` of photos", count / seconds(lambda: prepare(table, scratch / "prepared")))
    yield row("`predict` with ST-GP+", count / seconds(lambda: predict(table, model, scratch / "predicted.csv")))


def time_overlay(driver: Path, road: Path, model: Path, scratch: Path) -> Iterator[Row]:
    for name, options in (("", ()), (" with ST-GP+ and a road video", ("--road", road, "--model", model))):
        took = command("apply", driver, *options, "--overlay", "--out", mkdtemp(dir=scratch)).seconds
        work = f"`apply --overlay`{name}, start-up included ({driver.stem})"
        yield Row.of_rates(work, Video(driver).stated_frames / took, "Real time", RATE_HZ, "frames")


def time_empty_seat(driver: Path, frames: int, scratch: Path) -> Iterator[Row]:
    """After a second the head is painted over. The rest of the picture keeps its light, noise and movement."""
    seated, empty = repeat(driver, scratch / "seated.avi", frames), scratch / "empty.avi"
    apply(seated, scratch / "seated")
    faces = pd.read_csv(scratch / "seated/frames.csv")[["face_x", "face_y", "face_side"]].ffill().bfill().astype(int)
    with video_writer(empty, RATE_HZ) as write:
        for frame, (x, y, side) in zip(Video(seated), faces.to_numpy().tolist(), strict=True):
            image = frame.rgb()
            write(image if frame.time_s < 1 else cv2.circle(image, (x, y), side, _SEAT_COLOUR, -1), frame.time_s)
    ours, theirs = (frames / _apply_seconds(each, scratch) for each in (empty, seated))
    yield Row.of_rates(f"`apply` with nobody in the seat ({driver.stem})", ours, "With the driver", theirs, "frames")


def _apply_seconds(driver: Path, scratch: Path, model: Path | None = None) -> float:
    return seconds(lambda: apply(driver, mkdtemp(dir=scratch), model=model))


def _beside_mediapipe(source: Path, mediapipe: Path | None, unit: str) -> Callable[[str, float], Row]:
    """Times MediaPipe now, and gives a function from our work and its rate to a row."""
    if mediapipe is None:
        return lambda work, ours: Row(work, f"{ours:,.1f} {unit}/s")
    theirs = float(run(Path(__file__).with_name("mediapipe_peer.py"), source, python=mediapipe).last_line)
    return lambda work, ours: Row.of_rates(work, ours, "MediaPipe Face Mesh", theirs, unit)


def _write_dgaze(root: Path, video: Path, clips: int, frames: int) -> None:
    """The aligned layout. `prepare` takes nothing from a road video, so the driver's stands in for it."""
    for view in ("driver_view", "road_view"):
        (folder := root / "driver2" / view).mkdir(parents=True)
        for number in range(1, clips + 1):
            (folder / f"sample{number}.avi").hardlink_to(video)
    for number in range(1, clips + 1):
        label = (
            (100 * number, 540) if number < 10 else (0, 900, 500, 1000, 600)
        )  # A dot, or a frame's number and a box.
        np.save(folder / f"sample{number}.npy", np.tile(label, (frames, 1)))
