"""Batches, the thesis CNN and the time to a given error, beside Keras as it comes and the thesis's own method."""

import json
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import pandas as pd
from timing import Row, command, run, seconds

from dgaze_st.core.console import load_keras
from dgaze_st.core.tables import read_table
from dgaze_st.methods.thesis.generator import SampleWeightHolder, custom_generator
from dgaze_st.vision.images import write_image
from dgaze_st.vision.video import Video

_BATCH = 32
_AUGMENTED = {"width_shift_range": 0.1, "height_shift_range": 0.1, "zoom_range": 0.1, "brightness_range": (0.8, 1.2)}
SHORT_RUN = ("--preset", "quick", "--iterations", 1, "--epochs", 1, "--steps", 80)


def time_batches(driver: Path, scratch: Path) -> Iterator[Row]:
    load_keras()
    from tensorflow.keras.preprocessing.image import ImageDataGenerator

    paths = []
    for frame in islice(Video(driver), 10 * _BATCH):
        paths.append(scratch / f"{frame.number}.jpg")
        write_image(paths[-1], frame.rgb((300, 300)))
    table = pd.DataFrame({"face": map(str, paths), "x": 1.0, "y": 2.0, "labeled": True})
    for name, changes, batches in (("augmented", _AUGMENTED, 15), ("plain", {}, 60)):
        augmenter = ImageDataGenerator(rescale=1 / 255, **changes)
        theirs = augmenter.flow_from_dataframe(
            table, None, "face", ["x", "y"], target_size=(300, 300), class_mode="raw"
        )
        ours = custom_generator(table, augmenter if changes else None, 1, 1, SampleWeightHolder(), _BATCH, (300, 300))
        rates = [_rate(each, batches) for each in (ours, theirs)]
        yield Row.of_rates(f"Batches of 300 px faces, {name}", rates[0], "`flow_from_dataframe`", rates[1], "images")


def _rate(generator: Iterator, batches: int) -> float:
    next(generator)
    return batches * _BATCH / seconds(lambda: deque(islice(generator, batches), 0))


def time_network() -> Iterator[Row]:
    runs = {kind: run(Path(__file__).with_name("network_speed.py"), kind) for kind in ("plain", "mixed", "float32")}
    rates = {kind: json.loads(each.last_line) for kind, each in runs.items()}
    work = f"A training step at 300 px, `--precision mixed` ({runs['mixed'].peak_gb:.1f} GB)"
    beside = f"Keras, float32 ({runs['plain'].peak_gb:.1f} GB)"
    yield Row.of_rates(work, rates["mixed"]["train"], beside, rates["plain"]["train"], "images")
    for kind in ("mixed", "float32"):
        work = f"Pseudo-labelling at 300 px, {kind}"
        yield Row.of_rates(work, rates[kind]["predict"], "`model.predict`", rates["plain"]["predict"], "images")


def time_to_error(dataset: Path, scratch: Path) -> Iterator[Row]:
    """Against ST-GP's first iteration alone, which is its best on the Columbia eyes."""
    cells, times = [], []
    for recipe, options in (("st-gp-plus", SHORT_RUN), ("st-gp", ("--preset", "quick", "--iterations", 1))):
        times.append(command("train", recipe, dataset, "--out", scratch / recipe, *options).seconds)
        error = read_table(scratch / recipe / "metrics.csv").query("split == 'unseen'")["mae_px"].item()
        cells.append(f"{error:.1f} px in {times[-1]:.1f} s")
    yield Row("ST-GP+, 80 steps, start-up included", cells[0], "ST-GP `quick`", cells[1], f"{times[1] / times[0]:.1f}x")
