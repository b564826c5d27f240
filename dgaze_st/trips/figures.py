"""A trip's timeline, heat map and scan path."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter

from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT
from dgaze_st.evaluation.figures import COLOURS
from dgaze_st.trips.areas import UNKNOWN
from dgaze_st.trips.glances import SMOOTH_DIRECTION, SMOOTH_POINT
from dgaze_st.trips.timing import frame_durations_s

MOST_FIXATIONS = 40
_HEAT_BINS = 160


def timeline(frames: pd.DataFrame) -> Figure:
    """The direction over time, above a lane for each area."""
    names = list(frames.sort_values("on_road", ascending=False, kind="stable")["area"].unique())
    figure = Figure(figsize=(10, 3 + 0.25 * len(names)), layout="constrained")
    lines, lanes = figure.subplots(2, sharex=True, height_ratios=[9, len(names)])
    times_s = frames["time_s"].to_numpy()
    ends_s = times_s + frame_durations_s(times_s)
    for column, label, colour in zip(SMOOTH_DIRECTION, ("up", "right"), ("0.55", "0.1"), strict=True):
        lines.plot(times_s, frames[column], color=colour, linewidth=1, label=label)
    lines.set(ylabel="Degrees from forward")
    lines.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.97))
    changes = (frames["area"] != frames["area"].shift()) | (times_s - np.roll(ends_s, 1) > 1e-6)
    runs = frames.assign(end_s=ends_s).groupby(changes.cumsum())
    spans = runs.agg(area=("area", "first"), start_s=("time_s", "first"), end_s=("end_s", "last"))
    for lane, (name, colour) in enumerate(zip(names, cycle(COLOURS))):
        own = spans[spans["area"] == name]
        bars = list(zip(own["start_s"], own["end_s"] - own["start_s"], strict=True))
        lanes.broken_barh(bars, (lane - 0.4, 0.8), color="0.7" if name == UNKNOWN else colour, linewidth=0.3)
    lanes.set_yticks(range(len(names)), names, parse_math=False)
    lanes.set(xlabel="Time (s)", ylim=(len(names) - 0.5, -0.5), xlim=(0, max(ends_s[-1], 0.04)))
    for axes in (lines, lanes):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def heat_map(frames: pd.DataFrame, screen: Screen, road: np.ndarray | None = None) -> Figure:
    """Where on the road image the time was spent."""
    figure, axes = _road_axes(screen, road)
    seen = frames.assign(seconds=frame_durations_s(frames["time_s"].to_numpy())).dropna(subset=SMOOTH_POINT)
    x, y = seen[SMOOTH_POINT].to_numpy().T
    bins = (round(_HEAT_BINS * screen.height / screen.width), _HEAT_BINS)
    heat = np.histogram2d(y, x, bins, [(0, screen.height), (0, screen.width)], weights=seen["seconds"])[0]
    if heat.any():
        heat = gaussian_filter(heat, _HEAT_BINS / 50, mode="constant")
        heat /= heat.max()
        shown = axes.imshow(heat, "plasma", alpha=0.85 * np.clip(4 * heat, 0, 1), extent=(0, *screen, 0))
        figure.colorbar(shown, label="Time, as a share of the peak", shrink=0.7)
    return figure


def scan_path(glances: pd.DataFrame, screen: Screen, road: np.ndarray | None = None) -> Figure:
    """The longest fixations on the road image, numbered in order of time. A circle's area shows its duration."""
    figure, axes = _road_axes(screen, road)
    fixations = glances[(glances["kind"] == "fixation") & glances["x"].between(0, screen.width)]
    shown = fixations[fixations["y"].between(0, screen.height)].nlargest(MOST_FIXATIONS, "duration_s").sort_index()
    axes.plot(shown["x"], shown["y"], color=COLOURS[1], linewidth=1)
    sizes = 900 * shown["duration_s"] / max(shown["duration_s"].max(), 2)
    axes.scatter(shown["x"], shown["y"], sizes, COLOURS[4], alpha=0.75, edgecolors="white", zorder=2)
    for number, (x, y) in enumerate(shown[POINT].to_numpy(), start=1):
        axes.text(x, y, str(number), fontsize=7, ha="center", va="center")
    return figure


def _road_axes(screen: Screen, road: np.ndarray | None) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    if road is not None:
        axes.imshow(road, extent=(0, *screen, 0), alpha=0.7)
    axes.set(xlim=(0, screen.width), ylim=(screen.height, 0), xlabel="x (px)", ylabel="y (px)", aspect="equal")
    return figure, axes
