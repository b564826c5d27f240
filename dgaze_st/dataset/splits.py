"""The four splits of the thesis's Table 3.2."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dgaze_st.core.choices import SplitBy
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import OK, has_label

UNSEEN_SHARE = 3 / 20
SHARES = {"set1": 0.415, "set2": 0.415, "set3": 0.17}
_BLOCKS_PER_DRIVER = 24


def check_unseen(unseen: Sequence[str], drivers: Sequence[str]) -> None:
    known = list(dict.fromkeys(drivers))
    for name in unseen:
        if name not in known:
            raise UserError(f"--unseen names the driver {name!r}, who is not in the data. It has: {', '.join(known)}.")


def assign_splits(rows: pd.DataFrame, unseen: Sequence[str] | None, by: SplitBy, seed: int) -> pd.Series:
    """The split of each row, from its `driver`, `clip`, `status` and labels. A `split` that is filled in is kept.

    Where only some rows have labels, those are Set 3 and the others are shared between Sets 1 and 2.
    """
    rng = np.random.default_rng(seed)
    split = rows["split"].astype(object)
    labelled = has_label(rows)
    if unseen is None:
        unseen = _draw_unseen(rows[labelled] if labelled.any() else rows, rng) if split.isna().all() else []
    held_out = rows["driver"].isin([*unseen, *rows["driver"][split == "unseen"]])
    if (both := held_out & split.isin(SHARES)).any():
        driver, where = rows["driver"][both.idxmax()], split[both.idxmax()]
        raise UserError(f"The driver {driver!r} is both unseen and in {where}. A driver can be only one of the two.")
    if held_out.all():
        raise UserError("Every driver is unseen, so nobody is left to train on.")
    split[held_out] = "unseen"

    shares = SHARES
    if labelled[~held_out].any() and not labelled[~held_out].all():
        split[split.isna() & labelled] = "set3"
        shares = {"set1": 0.5, "set2": 0.5}
    if (open_rows := split.isna()).any():
        split[open_rows] = _deal(rows[open_rows], shares, by, rng)
    return split.astype("str")


def _draw_unseen(rows: pd.DataFrame, rng: np.random.Generator) -> list[str]:
    drivers = sorted(rows["driver"][rows["status"] == OK].unique())
    count = max(1, round(UNSEEN_SHARE * len(drivers))) if len(drivers) > 1 else 0
    return [drivers[index] for index in rng.permutation(len(drivers))[:count]]


def _deal(rows: pd.DataFrame, shares: dict[str, float], by: SplitBy, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the groups, and cut their line where the count of faces reaches each set's share."""
    if by == SplitBy.FRAME:
        groups = np.arange(len(rows))
    elif by in (SplitBy.CLIP, SplitBy.DRIVER):
        groups = rows.groupby(["driver", "clip"] if by == SplitBy.CLIP else "driver").ngroup().to_numpy()
    else:
        drivers = rows.groupby("driver")["driver"]
        block = drivers.cumcount() * _BLOCKS_PER_DRIVER // drivers.transform("size")
        groups = rows.groupby([rows["driver"], block]).ngroup().to_numpy()
    places = rng.permutation(groups.max() + 1)[groups]
    faces = np.bincount(places, weights=rows["status"] == OK)
    filled = np.flatnonzero(faces)
    if len(filled) < len(shares) and "set3" in shares:
        raise UserError(
            f"--split-by {by} needs at least {len(shares)} {by}s with a face to train on, not {len(filled)}."
        )

    middles = (np.cumsum(faces) - faces / 2)[filled] / faces.sum()
    cuts = np.searchsorted(middles, np.cumsum(list(shares.values()))[:-1])
    before = np.arange(1, len(shares))
    cuts = before + np.maximum.accumulate(np.clip(cuts - before, 0, max(0, len(filled) - len(shares))))  # None empty.
    return np.array(list(shares))[np.searchsorted(cuts, np.searchsorted(filled, places), side="right")]
