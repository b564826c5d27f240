"""A study's zone labels: gathered from their files, kept for reruns, and laid on the frames."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.sheets import note
from dgaze_st.core.tables import ZONE, spreadsheet_safe, write_table
from dgaze_st.core.user_tables import refuse_two_spellings
from dgaze_st.dataset.codings import COLUMNS, TIMES, as_coding, holds_zones, read_coding, read_own_coding
from dgaze_st.dataset.trips import Trip, nearest_frames
from dgaze_st.trips.areas import ROAD, UNKNOWN
from dgaze_st.trips.study import SUMMARY
from dgaze_st.trips.timing import frame_durations_s

PAGE_LABELS = "labels.csv"
"""In the output folder. The labelling page writes it, and its rows correct all others."""
GIVEN_LABELS = "given_labels.csv"
"""In the output folder: a copy of the last `--labels`, for a rerun that does not name them again."""
_EARLIER_LABELS = "replaced_labels.csv"
_ROAD_NAMES = r"(forward|ahead|front)?(road(way|centre|center)?|windscreen|windshield)?(ahead|forward)?"
"""A zone's name, in its letters alone, that puts it on the road. BORIS and ELAN have no `on_road`."""
NO_LABEL = -1
_ROUNDING_S = 0.001
"""Times are written in milliseconds, so a label that starts at a frame may start just after it."""
_OVERSHOOT_S = 0.5
"""An interval may end this long after the video: players count the sound's length too."""


def gather_labels(out: Path, trips: Sequence[Trip], table: Path | None = None) -> pd.DataFrame:
    """The labels of `--labels`, of each trip's own file and of the page; `origin` says which. It may be empty."""
    names, page, kept = [trip.name for trip in trips], out / PAGE_LABELS, out / GIVEN_LABELS

    def is_page(path: Path) -> bool:
        return path.resolve() == page.resolve()

    parts = [as_coding(pd.DataFrame()).assign(place="", origin="")]
    if table and not is_page(table):
        parts.append(read_coding(table, names).assign(origin="table"))
        if parts[-1][ZONE].isna().all():
            raise UserError(f"{table} names no zone. Fill in its column zone.")
        if kept.is_file() and (gone := _count_missing(read_coding(kept, names, any_trip=True), parts[-1])):
            note(f"{table} replaces the earlier --labels, {gone} of which it lacks. They are put in {_EARLIER_LABELS}.")
    elif kept.is_file():
        parts.append(read_coding(kept, names, any_trip=True).assign(origin="table"))
    for trip in trips:
        if trip.labels and not is_page(trip.labels) and holds_zones(trip.labels):
            parts.append(read_coding(trip.labels, names, trip.name).assign(origin="trip"))
    if page.is_file() or (table and is_page(table)):
        parts.append(read_coding(page, names, any_trip=True).assign(origin="page"))
    labels = _with_tidy_zones(pd.concat(parts, ignore_index=True))
    if left := sorted(set(labels["trip"]) - set(names)):
        note(f"The labels of {', '.join(map(repr, left))} in {out} are kept but not used: the study has no such trip.")
    if len(zones := zone_names(labels)) == 1:
        problem = f"The labels name only the zone {zones[0]!r}. Label at least two, such as road and a mirror."
        if table or (labels.dropna(subset=ZONE)["origin"] == "trip").any():
            raise UserError(problem)
        note(f"{problem} Until then, the default areas stand.")
    return labels


def with_page_labels(given: pd.DataFrame, rows: pd.DataFrame, page: Path) -> pd.DataFrame:
    """As `gather_labels` would give them once the page has written these rows."""
    places = [f"{page}, line {number + 2}" for number in range(len(rows))]
    return _with_tidy_zones(pd.concat([given, rows[COLUMNS].assign(place=places, origin="page")], ignore_index=True))


def keep_labels(staging: Path, labels: pd.DataFrame, out: Path) -> None:
    """Copy `--labels` for the folder `out`. Earlier ones that they replace are set aside, and so are never lost."""
    if (given := labels.loc[labels["origin"] == "table", COLUMNS]).empty:
        return
    write_labels(staging / GIVEN_LABELS, given)
    if (out / GIVEN_LABELS).is_file() and _count_missing(read_own_coding(out / GIVEN_LABELS), given):
        files = [path for name in (_EARLIER_LABELS, GIVEN_LABELS) if (path := out / name).is_file()]
        write_labels(staging / _EARLIER_LABELS, pd.concat(map(read_own_coding, files)).drop_duplicates())


def _count_missing(earlier: pd.DataFrame, now: pd.DataFrame) -> int:
    rows = [
        set(map(repr, each.dropna(subset=ZONE)[["trip", *TIMES, ZONE]].round(4).to_numpy())) for each in (earlier, now)
    ]
    return len(rows[0] - rows[1])


