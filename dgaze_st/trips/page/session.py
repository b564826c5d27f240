"""What the labelling page works on. Every edit is written to `labels.csv` before it is answered."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import POINT, ZONE
from dgaze_st.dataset.codings import as_coding, read_own_coding
from dgaze_st.trips.areas import ROAD, UNKNOWN
from dgaze_st.trips.glances import stays, timeline
from dgaze_st.trips.page.pictures import face_clip, road_still
from dgaze_st.trips.results import MeasuredTrip, Request
from dgaze_st.trips.suggestions import advice, suggest
from dgaze_st.trips.timing import frame_durations_s
from dgaze_st.trips.trip import code_trip
from dgaze_st.trips.zone_cues import Features
from dgaze_st.trips.zone_labels import PAGE_LABELS, frame_ranges, with_page_labels, write_labels, zones_on_road
from dgaze_st.trips.zones import LabelledStudy, held_out_accuracy, label_count, label_study, trip_zones
from dgaze_st.vision.video import Video

_USUAL_ZONES = [ROAD, "left mirror", "right mirror", "rear mirror", "cluster", "console"]
Span = tuple[float, float]


@dataclass(frozen=True, eq=False)
class _Edit:
    trip: int
    time_s: float
    moment: bool
    rows_before: pd.DataFrame


class Session:
    def __init__(
        self,
        out: Path,
        trips: Sequence[MeasuredTrip],
        features: Sequence[Features],
        given: pd.DataFrame,
        request: Request,
        on_change: Callable[[], None],
    ) -> None:
        """`given` are the labels from other files, which the page's own may correct."""
        self.trips, self._features, self._request, self._on_change = trips, features, request, on_change
        self._file, self._given = out / PAGE_LABELS, given
        self._video = cache(Video)
        self._history: list[_Edit] = []
        self._rows = as_coding(pd.DataFrame())
        self._saved = b""
        self._zones: dict[str, bool] = {}
        self._use(self._rows_in_file())

    def state(self, place: int) -> dict[str, Any]:
        """All that the page draws."""
        study, trip = self._study, self._features[place]
        frames = self._coded_frames(place)
        glances = stays(timeline(frames, self._request.thresholds), "area")
        if "confidence" in frames:
            spans = glances[["first_frame", "last_frame"]].to_numpy()
            confidence = frames["confidence"].fillna(1).to_numpy()
            glances["confidence"] = [confidence[first : last + 1].mean() for first, last in spans]
        labels = study.labels[study.labels["trip"] == trip.trip].dropna(subset=ZONE)
        marks = {name: labels[name].fillna(labels["time_s"]) for name in ("start_s", "end_s")}
        durations_s = frame_durations_s(trip.times_s)
        names = [each.trip for each in self._features]
        suggestions = suggest(study, 1).itertuples()
        return {
            "file": f"{self._file.parent.name}/{self._file.name}",
            "trips": names,
            "zones": [{"name": name, "on_road": on_road} for name, on_road in self._zones.items()],
            "can_undo": bool(self._history),
            "next": next(({"trip": names.index(each.trip), "time_s": each.time_s} for each in suggestions), None),
            "trip": {
                "number": place,
                "length_s": trip.times_s[-1] + durations_s[-1],
                "step_s": np.median(durations_s),
                "learned": len(study.zones) > 1,
                "glances": glances.filter(["area", "start_s", "end_s", "confidence"]).round(4).to_dict("records"),
                "labels": pd.DataFrame({"area": labels[ZONE], **marks}).to_dict("records"),
            },
        }

    def progress(self, place: int) -> dict[str, Any]:
        """How good the driver's coding is. The page asks for this apart, so that the next moment need not wait."""
        study, driver = self._study, self._features[place].driver
        score, (words, settled) = f"Labels of {driver!r}: {label_count(study, driver)}.", advice(study, driver)
        if (accuracy := held_out_accuracy(study, driver)) is not None:
            score += f" About {accuracy:.0%} of frames are right."
        return {"score": score, "advice": words, "settled": settled}

    def pictures(self, place: int, time_s: float, looping: bool, whole: bool) -> dict[str, Any]:
        measured, times_s = self.trips[place], self._features[place].times_s
        number, trip = self._frame_at(place, time_s), measured.trip
        found = face_clip(self._video(trip.driver_video), measured.frames, number, looping, whole)
        found |= {
            "time_s": times_s[number],
            "neighbours_s": times_s.take([number - 1, number + 1], mode="clip").tolist(),
        }
        if trip.road_video and pd.notna(road_time_s := measured.frames["road_time_s"].iloc[number]):
            found["road"] = road_still(self._video(trip.road_video), road_time_s)
            clicked = self._rows[(self._rows["trip"] == trip.name) & self._rows["x"].notna()]
            for point in clicked[POINT].to_numpy()[frame_ranges(clicked, times_s)[:, 0] == number]:
                found["point"] = (point / measured.screen).tolist()
        return found

    def label_moment(self, place: int, time_s: float, zone: str | None, on_road: bool, point: Span | None) -> None:
        """With no zone, the moment is skipped. The point is in shares of the road image's width and height."""
        number = self._frame_at(place, time_s)
        row = {"time_s": self._features[place].times_s[number], **_zone_cells(zone, on_road)}
        if point:
            row |= zip(POINT, (np.minimum(point, 1) * self.trips[place].screen).round(1), strict=True)
        rows = self._without(self._rows_in_file(), place, number, number + 1)
        self._save(self._with(rows, place, row), place, row["time_s"], moment=True)

    def label_stretch(self, place: int, span_s: Span, zone: str, on_road: bool) -> None:
        rows = self._with_interval(self._rows_in_file(), place, *self._frames_of(place, span_s), zone, on_road)
        self._save(rows, place, sum(span_s) / 2)

    def move_ends(self, place: int, was_s: Span, span_s: Span, zone: str) -> None:
        """Time that a glance gives up goes to its neighbour. The frame beyond a moved end is labelled, to hold it."""
        (old_first, old_stop), (first, stop) = self._frames_of(place, was_s), self._frames_of(place, span_s)
        rows, areas = self._rows_in_file(), self._coded_frames(place)["area"].to_numpy()
        for moved, neighbour, freed in (
            (first != old_first, min(first, old_first) - 1, (min(old_first, first - 1), min(first, old_stop))),
            (stop != old_stop, max(stop, old_stop), (max(stop, old_first), max(old_stop, stop + 1))),
        ):
            beside = areas[neighbour] if 0 <= neighbour < len(areas) else UNKNOWN
            if moved and beside != zone and freed[0] >= 0 and freed[1] <= len(areas):
                rows = self._with_interval(rows, place, *freed, beside, False)
        self._save(self._with_interval(rows, place, first, stop, zone, False), place, sum(was_s) / 2)

    def erase(self, place: int, span_s: Span) -> None:
        before = self._rows_in_file()
        rows = self._without(before, place, *self._frames_of(place, span_s))
        if rows.equals(before):
            raise UserError("No label made on this page lies here. Those of --labels are changed in their own file.")
        self._save(rows, place, sum(span_s) / 2)

    def undo(self) -> dict[str, Any]:
        self._rows_in_file()
        if not self._history:
            raise UserError("There is nothing to undo.")
        edit = self._history[-1]
        self._use(edit.rows_before, write=True)
        self._history.pop()
        return self.state(edit.trip) | {"undone": {"time_s": edit.time_s, "moment": edit.moment}}

    def _rows_in_file(self) -> pd.DataFrame:
        """Someone may have edited the file meanwhile. Then theirs stands, and undo does not reach behind it."""
        content = self._file.read_bytes() if self._file.is_file() else b""
        if content == self._saved:
            return self._rows
        self._history.clear()
        rows = read_own_coding(self._file) if content else as_coding(pd.DataFrame())
        if len(self.trips) == 1:
            rows["trip"] = rows["trip"].fillna(self.trips[0].trip.name)
        self._rows, self._saved = rows.reset_index(drop=True), content
        return self._rows

    def _save(self, rows: pd.DataFrame, place: int, time_s: float, moment: bool = False) -> None:
        edit = _Edit(place, time_s, moment, self._rows)
        self._use(rows, write=True)
        self._history.append(edit)

    def _use(self, rows: pd.DataFrame, write: bool = False) -> None:
        """Labels that cannot be used are refused before they reach the file."""
        study = label_study(self._features, with_page_labels(self._given, rows, self._file))
        if write:
            write_labels(self._file, rows)
            self._rows, self._saved = rows, self._file.read_bytes()
            self._on_change()
        self._study: LabelledStudy = study
        given = zones_on_road(self._given)
        roads = [ROAD] if ROAD in given or not given.any() else given.index[given]  # A click is the first of all zones.
        usual = roads if len(given) else _USUAL_ZONES
        on_road = zones_on_road(study.labels)
        for name in [*usual, *study.zones]:  # The list only grows, so a key keeps its zone.
            self._zones[name] = bool(on_road.get(name, name == ROAD))

    def _coded_frames(self, place: int) -> pd.DataFrame:
        """The trip's frames with the areas that `apply` would give them."""
        if len(self._study.zones) < 2:
            return code_trip(self.trips[place], self._request).frames
        zones = trip_zones(self._study, place, self._request.thresholds).frames
        return (
            self.trips[place].frames[["frame", "time_s", "status"]].join(zones).assign(area=zones[ZONE].fillna(UNKNOWN))
        )

    def _frame_at(self, place: int, time_s: float) -> int:
        """The frame that is on the screen at this time."""
        return max(int(np.searchsorted(self._features[place].times_s, time_s + 0.001)) - 1, 0)

    def _frames_of(self, place: int, span_s: Span) -> tuple[int, int]:
        """(the first frame, the frame after the last), by the nearest borders between frames. Never none."""
        times_s = self._features[place].times_s
        first, stop = np.searchsorted(times_s + frame_durations_s(times_s) / 2, sorted(span_s)).tolist()
        first = min(first, len(times_s) - 1)
        return first, max(stop, first + 1)

    def _span_of(self, place: int, first: int, stop: int) -> Span:
        times_s = self._features[place].times_s
        return times_s[first], times_s[stop - 1] + frame_durations_s(times_s)[stop - 1]

    def _with(self, rows: pd.DataFrame, place: int, row: dict[str, Any]) -> pd.DataFrame:
        new = as_coding(pd.DataFrame([{"trip": self.trips[place].trip.name, **row}]))
        return pd.concat([rows, new], ignore_index=True)

    def _with_interval(
        self, rows: pd.DataFrame, place: int, first: int, stop: int, zone: str, on_road: bool
    ) -> pd.DataFrame:
        start_s, end_s = self._span_of(place, first, stop)
        row = {"start_s": start_s, "end_s": end_s, **_zone_cells(zone, on_road)}
        return self._with(self._without(rows, place, first, stop, keep_clicks_on=zone), place, row)

    def _without(
        self, rows: pd.DataFrame, place: int, first: int, stop: int, keep_clicks_on: str | None = None
    ) -> pd.DataFrame:
        """Cut these frames out of the labels, so that the file never gives a moment two zones.

        A clicked point stays if its zone is `keep_clicks_on`.
        """
        starts, stops = frame_ranges(rows, self._features[place].times_s).T
        hit = (rows["trip"] == self.trips[place].trip.name) & (starts < stop) & (stops > first)
        hit &= ~(rows["x"].notna() & (rows[ZONE] == keep_clicks_on))
        start_s, end_s = self._span_of(place, first, stop)
        ends = [rows[hit & (starts < first)].assign(end_s=start_s), rows[hit & (stops > stop)].assign(start_s=end_s)]
        return pd.concat([rows[~hit], *ends]).sort_index(kind="stable", ignore_index=True)


def _zone_cells(zone: str | None, on_road: bool) -> dict[str, Any]:
    return {ZONE: zone, "on_road": True if on_road and zone != ROAD else None}
