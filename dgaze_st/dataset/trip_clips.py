"""Trips as training data: every frame unlabelled, but for the moments that the user has labelled."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen, check_labels
from dgaze_st.core.tables import POINT
from dgaze_st.core.user_tables import (
    columns_among,
    read_user_table,
    refuse_rows,
    refuse_two_spellings,
    require_filled,
    require_together,
)
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.codings import read_coding
from dgaze_st.dataset.outside_angles import match_frames, read_frame_angles
from dgaze_st.dataset.trips import Trip, nearest_frames


def trip_clips(trips: Sequence[Trip], screen: Screen, tool: AngleTool) -> list[Clip]:
    clips = []
    for trip in trips:
        moments = _points_of(trip, trips, screen)
        angles = read_frame_angles(trip.angles, tool) if trip.angles else None
        annotate = partial(_annotate, trip, moments, angles)
        clip = Clip(trip.driver, trip.name, trip.driver_video, annotate, angles is None)
        labelled_s = [] if moments is None else moments["time_s"].tolist()
        clips.append(replace(clip, seat=trip.seat, road_video=trip.road_video, labelled_s=labelled_s))
    return clips


def read_moments(path: Path) -> pd.DataFrame:
    """`time_s, x, y`, and perhaps the class of the `object` and the `trip`: where the driver looked, at times in the
    driver video. Rows with neither a point nor an object, such as those with a zone, are left out."""
    table = read_user_table(path, ["time_s", *POINT], numbers=["time_s", *POINT], optional=["object", "trip", "zone"])
    require_together(path, table, *POINT)
    table = table[table.filter(["x", "object"]).notna().any(axis=1)]
    require_filled(path, table, ["time_s", *table.filter(["trip"])])
    refuse_two_spellings(table["object"].dropna() if "object" in table else (), "objects")
    return table.filter(["time_s", *POINT, "object", "trip"])


def _points_of(trip: Trip, trips: Sequence[Trip], screen: Screen) -> pd.DataFrame | None:
    """The trip's labelled moments, with their points moved from its own road video to the `screen`."""
    if trip.labels is None:
        return None
    if _is_coding_of_zones(trip.labels, trip, trips):
        say(f"Warning: {trip.labels} has zones but no x and y, so it gives the trip {trip.name} no points to learn.")
        return None
    moments = read_moments(trip.labels)
    if "trip" in moments:
        names = [each.name for each in trips]
        refuse_two_spellings([*names, *moments["trip"]], "trips")
        if len(others := moments["trip"][~moments["trip"].isin(names)]) == len(moments) > 0:
            raise UserError(
                f"{trip.labels} labels other trips, such as {moments['trip'].iloc[0]!r}, but none of those here, "
                f"such as {trip.name!r}. Mend or delete its column trip."
            )
        if len(others):
            say(
                f"Warning: {len(others):,} row(s) of {trip.labels} are for trips not given, such as {others.iloc[0]!r}."
            )
        moments = moments[moments["trip"] == trip.name].drop(columns="trip")
    own_screen = trip.screen(screen)
    check_labels(moments, own_screen, trip.labels)
    moments[POINT] *= np.divide(screen, own_screen)
    return moments


def _is_coding_of_zones(path: Path, trip: Trip, trips: Sequence[Trip]) -> bool:
    """A table that is neither that nor one of points is for `read_moments` to complain of."""
    with suppress(UserError):
        if columns_among(path, POINT):
            return False
    with suppress(UserError):
        read_coding(path, [each.name for each in trips], trip.name)
        return True
    return False


def _annotate(trip: Trip, moments: pd.DataFrame | None, angles: pd.DataFrame | None, seen: Detections) -> pd.DataFrame:
    for note in trip.notes():
        say(f"Warning: {note}")
    rows = seen.frames[["frame"]].assign(trip=trip.name, split=trip.split)
    rows = rows.join(trip.pair_with_road(seen.frames["time_s"])["road_frame"])
    if angles is not None:
        rows = rows.join(match_frames(angles, len(rows), trip.angles, seen.frames))
    if moments is None or trip.labels is None:
        return rows
    times_s = seen.frames["time_s"].to_numpy()
    frames = pd.Series(nearest_frames(times_s, moments["time_s"].to_numpy()), moments.index)
    if not seen.damage:
        refuse_rows(
            trip.labels,
            frames < 0,
            f"time_s is outside {trip.driver_video.name}, which lasts {times_s[-1]:.2f} s, or in a gap",
        )
    closest_first = (moments["time_s"] - times_s[frames]).abs().sort_values(kind="stable").index
    labels = moments.drop(columns="time_s").assign(frame=frames).loc[closest_first].drop_duplicates("frame")
    return rows.merge(labels, on="frame", how="left")
