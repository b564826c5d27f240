"""python experiments/calibration.py RUN DATASET"""

from pathlib import Path

import pandas as pd

from dgaze_st.cli.running import run_script
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import RADIUS
from dgaze_st.evaluation.new_people import calibration_draws, mae_px, unseen_rows
from dgaze_st.evaluation.tables import markdown


def main(run: Path, dataset: Path, draws: int = 20) -> None:
    """On the unseen drivers: the error against the number of calibration frames, and by the size of the radius."""
    trained, data = Run.open(run), Dataset.open(dataset)
    if (both := unseen_rows(trained, data)).empty:
        raise UserError(f"{dataset} has no labelled unseen driver for whom {run} has points.")
    rows, most = [], both["driver"].value_counts().max()
    for frames in (count for count in (1, 2, 4, 9, 16, 32, 64, 128, 256) if count < most):
        before, after = (round(mae_px(each), 1) for each in calibration_draws(trained, data, frames, draws))
        rows.append({"frames": frames, "MAE before": before, "MAE after": after})
    print(markdown(pd.DataFrame(rows)))
    if RADIUS in both:
        confident = both[RADIUS] <= both[RADIUS].median()
        print(f"MAE of the confident half: {mae_px(both[confident]):.1f}; of the rest: {mae_px(both[~confident]):.1f}")


if __name__ == "__main__":
    run_script(main)
