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
from dgaze_st.training.iteration import Iteration

_FEWEST_PEOPLE = 4
_FEWEST_LABELS = 10
_BLOCKS = 20
_TOLERANCE = 0.1
"""By this share, one person's error can move for no reason. More people narrow it."""


@dataclass(frozen=True)
class Round:
    """What an iteration does."""

    teacher: IterationFiles | None
    final: bool = False
    """It ends the run, and trains on the validation rows too."""
    self_train: bool = True
    """False once validation has shown that pseudo-labels make the first model worse."""


def hold_out(rows: pd.DataFrame, share: float, seed: int) -> pd.Series:
    """Which rows validate: every row of some people, or, with too few people, blocks of each one's labelled time."""
    labelled = rows[rows["x"].notna()]
    if len(labelled) < _FEWEST_LABELS:
        raise UserError(
            f"This recipe validates on labels, and needs at least {_FEWEST_LABELS} in Set 3, not {len(labelled)}. "
            "Label more frames, or use st-gp, which can start from PoG's points."
        )
    rng = np.random.default_rng(seed)
    counts = labelled["driver"].value_counts().sort_index()
    if len(counts) >= _FEWEST_PEOPLE:
        shuffled = counts.iloc[rng.permutation(len(counts))]
        shuffled = shuffled[shuffled <= 2 * share * len(labelled)]  # Nobody who has most of the labels.
        wanted = np.abs(shuffled.cumsum().to_numpy() - share * len(labelled)).argmin() + 1
        return rows["driver"].isin(shuffled.index[:wanted])
    blocks = np.arange(len(labelled)) * _BLOCKS // len(labelled)
    every = round(1 / share)
    held = labelled.sort_values("driver", kind="stable").index[blocks % every == rng.integers(2) * 2 + 1]
    return pd.Series(rows.index.isin(held), rows.index)


def plan_round(run: Run, number: int, last: int) -> Round:
    """Go on while each round is as good as the best so far; else end the run from the last one that was."""
    if number == 1:
        return Round(None)
    scores = [json.loads(run.iteration(each).validation.read_bytes()) for each in range(1, number)]
    limit = min(score["mae_px"] for score in scores) * (1 + _TOLERANCE / math.sqrt(scores[0]["people"]))
    if scores[-1]["mae_px"] <= limit:
        return Round(run.iteration(number - 1), final=number >= last)
    return Round(run.iteration(number - 2), final=True, self_train=number > 3)


def round_of(iteration: Iteration) -> Round:
    return plan_round(iteration.run, iteration.number, iteration.recipe.iterations)


def held_out(iteration: Iteration) -> pd.Series:
    return hold_out(iteration.rows, iteration.recipe.validation_share, iteration.seed)


def validation_rows(iteration: Iteration) -> pd.DataFrame:
    return iteration.rows[held_out(iteration) & iteration.rows["x"].notna()]


def validate(iteration: Iteration) -> None:
    """Score the iteration's predictions on the validation rows, unless it has trained on them: `validation.json`."""
    rows, plan = validation_rows(iteration), round_of(iteration)
    record: dict[str, object] = {"final": plan.final, "teacher": plan.teacher and plan.teacher.number}
    if not plan.final:
        predicted = read_table(iteration.files.predictions).loc[rows.index, POINT]
        error_px = float(abs(predicted - rows[POINT]).mean(axis=None))
        whole_people = not iteration.rows.loc[~held_out(iteration), "driver"].isin(rows["driver"]).any()
        held = "people" if whole_people else "blocks of time"
        record |= {"mae_px": round(error_px, 3), "n": len(rows), "people": rows["driver"].nunique(), "held_out": held}
        say(f"  Validation MAE on {len(rows):,} labels of held-out {held}: {error_px:.1f} px")
    write_json(iteration.files.validation, record)
