"""Where a person says that the driver looked: our own table, BORIS's aggregated events, or ELAN's files."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
import pandas as pd
from pympi import Eaf

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import refuse_large_file
from dgaze_st.core.sheets import note
from dgaze_st.core.tables import POINT, ZONE
from dgaze_st.core.user_tables import (
    has_column,
    parse_numbers,
    read_cells,
    read_user_table,
    refuse_rows,
    require_filled,
    require_together,
    yes_or_no,
)

TIMES = ["time_s", "start_s", "end_s"]
COLUMNS = ["trip", *TIMES, ZONE, "on_road", *POINT]
"""A row is a moment (`time_s`) or an interval (`start_s`, `end_s`). With no zone it is a moment that was skipped."""
_TYPES = {"trip": "str", ZONE: "str", "on_road": "boolean", **dict.fromkeys([*TIMES, *POINT], float)}
_ELAN_TIMES = {r"\d+:\d\d:\d\d\.\d+": 1, r"\d+\.\d+": 1, r"\d+": 1000}
"""hh:mm:ss.ms, ss.msec and msec, in the order in which ELAN writes them, each with its units in a second."""


def holds_zones(path: Path) -> bool:
    """False for a table of points alone."""
    return _is_eaf(path) or has_column(path, ZONE) or not has_column(path, "x")


def read_coding(path: Path, trips: Sequence[str], own_trip: str | None = None, any_trip: bool = False) -> pd.DataFrame:
    """`COLUMNS`, and each row's `place` in its file, for messages.

    `trips` are the study's. `own_trip` is the one that the file was given for, whose rows alone are then kept.
    Rows of a trip that is not in the study are refused, unless `any_trip`.
    """
    only_trip = own_trip or (trips[0] if len(trips) == 1 else None)
    if _is_eaf(path):
        table = _read_eaf(path)
    elif has_column(path, ZONE):
        table = read_own_coding(path)
    elif has_column(path, "behavior"):
        table = _read_boris(path)
    else:
        table = _read_elan_export(path)
    if "recording" in table:
        table["trip"] = _trips_of_recordings(table, trips, only_trip)
    table = as_coding(table)
    if only_trip:
        table["trip"] = table["trip"].fillna(only_trip)
    refuse_rows(path, table["trip"].isna(), "the study has several trips, so each row must name its own in `trip`")
    strange = ~table["trip"].isin(trips)
    if strange.any() and not any_trip:
        known = ", ".join(trips[:10]) + (", ..." if len(trips) > 10 else "")
        refuse_rows(path, strange, f"there is no trip {table['trip'][strange].iloc[0]!r}; the trips are {known}")
    refuse_rows(path, table["end_s"] <= table["start_s"], "the end is not after the start")
    unit = "annotation" if _is_eaf(path) else "line"
    table["place"] = [f"{path}, {unit} {number}" for number in table.index]
    return table[table["trip"] == own_trip] if own_trip else table


def as_coding(table: pd.DataFrame) -> pd.DataFrame:
    return table.reindex(columns=COLUMNS).astype(_TYPES)


def read_own_coding(path: Path) -> pd.DataFrame:
    """A table in our own layout, with any other columns of the user's."""
    table = read_user_table(path, [ZONE], numbers=[*TIMES, *POINT], optional=["trip", "on_road"], allow_empty=True)
    require_together(path, table, "start_s", "end_s")
    require_together(path, table, *POINT)
    if "time_s" not in table and "start_s" not in table:
        raise UserError(f"{path} needs a column time_s for moments, or start_s and end_s for intervals.")
    if "on_road" in table:
        table["on_road"] = yes_or_no(path, table["on_road"])
    table = table.assign(**as_coding(table))
    refuse_rows(path, table["time_s"].isna() == table["start_s"].isna(), "give either time_s, or start_s and end_s")
    return table


def _is_eaf(path: Path) -> bool:
    return path.suffix.lower() == ".eaf"


def _read_boris(path: Path) -> pd.DataFrame:
    """Observations > Export events > Aggregated events. BORIS has added the observation's offset to every time."""
    if not has_column(path, "stop_s"):
        raise UserError(f"{path} has no column 'Stop (s)'. From BORIS, export aggregated events, not tabular ones.")
    table = read_user_table(path, ["behavior", "start_s", "stop_s"], numbers=["start_s", "stop_s", "time_offset_s"])
    require_filled(path, table, ["behavior", "start_s"])
    if "subject" in table:
        table = _one_track(path, table, "subject", "driver")
    zone = table["behavior"]
    if zone.nunique() == 1 and len((modifiers := table.filter(regex="^modifier")).columns):
        zone = modifiers.iloc[:, 0].fillna(zone)  # One behaviour, "glance", whose modifier says where to.
    offset_s = table["time_offset_s"].fillna(0) if "time_offset_s" in table else 0
    start_s, stop_s = table["start_s"] - offset_s, table["stop_s"] - offset_s
    state = stop_s.notna() & (stop_s != start_s)
    events = {"time_s": start_s.mask(state), "start_s": start_s.where(state), "end_s": stop_s.where(state)}
    names = {"recording": table.get("observation_id"), "media": table.get("media_file_name")}
    return pd.DataFrame({ZONE: zone, **events, **names})


