"""DGAZE, as downloaded or after its authors' alignment script, as clips."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import AngleTool, Faces
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import refuse_large_file
from dgaze_st.core.tables import ANGLES, POINT
from dgaze_st.core.user_tables import read_user_table, refuse_radians, refuse_rows, require_filled
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.outside_angles import match_frames, read_frame_angles
from dgaze_st.vision.recording import Recording, natural_key
from dgaze_st.vision.video import Video

DROP_RATES = "drop_rate_per_video.csv"
SYNTHETIC_MARKER = "SYNTHETIC.txt"
ANGLES_SUFFIX = "_angles.csv"
FIRST_OBJECT_CLIP = 10
"""Clips before this one show calibration dots, and their labels are points. From it on they are boxes."""
NO_DROP = -1
_BOX = ["box_x1", "box_y1", "box_x2", "box_y2"]


def dgaze_clips(root: Path, tool: AngleTool) -> list[Clip]:
    """Every clip of every driver. Missing labels are found here, before any long work starts."""
    road_length = cache(lambda path: _true_length(Video(path)))
    clips, synthetic = [], (root / SYNTHETIC_MARKER).exists()
    for view in sorted(root.glob("*/driver_view"), key=natural_key):
        driver = view.parent
        aligned = (driver / "road_view").is_dir()
        drop_rates = {} if aligned else _read_drop_rates(driver / DROP_RATES)
        given = _read_angles(view, tool)
        for video in sorted(view.glob("sample*.avi"), key=natural_key):
            if not (match := re.fullmatch(r"sample(\d+)", video.stem)):
                raise UserError(f"{video} is not named like a DGAZE clip (sample1.avi). Rename it or move it away.")
            if aligned:
                road = driver / "road_view" / video.name
                label_path = _needed(road.with_suffix(".npy"), video)
                pair = partial(_pair_aligned, video, label_path)
            else:
                trip = f"trip{match[1]}_out"
                suffix = ".npy" if int(match[1]) < FIRST_OBJECT_CLIP else ".txt"
                label_path = _needed(root / "road_view" / f"{trip}{suffix}", video)
                road = _needed(root / "road_view" / f"{trip}_hist.avi", video)
                if video.name not in drop_rates:
                    raise UserError(f"{driver / DROP_RATES} has no row for {video.name}.")
                pair = partial(_pair_downloaded, partial(road_length, road), road, label_path, drop_rates[video.name])
            angles = given.get(video.stem + ANGLES_SUFFIX)
            annotate = partial(_annotate, video, read_labels(label_path), angles, pair)
            clip = Clip(driver.name, video.stem, Recording.of(video), annotate, angles is None, synthetic)
            clips.append(replace(clip, road_video=Recording.of(road), faces=Faces.DLIB))
    if not clips:
        raise UserError(f"{root} has driver_view folders, but no sampleN.avi in them.")
    return clips


def _read_angles(view: Path, tool: AngleTool) -> dict[str, pd.DataFrame]:
    """By file name. The unit is checked over all of them: in the clip of the middle dot, degrees too are near 0."""
    paths = view.glob(f"sample*{ANGLES_SUFFIX}")
    tables = {path.name: read_frame_angles(path, tool, check_radians=False) for path in paths}
    if tables and tool == AngleTool.DEGREES:
        refuse_radians(view / f"sample*{ANGLES_SUFFIX}", pd.concat(tables.values(), ignore_index=True)[ANGLES])
    return tables


def find_dgaze(folder: Path) -> Path | None:
    """The folder that holds the drivers: this one, or one of the two that DGAZE's authors make in it."""
    roots = (folder, folder / "dataset_download", folder / "dataset")
    return next((root for root in roots if any(root.glob("*/driver_view"))), None)


def _needed(path: Path, video: Path) -> Path:
    if not path.is_file():
        raise UserError(f"The clip {video} cannot be labelled: {path} is missing.")
    return path


