"""All of a study's trips, from their videos to the folder's files, which change together or not at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from dgaze_st.core.allocator import returning_large_arrays
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.folders import claim_folder, publish, staging_folder
from dgaze_st.core.workers import WORKER_BYTES, Workers
from dgaze_st.dataset.trip_sources import is_table
from dgaze_st.dataset.trips import TABLES, Trip
from dgaze_st.trips.elan import keep_edited_eafs
from dgaze_st.trips.folder import RECORD, Analysis
from dgaze_st.trips.measuring import measuring_pass
from dgaze_st.trips.overlay import OVERLAY
from dgaze_st.trips.results import Request, TripTables, Zones
from dgaze_st.trips.study import OPTIONAL_FILES, SUMMARY, failed_trip, headline, write_study
from dgaze_st.trips.trip import code_trip, measure_trip, read_trip_files, without_eye_measures, write_trip_results
from dgaze_st.trips.zone_labels import gather_labels, keep_labels, zone_names
from dgaze_st.vision.chunks import run_passes
from dgaze_st.vision.video import Video

if TYPE_CHECKING:
    from dgaze_st.trips.zone_cues import Cues

_REPORT_S, _CODED_FRAME_S, _DRAWN_FRAME_S = 1.0, 0.0001, 0.005
_SEGMENTS = "segments.csv"
_TABLES = {SUMMARY, "frames.csv", "glances.csv", "by_area.csv", "transitions.csv", *OPTIONAL_FILES}
_EARLIER_OVERLAY = "overlay_before_labels.mp4"


def analyse(analysis: Analysis, workers: Workers, table: Path | None = None) -> tuple[Analysis, pd.DataFrame]:
    """Write the folder, with the zone labels of `table`. Returns the analysis with its trips' errors, and the summary.

    A trip that fails stops no other. If the folder has results of it already, nothing there is replaced.
    """
    out, request, opened = analysis.folder, analysis.request, analysis.stored is not None
    request = replace(request, overlay=False) if opened else request  # That takes a pass over the videos.
    with claim_folder(out, RECORD), staging_folder(out) as staging:
        earlier, errors = analysis.earlier_trips(staging), dict(analysis.errors)
        _refuse_to_replace_users_tables(analysis, table)
        labels = gather_labels(out, analysis.all_trips, table)
        errors |= _measure(analysis, request, workers)

        def on_each_trip[T](work: Callable[[_Job], T], zones: Mapping[str, Zones]) -> Iterator[T]:
            """The results as they come. Failures go to `errors`, and end it all if those trips had results."""
            jobs = [
                _Job(trip.absolute(), request, folder, staging / analysis.place(trip), zones.get(trip.name))
                for trip, folder in zip(analysis.trips, analysis.folders, strict=True)
                if trip.name not in errors
            ]
            for job, outcome in _run(work, jobs, workers):
                if isinstance(outcome, UserError):
                    errors[job.trip.name] = str(outcome)
                else:
                    yield outcome
            if spoiled := [error for name, error in errors.items() if name in earlier]:
                raise UserError(f"{spoiled[0]} The earlier results in {out} are left as they were.")

        order = {trip.name: place for place, trip in enumerate(analysis.all_trips)}
        zones: Mapping[str, Zones] = {}
        if len(zone_names(labels)) > 1 and (cues := sorted(on_each_trip(_cues, {}), key=lambda each: order[each.trip])):
            from dgaze_st.trips.zones import learn_zones  # Late: its libraries are slow to import.

            zones = learn_zones(cues, labels, request.thresholds)
        tables = {}
        for each in on_each_trip(_finish, zones):
            tables[each.trip.name] = each
            if not opened:
                say(headline(each))
        keep_labels(staging, labels, out)
        analysis = replace(analysis, errors={name: errors[name] for name in order if name in errors})
        return analysis, _publish(analysis, tables, staging)


@dataclass(frozen=True, eq=False)
class _Job:
    trip: Trip
    request: Request
    folder: Path
    """Where its cache is."""
    staging: Path
    zones: Zones | None


@returning_large_arrays()
def _cues(job: _Job) -> Cues:
    from dgaze_st.trips.zone_cues import trip_cues  # Late, like `learn_zones`.

    return trip_cues(measure_trip(job.trip, job.folder, job.request), job.folder, job.request)


@returning_large_arrays()
def _finish(job: _Job) -> TripTables:
    measured = without_eye_measures(measure_trip(job.trip, job.folder, job.request))
    result = code_trip(measured, job.request, job.zones)
    write_trip_results(job.staging, result, job.request)
    return result.tables


def _measure(analysis: Analysis, request: Request, workers: Workers) -> dict[str, str]:
    """The slow pass over all the trips, but those with a mistake in their files. Returns the errors by trip."""
    errors, names = {}, {}
    for trip, folder in zip(analysis.trips, analysis.folders, strict=True):
        try:
            if not (wanted := measuring_pass(trip.absolute().driver_video, folder, trip.seat, request)).is_done:
                read_trip_files(trip, request)
            names[wanted] = trip.name
        except UserError as error:
            errors[trip.name] = str(error)
    failed = run_passes(list(names), workers, with_network=bool(request.model or request.estimator))
    return errors | {names[each]: str(error) for each, error in failed.items()}


def _run[T](work: Callable[[_Job], T], jobs: Sequence[_Job], workers: Workers) -> Iterator[tuple[_Job, T | UserError]]:
    def seconds(job: _Job) -> float:
        frame_s = _DRAWN_FRAME_S if job.request.overlay else _CODED_FRAME_S
        return _REPORT_S + frame_s * Video(job.trip.driver_video).stated_frames

    for place, outcome in workers.run(work, jobs, list(map(seconds, jobs)), WORKER_BYTES):
        yield jobs[place], outcome


def _refuse_to_replace_users_tables(analysis: Analysis, labels: Path | None) -> None:
    """People keep their tables beside the results, and `segments.csv` is the natural name for either."""
    folders, settings = {folder.resolve() for folder in (analysis.folder, *analysis.folders)}, analysis.settings
    given = [analysis.source, labels, settings.areas, settings.segments]
    given += [getattr(trip, name) for trip in analysis.all_trips for name in TABLES]
    at_risk = [
        path for path in filter(None, given) if path.name.lower() in _TABLES and path.resolve().parent in folders
    ]
    if analysis.request.segments is not None:
        at_risk += filter(_is_users, (folder / _SEGMENTS for folder in folders))
    if at_risk:
        raise UserError(f"The results would replace your table {at_risk[0]}. Rename it, or move it out of that folder.")


def _is_users(path: Path) -> bool:
    """Our table of segments has the column `segment`, which one that users bring may not have."""
    if path.name != _SEGMENTS or not path.is_file():
        return False
    with path.open("rb") as file:
        return not file.readline().startswith(b"trip,segment,")


def _publish(analysis: Analysis, tables: Mapping[str, TripTables], staging: Path) -> pd.DataFrame:
    trips, errors = analysis.all_trips, analysis.errors
    outcomes = [
        failed_trip(trip, UserError(errors[trip.name])) if trip.name in errors else tables[trip.name] for trip in trips
    ]
    places = [analysis.place(trip) for trip in trips]
    summary = write_study(staging, outcomes, places if is_table(analysis.source) else None)
    analysis.write_record(staging)
    folders = {analysis.folder / place for place in (Path(), *places)}
    stale = [folder / name for folder in folders for name in OPTIONAL_FILES if not _is_users(folder / name)]
    for folder in folders:
        if analysis.stored is None:
            stale.append(folder / _EARLIER_OVERLAY)
        elif (folder / OVERLAY).exists():
            (folder / OVERLAY).replace(folder / _EARLIER_OVERLAY)
    keep_edited_eafs(staging, analysis.folder)
    publish(staging, analysis.folder, SUMMARY, stale)
    return summary
