"""From a command's source and options to trips: one recording, or a table of them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.headers import name_columns
from dgaze_st.core.sheets import TABLE_SUFFIXES
from dgaze_st.core.tables import SPLITS
from dgaze_st.core.user_tables import (
    existing_files,
    one_of,
    read_user_table,
    refuse_rows,
    refuse_two_spellings,
    require_filled,
    yes_or_no,
)
from dgaze_st.dataset.trips import RECORDINGS, TABLES, Trip
from dgaze_st.vision.recording import SETTINGS, Recording, RecordingLike, RecordingSettings, is_series, natural_key
from dgaze_st.vision.video import Video, with_default_rate

DRIVER_VIDEO, _ROAD_VIDEO = RECORDINGS
_OPTIONS = [*SETTINGS, *(f"road_{name}" for name in SETTINGS)]
_NUMBERS = ["offset_s", *(name for name in _OPTIONS if name.endswith(("track", "turn", "fps")))]
_ONE_FOR_A_TRIP = ["driver", "offset_s", "seat", "split", *TABLES, *_OPTIONS]
_COLUMNS = ["trip", *RECORDINGS, *_ONE_FOR_A_TRIP]
_STRETCH_COLUMNS = [f"{word}{unit}" for word in ("start", "end", "stop", "from", "to") for unit in ("_s", "_frame")]


class RecordingOptions(RecordingSettings, total=False):
    """The driver's recording has the plain names. A table of trips may have a column for each."""

    road_track: int | None
    road_region: str | None
    road_turn: int
    road_mirror: bool
    road_fps: float | None


def is_table(source: RecordingLike) -> bool:
    return not isinstance(source, Recording) and Path(source).suffix.lower() in TABLE_SUFFIXES


def given_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that are not at their defaults. A wrong name or value is refused."""
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise UserError(f"There is no option {unknown[0]!r}.")
    given: dict[str, Any] = {}
    for prefix in ("", "road_"):
        settings = {name: options[prefix + name] for name in SETTINGS if options.get(prefix + name) is not None}
        checked = Recording((), option_prefix=f"--{prefix.replace('_', '-')}", **settings)
        given |= {prefix + name: value for name, value in checked.settings.items()}
    return given


def trips_from(
    source: RecordingLike,
    *,
    road: RecordingLike | None = None,
    offset_s: float = 0.0,
    labels: PathLike | None = None,
    angles: PathLike | None = None,
    objects: PathLike | None = None,
    segments: PathLike | None = None,
    **options: Unpack[RecordingOptions],
) -> list[Trip]:
    """The trips of a table, or the one trip of a video, a folder or a pattern. With a table, `options` fill its
    empty cells. A single trip's files are opened here, so that a mistake is named before any work starts."""
    given = given_options(options)
    tables = {name: Path(at) for name, at in zip(TABLES, (labels, angles, objects, segments), strict=True) if at}
    if not isinstance(source, Recording) and is_table(source):
        for_one_trip = {_ROAD_VIDEO: road, "offset_s": offset_s, **tables}
        if misplaced := [name for name, value in for_one_trip.items() if value]:
            raise UserError(
                f"{source} is a table of trips: put {' and '.join(misplaced)} in a column, not in an option."
            )
        return read_trips(Path(source), given)
    if missing := next((path for path in tables.values() if not path.is_file()), None):
        raise UserError(f"There is no file {missing}.")
    driver, road = _both_recordings(Recording.of(source), Recording.of(road) if road else None, given)
    for recording in filter(None, (driver, road)):
        Video(recording)
    files: dict[str, Any] = tables
    return [replace(Trip.of(driver, road, offset_s), **files)]


def read_trips(path: Path, defaults: Mapping[str, Any] | None = None) -> list[Trip]:
    """Rows with one `trip` are one trip. `defaults` are `RecordingOptions` for cells that are empty."""
    table = read_user_table(path, [DRIVER_VIDEO], _NUMBERS, optional=_COLUMNS)
    own_columns = [name for name in table if name not in _COLUMNS]
    _refuse_stretches(path, own_columns)
    table = table.reindex(columns=[*_COLUMNS, *own_columns]).astype(object)
    require_filled(path, table, [DRIVER_VIDEO])
    recordings = {name: _recordings_in(path, table[name]) for name in RECORDINGS}
    table = table.assign(
        trip=_trip_names(path, table, recordings[DRIVER_VIDEO]),
        seat=one_of(path, table["seat"], list(Seat)),
        split=one_of(path, table["split"], SPLITS),
        **recordings,
        **{name: existing_files(path, table[name]) for name in TABLES},
        **{name: yes_or_no(path, table[name]).astype(object) for name in ("mirror", "road_mirror")},
    )
    refuse_two_spellings(table["trip"], "trips")
    if table["driver"].notna().any():  # Else a trip of a named driver could count as another person's.
        unnamed = table["driver"].notna().groupby(table["trip"]).transform("sum") == 0
        refuse_rows(path, unnamed, "driver is empty, though other trips have one")
    trips = [_trip(path, rows, own_columns, defaults or {}) for _, rows in table.groupby("trip", sort=False)]
    refuse_two_spellings((trip.driver for trip in trips), "drivers")
    return trips


