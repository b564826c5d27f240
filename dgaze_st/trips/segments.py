"""Named stretches of a trip, such as tasks, which get the trip's measures each for itself."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.user_tables import read_user_table, refuse_rows, refuse_two_spellings, require_filled
from dgaze_st.dataset.trips import Trip

_REQUIRED = ["name", "start_s", "end_s"]
_TOLERATED_OVERRUN_S = 1.0
"""Times are often noted to the second."""


def read_segments(path: PathLike | None, trips: Sequence[Trip]) -> pd.DataFrame | None:
    """The segments of the table at `path` and of the trips' own tables, or None if there are none.

    The columns are `trip, segment, start_s, end_s` and the user's own; the index names each row's file and line.
    """
    users: dict[Path, list[str]] = {}
    for trip in trips:
        if trip.segments:
            users.setdefault(trip.segments, []).append(trip.name)
    names = [trip.name for trip in trips]
    tables = [_read(own, owners, names, shared=True) for own, owners in users.items()]
    tables += [_read(Path(path), names, names, shared=False)] if path else []
    if not tables:
        return None
    segments = pd.concat(tables)
    refuse_two_spellings(segments["segment"], "segments")
    if (twice := segments.duplicated(["trip", "segment", "start_s", "end_s"])).any():
        raise UserError(f"{twice.idxmax()}: this segment is given twice.")
    return segments


def segments_of(trip: Trip, segments: pd.DataFrame, duration_s: float, damaged: bool) -> pd.DataFrame:
    """This trip's segments. Only where its video is cut short may they run on past its end, into unknown time."""
    own = segments[segments["trip"] == trip.name].drop(columns="trip")
    if damaged:
        return own
    if (outside := (own["start_s"] >= duration_s) | (own["end_s"] > duration_s + _TOLERATED_OVERRUN_S)).any():
        row = own[outside].iloc[0]
        raise UserError(
            f"{row.name}: the segment {row['segment']!r} runs from {row['start_s']:g} to {row['end_s']:g} s, but the "
            f"trip {trip.name!r} lasts {duration_s:.2f} s."
        )
    return own.assign(end_s=own["end_s"].clip(upper=duration_s))


def _read(path: Path, owners: list[str], names: list[str], shared: bool) -> pd.DataFrame:
    """The rows for the trips `owners`. A table with no `trip` column is `shared` by all the trips that name it."""
    table = read_user_table(path, _REQUIRED, numbers=_REQUIRED[1:], optional=["trip"])
    require_filled(path, table, _REQUIRED)
    refuse_rows(path, table["start_s"] < 0, "start_s is before the video's start")
    refuse_rows(path, table["end_s"] <= table["start_s"], "end_s must come after start_s")
    if "segment" in table:
        raise UserError(f"{path} has the columns name and segment. Keep the segment's name in name alone.")
    if "trip" in table:
        require_filled(path, table, ["trip"])
        if (unknown := ~table["trip"].isin(names)).any():
            problem = f"there is no trip {table['trip'][unknown.idxmax()]!r}; the trips are {', '.join(names)[:200]}"
            refuse_rows(path, unknown, problem)
        table = table[table["trip"].isin(owners)]
    elif shared or len(owners) == 1:
        table = pd.concat([table.assign(trip=name) for name in owners])
    else:
        raise UserError(f"{path} needs a column trip, to say which of the {len(names)} trips each segment lies in.")
    table = table.rename(columns={"name": "segment"}).set_axis([f"{path}, line {line}" for line in table.index])
    return table[list(dict.fromkeys(["trip", "segment", "start_s", "end_s", *table]))]
