"""A trip's timeline, map of directions, heat map and scan path."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from scipy.ndimage import gaussian_filter

from dgaze_st.core.plots import COLOURS, new_figure
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT
from dgaze_st.trips.areas import ROAD, ROAD_CENTRE, UNKNOWN, Area, distances_deg
from dgaze_st.trips.glances import SMOOTH_DIRECTION, SMOOTH_POINT
from dgaze_st.trips.timing import frame_durations_s, stretches

MOST_FIXATIONS = 40
_HEAT_BINS = 160
_LINE_SLICES = 2500
_MOST_DOTS = 5000
_LONGEST_NAME = 24
_MOST_NAMED_SEGMENTS = 20
_AREA_COLOURS = [*(COLOURS[place] for place in (0, 1, 4, 3, 2)), "#882255", "#999933", "#332288", "#44AA99", "#000000"]


def area_colours(names: Sequence[str]) -> dict[str, str]:
    """The first is blue. So is the road round a road centre, in a lighter shade."""
    fixed = {ROAD: COLOURS[5]} if ROAD_CENTRE in names else {}
    colours = dict(zip((name for name in names if name not in fixed), cycle(_AREA_COLOURS))) | fixed
    return {name: colours[name] for name in names} | {UNKNOWN: "0.7"}


def short_name(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "\N{HORIZONTAL ELLIPSIS}"


def timeline(frames: pd.DataFrame, names: Sequence[str] = (), segments: pd.DataFrame | None = None) -> Figure:
    """The direction over time, above a lane for each area. `names` gives the areas' order and so their colours."""
    visited = frames[["area", "on_road"]].drop_duplicates("area")
    found = list(visited.sort_values("on_road", ascending=False, kind="stable")["area"])
    colours = area_colours([name for name in names or found if name != UNKNOWN])
    times_s = frames["time_s"].to_numpy()
    ends_s, parts = times_s + frame_durations_s(times_s), stretches(times_s, np.ones(len(frames), bool))
    first = np.flatnonzero(np.diff(pd.factorize(frames["area"])[0], prepend=-1) | np.diff(parts, prepend=0))
    last = np.append(first[1:], len(frames)) - 1
    spans = pd.DataFrame({"area": frames["area"].array[first], "start_s": times_s[first], "end_s": ends_s[last]})
    resumed = np.flatnonzero(np.diff(parts)) + 1
    spans = pd.concat(
        [spans, pd.DataFrame({"area": UNKNOWN, "start_s": ends_s[resumed - 1], "end_s": times_s[resumed]})]
    )
    shown = [name for name in colours if name in set(spans["area"])]

    figure = new_figure(10, 3 + 0.25 * len(shown))
    lines, lanes = figure.subplots(2, sharex=True, height_ratios=[9, len(shown)])
    broken = np.insert(np.column_stack([times_s, frames[SMOOTH_DIRECTION]]), resumed, np.nan, axis=0)
    for values, label, colour in zip(broken.T[1:], ("up", "right"), ("0.55", "0.1"), strict=True):
        drawn = _outline(values)
        lines.plot(broken[drawn, 0], values[drawn], color=colour, linewidth=1, label=label)
    lines.set(ylabel="Degrees from forward")
    lines.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 0.97))
    for row in () if segments is None else segments.itertuples():
        lines.axvspan(row.start_s, row.end_s, facecolor="0.93", edgecolor="0.75", zorder=0)
        if segments is not None and len(segments) <= _MOST_NAMED_SEGMENTS:
            place = {"va": "top", "transform": lines.get_xaxis_transform(), "clip_on": True}
            lines.text(row.start_s, 0.98, f" {short_name(row.segment)}", fontsize=8, parse_math=False, **place)
    for lane, name in enumerate(shown):
        own = spans[spans["area"] == name]
        corners_s = own[["start_s", "start_s", "end_s", "end_s"]].to_numpy()
        corners = np.dstack(np.broadcast_arrays(corners_s, lane + np.array([-0.4, 0.4, 0.4, -0.4])))
        lanes.add_artist(PathPatch(Path.make_compound_path_from_polys(corners), color=colours[name], linewidth=0.3))
    lanes.set_yticks(range(len(shown)), list(map(short_name, shown)), parse_math=False)
    lanes.set(xlabel="Time (s)", ylim=(len(shown) - 0.5, -0.5), xlim=(0, max(ends_s[-1], 0.04)))
    for axes in (lines, lanes):
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _outline(values: np.ndarray) -> np.ndarray:
    """The places of the lowest and highest value in each slice of a line, and of one gap. They draw the same line."""
    width = len(values) // _LINE_SLICES + 1
    slices = np.pad(values, (0, -len(values) % width), "edge").reshape(-1, width)
    gaps = np.isnan(slices)
    picks = [np.where(gaps, np.inf, slices).argmin(1), np.where(gaps, -np.inf, slices).argmax(1), gaps.argmax(1)]
    return np.unique(np.minimum(np.array(picks) + width * np.arange(len(slices)), len(values) - 1))


