"""Stopping by validation. Its rows come from Set 3, never from the unseen drivers."""

import json
import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import write_json
from dgaze_st.core.runs import IterationFiles, Run
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.gaze.directions import mae_sum_px
from dgaze_st.training.iteration import Iteration

_FEWEST_PEOPLE = 3
_FEWEST_LABELS = 10
_BLOCKS = 20
TOLERANCE = 0.1
"""By this share, one person's error can move for no reason. More people narrow it, except in the last round, which
has only a few labels of each."""
_LAST_ROUND_EVERY = 4
"""One block in this many of the validation rows stays out of the last round too."""


@dataclass(frozen=True)
class Round:
    """What an iteration does."""

    teacher: IterationFiles | None
    best: IterationFiles | None = None
    """The earlier round with the least validation error."""
    final: bool = False
    """It ends the run, and trains on most of the validation rows too."""
    self_train: bool = True
    """False once validation has shown that pseudo-labels make the first model worse."""


def hold_out(rows: pd.DataFrame, share: float, seed: int) -> pd.Series:
    """Which rows validate: every row of some people, or, with too few people, blocks of each one's labelled time."""
    labelled = rows[rows["x"].notna()]
    if len(labelled) < _FEWEST_LABELS:
        raise UserError(
            f"This recipe validates on labels, and needs at least {_FEWEST_LABELS} in Set 3, not {len(labelled)}. "
            "Label more frames. With no labels at all, it starts from PoG's points."
        )
    rng = np.random.default_rng(seed)
    counts = labelled["driver"].value_counts().sort_index()
    if len(counts) >= _FEWEST_PEOPLE:
        shuffled = counts.iloc[rng.permutation(len(counts))]
        shuffled = shuffled[shuffled <= 2 * share * len(labelled)]  # Nobody who has most of the labels.
        wanted = np.abs(shuffled.cumsum().to_numpy() - share * len(labelled)).argmin() + 1
        return rows["driver"].isin(shuffled.index[:wanted])
    return pd.Series(rows.index.isin(_blocks(labelled, round(1 / share), int(rng.integers(2)) * 2 + 1)), rows.index)


def _blocks(rows: pd.DataFrame, every: int, first: int) -> pd.Index:
    """Neighbouring frames are nearly the same picture, so they are held out together."""
    blocks = np.arange(len(rows)) * min(_BLOCKS, len(rows)) // len(rows)
    return rows.sort_values("driver", kind="stable").index[blocks % every == first]


def plan_round(run: Run, number: int, last: int) -> Round:
    """Go on while each round is as good as the best so far; else end the run from the last one that was."""
    if number == 1:
        return Round(None)
    scores = [json.loads(run.iteration(each).validation.read_bytes()) for each in range(1, number)]
    errors = [score["mae_px"] for score in scores]
    best = run.iteration(errors.index(min(errors)) + 1)
    if errors[-1] <= min(errors) * (1 + TOLERANCE / math.sqrt(scores[0]["people"])):
        return Round(run.iteration(number - 1), best, final=number >= last)
    return Round(run.iteration(number - 2), best, final=True, self_train=number > 3)


def round_of(iteration: Iteration) -> Round:
    return plan_round(iteration.run, iteration.number, iteration.recipe.iterations)


def seed_labels(iteration: Iteration) -> pd.DataFrame:
    """Every row, with the points that the run starts from: Set 3's truth or, if there is none, PoG's for all sets."""
    if iteration.has_truth:
        return iteration.rows
    return iteration.rows.assign(**iteration.labels("set1", "set2", "set3", by="pog")[POINT])


def held_out(iteration: Iteration) -> pd.Series:
    return hold_out(seed_labels(iteration), iteration.recipe.validation_share, iteration.seed)


def validation_rows(iteration: Iteration) -> pd.DataFrame:
    """The labelled rows that this round and all before it have not trained on."""
    rows = seed_labels(iteration)[held_out(iteration)].dropna(subset="x")
    return rows.loc[_blocks(rows, _LAST_ROUND_EVERY, 0)] if round_of(iteration).final else rows


def holds_out_people(iteration: Iteration) -> bool:
    held, drivers = held_out(iteration), iteration.rows["driver"]
    return not drivers[~held].isin(drivers[held]).any()


def mae_px(predictions: pd.DataFrame, rows: pd.DataFrame) -> float:
    return round(float(mae_sum_px(rows[POINT].to_numpy(), predictions.loc[rows.index, POINT].to_numpy()).mean()) / 2, 3)


def validate(iteration: Iteration) -> None:
    """Score the iteration's predictions on the validation rows, beside the median's: `validation.json`."""
    rows, plan = validation_rows(iteration), round_of(iteration)
    median = seed_labels(iteration).drop(rows.index)[POINT].median()
    error_px = mae_px(read_table(iteration.files.predictions), rows)
    held = "people" if holds_out_people(iteration) and not plan.final else "blocks of time"
    record = {
        "final": plan.final,
        "teacher": plan.teacher and plan.teacher.number,
        "mae_px": error_px,
        "median_mae_px": mae_px(rows.assign(**median), rows),
        "n": len(rows),
        "people": rows["driver"].nunique(),
        "held_out": held,
    }
    labels = "labels" if iteration.has_truth else "of PoG's points"
    say(f"  Validation MAE on {len(rows):,} {labels} of held-out {held}: {error_px:.1f} px")
    write_json(iteration.files.validation, record)
