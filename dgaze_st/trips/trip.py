"""One trip in three steps: measure its videos (slow, and cached), code its glances (quick), and write its files."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import EYE_FEATURES, ZONE, spreadsheet_safe, write_pieces
from dgaze_st.dataset.outside_angles import match_frames, read_frame_angles
from dgaze_st.dataset.trips import Trip
from dgaze_st.trips.areas import ROAD, UNKNOWN, Area, default_areas, own_areas
from dgaze_st.trips.elan import write_eaf
from dgaze_st.trips.gaze import Gaze, estimate_gaze, with_angles
from dgaze_st.trips.glances import cut, find_glances, smooth_frames, timeline, with_areas, with_model_zones
from dgaze_st.trips.measuring import measure
from dgaze_st.trips.objects import name_glances, name_objects, read_trip_objects, seconds_by_class
from dgaze_st.trips.overlay import OVERLAY, write_overlay
from dgaze_st.trips.report import REPORT, write_trip_report
from dgaze_st.trips.results import MeasuredTrip, Request, TripResult, TripTables, Zones
from dgaze_st.trips.segments import segments_of
from dgaze_st.trips.study import pooled_tables
from dgaze_st.trips.summary import NO_ROAD, Fault, by_area, find_faults, judged, summarise, transitions
from dgaze_st.trips.timing import in_blocks
from dgaze_st.vision.eyes import Visibility
from dgaze_st.vision.observation import DAMAGED, EYES_APART, IRIS, NO_FACE

_EYE_MEASURES = [*EYE_FEATURES, *IRIS, *EYES_APART, "lid_gap", "eye_px", *Visibility._fields]
_SHORT_TRIP_S = 30
_LEAST_ON_ROAD = 0.5
_MOSTLY_LABELLED = 0.9
_MUCH_UNPAIRED = 0.02
_LEAST_ZONE_ACCURACY = {"poor": 0.6, "fair": 0.8}


def read_trip_files(trip: Trip, request: Request) -> tuple[Screen, pd.DataFrame | None, pd.DataFrame | None]:
    """Its screen, objects and outside angles: all but the faces, so that a mistake is found before the slow pass."""
    screen = trip.screen(request.screen)
    objects = read_trip_objects(trip.objects, trip) if trip.objects else None
    return screen, objects, read_frame_angles(trip.angles, request.angles_from) if trip.angles else None


def measure_trip(trip: Trip, folder: Path, request: Request) -> MeasuredTrip:
    """Read the trip's files. The pass over the faces is kept in `folder`, and made only once."""
    screen, objects, given = read_trip_files(trip, request)
    notes = trip.notes()  # First, as indexing a long video takes much memory for a moment.
    table, seen = measure(trip.driver_video, folder, trip.seat, request)
    if given is not None:
        given = match_frames(given, len(table), trip.angles, table, quiet=True)
        notes += given.attrs["notes"]
    frames = with_angles(table, given).join(trip.pair_with_road(table["time_s"]))
    if seen["saw_others"]:
        notes.append("Someone else was in view. Check in the overlay that the driver was followed (--seat).")
    if trip.road_video and (unpaired := frames["road_frame"].isna().mean()) > _MUCH_UNPAIRED:
        notes.append(f"The road video covers only {1 - unpaired:.0%} of the driver video's frames.")
    return MeasuredTrip(trip, screen, frames, objects, seen["damage"], notes)


def without_eye_measures(measured: MeasuredTrip) -> MeasuredTrip:
    """They take much memory. Once there are angles, only the learning of zones reads them."""
    return replace(measured, frames=measured.frames.drop(columns=_EYE_MEASURES))


