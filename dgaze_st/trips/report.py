"""`report.html`, for a trip and for a study: one file with no scripts, and no picture of the driver."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.files import write_text
from dgaze_st.core.plots import png_bytes
from dgaze_st.trips import figures, study_figures
from dgaze_st.trips.objects import TIME_ON
from dgaze_st.trips.results import TripResult
from dgaze_st.trips.summary import AREA_MEASURES, MEASURES
from dgaze_st.vision.video import Video

REPORT = "report.html"
_BACKDROP_S = 1.0
_BACKDROP_PX = 960
_MOST_COMPARISONS = 6
_TITLES = {"trip": "Trip", "driver": "Driver", "segment": "Segment", "start_s": "Start (s)", "quality": "Quality"}
_MAIN_MEASURES = ["duration_s", *study_figures.COMPARED, "quality"]


def render_page(path: Path, template: str | Path, **values: Any) -> None:
    """Fill a template: a name in `templates/`, or a path. Extending `page.html` gives `table` and `picture`."""
    pages = Environment(
        loader=PackageLoader("dgaze_st.trips"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    pages.filters |= {"shown": _shown, "png": _png}
    pages.tests["filled"] = pd.notna
    found = (
        pages.from_string(template.read_text("utf-8")) if isinstance(template, Path) else pages.get_template(template)
    )
    write_text(path, found.render(values))


def trip_figures(result: TripResult) -> dict[str, Figure]:
    """The `timeline` and `direction_map`; and if any frame has a point, the `heat_map` and `scan_path`."""
    frames, tidy, trip, screen = result.frames, result.tables.tidy, result.measured.trip, result.measured.screen
    names = list(tidy["by_area"]["area"])
    drawn = {
        "timeline": figures.timeline(frames, names, tidy.get("segments")),
        "direction_map": figures.direction_map(frames, names, result.areas),
    }
    if frames["x"].notna().any():
        size = (_BACKDROP_PX, round(_BACKDROP_PX * screen.height / screen.width))
        road = Video(trip.road_video).frame_at(_BACKDROP_S).rgb(size) if trip.road_video else None
        drawn["heat_map"] = figures.heat_map(frames, screen, road)
        drawn["scan_path"] = figures.scan_path(result.glances, screen, road)
    return drawn


def write_trip_report(path: Path, result: TripResult, thresholds: Thresholds) -> None:
    frames, summary, tidy = result.frames, result.summary, result.tables.tidy
    titles = MEASURES | {
        name: f"Time on {name.removeprefix(TIME_ON)} (s)" for name in summary if name.startswith(TIME_ON)
    }
    segments = tidy.get("segments")
    render_page(
        path,
        "trip.html",
        title=f"Gaze report: {summary['trip']}",
        summary=summary,
        notes=result.notes,
        thresholds=thresholds,
        measures=pd.DataFrame({"Measure": titles.values(), "Value": [summary[name] for name in titles]}),
        by_area=tidy["by_area"].rename(columns={"area": "Area", "on_road": "On the road", **AREA_MEASURES}),
        bridged_s=result.glances["bridged_s"].sum(),
        statuses=frames["status"].value_counts().rename_axis("Status").reset_index(name="Frames"),
        segments=None if segments is None else _titled(segments[["segment", "start_s", *_MAIN_MEASURES]]),
        transitions=_transition_matrix(tidy["transitions"], list(tidy["by_area"]["area"])),
        most_fixations=figures.MOST_FIXATIONS,
        **trip_figures(result),
    )


def write_study_report(
    path: Path, summary: pd.DataFrame, own: list[str], pooled: Mapping[str, pd.DataFrame], folders: Sequence[Path]
) -> None:
    """The page for a table of trips, whose `own` columns the measures are plotted by."""
    done = summary[summary["frames"].notna()]
    groups = [(done, name) for name in own if study_figures.can_compare(done[name])][:_MOST_COMPARISONS]
    if not groups and done["driver"].nunique() > 1 and study_figures.can_compare(done["driver"]):
        groups = [(done, "driver")]
    if "segments" in pooled and study_figures.can_compare(pooled["segments"]["segment"]):
        groups.append((pooled["segments"], "segment"))
    shown = ["trip", "driver", *(name for _, name in groups if name in own), *_MAIN_MEASURES]
    grades = summary["quality"].value_counts()
    render_page(
        path,
        "study.html",
        title=f"Gaze report: {len(summary)} trip{'s' * (len(summary) > 1)}",
        grades=[(grade, grades[grade]) for grade in ("good", "fair", "poor", "failed") if grade in grades],
        trips=_titled(summary[shown]),
        links=[place in done.index and (folder / REPORT).as_posix() for place, folder in enumerate(folders)],
        comparisons=[(name, study_figures.measures_by(table, name)) for table, name in groups],
        area_shares="by_area" in pooled and study_figures.area_shares(pooled["by_area"]),
        notes=[(trip, note) for trip, note in summary[["trip", "notes"]].fillna("").to_numpy() if note],
    )


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=_TITLES | MEASURES)


def _transition_matrix(transitions: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    visited = [name for name in names if name in {*transitions["from_area"], *transitions["to_area"]}]
    counts = transitions.pivot(index="from_area", columns="to_area", values="count").reindex(visited, columns=visited)
    return counts.fillna(0).rename_axis("From").reset_index(allow_duplicates=True)


def _shown(cell: object) -> object:
    if pd.isna(cell):
        return "\N{EN DASH}"
    if pd.api.types.is_bool(cell):
        return "yes" if cell else "no"
    return f"{round(cell, 2):.10g}" if isinstance(cell, float) else cell


def _png(figure: Figure) -> str:
    return base64.b64encode(png_bytes(figure, dpi=120)).decode()
