"""python benchmarks/gpu.py DATASET"""

import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from timing import seconds

from dgaze_st.cli.running import run_script
from dgaze_st.core.choices import Precision
from dgaze_st.core.console import load_keras
from dgaze_st.core.datasets import Dataset
from dgaze_st.methods.thesis.generator import SampleWeightHolder, custom_generator

_BATCH = 32
_PASSES = 76e6
"""The images that ST-GP (NS 50) trains on in all, on DGAZE."""


def main(dataset: Path, steps: int = 300) -> None:
    """The thesis CNN at 300 px, fed from the data set's files and then with one batch that is in memory."""
    load_keras()
    import keras

    from dgaze_st.methods.thesis.cnn import build_thesis_cnn
    from dgaze_st.methods.thesis.generator import weighted_mae_loss_wrapper
    from dgaze_st.training.hardware import for_this_hardware, gpu_names, training_scope

    rows, holder = Dataset.open(dataset).usable_rows().dropna(subset="x").assign(labeled=True), SampleWeightHolder()
    batches = custom_generator(rows, None, 1, 1, holder, _BATCH, (300, 300))
    print(f"{gpu_names() or 'No GPU'}; Keras on {keras.backend.backend()}")
    print(
        f"The generator alone: {steps * _BATCH / seconds(lambda: sum(1 for _ in islice(batches, steps))):,.0f} images/s"
    )

    def rate(model: keras.Model, source: Iterator, count: int) -> float:
        start = time.perf_counter()
        model.fit(source, steps_per_epoch=count, shuffle=False, verbose=0)
        return count * _BATCH / (time.perf_counter() - start)

    batch = next(batches)
    for precision in Precision:
        with training_scope(precision, _BATCH):
            model = build_thesis_cnn()
            model.compile(keras.optimizers.Adam(), weighted_mae_loss_wrapper(holder))
            model = for_this_hardware(model, _BATCH)
            rate(model, (batch for _ in range(9)), 3)
            alone = rate(model, (batch for _ in range(2 * steps)), steps)
            fed = rate(model, custom_generator(rows, None, 1, 1, holder, _BATCH, (300, 300)), steps)
        print(
            f"{precision}: {fed:,.0f} images/s, {fed / alone:.0%} of the {alone:,.0f} from memory; "
            f"ST-GP (NS 50) would take {_PASSES / fed / 3600:.1f} hours"
        )


if __name__ == "__main__":
    run_script(main)
