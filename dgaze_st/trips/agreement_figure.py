"""The figure of `agree`: the confusion matrix, the matched glances' durations, and both codings over time."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgaze_st.core.plots import draw_confusion, new_figure
from dgaze_st.core.tables import ZONE
from dgaze_st.trips.agreement import INVENTED, MATCHED, MISSED, OURS, PERSON, Comparison, confusion_matrix
from dgaze_st.trips.areas import UNKNOWN
from dgaze_st.trips.figures import area_colours
from dgaze_st.trips.timing import frame_durations_s

_SHOWN_S = 120


def agreement_figure(found: Comparison, kappa: float) -> Figure:
    figure = new_figure(10, 6.4)
    grid = figure.add_gridspec(2, height_ratios=[5, 2])
    top, bottom = figure.add_subfigure(grid[0]), figure.add_subfigure(grid[1])
    counts, (left, right) = confusion_matrix(found), top.subplots(1, 2)
    zones = dict.fromkeys([*counts.columns, *found.frames[PERSON], *found.frames[OURS]])
    colours = area_colours([zone for zone in zones if zone != UNKNOWN])
    draw_confusion(left, counts)
    left.set(xlabel=OURS, ylabel="Person", title=f"Frames: kappa {kappa:.2f}")
    _durations(right, found.glances, colours)
    _over_time(bottom.subplots(), found.frames, colours)
    return figure


def _durations(axes: Axes, glances: pd.DataFrame, colours: dict[str, str]) -> None:
    """A missed glance lies on the horizontal axis, and an invented one on the vertical."""
    pairs_s = glances[[f"{PERSON}_duration_s", f"{OURS}_duration_s"]].fillna(0).to_numpy()
    axes.scatter(
        pairs_s[:, 0],
        pairs_s[:, 1],
        22,
        c=glances[ZONE].map(colours).tolist() or None,
        alpha=0.7,
        clip_on=False,
        zorder=3,
    )
    axes.axline((0, 0), (1, 1), color="0.75", linewidth=1)
    limits_s = (0, 1.05 * pairs_s.max(initial=1))
    title = ", ".join(f"{(glances['outcome'] == each).sum()} {each}" for each in (MATCHED, MISSED, INVENTED))
    axes.set(xlabel="Person's duration (s)", ylabel=f"{OURS}'s duration (s)", xlim=limits_s, ylim=limits_s)
    axes.set_title(f"Glances: {title}")
    axes.spines[["top", "right"]].set_visible(False)


def _over_time(axes: Axes, frames: pd.DataFrame, colours: dict[str, str]) -> None:
    first = frames.iloc[0]
    frames = frames[(frames["trip"] == first["trip"]) & (frames["time_s"] < first["time_s"] + _SHOWN_S)]
    bars = np.column_stack([frames["time_s"], frame_durations_s(frames["time_s"].to_numpy())])
    for lane, coder in enumerate((PERSON, OURS)):
        for zone, colour in colours.items():
            axes.broken_barh(bars[frames[coder] == zone], (lane - 0.4, 0.8), color=colour, linewidth=0.3)
    legend = axes.legend(axes.collections[: len(colours)], colours, frameon=False, ncols=min(len(colours), 7))
    legend.set(loc="lower center", bbox_to_anchor=(0.5, 1))
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set(yticks=[0, 1], yticklabels=["Person", OURS], ylim=(1.5, -0.5))
    axes.set_xlabel(f"Time in {first['trip']} (s)", parse_math=False)
    axes.margins(x=0)
    axes.spines[["top", "right"]].set_visible(False)
