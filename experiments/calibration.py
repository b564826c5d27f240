"""python experiments/calibration.py RUN DATASET"""

from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.cli.running import run_script
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import POINT, RADIUS
from dgaze_st.evaluation.errors import paired, point_errors
from dgaze_st.evaluation.scoring import calibrate_drivers
from dgaze_st.evaluation.tables import markdown
from dgaze_st.training.trained_model import TrainedModel


def mae_px(rows: pd.DataFrame) -> float:
    return point_errors(rows[POINT].to_numpy(), rows[["x_true", "y_true"]].to_numpy())["mae_px"]


def main(run: Path, dataset: Path, draws: int = 20) -> None:
    """On the unseen drivers: the error against the number of calibration frames, and by the size of the radius."""
    data, usual_px = Dataset.open(dataset), TrainedModel.open(run).usual_mae_px
    both = paired(Run.open(run).predictions(), data.manifest.query("split == 'unseen'"))
    if both.empty:
        raise UserError(f"{dataset} has no labelled unseen driver for whom {run} has points.")
    rows = []
    for frames in (
        count for count in (1, 2, 4, 9, 16, 32, 64, 128, 256) if count < both["driver"].value_counts().max()
    ):
        rest = [calibrate_drivers(both, data.screen, frames, usual_px, seed) for seed in range(draws)]
        before, after = np.mean([(mae_px(both.loc[each.index]), mae_px(each)) for each in rest], axis=0)
        rows.append({"frames": frames, "MAE before": round(before, 1), "MAE after": round(after, 1)})
    print(markdown(pd.DataFrame(rows)))
    if RADIUS in both:
        confident = both[RADIUS] <= both[RADIUS].median()
        print(f"MAE of the confident half: {mae_px(both[confident]):.1f}; of the rest: {mae_px(both[~confident]):.1f}")


if __name__ == "__main__":
    run_script(main)
