"""The folder that `apply` writes: its record, from which `label` and `agree` find the trips and settings again."""

import re
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json, safe_name, write_record
from dgaze_st.core.studies import Study, find_moved
from dgaze_st.core.tables import FORMULA_STARTS
from dgaze_st.core.user_tables import read_edited_table, read_user_table
from dgaze_st.dataset.trip_sources import is_table
from dgaze_st.dataset.trips import Trip
from dgaze_st.trips.areas import UNKNOWN
from dgaze_st.trips.report import REPORT, trip_figures
from dgaze_st.trips.results import Request, Zones
from dgaze_st.trips.settings import Settings, from_json, to_json
from dgaze_st.trips.study import SUMMARY
from dgaze_st.trips.trip import code_trip, measure_trip
from dgaze_st.vision.video import Video

RECORD = "apply.json"
FORMAT_VERSION = 2
_VERSION_1_RESULTS = [SUMMARY, REPORT, "frames.csv", "glances.csv"]


@dataclass(frozen=True, eq=False)
class Analysis:
    """A folder from `apply`. `Analysis.open(folder)` gives its `summary()`, and each trip's tables and figures."""

    folder: Path
    source: Path
    all_trips: list[Trip]
    settings: Settings
    errors: Mapping[str, str] = field(default_factory=dict)
    """By name, why a trip gave no results."""
    stored: Mapping[str, Any] | None = None
    """For an opened folder, what it knows of its videos."""

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        """A finished folder. This needs none of its videos, nor any model."""
        folder = Path(folder).absolute()
        if not (folder / RECORD).is_file():
            raise UserError(f"{folder} is not a folder from 'dgaze-st apply': it has no {RECORD}.")
        record = read_versioned_json(folder / RECORD, FORMAT_VERSION)
        if not (folder / SUMMARY).is_file():
            raise UserError(f"{folder} has no {SUMMARY} yet. Run the same 'dgaze-st apply' again to finish it.")
        if record["format_version"] == 1:
            record = _migrate_version_1(folder, record)
        moved = partial(find_moved, sources=record["study"]["sources"], out=folder)
        trips = [Trip(**from_json(Trip, trip, moved)) for trip in record["trips"]]
        if len(record["errors"]) == len(trips):
            raise UserError(f"{folder} has no trip with results. Its {SUMMARY} says why.")
        settings = Settings(**from_json(Settings, record["settings"], moved))
        return cls(folder, moved(record["source"]), trips, settings, record["errors"], record["study"])

    @property
    def trips(self) -> list[Trip]:
        """All but those that failed."""
        return [trip for trip in self.all_trips if trip.name not in self.errors]

    @property
    def thresholds(self) -> Thresholds:
        return self.settings.thresholds

    def place(self, trip: Trip) -> Path:
        """The trip's folder, counted from the study's."""
        return Path("trips", safe_name(trip.name)) if is_table(self.source) else Path()

    @property
    def folders(self) -> list[Path]:
        return [self.folder / self.place(trip) for trip in self.trips]

    def summary(self) -> pd.DataFrame:
        """A row for each trip."""
        return self._table(Path(SUMMARY))

    def frames(self, trip: str | None = None) -> pd.DataFrame:
        """A row for each frame of the trip, which needs naming only if there are several."""
        return self._table(self.place(self._trip(trip)) / "frames.csv")

    def glances(self, trip: str | None = None) -> pd.DataFrame:
        """The trip's glances and fixations."""
        return self._table(self.place(self._trip(trip)) / "glances.csv")

    def figures(self, trip: str | None = None) -> dict[str, Figure]:
        """The figures of the trip's report, by name. Its videos must be at hand."""
        chosen, frames = self._trip(trip), self.frames(trip)
        zones = (
            Zones(frames.assign(zone=frames["area"].mask(frames["area"] == UNKNOWN))) if "labelled" in frames else None
        )
        measured = measure_trip(chosen, self.folder / self.place(chosen), self.request)
        return trip_figures(code_trip(measured, self.request, zones))

    def _table(self, name: Path) -> pd.DataFrame:
        """Users' names and cells come back as they were given, without the apostrophe that kept them from running."""
        own = [each for trip in self.all_trips for column in trip.columns for each in (column, f"trip_{column}")]
        table = read_edited_table(self.folder / name, text=["area", *own])
        return table.replace(f"^'(?=[{re.escape(''.join(FORMULA_STARTS))}])", "", regex=True)

    def _trip(self, name: str | None) -> Trip:
        if len(chosen := [trip for trip in self.trips if name in (None, trip.name)]) != 1:
            raise UserError(f"Name one of the trips in {self.folder}: {', '.join(trip.name for trip in self.trips)}.")
        return chosen[0]

    @cached_property
    def request(self) -> Request:
        """For work on the trips' videos. For an opened folder, those must still be the ones that it was made from."""
        if self.stored:
            self._refuse_other_videos(self.stored)
        return self.settings.request(self.all_trips)

    @cached_property
    def study(self) -> Study:
        files = {trip.name: trip.driver_video.files for trip in self.trips}
        return Study(self.folder, [self.source], files)

    def write_record(self, folder: Path) -> None:
        record = {
            "source": self.source.absolute().as_posix(),
            "settings": to_json(self.settings),
            "trips": [to_json(trip.absolute()) for trip in self.all_trips],
            "errors": dict(self.errors),
            "study": self.study.record({trip.name for trip in self.trips}),
        }
        write_record(folder / RECORD, FORMAT_VERSION, record)

    def earlier_trips(self, staging: Path) -> Collection[str]:
        """The trips whose results the folder holds already. Results of another study are refused."""
        if not (self.folder / RECORD).exists():
            write_record(self.folder / RECORD, FORMAT_VERSION, {})  # It marks the folder as ours.
        record = read_versioned_json(self.folder / RECORD, FORMAT_VERSION)
        if record["format_version"] == 1 and (self.folder / SUMMARY).exists():
            return self._earlier_trips_of_version_1(record["source"], staging)
        if not (stored := record.get("study")) or not stored["recordings"]:
            return ()
        missing, same_source = self.study.missing_recordings(stored), self.study.has_same_source(stored)
        self._refuse_another(Path(record["source"]), missing, len(stored["recordings"]), same_source)
        return self._names_now(stored["recordings"])

    def _earlier_trips_of_version_1(self, source: Mapping[str, Any], staging: Path) -> Collection[str]:
        """That format knew a video by its name and size, and a trip only by its name and its number of frames.

        Its results are kept aside, since that is little proof and since this release measures otherwise.
        """
        frames = _version_1_summary(self.folder).dropna().set_index("trip")["frames"]
        if frames.empty:
            return ()
        if is_table(self.source):
            trips = [trip for trip in self.trips if trip.name in frames]
            same = {trip.name for trip in trips if len(Video(trip.driver_video).frame_times_s()) == frames[trip.name]}
        else:
            same = set(frames.index if self.source.is_file() and self.source.stat().st_size == source["bytes"] else ())
        self._refuse_another(Path(source["name"]), set(frames.index) - same, len(frames), same_source=False)
        for path in (
            path for name in _VERSION_1_RESULTS for place in ("", "trips/*/") for path in self.folder.glob(place + name)
        ):
            (kept := staging / "version_1" / path.relative_to(self.folder)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, kept)
        return self._names_now(set(frames.index))

    def _names_now(self, names: Collection[str]) -> Collection[str]:
        """A single video's results lie in the folder itself, whatever the video is called now."""
        return names if is_table(self.source) else [trip.name for trip in self.trips]

    def _refuse_another(self, source: Path, missing: Collection[str], count: int, same_source: bool) -> None:
        if is_table(source) != is_table(self.source) or (missing and not is_table(source)):
            alike = ", which has the same name but other content" if source.name == self.source.name else ""
            raise UserError(
                f"{self.folder} holds the results of another file, {source.name}{alike}. Choose another --out."
            )
        self.study.refuse_another(missing, count, same_source)

    def _refuse_other_videos(self, study: Mapping[str, Any]) -> None:
        if not study["sources"]:
            raise UserError(
                f"{self.folder} is from an earlier release, which did not note where its videos are. "
                "Run the same 'dgaze-st apply' again first."
            )
        if missing := self.study.missing_recordings(study):
            video = next(trip.driver_video for trip in self.trips if trip.name in missing)
            raise UserError(
                f"{video} has moved or changed since {self.folder} was made from it. "
                "If it has moved, run 'dgaze-st apply' on it again, with the same --out."
            )


def _migrate_version_1(folder: Path, record: Mapping[str, Any]) -> dict[str, Any]:
    """It named the source but not its place, and listed the trips only in the summary."""
    source = record["source"]["name"]
    rows = _version_1_summary(folder).dropna().itertuples()
    return {
        "source": source,
        "settings": {name: record[name] for name in ("fov_deg", "recentre", "seat", "thresholds")} | {"faces": "dlib"},
        "trips": [{"name": row.trip, "driver": row.driver, "driver_video": source} for row in rows],
        "errors": {},
        "study": {"sources": [], "recordings": {}},
    }


def _version_1_summary(folder: Path) -> pd.DataFrame:
    columns = ["trip", "driver", "frames"]
    return read_user_table(folder / SUMMARY, columns, numbers=["frames"], others=False)[columns]
