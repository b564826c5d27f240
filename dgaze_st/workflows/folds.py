"""`cross_validate`: recipes compared on folds by person."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError, check_count
from dgaze_st.core.files import SIGNATURE, PathLike, write_text
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.tables import write_table
from dgaze_st.dataset.folds import folds_of_everyone, with_all_labels, with_labelled_people
from dgaze_st.evaluation.new_people import fold_scores
from dgaze_st.training.recipe import Recipe
from dgaze_st.workflows.train import train

_MARKER = "FOLDS.txt"


def cross_validate(
    recipe: Recipe | str,
    dataset: Dataset | PathLike,
    out: PathLike,
    *,
    folds: int = 5,
    only: Sequence[int] = (),
    labelled_people: int | Literal["all"] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Train a recipe once for each fold of the people, and score each person by the run that never saw them.

    The folds depend on the data set alone, so two recipes or seeds get the same ones. Its own unseen people are the
    last fold: choose settings on the first few, and report the others apart.

    Args:
        recipe: A recipe, or its name.
        dataset: A folder from `prepare`.
        out: The folder for a run of each fold, and for `folds.csv`. Run again, it goes on where it stopped.
        folds: How many folds.
        only: The folds to run and score, counted from 1. By default, all.
        labelled_people: In place of Set 3's labels: all the labels of this many people, of `"all"`, or with 0 none.
        **options: As for `train`.

    Returns:
        The table of `folds.csv`: a row for each fold, and one for them all.
    """
    check_count("--folds", folds, low=2)
    if outside := [number for number in only if number not in range(1, folds + 1)]:
        raise UserError(f"There are {folds} folds, so there is no fold {outside[0]}.")
    out, datasets = Path(out), dict(enumerate(folds_of_everyone(Dataset.open(dataset), folds, seed=0), start=1))
    datasets = {number: _with_labels(datasets[number], labelled_people) for number in sorted(only or datasets)}
    with claim_folder(out, _MARKER):
        write_text(out / _MARKER, f"This folder was {SIGNATURE}. It holds a run for each fold of the people.\n")
        runs = [(str(n), train(recipe, data, out / f"fold-{n}", **options), data) for n, data in datasets.items()]
        write_table(out / "folds.csv", table := fold_scores(runs))
    return table


def _with_labels(dataset: Dataset, people: int | Literal["all"] | None) -> Dataset:
    if people is None or people == "all":
        return dataset if people is None else with_all_labels(dataset)
    check_count("--labelled-people", people, low=0)
    return with_labelled_people(dataset, people, seed=0)