def code_trip(measured: MeasuredTrip, request: Request, zones: Zones | None = None) -> TripResult:
    """Directions, areas, glances and measures. It opens no file."""
    trip, thresholds = measured.trip, request.thresholds
    gaze = estimate_gaze(measured, request, _looks_at_the_road(zones) if zones else None)
    frames, areas = _with_areas(gaze, request, zones)
    frames = frames.join(measured.frames[["road_frame", "road_time_s"]])
    if measured.objects is not None:
        frames = name_objects(frames, measured.objects)
    timed = timeline(frames, thresholds)
    glances, duration_s = find_glances(timed, thresholds), timed["end_s"].iloc[-1]

    on_road = {area.name: area.on_road for area in areas} or _zones_in(frames, zones)
    shared = _shared_faults(measured, timed, zones, on_road)
    measures, faults = _judged_measures(timed, None, thresholds, shared, zones is not None)
    tidy = {
        "glances": glances if measured.objects is None else name_glances(glances, frames),
        "by_area": by_area(timed, on_road, measures, faults),
        "transitions": transitions(timed, thresholds),
    }
    if request.segments is not None:
        segments = segments_of(trip, request.segments, duration_s, bool(measured.damage))
        tidy |= _segment_tables(timed, segments, on_road, thresholds, shared, zones is not None)

    notes = [*map(str, faults), *gaze.notes, *measured.notes, *(zones.notes if zones else [])]
    if request.model and request.model.warning:
        notes.insert(0, request.model.warning)
    if zones and request.areas is not None:
        notes.append("The areas of --areas were not used, as there are labelled zones.")
    summary = {"trip": trip.name, "driver": trip.driver, **measures}
    summary |= {"zone_labels": zones.labels, "zone_accuracy": zones.accuracy} if zones else {}
    summary |= {
        "gaze_from": request.model.name if request.model else f"the PoG algorithm (angles: {gaze.angle_source})",
        "recentred": gaze.recentred,
        "complete": not measured.damage,
        "notes": " ".join(notes),
    }
    return TripResult(measured, frames, TripTables(trip, summary, tidy), areas, notes)


def write_trip_tables(folder: Path, result: TripResult) -> None:
    """The trip's CSV files, all but the summary, which is its study's."""
    for name, table in {"frames": result.frames, **pooled_tables([result.tables])}.items():
        write_pieces(folder / f"{name}.csv", (spreadsheet_safe(piece.round(4)) for piece in in_blocks(table)))


def write_trip_results(folder: Path, result: TripResult, request: Request) -> None:
    """All the trip's files. A trip in which nobody was found gets its tables, and then an error."""
    write_trip_tables(folder, result)
    frames = result.frames
    if frames["status"].isin([NO_FACE, DAMAGED]).all() and (frames["area"] == UNKNOWN).all():
        raise UserError(
            f"No face was found in any of the {len(frames):,} frames of {result.measured.trip.driver_video}."
        )
    write_eaf(folder / "glances.eaf", result.measured.trip, {"glances": result.glances.query("kind == 'glance'")})
    if request.overlay:
        write_overlay(folder / OVERLAY, result)
    write_trip_report(folder / REPORT, result, request.thresholds)


def _with_areas(gaze: Gaze, request: Request, zones: Zones | None) -> tuple[pd.DataFrame, list[Area]]:
    """The areas come from the first that there is of: labels, the user's boxes, a model's zones, and the defaults."""
    thresholds = request.thresholds
    frames = smooth_frames(gaze.frames, thresholds)
    if zones:
        area = zones.frames[ZONE].astype("str").fillna(UNKNOWN)
        on_road = zones.frames["on_road"].astype("boolean").mask(area == UNKNOWN)
        return frames.assign(area=area, on_road=on_road, **zones.frames[["confidence", "labelled"]]), []
    if request.areas is not None:
        areas = own_areas(request.areas, gaze.origin, thresholds)
        return with_areas(frames, areas, thresholds), areas
    frames = with_areas(frames, areas := default_areas(thresholds), thresholds)
    if ZONE in frames and frames[ZONE].notna().any():
        return with_model_zones(frames, thresholds), []
    return frames, areas


