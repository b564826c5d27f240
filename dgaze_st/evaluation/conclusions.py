"""What the runs show, in sentences: which method won, whether self-training helped, and if that is beyond noise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dgaze_st.evaluation.comparison import FEWEST_DRIVERS
from dgaze_st.evaluation.results import Results
from dgaze_st.evaluation.tables import coverage_table, fit_table

_SCORED_ON = {
    "unseen": "unseen driver",
    "set1": "known driver",
    "set2": "known driver",
    "set3": "driver",
}
_LEAST_SLOPE = 0.85
"""A model whose points span less of its own labels' range is called undertrained."""
_MOST_DRIFT = 2
"""The summed shift of a run's models, as a multiple of their usual error on their own labels."""


def conclusions(results: Results) -> list[str]:
    """Every statement is about the fairest split that has truth: the unseen drivers, or else Set 1."""
    if (split := results.headline_split) is None:
        return ["The data has no true points, so no error in pixels can be given.", *_undertrained(results)]
    curves = results.curves(split)
    seeds = results.metrics.groupby("method")["seed"].nunique()
    return [
        _winner(results, split, curves),
        *filter(None, [_against_references(results, split, curves)]),
        *(_self_training(results, split, method, curve) for method, curve in curves.items() if len(curve) > 1),
        *_undertrained(results),
        *(
            f"The 90% error radius of {row.method} holds {row.coverage:.0%} of these true points."
            for row in coverage_table(results).itertuples()
            if row.split == split
        ),
        *(
            ["Noise here is the difference between drivers. Training with another seed moves each figure too."]
            if seeds.min() == 1
            else []
        ),
    ]


def difference_interval(differences_px: pd.Series) -> tuple[float, float]:
    """Student's 95% interval for the mean of the drivers' own differences."""
    from scipy.stats import t  # Late, as it is slow to import.

    half = t.ppf(0.975, len(differences_px) - 1) * differences_px.sem()
    return float(differences_px.mean() - half), float(differences_px.mean() + half)


def _winner(results: Results, split: str, curves: dict[str, pd.Series]) -> str:
    finals = pd.Series({method: curve.iloc[-1] for method, curve in curves.items()}).sort_values(kind="stable")
    errors = [_by_driver(results, split, method, curves[method].index[-1]) for method in finals.index[:2]]
    count = results.breakdown.query("by == 'driver' and split == @split")["group"].nunique()
    where = f"On {count} {_SCORED_ON[split]}{'s' * (count != 1)}"
    where += {"unseen": "", "set3": " (Set 3, which was trained on)"}.get(split, f" (Set {split[-1]})")
    if len(finals) == 1:
        return f"{where}, {finals.index[0]} ends with an MAE of {finals.iloc[0]:.1f} px."
    return (
        f"{where}, {finals.index[0]} ends with the lowest MAE, {finals.iloc[0]:.1f} px; {finals.index[1]} is next, "
        f"with {finals.iloc[1]:.1f}. {_noise(errors[1] - errors[0], 'lead')}"
    )


def _against_references(results: Results, split: str, curves: dict[str, pd.Series]) -> str:
    sentences = []
    for name, title in (("median", "Answering the median"), ("pog", "The PoG algorithm, which needs no training,")):
        if (found := results.reference(name, split)) is not None:
            losers = [method for method, curve in curves.items() if curve.iloc[-1] >= found["mae_px"]]
            named = "every method here" if len(losers) == len(curves) > 1 else " and ".join(losers)
            sentences.append(f"{title} has {found['mae_px']:.1f} px" + (f", and so beats {named}." if losers else "."))
    return " ".join(sentences)


def _self_training(results: Results, split: str, method: str, curve: pd.Series) -> str:
    first, last = curve.iloc[0], curve.iloc[-1]
    verdict = "lowered" if last < first else "raised" if last > first else "did not change"
    before, after = (_by_driver(results, split, method, number) for number in curve.index[[0, -1]])
    return (
        f"Self-training {verdict} the MAE of {method}: {first:.1f} px in iteration 1, and {last:.1f} in iteration "
        f"{curve.index[-1]}. {_noise(after - before, 'change')}"
        + (f" Its best iteration here is {curve.idxmin()}, with {curve.min():.1f}." if len(curve) > 2 else "")
    )


def _undertrained(results: Results) -> Iterator[str]:
    fits = fit_table(results)
    slopes = fits[["slope_x", "slope_y"]].groupby(fits["method"], sort=False).mean().min(axis=1)
    if len(low := slopes[slopes < _LEAST_SLOPE]):
        named = ", ".join(f"{method} {slope:.0%}" for method, slope in low.items())
        yield (
            f"Some models fit their own labels poorly. On the worse axis, their points follow only this share of the "
            f"labels' range: {named}. Longer training may change the ranking."
        )
    for method, own in fits.groupby("method", sort=False):
        x, y = own[["shift_x_px", "shift_y_px"]].sum()
        if len(own) > 1 and max(abs(x), abs(y)) > _MOST_DRIFT * own["fit_mae_px"].mean():
            yield f"The models of {method} drift from their labels, by ({x:+.0f}, {y:+.0f}) px over all iterations."


def _by_driver(results: Results, split: str, method: str, iteration: int) -> pd.Series:
    """Each driver's MAE, as the mean over seeds. A run of format version 1 has it for its last iteration alone."""
    rows = results.by_driver.reindex(columns=["method", "split", "iteration", "driver", "mae_px"])
    rows = rows.query("method == @method and split == @split and iteration == @iteration")
    if rows.empty and iteration == results.metrics.query("method == @method")["iteration"].max():
        last = results.breakdown.query("method == @method and split == @split and by == 'driver'")
        rows = last.rename(columns={"group": "driver"})
    return rows.groupby("driver")["mae_px"].mean()


def _noise(differences_px: pd.Series, what: str) -> str:
    if np.isnan(differences_px.to_numpy(float)).all():
        return f"To tell that {what} from noise, run the same 'dgaze-st train' again: it then scores each driver."
    if len(differences_px) < FEWEST_DRIVERS:
        return f"With fewer than {FEWEST_DRIVERS} drivers, that {what} cannot be told from noise."
    low, high = difference_interval(differences_px)
    verdict = "beyond" if low > 0 or high < 0 else "within"
    return f"That {what} is {verdict} noise (95% interval over drivers: {low:+.1f} to {high:+.1f} px)."
