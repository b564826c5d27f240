"""Table work at DGAZE's size and at ten times that. The rows are made up, and share a few images."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Row, command, run, seconds

from dgaze_st.core.datasets import MANIFEST, Dataset
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import POINT, read_table, write_table
from dgaze_st.dataset.synthetic.cabin import Cabin
from dgaze_st.evaluation.errors import errors_by_split
from dgaze_st.evaluation.scoring import score_run
from dgaze_st.methods import choose_recipe
from dgaze_st.training.inputs import hide_truth
from dgaze_st.training.iteration import Iteration
from dgaze_st.workflows.synthetic import synthetic_dataset

DGAZE_ROWS = 227_178
_POG = Path(__file__).parents[1] / "experiments" / "pog.py"
_TINY = ("--preset", "demo", "--epochs", 1, "--steps", 20)


def time_tables(scratch: Path, sizes: Sequence[int]) -> Iterator[Row]:
    yield Row("`--help`", f"{min(command('--help').seconds for _ in range(3)):.2f} s")
    small = synthetic_dataset(scratch / "cabin", Cabin(drivers=4), landmarks=True)
    rng = np.random.default_rng(0)
    for rows in sizes:
        enlarge(small, rows)
        out = scratch / str(rows)
        pog = run(_POG, small.folder, "--out", out / "pog")
        yield Row(f"PoG's script, {rows:,} rows", f"{pog.seconds:.1f} s, {pog.peak_gb:.1f} GB")
        yield Row(f"A round's tables, {rows:,} rows", f"{seconds(partial(_round_of_tables, small.folder, out)):.1f} s")
        if rows <= DGAZE_ROWS:
            trained = command("train", "st-gp", small.folder, "--out", out / "run", *_TINY, "--iterations", 1)
            yield Row(
                f"`train`, 20 steps and labelling {rows:,} rows", f"{trained.seconds:.1f} s, {trained.peak_gb:.1f} GB"
            )
            _ten_iterations(Run(out / "run"), Dataset.open(small.folder), rng)
            took = command("report", out / "run", "--out", out / "report").seconds
            yield Row(f"`report`, ten iterations of {rows:,} rows", f"{took:.1f} s")


def enlarge(small: Dataset, rows: int) -> Path:
    """Rewrite the data set's manifest with so many of its rows, drawn at random."""
    table = small.manifest.sample(rows, replace=True, random_state=0).sort_index()
    sample_ids = table["sample_id"].str.rpartition("/")[0] + "/" + np.arange(rows).astype(str)
    write_table(small.folder / MANIFEST, table.assign(sample_id=sample_ids))
    return small.folder


def _round_of_tables(folder: Path, out: Path) -> None:
    """All that an iteration of ST-GP (NS) does but train and predict."""
    dataset = Dataset.open(folder)
    rows = dataset.usable_rows()
    first = Iteration(
        choose_recipe("st-gp-ns"), 1, hide_truth(rows), None, dataset.screen, folder, Run(out / "round"), 0
    )
    write_table(first.files.predictions, rows[["sample_id", *POINT]])
    first.write_pseudo_labels(first.labels("set1", "set2", by="model"))
    second = replace(first, number=2)
    errors_by_split(second.training_table(second.read_pseudo_labels()), rows)


def _ten_iterations(run: Run, dataset: Dataset, rng: np.random.Generator) -> None:
    first = run.iteration(1)
    predictions: pd.DataFrame = read_table(first.predictions)
    for later in map(run.iteration, range(2, 11)):
        predictions[POINT] += rng.normal(0, 5, (len(predictions), 2))
        write_table(later.predictions, predictions.round(2))
        for name in ("train.csv", "history.csv", "pseudo_labels.csv"):
            (later.folder / name).write_bytes((first.folder / name).read_bytes())
    score_run(run, dataset.usable_rows(), None, dataset.screen, 0)
