"""python benchmarks/speed.py --driver face.mp4 --road road.mp4 --model RUN --dataset DATASET --mediapipe PYTHON"""

import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Annotated

import pandas as pd
from table_speed import DGAZE_ROWS, time_tables
from timing import Row
from training_speed import time_batches, time_network, time_to_error
from typer import Option
from video_speed import time_apply, time_overlay, time_prepare, write_at_size

from dgaze_st.cli.running import run_script
from dgaze_st.core.errors import UserError
from dgaze_st.dataset.synthetic.trip import write_trip
from dgaze_st.methods import choose_recipe
from dgaze_st.workflows.demo import synthetic_dataset
from dgaze_st.workflows.train import train


def main(
    driver: Annotated[Path | None, Option(help="A video of a face.  [default: a drawn one]")] = None,
    road: Annotated[Path | None, Option(help="A video of a road.  [default: a drawn one]")] = None,
    model: Annotated[Path | None, Option(help="An ST-GP+ run.  [default: one on synthetic data]")] = None,
    dataset: Annotated[Path | None, Option(help="For the time to an error.  [default: synthetic data]")] = None,
    mediapipe: Annotated[Path | None, Option(help="The Python of a venv with mediapipe 0.10.21.")] = None,
    frames: int = 3000,
    only: Annotated[
        list[str] | None, Option(help="prepare, apply, overlay, batches, network, error or tables.")
    ] = None,
) -> None:
    """Time each feature beside its baseline. Leave the machine otherwise idle."""
    with tempfile.TemporaryDirectory(prefix="dgaze-st-") as folder:
        scratch = Path(folder)
        drawn = cache(lambda: write_trip(scratch / "drawn").driver_video.path)
        face = cache(lambda: write_at_size(driver or drawn(), scratch / "face.avi", (1440, 1080), frames))
        data = cache(lambda: dataset or synthetic_dataset(scratch / "data", landmarks=True).folder)
        run = cache(lambda: model or train(choose_recipe("st-gp-plus", "demo"), data(), scratch / "model").folder)

        def view() -> Path:
            return write_at_size(road or drawn().with_name("road.mp4"), scratch / "road.mp4", (1920, 1080), frames)

        parts: dict[str, Callable[[], Iterator[Row]]] = {
            "prepare": lambda: time_prepare(face(), scratch),
            "apply": lambda: time_apply(face(), run(), mediapipe, scratch),
            "overlay": lambda: time_overlay(face(), view(), run(), scratch),
            "batches": lambda: time_batches(face(), scratch),
            "network": time_network,
            "error": lambda: time_to_error(data(), scratch),
            "tables": lambda: time_tables(scratch, (DGAZE_ROWS, 10 * DGAZE_ROWS)),
        }
        if unknown := set(only or ()) - set(parts):
            raise UserError(f"--only {min(unknown)}: choose from {', '.join(parts)}.")
        rows = []
        for row in chain.from_iterable(parts[name]() for name in only or parts):
            print(*row, sep="  ")
            rows.append(row)
        table = pd.DataFrame(rows)
        print(table.rename(columns=str.title).to_markdown(index=False))


if __name__ == "__main__":
    run_script(main)
