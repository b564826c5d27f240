"""The errors of points in pixels, of directions in degrees, and of zones."""

import numpy as np
import pandas as pd

from dgaze_st.core.tables import GAZE_DIRECTION, OTHER_TARGETS, POINT, RADIUS, ZONE
from dgaze_st.gaze.directions import angle_between_deg, mae_sum_px

ERRORS = ["mae_px", "mae_sum_px", "euclidean_px"]
_TRUE = ["x_true", "y_true"]


def point_errors(predicted_px: np.ndarray, truth_px: np.ndarray) -> dict[str, float]:
    """`mae_px` averages the two axes, as Keras's "mae" does; `mae_sum_px` adds them, as equation 4.3 does."""
    summed = mae_sum_px(truth_px, predicted_px).mean()
    values = (summed / 2, summed, np.linalg.norm(predicted_px - truth_px, axis=1).mean())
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
    """The errors in each split that has truth, from two tables with `sample_id, x, y`; the truth has `split` too.

    With a radius, `coverage` is the share of true points inside it.
    """
    both = paired(predictions, truth[["sample_id", "split", *POINT]])
    table = errors_by(both, "split").drop(columns="group")
    if RADIUS in both:
        table["coverage"] = table["split"].map(inside_radius(both).groupby(both["split"]).mean().round(4))
    return table


def inside_radius(both: pd.DataFrame) -> pd.Series:
    """Of paired rows: whether the true point lies within the radius. Empty where there is no radius."""
    radius_px = both.reindex(columns=[RADIUS])[RADIUS]
    inside = radius_px >= np.linalg.norm(both[POINT].to_numpy() - both[_TRUE].to_numpy(), axis=1)
    return inside.astype(float).where(radius_px.notna())


def fit_to_labels(predictions: pd.DataFrame, labels: pd.DataFrame) -> dict[str, float]:
    """How closely a model repeats its training labels: the MAE, and on each axis the slope and the mean shift.

    A slope under 1 means that its points span less of the screen than its labels did.
    """
    both = paired(predictions, labels[["sample_id", *POINT]])
    fit = {"n": len(both), "fit_mae_px": point_errors(both[POINT].to_numpy(), both[_TRUE].to_numpy())["mae_px"]}
    for axis, true in zip(POINT, _TRUE, strict=True):
        fit[f"slope_{axis}"] = both[axis].cov(both[true]) / both[true].var() if both[true].nunique() > 1 else np.nan
    return fit | {f"shift_{axis}_px": (both[axis] - both[f"{axis}_true"]).mean() for axis in POINT}


def median_predictions(rows: pd.DataFrame) -> pd.DataFrame:
    """The predictor to beat: it answers the median of Set 3's labels, whatever the face."""
    return rows[["sample_id"]].assign(**rows.loc[rows["split"] == "set3", POINT].median())


def paired_targets(predictions: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """The truth's rows with `error_deg`, `zone` and `predicted`, each empty where either table lacks it."""
    truth = truth.reindex(columns=["sample_id", "driver", "split", *OTHER_TARGETS])
    guessed = predictions.set_index("sample_id").reindex(index=truth["sample_id"], columns=OTHER_TARGETS)
    errors = angle_between_deg(guessed[GAZE_DIRECTION].to_numpy(float), truth[GAZE_DIRECTION].to_numpy(float))
    return truth.assign(error_deg=errors, predicted=guessed[ZONE].to_numpy())


def direction_scores(both: pd.DataFrame) -> pd.DataFrame:
    """By split, the mean angular error and its standard deviation over faces."""
    groups = both.dropna(subset="error_deg").groupby("split", as_index=False)["error_deg"]
    return groups.agg(n="size", error_deg="mean", error_sd_deg="std").round(3)


def confusion(both: pd.DataFrame) -> pd.DataFrame:
    """By split, how often each true `zone` was `predicted` as each."""
    return both.groupby(["split", ZONE, "predicted"]).size().rename("n").reset_index()


def zone_scores(counts: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """`n` and `accuracy` from rows of a confusion table."""
    sums = (
        counts.assign(right=counts["n"] * (counts[ZONE] == counts["predicted"]))
        .groupby(by, sort=False)[["n", "right"]]
        .sum()
    )
    return sums.assign(accuracy=(sums.pop("right") / sums["n"]).round(4)).reset_index()
