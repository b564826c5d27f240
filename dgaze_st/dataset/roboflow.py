"""What Roboflow does to the frames that it exports: it renames, resizes, samples and augments them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.dataset.masks import Placement
from dgaze_st.vision.images import grey, read_users_image, resize
from dgaze_st.vision.video import Video

ADDED_TO_NAME = re.compile(r"(_(jpe?g|png|bmp|webp))*\.rf\.\w+", re.IGNORECASE)
"""`clip_mp4-0012.jpg` is exported as `clip_mp4-0012_jpg.rf.HASH.jpg`."""
VIDEO_NAME = re.compile(r"(.*)_(mp4|mov|avi|mkv|webm|m4v|wmv)-", re.IGNORECASE)
"""The start of the name of an image that Roboflow itself took from a video."""
_SAMPLES_PER_S = [*range(1, 16), 20, 24, 25, 30, *(1 / seconds for seconds in (2, 3, 4, 5, 10, 15, 20, 30, 60))]
_THUMBNAIL = (96, 96)


def resize_mode(path: Path) -> str:
    """As the export's README names it: `Stretch`, `Fit (black edges)` and so on. Other changes of place are refused."""
    readmes = [file for folder in path.absolute().parents[:2] if (file := folder / "README.roboflow.txt").is_file()]
    text = readmes[0].read_text(encoding="utf-8", errors="replace") if readmes else ""
    steps, _, augmentations = text.partition("The following augmentation")
    moved = re.search(r"^\* (static crop|dynamic crop|tile|isolate).*", steps, re.IGNORECASE | re.MULTILINE)
    if path.absolute().parent.name == "train":  # The other folders are never augmented.
        moved = moved or re.search(r"^\* .*(flip|crop|rotation|shear).*", augmentations, re.MULTILINE)
    if moved:
        raise UserError(
            f"The objects in {path} are not where they were in the video ({moved[0][2:].strip()}). Export a version "
            "with no augmentation, crop or tiles."
        )
    mode = re.search(r"Resize to \d+x\d+ \((.*)\)", steps)
    return mode[1] if mode else "Stretch"


def placement(size: tuple[int, int], screen: Screen, mode: str) -> Placement:
    """Undo a resize that stretched the frame, fitted it between bars, or cut it to fill the image."""
    scale = np.divide(screen, size)
    if "edges" in mode or "crop" in mode:
        scale[:] = scale.max() if "edges" in mode else scale.min()
    return Placement(tuple(scale), tuple((screen - scale * size) / 2))


def sampling_interval_s(
    images: Sequence[tuple[int, Path, Placement]], road: Video, times_s: np.ndarray
) -> float | None:
    """The time between numbered images, or None if their numbers are the video's frames.

    Roboflow takes frames at a rate that the user chose, and numbers them 0, 1, 2 without recording that rate. So the
    last image is compared with the frame at which each usual rate would put it.
    """
    number, file, place = max(images, key=lambda each: each[0])
    image = grey(read_users_image(file))
    screen = np.array(road.frame_at(0).size)
    corners = np.clip(place.on_road([(0, 0), image.shape[::-1]]), 0, screen)  # What both pictures show.

    def thumbnail(picture: np.ndarray, corners_px: np.ndarray) -> np.ndarray:
        (left, top), (right, bottom) = corners_px.round().astype(int)
        return resize(picture[top:bottom, left:right], _THUMBNAIL).astype(float)

    sought = thumbnail(image, (corners - place.shift_px) / place.scale)

    def difference(time_s: float) -> float:
        return float(abs(thumbnail(grey(road.frame_at(time_s).rgb()), corners) - sought).mean())

    by_interval = {1 / rate: difference(number / rate) for rate in _SAMPLES_PER_S if number / rate <= times_s[-1]}
    best = min(by_interval, key=by_interval.__getitem__, default=None)
    as_frame = difference(times_s[min(number, len(times_s) - 1)])
    return best if best and by_interval[best] < as_frame / 2 else None
