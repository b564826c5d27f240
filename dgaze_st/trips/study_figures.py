"""Figures that compare a study's trips."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dgaze_st.core.plots import COLOURS, new_figure
from dgaze_st.trips.figures import area_colours, short_name
from dgaze_st.trips.summary import MEASURES

COMPARED = [
    *("percent_road_centre", "percent_off_road", "off_road_glances"),
    *("mean_glance_s", "longest_glance_s", "spread_horizontal_deg"),
]
_MOST_GROUPS = 12
_MOST_TRIPS = 60
_LONGEST_WORDS = 48


def can_compare(groups: pd.Series) -> bool:
    """A few different words, such as conditions, or numbers, such as ages. Free text is neither."""
    values = groups.dropna().drop_duplicates()
    few_words = len(values) <= _MOST_GROUPS and values.str.len().max() <= _LONGEST_WORDS
    return len(values) > 1 and (few_words or _as_numbers(values) is not None)


def measures_by(table: pd.DataFrame, column: str) -> Figure:
    """A panel for each main measure, with a dot for each row of a summary, placed by a column of text."""
    table = table.dropna(subset=column)
    numbers = _as_numbers(table[column])
    names = table[column].unique() if numbers is None else table[column][numbers.sort_values().index].unique()
    grouped = len(names) <= _MOST_GROUPS
    places = table[column].map({name: place for place, name in enumerate(names)}) if grouped else numbers
    table = table.assign(_place=places)
    figure = new_figure(10, 5.6)
    for axes, measure in zip(figure.subplots(2, 3).flat, COMPARED, strict=True):
        _draw_dots(axes, table.dropna(subset=measure), measure, grouped)
        if grouped:
            slant = {"rotation": 35, "ha": "right"} if sum(map(len, names)) > 26 else {}
            axes.set_xticks(range(len(names)), list(map(short_name, names)), parse_math=False, **slant)
            axes.set_xlim(-0.5, len(names) - 0.5)
        axes.set_title(MEASURES[measure], fontsize=10)
        axes.set_ylim(0, 1.1 * np.fmax(table[measure].max(), 1))
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(short_name(column), parse_math=False, fontsize=10)
    return figure


def area_shares(by_area: pd.DataFrame) -> Figure | None:
    """A bar for each trip that has all its shares, split by area. None if there is no such trip, or too many."""
    by_area = by_area[~by_area["percent"].isna().groupby(by_area["trip"]).transform("any")]
    by_area = by_area.sort_values("on_road", ascending=False, kind="stable")
    trips, names = by_area.sort_index()["trip"].unique(), list(by_area["area"].unique())
    if not 0 < len(trips) <= _MOST_TRIPS:
        return None
    shares = by_area.pivot(index="trip", columns="area", values="percent").loc[trips, names].fillna(0)
    figure = new_figure(10, 1.3 + 0.28 * len(trips) + 0.25 * (len(names) // 7))
    axes, starts, colours = figure.subplots(), shares.cumsum(axis=1) - shares, area_colours(names)
    bars = [axes.barh(range(len(trips)), shares[name], left=starts[name], color=colours[name])[0] for name in names]
    axes.set_yticks(range(len(trips)), list(map(short_name, trips)), parse_math=False)
    axes.set(xlim=(0, 100), ylim=(len(trips) - 0.5, -0.5), xlabel="% of the known time")
    for text in figure.legend(
        bars, list(map(short_name, names)), loc="outside upper center", ncols=7, frameon=False
    ).texts:
        text.set_parse_math(False)
    return figure


def _draw_dots(axes: Axes, rows: pd.DataFrame, measure: str, grouped: bool) -> None:
    places = rows["_place"].astype(float)
    if rows.empty:
        axes.text(0.5, 0.5, "left empty", color="0.4", ha="center", transform=axes.transAxes)
        return
    if grouped:
        groups = rows.groupby("_place")[measure]
        means = groups.mean()
        axes.hlines(means, means.index - 0.28, means.index + 0.28, color="0.1", linewidth=2)
        places += 0.3 * ((groups.cumcount() + 0.5) / groups.transform("size") - 0.5)
        for _, own in rows.assign(_dot=places).groupby("driver"):
            line = own.groupby("_place")[["_dot", measure]].mean()
            axes.plot(line["_dot"], line[measure], color="0.8", linewidth=1, zorder=1)
    faces = np.where(rows["quality"] == "poor", "white", COLOURS[0])
    axes.scatter(places, rows[measure], 26, faces, edgecolors=COLOURS[0], zorder=3, clip_on=False)


def _as_numbers(cells: pd.Series) -> pd.Series | None:
    numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
    return numbers if np.isfinite(numbers).all() else None
