"""All of a study's trips, from their videos to the folder's files, which change together or not at all."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.folders import claim_folder, publish, staging_folder
from dgaze_st.core.workers import NETWORK_WORKER_BYTES, WORKER_BYTES, Workers
from dgaze_st.dataset.trips import Trip, is_table
from dgaze_st.trips.folder import RECORD, Analysis
from dgaze_st.trips.overlay import OVERLAY
from dgaze_st.trips.results import Request, TripTables, Zones
from dgaze_st.trips.study import OPTIONAL_FILES, SUMMARY, failed_trip, headline, write_study
from dgaze_st.trips.trip import code_trip, measure_trip, write_trip
from dgaze_st.vision.following import video_seconds

T = TypeVar("T")
_EARLIER_OVERLAY = "overlay_before_labels.mp4"


def analyse(analysis: Analysis, workers: Workers, labels: Path | None = None) -> tuple[Analysis, pd.DataFrame]:
    """Write the folder. Returns the analysis, with the errors of any trips that failed, and the summary.

    A trip that fails stops no other. If the folder has results of it already, nothing there is replaced.
    """
    out, request, opened = analysis.folder, analysis.request, analysis.stored is not None
    request = replace(request, overlay=False) if opened else request  # That takes a pass over the videos.
    with claim_folder(out, RECORD), staging_folder(out) as staging:
        earlier = analysis.take_over(staging)
        jobs = [
            _Job(trip.absolute(), out / analysis.place(trip), staging / analysis.place(trip)) for trip in analysis.trips
        ]
        tables, errors = {}, dict(analysis.errors)
        for job, outcome in _run(_finish, jobs, request, workers):
            if isinstance(outcome, UserError):
                errors[job.trip.name] = str(outcome)
            else:
                tables[job.trip.name] = outcome
                if not opened:
                    say(headline(outcome))
        analysis = replace(
            analysis, errors={trip.name: errors[trip.name] for trip in analysis.all_trips if trip.name in errors}
        )
        if spoiled := [error for name, error in analysis.errors.items() if name in earlier]:
            raise UserError(f"{spoiled[0]} The earlier results in {out} are left as they were.")
        return analysis, _publish(analysis, tables, staging)


@dataclass(frozen=True, eq=False)
class _Job:
    trip: Trip
    folder: Path
    """Where its cache is."""
    staging: Path
    zones: Zones | None = None


def _finish(job: _Job, request: Request) -> TripTables:
    result = code_trip(measure_trip(job.trip, job.folder, request), request, job.zones)
    write_trip(job.staging, result, request)
    return result.tables


def _run(
    work: Callable[[_Job, Request], T], jobs: Sequence[_Job], request: Request, workers: Workers
) -> Iterator[tuple[_Job, T | UserError]]:
    with_network = request.model or request.estimator
    seconds = [video_seconds(job.trip.driver_video) / (3 if with_network else 1) for job in jobs]  # It loads slowly.
    each_bytes = NETWORK_WORKER_BYTES if with_network else WORKER_BYTES
    for place, outcome in workers.run(lambda job: work(job, request), jobs, seconds, each_bytes):
        yield jobs[place], outcome


def _publish(analysis: Analysis, tables: Mapping[str, TripTables], staging: Path) -> pd.DataFrame:
    trips, errors = analysis.all_trips, analysis.errors
    outcomes = [
        failed_trip(trip, UserError(errors[trip.name])) if trip.name in errors else tables[trip.name] for trip in trips
    ]
    places = [analysis.place(trip) for trip in trips]
    summary = write_study(staging, outcomes, places if is_table(analysis.source) else None)
    analysis.write_record(staging)
    folders = {analysis.folder / place for place in (Path(), *places)}
    stale = [folder / name for folder in folders for name in OPTIONAL_FILES]
    for folder in folders:
        if analysis.stored is None:
            stale.append(folder / _EARLIER_OVERLAY)
        elif (folder / OVERLAY).exists():
            (folder / OVERLAY).replace(folder / _EARLIER_OVERLAY)
    publish(staging, analysis.folder, SUMMARY, stale)
    return summary
