"""How well runs do on people that they have not seen, pooled over folds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import POINT
from dgaze_st.evaluation.errors import inside_radius, paired, point_errors
from dgaze_st.evaluation.scoring import calibrate_drivers
from dgaze_st.gaze.calibration import usual_mae_px

CALIBRATION_FRAMES, _DRAWS = 9, 20


def mae_px(both: pd.DataFrame) -> float:
    return point_errors(both[POINT].to_numpy(), both[["x_true", "y_true"]].to_numpy())["mae_px"]


def unseen_rows(run: Run, dataset: Dataset, iteration: int | None = None) -> pd.DataFrame:
    return paired(run.predictions(iteration), dataset.manifest.query("split == 'unseen'"))


def calibration_draws(
    run: Run, dataset: Dataset, frames: int, draws: int = _DRAWS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The same unseen rows before and after each driver is calibrated on others of theirs, over many draws."""
    both, usual_px = unseen_rows(run, dataset), usual_mae_px(run.scores(), dataset.screen)
    after = pd.concat(calibrate_drivers(both, dataset.screen, frames, usual_px, seed) for seed in range(draws))
    return both.loc[after.index], after


def fold_scores(folds: Sequence[tuple[str, Run, Dataset]]) -> pd.DataFrame:
    """A row for each named fold, and one for them all, in which each person is scored by a run that never saw them."""
    parts = {
        name: (unseen_rows(run, data), unseen_rows(run, data, 1), *calibration_draws(run, data, CALIBRATION_FRAMES))
        for name, run, data in folds
    }
    if len(parts) > 1:
        parts["all"] = tuple(pd.concat(each, ignore_index=True) for each in zip(*parts.values(), strict=True))
    return pd.DataFrame({"fold": name, **_scores(*tables)} for name, tables in parts.items()).dropna(axis=1, how="all")


def _scores(last: pd.DataFrame, first: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> dict[str, float]:
    return {
        "people": last["driver"].nunique(),
        "mae_px": round(mae_px(last), 1),
        "iteration_1_px": round(mae_px(first), 1),
        "worst_person_px": round(max(mae_px(own) for _, own in last.groupby("driver")), 1),
        **{f"correlation_{axis}": round(last[axis].corr(last[f"{axis}_true"]), 3) for axis in POINT},
        "coverage": np.round(inside_radius(last).mean(), 3),
        "calibration_gain": round(1 - mae_px(after) / mae_px(before), 3) if len(after) else np.nan,
        "calibrated_coverage": np.round(inside_radius(after).mean(), 3),
    }
