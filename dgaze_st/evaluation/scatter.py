"""Estimated points against the truth."""

import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT
from dgaze_st.evaluation.errors import paired
from dgaze_st.evaluation.figures import COLOURS

_MOST_POINTS = 4000


def against_truth(estimates: pd.DataFrame, truth: pd.DataFrame, screen: Screen, name: str) -> Figure:
    """One panel per axis, with its correlation. Both tables have `sample_id, x, y`."""
    both = paired(estimates, truth)
    shown = both.sample(min(len(both), _MOST_POINTS), random_state=0)
    figure = Figure(figsize=(8, 3.8), layout="constrained")
    for axes, axis, length_px in zip(figure.subplots(1, 2), POINT, screen, strict=True):
        axes.plot([0, length_px], [0, length_px], color="0.6", linewidth=1)
        axes.scatter(shown[f"{axis}_true"], shown[axis], s=5, alpha=0.3, color=COLOURS[0], linewidths=0)
        correlation = both[axis].corr(both[f"{axis}_true"])
        axes.set(xlabel=f"True {axis} (px)", ylabel=f"{name} {axis} (px)", title=f"r = {correlation:.2f}")
    return figure
