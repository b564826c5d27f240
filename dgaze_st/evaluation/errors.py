"""Errors in pixels."""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import POINT, RADIUS

ERRORS = ["mae_px", "mae_sum_px", "euclidean_px"]
_TRUE = ["x_true", "y_true"]


def point_errors(predicted_px: np.ndarray, truth_px: np.ndarray) -> dict[str, float]:
    """`mae_px` averages the two axes, as Keras's "mae" does; `mae_sum_px` adds them, as equation 4.3 does."""
    gaps = np.abs(predicted_px - truth_px)
    values = (gaps.mean(), gaps.sum(axis=1).mean(), np.linalg.norm(gaps, axis=1).mean())
    return {name: round(float(value), 3) for name, value in zip(ERRORS, values, strict=True)}


def paired(predictions: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """The truth's rows that have both points, matched by `sample_id`: `x_true, y_true` beside `x, y`."""
    both = truth.merge(predictions.filter(["sample_id", *POINT, RADIUS]), on="sample_id", suffixes=("_true", ""))
    return both.dropna(subset=["x", "x_true"])


def errors_by(both: pd.DataFrame, column: str) -> pd.DataFrame:
    """From paired rows, the errors in each split for each value of a column, which is given as `group`."""
    rows = [
        {"split": split, "group": group, "n": len(part), **point_errors(part[POINT].to_numpy(), part[_TRUE].to_numpy())}
        for (split, group), part in both.groupby([both["split"], both[column].rename("group")], dropna=False)
    ]
    return pd.DataFrame(rows, columns=["split", "group", "n", *ERRORS])


def errors_by_split(predictions: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """One row for each split that has both truth and predictions. With a radius, `coverage` is the share inside it."""
    both = paired(predictions, truth[["sample_id", "split", *POINT]])
    table = errors_by(both, "split").drop(columns="group")
    if RADIUS in both:
        inside = both[RADIUS] >= np.linalg.norm(both[POINT].to_numpy() - both[_TRUE].to_numpy(), axis=1)
        table["coverage"] = table["split"].map(inside.groupby(both["split"]).mean().round(4))
    return table


def median_predictions(rows: pd.DataFrame) -> pd.DataFrame:
    """The predictor to beat: it answers the median of Set 3's labels, whatever the face."""
    return rows[["sample_id"]].assign(**rows.loc[rows["split"] == "set3", POINT].median())