def _read_elan_export(path: Path) -> pd.DataFrame:
    """File > Export As > Tab-delimited Text.

    A row is: tier, participant, begin, end, duration, annotation, file. Most are optional, each time may come in
    several formats, and there is no header. With a column for each tier there is a header, and the times come first.
    """
    cells = read_cells(path, delimiter="\t").fillna("")
    cells = cells[(cells.iloc[:, 1:] != "").any(axis=1)]  # Lines about the media have one cell.
    header = None
    if len(cells) and " - " in cells.iloc[0, 0] and " - " in cells.iloc[0, 1]:  # "Begin Time - ss.msec"
        header, cells = cells.iloc[0], cells.iloc[1:]
    times, first, after = _elan_times(path, cells)
    texts = cells.iloc[:, after:]
    files = [name for name in texts if texts[name].str.lower().str.endswith(".eaf").all()]
    times["recording"] = texts[files[0]].map(_stem) if files else None
    if header is None:
        zone = texts.iloc[:, 0] if texts.shape[1] > len(files) else ""
        return _zones_of_tiers(path, times.assign(tier=cells.iloc[:, 0] if first else "", zone=zone))
    tiers = [times.assign(tier=header[name], zone=texts[name]) for name in texts if name not in files]
    return _zones_of_tiers(path, pd.concat(tier[tier[ZONE] != ""] for tier in tiers))


def _elan_times(path: Path, cells: pd.DataFrame) -> tuple[pd.DataFrame, int, int]:
    """`start_s` and `end_s`, the first column of times, and the first column after them."""
    for pattern, per_second in _ELAN_TIMES.items():
        found = [place for place, name in enumerate(cells) if len(cells) and cells[name].str.fullmatch(pattern).all()]
        if len(found) < 2:
            continue
        named = cells.iloc[:, found].set_axis([f"time{place}_s" for place in found], axis=1)
        seconds = parse_numbers(path, named).to_numpy() / per_second
        # A participant or an annotation may be a number too. A duration, if there is one, shows which are the times.
        begins = [at for at in range(len(found) - 2) if np.allclose(seconds[:, at : at + 3] @ (1, -1, 1), 0, atol=2e-3)]
        at = begins[0] if begins else 0
        times = pd.DataFrame(seconds[:, at : at + 2], cells.index, ["start_s", "end_s"])
        return times, found[at], found[at] + (3 if begins else 2) * (found[at + 1] - found[at])
    raise UserError(
        f"{path} has no column 'zone'. Give a table with time_s and zone, or start_s, end_s and zone; or BORIS's "
        "aggregated events; or ELAN's tab-delimited export with begin and end times."
    )


def _read_eaf(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise UserError(f"There is no file {path}.")
    refuse_large_file(path)
    try:
        document = Eaf(str(path), suppress_version_warning=True)
        rows = [
            (tier, begin_ms / 1000, end_ms / 1000, text.strip())
            for tier in document.get_tier_names()
            for begin_ms, end_ms, text, *_ in document.get_annotation_data_for_tier(tier)
        ]
    except Exception as error:  # The library raises no narrower kind.
        raise UserError(f"{path} cannot be read as ELAN's. Export it from ELAN as tab-delimited text.") from error
    table = pd.DataFrame(rows, range(1, len(rows) + 1), ["tier", "start_s", "end_s", ZONE])
    return _zones_of_tiers(path, table.assign(recording=path.stem))


def _zones_of_tiers(path: Path, table: pd.DataFrame) -> pd.DataFrame:
    """The annotations of one tier name the zones; or else there is a tier for each zone, with empty annotations."""
    if table.empty:
        raise UserError(f"{path} holds no annotations.")
    if (table[ZONE] == "").all():
        return table.assign(zone=table["tier"])
    table = _one_track(path, table, "tier", "gaze|glance|zone|aoi")
    return table.assign(zone=table[ZONE].mask(table[ZONE] == ""))


def _one_track(path: Path, table: pd.DataFrame, column: str, telltale: str) -> pd.DataFrame:
    """The rows of the only subject or tier, or of the only one whose name shows that it is the driver's gaze."""
    names = table[column].fillna("").unique()
    wanted = names if len(names) == 1 else [name for name in names if re.search(telltale, name, re.IGNORECASE)]
    if len(wanted) != 1:
        raise UserError(
            f"{path} holds the {column}s {', '.join(map(repr, names))}. Export only the one with the driver's glances."
        )
    if len(names) > 1:
        note(f"Of the {column}s in {path}, only {wanted[0]!r} is read.")
    return table[table[column].fillna("") == wanted[0]]


def _trips_of_recordings(table: pd.DataFrame, trips: Sequence[str], only_trip: str | None) -> pd.Series:
    """Another tool's name for a recording need not be ours, where there is only one that it can mean."""
    names = table["recording"].astype(object)
    if "media" in table:
        videos = table["media"].map(_stem, na_action="ignore")
        names = names.mask(~names.isin(trips) & videos.isin(trips), videos)
    return names.where(names.isin(trips), only_trip) if only_trip and names.nunique() <= 1 else names


def _stem(file: str) -> str:
    return PureWindowsPath(file).stem  # It splits at either kind of slash.
