"""Figures 5.1 and 5.2, estimates against the truth, and the confusion of zones."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from dgaze_st.core.plots import COLOURS, MARKERS, draw_confusion, new_figure
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT, ZONE
from dgaze_st.evaluation.errors import paired
from dgaze_st.evaluation.results import Results
from dgaze_st.evaluation.tables import REFERENCES

_MOST_POINTS = 4000
_THESIS_ITERATION = 4
_LOSS = "Training loss (px, x + y)"
_SPLIT_TITLES = {"set3": "Set 3 (used in training)", "unseen": "Unseen drivers", "set1": "Set 1", "set2": "Set 2"}


def loss_by_epoch(results: Results) -> Figure:
    """Figure 5.1a: the fourth iteration, or a method's last if it has fewer."""
    history = results.history
    shown = history.groupby("method")["iteration"].max().clip(upper=_THESIS_ITERATION)
    axes = _axes(results, "Training loss by epoch", "Epoch", _LOSS)
    suffixes = {method: f", iteration {number}" for method, number in shown.items()}
    _draw(axes, results, history[history["iteration"] == history["method"].map(shown)], "epoch", "loss", suffixes)
    return _finish(axes)


def loss_by_iteration(results: Results) -> Figure:
    """Figure 5.1b: the loss in each iteration's last epoch."""
    axes = _axes(results, "Training loss by iteration", "Self-training iteration", _LOSS)
    _draw(axes, results, results.final_losses(), "iteration", "loss")
    return _finish(axes)


def mae_by_iteration(results: Results, split: str) -> Figure:
    """Figure 5.2a for `set3`, 5.2b for `unseen`."""
    axes = _axes(results, _SPLIT_TITLES[split], "Self-training iteration", "MAE (px, mean of x and y)")
    _draw(axes, results, results.metrics[results.metrics["split"] == split], "iteration", "mae_px")
    for (name, title), style in zip(REFERENCES.items(), (":", "-."), strict=True):
        if (found := results.reference(name, split)) is not None:
            axes.axhline(found["mae_px"], color="0.4", linestyle=style, linewidth=1, label=title)
    return _finish(axes)


def against_truth(estimates: pd.DataFrame, truth: pd.DataFrame, screen: Screen, name: str) -> Figure:
    """One panel per axis, with its correlation. Both tables have `sample_id, x, y`."""
    both = paired(estimates, truth)
    shown = both.sample(min(len(both), _MOST_POINTS), random_state=0)
    figure = new_figure(8, 3.8)
    for axes, axis, length_px in zip(figure.subplots(1, 2), POINT, screen, strict=True):
        axes.plot([0, length_px], [0, length_px], color="0.6", linewidth=1)
        axes.scatter(shown[f"{axis}_true"], shown[axis], s=5, alpha=0.3, color=COLOURS[0], linewidths=0)
        correlation = both[axis].corr(both[f"{axis}_true"])
        axes.set(xlabel=f"True {axis} (px)", ylabel=f"{name} {axis} (px)", title=f"r = {correlation:.2f}")
    return figure


def confusion_figure(counts: pd.DataFrame, title: str) -> Figure:
    """From rows of `zone, predicted, n`."""
    names = sorted({*counts[ZONE], *counts["predicted"]})
    table = counts.pivot_table("n", ZONE, "predicted", "sum").reindex(index=names, columns=names).fillna(0)
    figure = new_figure(2.6 + 0.4 * len(names), 2.2 + 0.4 * len(names))
    axes = figure.subplots(subplot_kw={"xlabel": "Predicted zone", "ylabel": "True zone"})
    draw_confusion(axes, table)
    axes.set_title(title, fontsize=10, parse_math=False)
    return figure


def _axes(results: Results, title: str, x_label: str, y_label: str) -> Axes:
    axes = new_figure(5.5, 4).subplots(subplot_kw={"xlabel": x_label, "ylabel": y_label})
    axes.set_title(title, loc="left", fontsize=11)
    data = "synthetic data" if results.synthetic else results.data_name
    axes.set_title(data, loc="right", fontsize=9, color="0.4", parse_math=False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    return axes


def _draw(
    axes: Axes, results: Results, table: pd.DataFrame, x: str, y: str, suffixes: dict[str, str] | None = None
) -> None:
    """A line per method through the mean over seeds, in a band of one standard deviation. A lone point is a level."""
    for method, colour, marker in zip(results.methods, cycle(COLOURS), cycle(MARKERS)):
        line = table[table["method"] == method].groupby(x)[y].agg(["mean", "std", "size"])
        if line.empty:
            continue
        seeds = line["size"].max()
        label = method + (suffixes or {}).get(method, "") + (f", ± SD of {seeds} seeds" if seeds > 1 else "")
        low, high = line["mean"] - line["std"], line["mean"] + line["std"]
        axes.plot(line["mean"], color=colour, marker=marker, markersize=4, markevery=1 + len(line) // 21, label=label)
        if len(line) > 1:
            axes.fill_between(line.index, low, high, color=colour, alpha=0.15, linewidth=0)
        else:
            axes.axhline(line["mean"].iloc[0], color=colour, linestyle="--", linewidth=1)
            axes.errorbar(line.index, line["mean"], line["std"], color=colour, capsize=3)


def _finish(axes: Axes) -> Figure:
    axes.set_ylim(0, axes.get_ylim()[1] * 1.04)
    figure = axes.get_figure(root=True)
    assert figure is not None
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return figure
