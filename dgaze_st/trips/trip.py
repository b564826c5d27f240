"""One trip, from its videos to its files."""

from pathlib import Path
from typing import Any

from dgaze_st.core.errors import UserError
from dgaze_st.core.folders import one_worker_at_a_time
from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.dataset.outside_angles import match_frames, read_frame_angles
from dgaze_st.dataset.trips import Trip
from dgaze_st.trips.areas import default_areas, own_areas
from dgaze_st.trips.gaze import estimate_gaze, with_given_angles
from dgaze_st.trips.glances import find_glances, label_frames
from dgaze_st.trips.measuring import measure
from dgaze_st.trips.objects import name_glances, name_objects, read_trip_objects, seconds_by_class
from dgaze_st.trips.overlay import write_overlay
from dgaze_st.trips.report import REPORT, write_trip_report
from dgaze_st.trips.results import Request, TripResult
from dgaze_st.trips.summary import summarise_trip
from dgaze_st.vision.observation import NO_FACE

_OVERLAY = "overlay.mp4"
_SHORT_TRIP_S = 30
_MUCH_UNKNOWN = 0.25
_MUCH_UNPAIRED = 0.02


def apply_to_trip(trip: Trip, folder: Path, request: Request) -> dict[str, Any]:
    """Write the trip's files to `folder`, and return its row of the summary."""
    with one_worker_at_a_time(folder / "trip"):
        result = analyse_trip(trip, folder, request)
        for stale in (_OVERLAY, REPORT):
            (folder / stale).unlink(missing_ok=True)
        for name, table in (("frames.csv", result.frames), ("glances.csv", result.glances)):
            write_table(folder / name, spreadsheet_safe(table.round(4)))
        if (result.frames["status"] == NO_FACE).all():
            raise UserError(f"No face was found in any of the {len(result.frames):,} frames of {trip.driver_video}.")
        if request.overlay:
            write_overlay(folder / _OVERLAY, result)
        write_trip_report(folder / REPORT, result, request.thresholds)
    return result.summary


def analyse_trip(trip: Trip, folder: Path, request: Request) -> TripResult:
    screen, model, thresholds = trip.screen(request.screen), request.model, request.thresholds
    objects = read_trip_objects(trip.objects, trip) if trip.objects else None
    given = read_frame_angles(trip.angles, request.angles_from) if trip.angles else None
    measured, seen = measure(trip.driver_video, folder, trip.seat or request.seat, request)
    if given is not None:
        measured = with_given_angles(measured, match_frames(given, len(measured), trip.angles))
    gaze = estimate_gaze(measured, screen, request.fov_deg, model, request.recentre)
    areas = default_areas(thresholds.road_centre_deg)
    if request.areas is not None:
        areas = own_areas(request.areas, gaze.origin, thresholds.road_centre_deg)
    frames = label_frames(gaze.frames, areas, thresholds).join(trip.pair_with_road(gaze.frames["time_s"]))
    measures, glances = summarise_trip(frames, thresholds), find_glances(frames, thresholds)
    if objects is not None:
        frames = name_objects(frames, objects)
        measures, glances = measures | seconds_by_class(frames), name_glances(glances, frames)

    unpaired = frames["road_frame"].isna().mean() if trip.road_video else 0
    notes = [
        seen["damage"] and f"INCOMPLETE: {seen['damage']}",
        gaze.note,
        model
        and model.data["synthetic"]
        and "The model was trained on synthetic faces, and says little about real ones.",
        gaze.angle_source == "none" and "With no landmark model, blinks and looks beyond the road image were not seen.",
        seen["saw_others"] and "Someone else was in view. Check in the overlay that the driver was followed (--seat).",
        unpaired > _MUCH_UNPAIRED and f"The road video covers only {1 - unpaired:.0%} of the driver video's frames.",
        measures["share_unknown"] > _MUCH_UNKNOWN
        and f"The gaze is unknown in {measures['share_unknown']:.0%} of frames.",
        measures["duration_s"] < _SHORT_TRIP_S
        and "The trip is short, so its most frequent direction may not be ahead.",
    ]
    said = [note for note in notes if isinstance(note, str)]
    summary = {"trip": trip.name, "driver": trip.driver, **measures}
    summary |= {
        "gaze_from": model.name if model else f"the PoG algorithm (angles: {gaze.angle_source})",
        "recentred": gaze.recentred,
    }
    summary |= {"complete": not seen["damage"], "notes": " ".join(said)}
    return TripResult(trip, screen, frames, glances, summary, said)
