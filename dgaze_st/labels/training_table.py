"""The rows that one iteration trains on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import OTHER_TARGETS, POINT, TARGETS
from dgaze_st.core.user_tables import read_user_table, refuse_rows, require_together
from dgaze_st.dataset.manifest import COLUMNS

Labeller = Literal["truth", "pog", "model"]


@dataclass(frozen=True)
class Rows:
    """Some sets, who labels them, and the share that is drawn afresh in each iteration."""

    splits: tuple[str, ...]
    labeller: Labeller
    share: float = 1.0


def hide_truth(rows: pd.DataFrame) -> pd.DataFrame:
    """All that training may know: no truth outside Set 3, nor any column from which it could be worked out."""
    kept = rows.reindex(columns=[name for name in COLUMNS if name != "clamped"] + OTHER_TARGETS)
    kept.loc[kept["split"] != "set3", TARGETS] = np.nan
    return kept


def training_table(
    rows: pd.DataFrame,
    parts: Sequence[Rows],
    labels: Callable[[Labeller], pd.DataFrame],
    rng: np.random.Generator,
    other_targets: Sequence[str] = (),
) -> pd.DataFrame:
    """Build the table from nothing. `labels` gives a labeller's `sample_id, x, y`; rows that it lacks stay out,
    unless they have one of the `other_targets`.
    """
    tables = []
    for part in parts:
        pool = rows[rows["split"].isin(part.splits)].drop(columns=POINT)
        pool = pool.merge(labels(part.labeller)[["sample_id", *POINT]], on="sample_id")
        pool = pool.dropna(subset=["x", *other_targets], how="all")
        drawn = pool if part.share == 1 else pool.sample(frac=part.share, random_state=rng)
        tables.append(drawn.assign(label_source=part.labeller, labeled=part.labeller == "truth"))
    table = pd.concat(tables, ignore_index=True)
    if table.empty:
        wanted = "; ".join(f"{' and '.join(part.splits)} labelled by {part.labeller}" for part in parts)
        raise UserError(f"This iteration has nothing to train on. It needs faces in {wanted}.")
    return table


def read_pseudo_labels(path: Path, sample_ids: pd.Series) -> pd.DataFrame:
    """An iteration's labels, which the user may have edited: rows may be changed, emptied, reordered or deleted."""
    table = read_user_table(path, ["sample_id", *POINT], numbers=POINT)
    require_together(path, table, *POINT)
    unknown = ~table["sample_id"].isin(sample_ids)
    refuse_rows(path, unknown, f"the data set has no sample {table['sample_id'][unknown.idxmax()]!r}")
    refuse_rows(path, table["sample_id"].duplicated(), "this sample has a row already")
    return table
