"""A study's files: its trips' summary and tidy tables, pooled, with the columns of the user's trips table."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.dataset.trips import Trip
from dgaze_st.trips.objects import TIME_ON
from dgaze_st.trips.overlay import OVERLAY
from dgaze_st.trips.report import REPORT, write_study_report
from dgaze_st.trips.results import TripTables
from dgaze_st.trips.summary import MEASURES

SUMMARY = "summary.csv"
OPTIONAL_FILES = [OVERLAY, "segments.csv", "segments_by_area.csv"]
"""Only some options give these, so a rerun must not leave those of an earlier one."""
_SUMMARY_COLUMNS = ["trip", "driver", *MEASURES, "quality", "gaze_from", "recentred", "complete", "notes"]


def write_study(folder: Path, outcomes: Sequence[TripTables], trip_folders: Sequence[Path] | None) -> pd.DataFrame:
    """Write the summary, and return it. `trip_folders` count from `folder`; with None, it is the one trip's own."""
    summary = pd.DataFrame([outcome.summary for outcome in outcomes])
    summary = _with_object_times(summary.reindex(columns=list(dict.fromkeys([*_SUMMARY_COLUMNS, *summary]))))
    summary = summary.astype({"frames": "Int64"}) if summary["frames"].hasnans else summary
    own = _own_columns(outcomes)
    summary = summary.join(own)
    if trip_folders is not None:
        pooled = pooled_tables(outcomes)
        for name, table in pooled.items():
            write_table(folder / f"{name}.csv", spreadsheet_safe(table.round(4)))
        write_study_report(folder / REPORT, summary, list(own), pooled, trip_folders)
    write_table(folder / SUMMARY, spreadsheet_safe(summary.round(4)))
    return summary


def pooled_tables(outcomes: Sequence[TripTables]) -> dict[str, pd.DataFrame]:
    """Each tidy table over all the trips. A row starts with its trip, and ends with the trips table's own columns."""
    own, pooled = _own_columns(outcomes), {}
    for name in dict.fromkeys(name for outcome in outcomes for name in outcome.tidy):
        parts = [
            outcome.tidy[name].assign(trip=outcome.trip.name, driver=outcome.trip.driver, **own.loc[place])
            for place, outcome in enumerate(outcomes)
            if name in outcome.tidy
        ]
        table = _with_object_times(pd.concat(parts, ignore_index=True))
        first = ["trip", *(["segment"] if "segment" in table else []), "driver"]
        pooled[name] = table[[*first, *table.columns.drop([*first, *own]), *own]]
    return pooled


def failed_trip(trip: Trip, error: Exception) -> TripTables:
    row = {"trip": trip.name, "driver": trip.driver, "quality": "failed", "complete": False, "notes": str(error)}
    return TripTables(trip, row)


def headline(outcome: TripTables) -> str:
    """What the console says of a finished trip."""
    row = outcome.summary
    phrases = {"percent_road_centre": "{:.0f}% road centre", "eyes_off_road_s": "{:.1f} s off the road"}
    found = "".join(f"; {phrase.format(row[name])}" for name, phrase in phrases.items() if pd.notna(row[name]))
    line = f"{row['trip']}: {row['frames']:,} frames, {row['share_unknown']:.0%} unknown{found}."
    return f"{line} Quality: {row['quality']}." + (f"\n  {row['notes']}" if row["notes"] else "")


def _own_columns(outcomes: Sequence[TripTables]) -> pd.DataFrame:
    """One that has the name of a column of ours, such as `notes`, is called `trip_notes`."""
    own = pd.DataFrame([outcome.trip.columns for outcome in outcomes], range(len(outcomes)))
    taken = set(_SUMMARY_COLUMNS).union(
        *(each for outcome in outcomes for each in (outcome.summary, *outcome.tidy.values()))
    )
    for name in taken.intersection(own):
        free = f"trip_{name}"
        while free in own or free in taken:
            free = f"trip_{free}"
        own = own.rename(columns={name: free})
    return own.astype("str").mask(own == "")


def _with_object_times(table: pd.DataFrame) -> pd.DataFrame:
    """Where objects were looked for, a class that was never looked at has 0 seconds."""
    classes = sorted(name for name in table if name.startswith(TIME_ON))
    times = table[classes]
    return table.drop(columns=classes).join(times.mask(times.isna() & times.notna().any(axis=1).to_numpy()[:, None], 0))
