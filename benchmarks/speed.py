"""python benchmarks/speed.py --driver face.mp4 --road road.mp4 --model RUN --dataset DATASET --mediapipe PYTHON"""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import pandas as pd
from long_trips import measure_long_trips
from script_speed import time_scripts
from table_speed import DGAZE_ROWS, time_tables
from timing import Row
from training_speed import time_batches, time_network, time_to_error
from typer import Option
from video_speed import (
    DRIVER_PX,
    RATE_HZ,
    ROAD_PX,
    repeat,
    time_apply,
    time_empty_seat,
    time_overlay,
    time_photos,
    time_prepare,
    write_at_size,
)

from dgaze_st.cli.running import run_script
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.prepare import prepare
from dgaze_st.dataset.synthetic.cabin import Cabin, write_cabin
from dgaze_st.dataset.synthetic.trip import write_trip
from dgaze_st.methods import choose_recipe
from dgaze_st.vision.images import write_image
from dgaze_st.vision.video import Video
from dgaze_st.workflows.synthetic import synthetic_dataset
from dgaze_st.workflows.train import train

_FACES = ["apply", "prepare", "photos", "overlay", "empty-seat"]


def main(
    driver: Annotated[list[Path] | None, Option(help="A video of a face; may be repeated.  [default: drawn]")] = None,
    road: Annotated[Path | None, Option(help="A video of a road.  [default: a drawn one]")] = None,
    photos: Annotated[Path | None, Option(help="A folder of JPEG photos.  [default: the driver's frames]")] = None,
    model: Annotated[Path | None, Option(help="An ST-GP+ run.  [default: one on synthetic data]")] = None,
    dataset: Annotated[Path | None, Option(help="For the time to an error.  [default: synthetic data]")] = None,
    mediapipe: Annotated[Path | None, Option(help="The Python of a venv with mediapipe 0.10.21.")] = None,
    frames: Annotated[int, Option(help="Of each video. The photos are a third as many.")] = 3000,
    tables: Annotated[list[int] | None, Option(help="Rows, in multiples of DGAZE's.  [default: 1, 10]")] = None,
    only: Annotated[
        list[str] | None,
        Option(help=f"{', '.join(_FACES)} (all five: faces), long-trips, batches, network, error, tables, scripts."),
    ] = None,
) -> None:
    """Time each feature beside its baseline. Leave the machine otherwise idle."""
    with tempfile.TemporaryDirectory(prefix="dgaze-st-") as folder:
        scratch = Path(folder)
        drawn = cache(lambda: write_trip(scratch / "drawn").driver_video.path)
        data = cache(lambda: dataset or synthetic_dataset(scratch / "data", landmarks=True).folder)

        @cache
        def faces() -> list[Path]:
            (videos := scratch / "drivers").mkdir()
            return [write_at_size(each, videos / f"{each.stem}.avi", DRIVER_PX, frames) for each in driver or [drawn()]]

        @cache
        def run() -> Path:
            if model:
                return model
            write_cabin(scratch / "cabin", Cabin())
            crops = prepare(scratch / "cabin", scratch / "mesh", faces="mesh").folder
            return train(choose_recipe("st-gp-plus", "demo", image_px=48, steps=150), crops, scratch / "model").folder

        def view() -> Path:
            return write_at_size(road or drawn().with_name("road.mp4"), scratch / "road.mp4", ROAD_PX, frames)

        def stills() -> list[Path]:
            if photos:
                return sorted(photos.glob("*.jpg"))
            for frame in islice(Video(faces()[0]), 0, 500, 5):
                write_image(scratch / f"{frame.number}.jpg", frame.rgb((640, 480)))
            return sorted(scratch.glob("*.jpg"))

        parts: dict[str, Callable[[], Iterator[Row]]] = {
            "apply": lambda: chain.from_iterable(time_apply(each, run(), mediapipe, scratch) for each in faces()),
            "prepare": lambda: chain.from_iterable(time_prepare(each, scratch) for each in faces()),
            "photos": lambda: time_photos(stills(), frames // 3, run(), mediapipe, scratch),
            "overlay": lambda: time_overlay(faces()[0], view(), run(), scratch),
            "empty-seat": lambda: time_empty_seat(faces()[0], min(frames, 60 * RATE_HZ), scratch),
            "long-trips": lambda: measure_long_trips(repeat(faces()[0], scratch / "minute.avi", 60 * RATE_HZ), scratch),
            "batches": lambda: time_batches(faces()[0], scratch),
            "network": time_network,
            "error": lambda: time_to_error(data(), scratch),
            "tables": lambda: time_tables(scratch, [DGAZE_ROWS * each for each in tables or [1, 10]]),
            "scripts": lambda: time_scripts(scratch, [1000, DGAZE_ROWS // 8]),
        }
        only = [part for name in only or parts for part in (_FACES if name == "faces" else [name])]
        if unknown := set(only) - set(parts):
            raise UserError(f"--only {min(unknown)}: choose from faces, {', '.join(parts)}.")
        rows = []
        for row in chain.from_iterable(parts[name]() for name in only):
            print(*row, sep="  ", flush=True)
            rows.append(row)
        table = pd.DataFrame(rows)
        print(table.rename(columns=str.title).to_markdown(index=False))


if __name__ == "__main__":
    run_script(main)
