"""Other splits of a prepared data set, for studies. Nothing is written."""

from dataclasses import replace

import numpy as np
import pandas as pd

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import digest
from dgaze_st.core.tables import TARGETS


def with_all_labels(dataset: Dataset) -> Dataset:
    """Every labelled row of the training drivers joins Set 3."""
    rows = dataset.manifest
    labelled = rows.filter(TARGETS).notna().any(axis=1) & (rows["split"] != "unseen")
    return _with_rows(dataset, rows.assign(split=rows["split"].mask(labelled, "set3")))


def person_folds(dataset: Dataset, count: int, seed: int) -> list[Dataset]:
    """The data set once for each fold of the people in Sets 1 to 3, who are then its unseen. The truly unseen go."""
    rows = dataset.manifest[dataset.manifest["split"] != "unseen"]
    people = sorted(rows.loc[rows.filter(TARGETS).notna().any(axis=1), "driver"].unique())
    if len(people) < count:
        raise UserError(f"{count} folds by person need {count} labelled drivers in Sets 1 to 3, not {len(people)}.")
    folds = np.array_split(np.random.default_rng(seed).permutation(people), count)
    return [
        _with_rows(dataset, rows.assign(split=rows["split"].mask(rows["driver"].isin(each), "unseen")))
        for each in folds
    ]


def _with_rows(dataset: Dataset, rows: pd.DataFrame) -> Dataset:
    return replace(dataset, manifest=rows, data_hash=digest(dataset.data_hash, list(rows["split"])))