def _read_drop_rates(path: Path) -> dict[str, float]:
    table = read_user_table(path, ["sample_no", "drop_rate"], numbers=["drop_rate"])
    require_filled(path, table, ["sample_no", "drop_rate"])
    refuse_rows(path, table["drop_rate"].abs() < 1, "drop_rate must be -1, or 1 or more")
    return dict(table.drop_duplicates("sample_no")[["sample_no", "drop_rate"]].to_numpy())


def read_labels(path: Path) -> pd.DataFrame:
    """One row per road frame: a dot's (x, y), or a box with its centre."""
    refuse_large_file(path)
    try:
        values = (
            np.array(np.load(path, "r"), float)
            if path.suffix == ".npy"
            else pd.read_csv(path, header=None).to_numpy(float)
        )
    except (ValueError, EOFError) as error:
        raise UserError(f"{path} does not hold DGAZE's labels as plain numbers.") from error
    if values.ndim != 2 or values.shape[1] not in (2, 5):
        raise UserError(f"{path} has the shape {values.shape}; DGAZE's labels have 2 columns or 5.")
    if values.shape[1] == 2:
        return pd.DataFrame(values, columns=POINT)
    boxes = values[:, 1:]
    return pd.DataFrame(np.column_stack([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes]), columns=POINT + _BOX)


def _true_length(video: Video) -> int:
    """The count of decoded frames. The header's count stands in where frames were lost."""
    decoded = video.count_frames()
    if video.damage:
        say(f"Warning: {video.damage}")
    return max(decoded, video.stated_frames) if video.damage else decoded


def _pair_aligned(video: Path, label_path: Path, frames: int, labels: int) -> tuple[np.ndarray, np.ndarray]:
    if frames != labels:
        raise UserError(f"{video} has {frames} frames, but {label_path} has {labels} labels.")
    return np.arange(frames), np.arange(frames)


def _pair_downloaded(
    road_length: Callable[[], int], road: Path, label_path: Path, drop_rate: float, frames: int, labels: int
) -> tuple[np.ndarray, np.ndarray]:
    if road_length() != labels:
        say(
            f"Warning: {road} has {road_length()} frames, but {label_path} has {labels} labels. They are paired "
            "from the start, as DGAZE's authors pair them; a frame with no label is left out."
        )
    driver_frames, road_frames = align(frames, road_length(), drop_rate)
    return driver_frames[road_frames < labels], road_frames[road_frames < labels]


def _annotate(
    video: Path,
    labels: pd.DataFrame,
    angles: pd.DataFrame | None,
    pair: Callable[[int, int], tuple[np.ndarray, np.ndarray]],
    seen: Detections,
) -> pd.DataFrame:
    places, length = seen.frames["frame"], len(seen.frames)
    if seen.damage:  # Counting would shift every label after the loss; the timestamps still tell each frame's place.
        header = Video(video)
        places = (seen.frames["time_s"] * header.rate_hz).round().astype(int)
        length = max(header.stated_frames, places.max() + 1)
    driver_places, road_frames = pair(length, len(labels))
    pairs = labels.iloc[road_frames].assign(road_frame=road_frames).set_axis(driver_places)
    if angles is not None:
        pairs = pairs.join(match_frames(angles, length, video.stem + ANGLES_SUFFIX))
    return (
        pd.DataFrame({"frame": seen.frames["frame"], "place": places})
        .join(pairs, "place", "inner")
        .drop(columns="place")
    )


def align(driver_frames: int, road_frames: int, drop_rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the driver frames and of the road frames that belong together.

    Steps count from 1 to the driver video's length. A step that `int(drop_rate)` divides skips one frame: the
    driver's if that video is the longer, else the road's. Every other step pairs the next frame of each.
    """
    drop = int(drop_rate)
    steps = np.arange(1, driver_frames + 1)
    paired = steps[steps % drop != 0] if drop != NO_DROP else steps
    with_skips, without_skips = paired - 1, np.arange(len(paired))
    driver, road = (with_skips, without_skips) if driver_frames > road_frames else (without_skips, with_skips)
    return driver[road < road_frames], road[road < road_frames]
