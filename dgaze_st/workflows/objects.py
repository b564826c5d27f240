"""`objects`: boxes for a road video from a detector on the Hugging Face hub, in place of the thesis's Detectron2."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any, Unpack

import pandas as pd
from PIL import Image

from dgaze_st.core.choices import OBJECT_DETECTOR
from dgaze_st.core.console import progress, say
from dgaze_st.core.errors import UserError, check_number
from dgaze_st.core.files import PathLike
from dgaze_st.core.folders import refuse_to_replace
from dgaze_st.core.tables import BOX, write_table
from dgaze_st.dataset.trip_sources import given_options
from dgaze_st.vision.recording import Recording, RecordingLike, RecordingSettings
from dgaze_st.vision.video import Video

_REVISIONS = {OBJECT_DETECTOR: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b"}
_COLUMNS = ["frame", "last_frame", "time_s", "class", "score", *BOX]


def detect_objects(
    road_video: RecordingLike,
    out: PathLike,
    detector: str = OBJECT_DETECTOR,
    every_s: float = 0.2,
    min_score: float = 0.7,
    **settings: Unpack[RecordingSettings],
) -> pd.DataFrame:
    """Look at a frame every `every_s` seconds. Its boxes stand for the frames that are nearest to it.

    Boxes are in pixels of the first frame, as gaze points are, even if the picture changes size later.
    """
    check_number("--every-s", every_s, 0)
    check_number("--min-score", min_score, 0, 1)
    out, video = Path(out), Video(Recording.of(road_video, **given_options(settings)))
    refuse_to_replace(out)
    detect = _load_detector(detector)
    rows, due_s, size = [], 0.0, video.size
    looked_at: list[int] = []
    with progress("Finding objects", len(video.frame_times_s()), "frame") as bar:
        for frame in video:
            bar.update()
            if frame.time_s >= due_s - 1e-6 and not frame.damaged:
                due_s = frame.time_s + every_s
                for found in detect(Image.fromarray(frame.rgb(size)), threshold=min_score):
                    box = [found["box"][name] for name in ("xmin", "ymin", "xmax", "ymax")]
                    rows.append([len(looked_at), len(looked_at), frame.time_s, found["label"], found["score"], *box])
                looked_at.append(frame.place)
    starts = pd.Series([0, *((before + after) // 2 + 1 for before, after in pairwise(looked_at)), frame.place + 1])
    table = pd.DataFrame(rows, columns=_COLUMNS).round(3)
    table = table.assign(frame=table["frame"].map(starts), last_frame=(table["frame"] + 1).map(starts) - 1)
    write_table(out, table)
    counts = ", ".join(f"{count} {name}" for name, count in table["class"].value_counts().items()) or "nothing"
    for note in video.notes:
        say(f"Warning: {note}")
    say(f"{f'INCOMPLETE: {video.damage} ' if video.damage else ''}Found {counts} in {len(looked_at)} frames: {out}")
    return table


def _load_detector(name: str) -> Callable[..., list[dict[str, Any]]]:
    try:
        from transformers import logging, pipeline
    except ImportError as error:
        raise UserError("Finding objects needs an extra. In the project's folder: pip install '.[objects]'") from error
    logging.set_verbosity_error()
    try:
        return pipeline("object-detection", name, revision=_REVISIONS.get(name), model_kwargs={"use_safetensors": True})
    except (OSError, ValueError) as error:
        raise UserError(f"The detector {name} could not be loaded: {str(error).splitlines()[0]}") from error
