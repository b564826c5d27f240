"""`report.html`: one file with no scripts, no links to the outside, and no picture of the driver."""

import base64
import io
from collections.abc import Sequence
from html import escape
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.files import write_text
from dgaze_st.trips.figures import MOST_FIXATIONS, heat_map, scan_path, timeline
from dgaze_st.trips.objects import TIME_ON
from dgaze_st.trips.results import TripResult
from dgaze_st.trips.summary import MEASURES
from dgaze_st.vision.video import Video

REPORT = "report.html"
_BACKDROP_S = 1.0
_BACKDROP_PX = 960
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 1040px; margin: 2em auto;
       padding: 0 1em }
h1 { overflow-wrap: anywhere } h2 { font-size: 1.15em; margin: 1.6em 0 .3em }
p { margin: .4em 0 } img { max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .25em .7em; border-bottom: 1px solid #ddd; text-align: right }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
.note { background: #fff4dc; border-left: 4px solid #e69f00; padding: .5em .8em }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)); gap: 0 2em }
.wide { overflow-x: auto }
"""


def write_trip_report(path: Path, result: TripResult, thresholds: Thresholds) -> None:
    frames, screen, road = result.frames, result.screen, None
    if result.trip.road_video:
        size = (_BACKDROP_PX, round(_BACKDROP_PX * screen.height / screen.width))
        road = Video(result.trip.road_video).frame_at(_BACKDROP_S).rgb(size)
    on_objects = {
        name: f"Time on {name.removeprefix(TIME_ON)} (s)" for name in result.summary if name.startswith(TIME_ON)
    }
    titles = MEASURES | on_objects
    measures = pd.DataFrame({"Measure": titles.values(), "Value": [result.summary[name] for name in titles]})
    stays = result.glances[result.glances["kind"] == "glance"].groupby("area", as_index=False)["duration_s"]
    by_area = stays.agg(["size", "sum", "mean", "max"]).set_axis(
        ["Area", "Glances", "Total (s)", "Mean (s)", "Longest (s)"], axis=1
    )
    statuses = frames["status"].value_counts().rename_axis("Status").reset_index(name="Frames")
    body = [
        f"<p>Gaze from {escape(result.summary['gaze_from'])}. The road centre lies within "
        f"{thresholds.road_centre_deg:g} degrees of the most frequent direction; a long glance lasts over "
        f"{thresholds.long_glance_s:g} s. These are estimates from a plain camera, and comply with no standard.</p>",
        *(f'<p class="note">{escape(note)}</p>' for note in result.notes),
        _pair(
            _section("Summary", _table(measures)),
            _section("By area", _table(by_area)) + _section("Frames", _table(statuses)),
        ),
        _section("Timeline", _picture(timeline(frames), "Gaze direction and area over time")),
        _pair(
            _section("Heat map", _picture(heat_map(frames, screen, road), "Time spent on the road image")),
            _section("Scan path", _picture(scan_path(result.glances, screen, road), "Fixations in order")),
        ),
        f"<p>The scan path numbers the {MOST_FIXATIONS} longest fixations on the road image in order of time; larger "
        "circles lasted longer. Any road picture is one frame from the trip's start.</p>",
    ]
    _write_page(path, result.trip.name, body)


def write_index(path: Path, summary: pd.DataFrame, folders: Sequence[Path]) -> None:
    """The page for a table of trips: their summary, with a link to each one's own report."""
    items = []
    for row, folder in zip(summary.fillna({"notes": ""}).itertuples(), folders, strict=True):
        name, link = escape(str(row.trip)), (folder / REPORT).relative_to(path.parent).as_posix()
        title = f'<a href="{escape(link)}">{name}</a>' if pd.notna(row.frames) else name
        items.append(f"<li>{title} {escape(row.notes)}</li>")
    table = _table(
        summary[["trip", "driver", *MEASURES]].rename(columns={"trip": "Trip", "driver": "Driver", **MEASURES})
    )
    _write_page(
        path, f"{len(summary)} trips", [_section("Summary", table), _section("Trips", f"<ul>{''.join(items)}</ul>")]
    )


def _write_page(path: Path, title: str, body: Sequence[str]) -> None:
    heading = f"Gaze report: {escape(title)}"
    head = f'<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>{heading}</title>'
    lines = [
        "<!doctype html>",
        f'<html lang="en"><head>{head}<style>{_STYLE}</style></head>',
        f"<body><h1>{heading}</h1>",
    ]
    write_text(path, "\n".join([*lines, *body, "</body></html>\n"]))


def _section(title: str, content: str) -> str:
    return f"<h2>{title}</h2>{content}"


def _pair(left: str, right: str) -> str:
    return f'<div class="pair"><div>{left}</div><div>{right}</div></div>'


def _table(table: pd.DataFrame) -> str:
    html = table.to_html(
        index=False, border=0, escape=True, na_rep="", float_format=lambda value: f"{round(value, 2):.10g}"
    )
    return f'<div class="wide">{html}</div>'


def _picture(figure: Figure, description: str) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=120)
    return f'<img alt="{description}" src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