def direction_map(frames: pd.DataFrame, names: Sequence[str], areas: Sequence[Area] = ()) -> Figure:
    """The frames' directions over the areas' borders. Zones have no borders, and are named where their dots lie."""
    seen = frames.loc[frames["area"] != UNKNOWN, ["area", *SMOOTH_DIRECTION]].dropna(subset=SMOOTH_DIRECTION)
    reach = np.fmax(1.15 * seen[SMOOTH_DIRECTION].abs().quantile(0.995).to_numpy(float), (30, 45))
    high, wide = np.maximum(reach, (0.6 * reach[1], 1.2 * reach[0]))
    figure = new_figure(6, 0.7 + 5.3 * high / wide)
    axes, colours = figure.subplots(), area_colours(names)
    places = seen.groupby("area")[SMOOTH_DIRECTION].median()
    if areas:
        places = _draw_areas(axes, areas, colours, high, wide)
    dots = seen.iloc[:: len(seen) // _MOST_DOTS + 1]
    alpha = float(np.clip(300 / max(len(dots), 1), 0.25, 0.8))
    up, right = dots[SMOOTH_DIRECTION].to_numpy().T
    axes.scatter(right, up, 12, list(dots["area"].map(colours)), alpha=alpha, lw=0)
    halo = [withStroke(linewidth=2.5, foreground="white")]
    for name, (up, right) in places.iterrows():
        axes.text(
            right, up, short_name(name), ha="center", va="center", fontsize=9, parse_math=False, path_effects=halo
        )
    axes.set(xlim=(-wide, wide), ylim=(-high, high), aspect="equal")
    axes.set(xlabel="Degrees to the driver's right", ylabel="Degrees up")
    return figure


def heat_map(frames: pd.DataFrame, screen: Screen, road: np.ndarray | None = None) -> Figure:
    """Where on the road image the time was spent."""
    figure, axes = _road_axes(screen, road)
    seen = frames[SMOOTH_POINT].assign(seconds=frame_durations_s(frames["time_s"].to_numpy())).dropna()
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
    figure = new_figure(7, 4.2)
    axes = figure.subplots()
    if road is not None:
        axes.imshow(road, extent=(0, *screen, 0), alpha=0.7)
    axes.set(xlim=(0, screen.width), ylim=(screen.height, 0), xlabel="x (px)", ylabel="y (px)", aspect="equal")
    return figure, axes


def _draw_areas(axes: Axes, areas: Sequence[Area], colours: dict[str, str], high: float, wide: float) -> pd.DataFrame:
    """Returns a place for each area's name: the point that lies deepest inside it."""
    up, right = np.meshgrid(np.linspace(-high, high, 121), np.linspace(-wide, wide, 181), indexing="ij")
    grid = np.column_stack([up.ravel(), right.ravel()])
    to_edge, places = (abs(grid) - (high, wide)).max(axis=1), {}
    for area, distances in zip(areas, distances_deg(grid, areas).T, strict=True):
        if distances.min() < 0:
            field = distances.reshape(up.shape)
            axes.contourf(right, up, field, [distances.min() - 1, 0], colors=colours[area.name], alpha=0.1)
            axes.contour(right, up, field, [0], colors="0.45", linewidths=0.7)
            places[area.name] = grid[(np.maximum(distances, to_edge) + 0.02 * np.linalg.norm(grid, axis=1)).argmin()]
    return pd.DataFrame.from_dict(places, "index")
