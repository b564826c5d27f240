"""Trips as training data: every frame unlabelled, but for the moments that the user has labelled."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT
from dgaze_st.core.user_tables import (
    read_user_table,
    refuse_rows,
    refuse_two_spellings,
    require_filled,
    require_together,
)
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.outside_angles import match_frames, read_frame_angles
from dgaze_st.dataset.trips import Trip, nearest_frames


def trip_clips(trips: Sequence[Trip], screen: Screen, tool: AngleTool) -> list[Clip]:
    clips = []
    for trip in trips:
        moments = None
        if trip.labels:
            moments = read_moments(trip.labels)
            moments[POINT] *= np.divide(screen, trip.screen(screen))  # They were read off the trip's own road video.
        angles = read_frame_angles(trip.angles, tool) if trip.angles else None
        annotate = partial(_annotate, trip, moments, angles)
        clip = Clip(trip.driver, trip.name, trip.driver_video, annotate, angles is None)
        clips.append(replace(clip, seat=trip.seat, road_video=trip.road_video))
    return clips


def read_moments(path: Path) -> pd.DataFrame:
    """`time_s, x, y`, and perhaps the class of the `object`: where the driver looked, at times in the driver video."""
    table = read_user_table(path, ["time_s", *POINT], numbers=["time_s", *POINT])
    require_filled(path, table, ["time_s"])
    require_together(path, table, *POINT)
    refuse_two_spellings(table["object"].dropna() if "object" in table else (), "objects")
    return table.filter(["time_s", *POINT, "object"])


def _annotate(trip: Trip, moments: pd.DataFrame | None, angles: pd.DataFrame | None, seen: Detections) -> pd.DataFrame:
    rows = seen.frames[["frame"]].assign(trip=trip.name, split=trip.split)
    rows = rows.join(trip.pair_with_road(seen.frames["time_s"])["road_frame"])
    if angles is not None:
        rows = rows.join(match_frames(angles, len(rows), trip.angles))
    if moments is None or trip.labels is None:
        return rows
    times_s = seen.frames["time_s"].to_numpy()
    frames = pd.Series(nearest_frames(times_s, moments["time_s"].to_numpy()), moments.index)
    if not seen.damage:
        refuse_rows(
            trip.labels, frames < 0, f"time_s is outside {trip.driver_video.name}, which lasts {times_s[-1]:.2f} s"
        )
    closest_first = (moments["time_s"] - times_s[frames]).abs().sort_values(kind="stable").index
    labels = moments.drop(columns="time_s").assign(frame=frames).loc[closest_first].drop_duplicates("frame")
    return rows.merge(labels, on="frame", how="left")
