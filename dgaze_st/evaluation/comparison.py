"""Table 5.3, every method's final model side by side; and its errors by driver, region or a column of the user's."""

import numpy as np
import pandas as pd

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.evaluation.errors import errors_by, paired
from dgaze_st.evaluation.published import published_px
from dgaze_st.evaluation.results import Results
from dgaze_st.evaluation.scoring import CALIBRATED
from dgaze_st.evaluation.tables import REFERENCES

FEWEST_DRIVERS = 5
"""An interval from fewer would say more about the method of resampling than about people."""
_RESAMPLES = 2000
_HEADINGS = {
    "method": "Method",
    "seeds": "Seeds",
    "set3_mae_px": "Set 3 (trained on)",
    "set1_mae_px": "Set 1",
    "unseen_mae_px": "Unseen",
    "interval": "Unseen, 95% interval",
    "unseen_mae_sum_px": "Unseen, eq. 4.3",
    "unseen_euclidean_px": "Unseen, Euclidean",
    "published_train_px": "Published: train",
    "published_val_px": "Published: validation",
    "published_test_px": "Published: test",
    "published_unseen_px": "Published: unseen",
}


def comparison_table(results: Results) -> pd.DataFrame:
    """Measured columns are means over seeds. The `published_` columns are on DGAZE, and were not measured here."""
    rows = []
    for method, settings in results.methods.items():
        own = results.breakdown[results.breakdown["method"] == method]
        for by, title in (("driver", method), (CALIBRATED, f"{method}, calibrated")):
            if len(drivers := own[own["by"] == by]):
                figures = {f"published_{name}_px": px for name, px in published_px(settings, by == CALIBRATED).items()}
                rows.append({"method": title, "seeds": drivers["seed"].nunique(), **_measured(drivers), **figures})
    for name, title in REFERENCES.items():
        if len(scores := results.references[results.references["predictor"] == name].drop_duplicates("split")):
            rows.append({"method": title, **_measured(scores.assign(group=0))})
    columns = [
        name for each in _HEADINGS for name in (["unseen_low_px", "unseen_high_px"] if each == "interval" else [each])
    ]
    return pd.DataFrame(rows, columns=columns).astype({"seeds": "Int64"}).round(3)


def comparison_text(table: pd.DataFrame) -> pd.DataFrame:
    text = table[["method"]].assign(seeds=table["seeds"].astype("str"))
    for name in table.columns[2:]:
        text[name] = table[name].map(("{:.2f}" if "published" in name else "{:.1f}").format, na_action="ignore")
    text["interval"] = text["unseen_low_px"].astype("str") + " to " + text["unseen_high_px"].astype("str")
    return text[list(_HEADINGS)].dropna(axis=1, how="all").astype("str").fillna("").rename(columns=_HEADINGS)


def driver_interval(errors_px: np.ndarray, frames: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the MAE when the drivers, not the frames, are drawn again with replacement."""
    if len(frames) < FEWEST_DRIVERS:
        return np.nan, np.nan
    from scipy.stats import bootstrap  # Late, as it is slow to import.

    def mae(errors: np.ndarray, counts: np.ndarray, axis: int) -> np.ndarray:
        return np.average(errors, axis, counts)

    drawn = bootstrap((errors_px, frames), mae, n_resamples=_RESAMPLES, paired=True, method="percentile", rng=0)
    return float(drawn.confidence_interval.low), float(drawn.confidence_interval.high)


def errors_by_column(results: Results, dataset: Dataset, column: str) -> pd.DataFrame:
    """Like a run's breakdown, for a column of the manifest."""
    if column not in dataset.manifest:
        raise UserError(
            f"--by {column}: {dataset.folder}'s manifest has no such column. Add it there, or to the image table."
        )
    truth = dataset.manifest[["sample_id", "split", "x", "y"]].assign(
        value=dataset.manifest[column].astype("str").fillna("")
    )
    return pd.concat(
        errors_by(paired(run.predictions(), truth), "value").assign(method=method) for method, run in results.runs
    )


def mean_over_seeds(breakdown: pd.DataFrame, name: str) -> pd.DataFrame:
    """A row per split and group, and a column of `mae_px` per method."""
    wide = breakdown.pivot_table("mae_px", ["split", "group"], "method")[breakdown["method"].unique()]
    wide.insert(0, "n", breakdown.groupby(["split", "group"])["n"].max())
    return wide.round(1).reset_index().rename(columns={"group": name})


def _measured(drivers: pd.DataFrame) -> dict[str, float]:
    cells = {}
    for split, part in drivers.groupby("split"):
        for name in ("mae_px", "mae_sum_px", "euclidean_px"):
            cells[f"{split}_{name}"] = float(np.average(part[name], weights=part["n"]))
    unseen = drivers[drivers["split"] == "unseen"].groupby("group")[["mae_px", "n"]].mean()
    cells["unseen_low_px"], cells["unseen_high_px"] = driver_interval(*unseen.to_numpy(float).T)
    return cells