def _both_recordings(
    driver: Recording, road: Recording | None, options: Mapping[str, Any]
) -> tuple[Recording, Recording | None]:
    """A road track or region with no road video is one of the driver's files."""
    for_driver, for_road = (
        {name: options[prefix + name] for name in SETTINGS if prefix + name in options} for prefix in ("", "road_")
    )
    if road is None and for_road.keys() & {"track", "region"}:
        road = Recording(driver.files)
    driver = replace(driver, **for_driver)
    if road is None:
        if for_road:
            raise UserError(f"--road-{next(iter(for_road))} is given, but no road video.")
        return driver, None
    road = replace(road, option_prefix="--road-", **for_road)
    if road.absolute().files == driver.absolute().files:
        return driver, replace(road, fps=road.fps or driver.fps)
    return driver, with_default_rate(road, driver.fps)


def _refuse_stretches(path: Path, own_columns: list[str]) -> None:
    """They would be carried along as the user's own, though they are surely meant to cut the trip."""
    for column, name in zip(own_columns, name_columns(own_columns, _STRETCH_COLUMNS), strict=True):
        if name in _STRETCH_COLUMNS or (name == "start" and "end" in own_columns):
            raise UserError(
                f"{path} has the column {column!r}, but a trip is always read whole. To measure a stretch of it, name "
                "that in a table of segments. If the column means something else, rename it."
            )


def _recordings_in(path: Path, cells: pd.Series) -> pd.Series:
    """Files, folders or patterns, relative to the table's own folder."""
    found = {}
    for line, cell in cells.dropna().items():
        try:
            found[line] = Recording.of(os.path.normpath(path.absolute().parent / cell.replace("\\", "/")))
        except UserError as error:
            raise UserError(f"{path}, line {line}: {error}") from error
        if not found[line].files[0].is_file():
            raise UserError(f"{path}, line {line}: the {cells.name} file {cell} does not exist.")
    return pd.Series(found, cells.index, object)


def _trip_names(path: Path, table: pd.DataFrame, recordings: pd.Series) -> pd.Series:
    """Where `trip` is empty, the file's or folder's name, or if those repeat, its path."""
    names = recordings.map(lambda recording: Trip.of(recording).name)
    if not names.is_unique:
        paths = table[DRIVER_VIDEO].str.replace("\\", "/").str.rstrip("/")
        names = paths.where(recordings.map(lambda each: len(each.files) > 1), paths.str.rsplit(".", n=1).str[0])
    names = table["trip"].fillna(names)
    shared = names.duplicated() & names.isin(names[table["trip"].isna()])
    refuse_rows(path, shared, "an earlier row has this trip's name; give each its own in `trip`")
    return names


def _trip(path: Path, rows: pd.DataFrame, own_columns: list[str], defaults: Mapping[str, Any]) -> Trip:
    name, cells = rows["trip"].iloc[0], {}
    for column in _ONE_FOR_A_TRIP:
        if len(filled := rows[column].dropna()):
            problem = f"the trip {name!r} has another {column} on line {filled.index[0]}; give one for the whole trip"
            refuse_rows(path, filled != filled.iloc[0], problem)
            cells[column] = filled.iloc[0]
    own = {column: "; ".join(rows[column].dropna().unique()) for column in own_columns}
    driver, road, file_by_file = _joined_recordings(path, rows)
    options = {option: value for option, value in defaults.items() if not option.endswith("fps")}
    if road is None and not options.keys() & {"road_track", "road_region"}:
        options = {option: value for option, value in options.items() if option in SETTINGS}
    options |= {option: _whole(cells[option]) for option in _OPTIONS if option in cells}
    try:
        driver, road = _both_recordings(driver, road, options)
    except UserError as error:
        raise UserError(f"{path}, line {rows.index[0]}: {error}") from error
    tables: dict[str, Any] = {column: Path(cells[column]) for column in TABLES if column in cells}
    return Trip(
        name,
        cells.get("driver", name),
        with_default_rate(driver, defaults.get("fps")),
        road and with_default_rate(road, defaults.get("road_fps") or defaults.get("fps")),
        cells.get("offset_s", 0.0),
        seat=Seat(cells["seat"]) if "seat" in cells else None,
        split=cells.get("split"),
        columns=own,
        file_by_file=file_by_file,
        **tables,
    )


def _joined_recordings(path: Path, rows: pd.DataFrame) -> tuple[Recording, Recording | None, bool]:
    """The driver's and the road's, and whether the rows pair their files. Numbered files are put in their order."""
    files = rows[DRIVER_VIDEO].map(lambda recording: recording.files)
    refuse_rows(path, files.explode().duplicated(), "an earlier row of this trip has the same driver_video")
    if is_series([each[0] for each in files]):
        rows = rows.loc[sorted(rows.index, key=lambda line: natural_key(files[line][0]))]
    roads = list(rows[_ROAD_VIDEO].dropna().unique())
    if len(roads) > 1:
        refuse_rows(path, rows[_ROAD_VIDEO].isna(), "road_video is empty, though this trip's other rows have theirs")
    elif len(rows) > 1 and roads and pd.isna(rows[_ROAD_VIDEO].iloc[0]):
        refuse_rows(path, rows[_ROAD_VIDEO].isna(), "road_video is empty, but only a later part of this trip has one")
    driver = Recording.of([file for each in rows[DRIVER_VIDEO] for file in each.files])
    road = Recording.of([file for each in roads for file in each.files]) if roads else None
    return driver, road, road is not None and len(rows) == len(driver.files) == len(road.files) > 1


def _whole(cell: Any) -> Any:
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
