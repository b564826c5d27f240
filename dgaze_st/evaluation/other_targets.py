"""Scores for MTGLS's other two targets: a direction in degrees, and a zone."""

import pandas as pd

from dgaze_st.core.tables import GAZE_DIRECTION, OTHER_TARGETS, ZONE
from dgaze_st.gaze.directions import angle_between_deg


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