def _looks_at_the_road(zones: Zones) -> np.ndarray:
    """The frames of the zone `road`, or if there are none, of any zone that is on the road."""
    named = zones.frames[ZONE].isin([ROAD]).to_numpy()
    return named if named.any() else zones.frames["on_road"].to_numpy(bool, na_value=False)


def _zones_in(frames: pd.DataFrame, zones: Zones | None) -> dict[str, bool]:
    """Whether each zone is on the road; those that are come first."""
    visited = frames[frames["area"] != UNKNOWN].groupby("area")["on_road"].first()
    on_road = {**(zones.on_road if zones else {}), **visited.to_dict()}
    return {name: bool(on_road[name]) for name in sorted(on_road, key=lambda name: (not on_road[name], name))}


def _judged_measures(
    timed: pd.DataFrame,
    segment_s: tuple[float, float] | None,
    thresholds: Thresholds,
    shared: list[Fault],
    learned: bool,
) -> tuple[dict[str, Any], list[Fault]]:
    """Of a segment from its start to its end, or with None of the whole trip."""
    start_s, end_s = segment_s or (0, timed["end_s"].iloc[-1])
    measures = summarise(timed, start_s, end_s, thresholds)
    faults = [*shared, *find_faults(timed, measures, thresholds, learned, segment=segment_s is not None)]
    return judged(measures, faults) | seconds_by_class(timed), faults


def _segment_tables(
    timed: pd.DataFrame,
    segments: pd.DataFrame,
    on_road: Mapping[str, bool],
    thresholds: Thresholds,
    shared: list[Fault],
    learned: bool,
) -> dict[str, pd.DataFrame]:
    """A glance that crosses a segment's end counts there with the part that lies inside."""
    rows, areas = [], []
    for segment in segments.to_dict("records"):
        part = cut(timed, segment["start_s"], segment["end_s"])
        measures, faults = _judged_measures(part, (segment["start_s"], segment["end_s"]), thresholds, shared, learned)
        measures["notes"] = " ".join(map(str, faults))
        own = {f"segment_{name}" if name in [*measures, "driver"] else name: cell for name, cell in segment.items()}
        rows.append(own | measures)
        table = by_area(part, on_road, measures, faults)
        ids = pd.DataFrame({name: segment[name] for name in ("segment", "start_s", "end_s")}, table.index)
        areas.append(ids.join(table))
    return {"segments": pd.DataFrame(rows), "segments_by_area": pd.concat(areas)} if rows else {}


def _shared_faults(
    measured: MeasuredTrip, timed: pd.DataFrame, zones: Zones | None, on_road: Mapping[str, bool]
) -> list[Fault]:
    """The faults of the trip as a whole, which its segments share."""
    shared = [Fault("fair", f"INCOMPLETE: {measured.damage}")] if measured.damage else []
    if on_road and not any(on_road.values()):
        shared.append(NO_ROAD)
    elif zones is None and timed["end_s"].iloc[-1] < _SHORT_TRIP_S:
        shared.append(Fault("fair", "The trip is short, so its most frequent direction may not be ahead."))
    elif zones is None and timed["on_road"].astype(float).mean() < _LEAST_ON_ROAD:
        advice = "Check it in the overlay, or label a few looks at the road and away from it."
        shared.append(Fault("fair", f"Most looks are off the road, so the forward direction may be wrong. {advice}"))
    return shared + (_zone_faults(zones) if zones else [])


def _zone_faults(zones: Zones) -> list[Fault]:
    if zones.frames["labelled"].mean() > _MOSTLY_LABELLED:
        return []
    if zones.accuracy is None:
        return [Fault("fair" if zones.labels else "poor", "The zones are unchecked.")]
    reason = f"Held-out labels suggest that only {zones.accuracy:.0%} of frames get the right zone."
    return [Fault(grade, reason) for grade, least in _LEAST_ZONE_ACCURACY.items() if zones.accuracy < least][:1]
