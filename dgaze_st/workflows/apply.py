"""`apply`: from one trip or a table of trips to gaze, glances and a report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.choices import ROAD_CAMERA_FOV_DEG, AngleTool, Recentre, Seat, Thresholds
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json, safe_name, write_record
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.screen import DGAZE_SCREEN, Screen
from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.core.workers import NETWORK_WORKER_BYTES, WORKER_BYTES, Workers
from dgaze_st.dataset.trips import Trip, is_table, read_trips
from dgaze_st.training.l2cs import L2csEstimator
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.trips.areas import read_areas
from dgaze_st.trips.objects import TIME_ON
from dgaze_st.trips.report import REPORT, write_index
from dgaze_st.trips.results import Request
from dgaze_st.trips.summary import MEASURES
from dgaze_st.trips.trip import apply_to_trip
from dgaze_st.vision.following import video_seconds
from dgaze_st.vision.landmark_model import download_landmark_model, find_landmark_model
from dgaze_st.vision.video import Video

_RECORD = "apply.json"
_FORMAT_VERSION = 1
_SUMMARY = "summary.csv"
_COLUMNS = ["trip", "driver", *MEASURES, "gaze_from", "recentred", "complete", "notes"]


def apply(
    source: PathLike,
    out: PathLike,
    *,
    road: PathLike | None = None,
    model: PathLike | None = None,
    overlay: bool = False,
    offset_s: float = 0.0,
    areas: PathLike | None = None,
    thresholds: Thresholds | None = None,
    seat: Seat = Seat.LARGEST,
    fov_deg: float = ROAD_CAMERA_FOV_DEG,
    recentre: Recentre = Recentre.AUTO,
    screen: Screen = DGAZE_SCREEN,
    models: PathLike | None = None,
    objects: PathLike | None = None,
    angles_file: PathLike | None = None,
    angles_from: AngleTool = AngleTool.DEGREES,
    estimator: L2csEstimator | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> pd.DataFrame:
    """Analyse a driver video, or a CSV table of trips, into `out`. Returns the summary, a row per trip.

    The options are those of `dgaze-st apply`. A trip that fails stops no other; the error is raised at the end.
    """
    source, out = Path(source), Path(out)
    trips = _trips(source, road, offset_s, angles_file, objects)
    folders = [out / "trips" / safe_name(trip.name) for trip in trips] if is_table(source) else [out]
    own_areas = read_areas(Path(areas)) if areas else None
    trained = TrainedModel.open(model) if model else None
    landmarks = find_landmark_model(models)
    if landmarks is None and (
        trained.data["landmarks"] if trained else not (estimator or all(t.angles for t in trips))
    ):
        landmarks = download_landmark_model()
    thresholds = thresholds or Thresholds()
    request = Request(
        trained,
        landmarks and landmarks.absolute(),
        overlay,
        own_areas,
        thresholds,
        seat,
        fov_deg,
        recentre,
        Screen(*screen),
        angles_from,
        estimator,
    )

    with claim_folder(out, _RECORD):
        _start_record(out, source, request)
        rows = _run_trips(trips, folders, request, Workers(workers, scheduler))
        on_objects = sorted({name for row in rows for name in row if name.startswith(TIME_ON)})
        summary = pd.DataFrame(rows, columns=[*_COLUMNS, *on_objects])
        searched = summary[on_objects].notna().any(axis=1)
        summary.loc[searched, on_objects] = summary.loc[searched, on_objects].fillna(0)
        write_table(out / _SUMMARY, spreadsheet_safe(summary))
        if is_table(source):
            write_index(out / REPORT, summary, folders)
    if len(failed := summary[summary["frames"].isna()]):
        count = f"{len(failed)} of {len(trips)} trips failed, and {out / _SUMMARY} says why. The first: "
        raise UserError((count if len(trips) > 1 else "") + failed["notes"].iloc[0])
    say(f"Report: {out / REPORT}" + ("" if summary["complete"].all() else " (INCOMPLETE: a video is damaged)"))
    return summary


def _trips(
    source: Path, road: PathLike | None, offset_s: float, angles: PathLike | None, objects: PathLike | None
) -> list[Trip]:
    if not is_table(source):
        for video in filter(None, (source, road)):  # A wrong path is named before any earlier result is touched.
            Video(Path(video))
        files = [Path(each) if each else None for each in (angles, objects)]
        if missing := next((each for each in files if each and not each.is_file()), None):
            raise UserError(f"There is no file {missing}.")
        return [replace(Trip.of(source, road, offset_s), angles=files[0], objects=files[1])]
    if road or offset_s or angles or objects:
        raise UserError(f"{source} is a table of trips: give each its road_video, offset_s, angles and objects there.")
    return read_trips(source)


def _start_record(out: Path, source: Path, request: Request) -> None:
    """The same source may be analysed again with other options. Another source's results are not replaced."""
    identity = {"name": source.name, "bytes": None if is_table(source) else source.stat().st_size}
    if (out / REPORT).exists() and (
        stored := read_versioned_json(out / _RECORD, _FORMAT_VERSION)["source"]
    ) != identity:
        raise UserError(f"{out} holds the results of another file, {stored['name']}. Choose another --out.")
    (out / _SUMMARY).unlink(missing_ok=True)  # It comes last, and shows that the folder is finished.
    settings = {"fov_deg": request.fov_deg, "recentre": request.recentre, "seat": request.seat}
    write_record(
        out / _RECORD, _FORMAT_VERSION, {"source": identity, **settings, "thresholds": vars(request.thresholds)}
    )


def _run_trips(trips: list[Trip], folders: list[Path], request: Request, workers: Workers) -> list[dict[str, Any]]:
    """Each trip's row of the summary."""
    jobs = [(trip.absolute(), folder.absolute()) for trip, folder in zip(trips, folders, strict=True)]
    with_network = request.model or request.estimator
    seconds = [video_seconds(trip.driver_video) / (3 if with_network else 1) for trip in trips]  # It is slow to load.
    each_bytes, rows = NETWORK_WORKER_BYTES if with_network else WORKER_BYTES, {}
    for place, row in workers.run(lambda job: apply_to_trip(job[0], job[1], request), jobs, seconds, each_bytes):
        if isinstance(row, UserError):
            row = {"trip": trips[place].name, "driver": trips[place].driver, "complete": False, "notes": str(row)}
        else:
            say(
                f"{row['trip']}: {row['frames']:,} frames, {row['share_unknown']:.0%} unknown; "
                f"{row['percent_road_centre']:.0f}% road centre; {row['eyes_off_road_s']:.1f} s off the road."
                + (f"\n  {row['notes']}" if row["notes"] else "")
            )
        rows[place] = row
    return [rows[place] for place in range(len(trips))]