def labels_are_newer(folder: Path) -> bool:
    """Whether the page has changed its labels since the folder's results were written."""
    page = folder / PAGE_LABELS
    return page.is_file() and page.stat().st_mtime_ns > (folder / SUMMARY).stat().st_mtime_ns


def write_labels(path: Path, labels: pd.DataFrame) -> None:
    write_table(path, spreadsheet_safe(labels.round(4)))


def _with_tidy_zones(labels: pd.DataFrame) -> pd.DataFrame:
    """Each zone must have one spelling and one `on_road`. `Road` and `Unknown` are our `road` and `unknown`."""
    lowered = labels[ZONE].str.casefold()
    zones = labels[ZONE].mask(lowered.isin([ROAD, UNKNOWN]), lowered)
    refuse_two_spellings(zones.dropna().unique(), "zones")
    stated = labels["on_road"].groupby(zones).transform("first")
    if (wrong := (labels["on_road"] != stated).fillna(False)).any():
        raise UserError(f"{labels['place'][wrong].iloc[0]}: {zones[wrong].iloc[0]!r} is both on the road and off it.")
    return labels.assign(zone=zones)


def zones_on_road(labels: pd.DataFrame) -> pd.Series:
    """By zone. Unless a row says otherwise, those are whose name says so, such as `road`, `forward` or `windscreen`."""
    stated = labels.groupby(ZONE)["on_road"].first()
    by_name = [bool(re.fullmatch(_ROAD_NAMES, letters(name) or "-")) for name in stated.index]
    return stated.fillna(pd.Series(by_name, stated.index, bool)).astype(bool)


def letters(name: str) -> str:
    """A name without its case and spacing."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def zone_names(labels: pd.DataFrame) -> list[str]:
    """In order of first use."""
    return [name for name in labels[ZONE].dropna().unique() if name != UNKNOWN]


def label_of_frames(labels: pd.DataFrame, times_s: np.ndarray) -> np.ndarray:
    """For each frame of one trip, the index of the row of `labels` that gives its zone, or `NO_LABEL`.

    A moment is its nearest frame. An interval holds the frames from its start up to, but not at, its end.
    """
    labels = labels.dropna(subset=ZONE)
    corrections = labels["origin"] == "page" if "origin" in labels else pd.Series(False, labels.index)
    given, corrected = (_rows_by_frame(part, times_s) for part in (labels[~corrections], labels[corrections]))
    return np.where(corrected == NO_LABEL, given, corrected)


def frame_ranges(labels: pd.DataFrame, times_s: np.ndarray) -> np.ndarray:
    """Rows of (the first frame, the frame after the last). A moment outside the video has (-1, 0)."""
    ranges = np.searchsorted(times_s, labels[["start_s", "end_s"]].fillna(0).to_numpy() - _ROUNDING_S)
    moments = labels["time_s"].notna().to_numpy()
    ranges[moments] = nearest_frames(times_s, labels["time_s"].to_numpy()[moments])[:, None] + (0, 1)
    return ranges


def _rows_by_frame(labels: pd.DataFrame, times_s: np.ndarray) -> np.ndarray:
    ranges, length_s = frame_ranges(labels, times_s), times_s[-1] + frame_durations_s(times_s)[-1]
    outside = (labels["start_s"] < -_ROUNDING_S) | (labels["start_s"] >= length_s) | (ranges[:, 0] < 0)
    if (outside := outside | (labels["end_s"] > length_s + _OVERSHOOT_S)).any():
        row = labels[outside].iloc[0]
        when = f"{row.time_s:g} s" if pd.notna(row.time_s) else f"{row.start_s:g} to {row.end_s:g} s"
        raise UserError(f"{row.place}: {when} is outside the video of {row.trip}, which lasts {length_s:.2f} s.")
    if (empty := ranges[:, 0] == ranges[:, 1]).any():
        note(
            f"{labels['place'][empty].iloc[0]}: no frame lies in this interval, so it is not used ({empty.sum()} such)."
        )
    rows, codes = np.full(len(times_s), NO_LABEL), pd.factorize(labels[ZONE])[0]
    for row, (first, stop) in enumerate(ranges):
        earlier = rows[first:stop]
        if (clash := (earlier != NO_LABEL) & (codes[earlier] != codes[row])).any():
            this, other = labels.iloc[row], labels.iloc[earlier[clash.argmax()]]
            raise UserError(
                f"{this.place}: {times_s[first + clash.argmax()]:.2f} s has two zones, {this.zone!r} here and "
                f"{other.zone!r} in {other.place}. Keep one."
            )
        earlier[:] = row
    return np.append(labels.index, NO_LABEL)[rows]
