"""Which frames to label next, and whether more labels still help."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances

from dgaze_st.core.tables import ZONE
from dgaze_st.dataset.codings import TIMES
from dgaze_st.trips.zone_cues import ANGLE_CUES
from dgaze_st.trips.zone_labels import NO_LABEL, frame_ranges
from dgaze_st.trips.zones import LabelledStudy

MOST_SUGGESTIONS = 2000
_POOL = 1200
_ANGLE_WEIGHTS = (2, 4, 1, 3)
"""In the distance between two frames, for `ANGLE_CUES`. Zones mostly lie side by side."""
_SPREAD_FIRST = 8
_LEAST_DOUBT = 0.05
_RECENT = 8
_SETTLED_SHARE = 0.03


def suggest(study: LabelledStudy, count: int) -> pd.DataFrame:
    """`trip, frame, time_s`, the most useful first. The driver with the fewest labels always has the next turn."""
    return pd.DataFrame(islice(_in_turn(study, count), count), columns=["trip", "frame", "time_s"])


def advice(study: LabelledStudy, driver: str) -> tuple[str, bool]:
    """What to tell the person who labels, and whether more labels have stopped helping."""
    if len(study.zones) < 2:
        return "Name the zone of each moment. Once there are two zones, every frame is coded from your labels.", False
    if (change := _recent_change(study, driver)) is None:
        return "Go on: each driver needs about twenty labels.", False
    changed = f"The last {_RECENT} labels of {driver!r} changed {change:.0%} of the coding."
    if change > _SETTLED_SHARE:
        return f"{changed} More labels still help.", False
    return f"{changed} More labels have stopped helping: look through the glances for any that are wrong.", True


def _recent_change(study: LabelledStudy, driver: str) -> float | None:
    """The share of the driver's frames whose zone their last labels changed. None while there are too few."""
    labels = np.unique(study.examples_of(driver)["label"])
    if len(labels) < _SPREAD_FIRST + _RECENT or (pool := study.sample(driver, _POOL)).empty:
        return None
    before, now = study.model_without(driver, labels[-_RECENT:]), study.model(driver)
    if not (before and now):
        return None
    inputs = study.inputs(pool, driver)
    return float(np.mean(before.probabilities(inputs).argmax(axis=1) != now.probabilities(inputs).argmax(axis=1)))


def _in_turn(study: LabelledStudy, most: int) -> Iterator[tuple[str, int, float]]:
    drivers = {each.trip: each.driver for each in study.trips}
    asked = study.labels.drop_duplicates(["trip", *TIMES])["trip"].map(drivers).value_counts()
    counts = {driver: asked.get(driver, 0) for driver in drivers.values()}
    choices = {driver: _choices(study, driver, most) for driver in counts}
    while counts:
        driver = min(counts, key=counts.__getitem__)
        if (choice := next(choices[driver], None)) is None:
            del counts[driver]
            continue
        counts[driver] += 1
        trip = study.trips[choice[0]]
        yield trip.trip, choice[1], trip.times_s[choice[1]]


def _choices(study: LabelledStudy, driver: str, most: int) -> Iterator[tuple[int, int]]:
    """Greedy k-medoids: each choice is the frame that most shortens the way from all frames to one that is labelled.

    At first all frames count alike, which gives a spread of the driver's looks. Later the doubtful ones count most.
    """
    pool, own = _pool(study, driver, max(_POOL, most)), study.examples_of(driver)
    if pool.empty:
        return
    doubt = np.ones(len(pool), np.float32)
    if own["label"].nunique() >= _SPREAD_FIRST and (model := study.model(driver)):
        second, first = np.sort(model.probabilities(study.inputs(pool, driver)), axis=1)[:, -2:].T
        doubt[:] = (1 + _LEAST_DOUBT - (first - second)) ** 2
    points = _points(study, pool, driver)
    apart = euclidean_distances(points, squared=True)
    nearest = np.full(len(pool), apart.max())
    if len(asked := pd.concat([own[["trip", "frame"]], _unanswered(study, driver)])):
        nearest = euclidean_distances(points, _points(study, asked, driver), squared=True).min(axis=1)
    free = np.ones(len(pool), bool)
    for _ in range(len(pool)):
        best = np.where(free, np.maximum(nearest - apart, 0) @ doubt, -1).argmax()
        free[best], nearest = False, np.minimum(nearest, apart[best])
        yield pool["trip"].iloc[best], pool["frame"].iloc[best]


def _points(study: LabelledStudy, frames: pd.DataFrame, driver: str) -> np.ndarray:
    points = study.inputs(frames, driver).astype(np.float32)
    points[:, : len(ANGLE_CUES)] *= _ANGLE_WEIGHTS
    return points


def _pool(study: LabelledStudy, driver: str, size: int) -> pd.DataFrame:
    """The frames to choose from: none that was asked about already."""
    skipped = _unanswered(study, driver)
    asked = {place: study.label_rows[place] != NO_LABEL for place in study.places_of(driver)}
    for place, frame in skipped.to_numpy():
        asked[place][frame] = True
    return study.sample(driver, size, asked)


def _unanswered(study: LabelledStudy, driver: str) -> pd.DataFrame:
    """`trip` and `frame` of the moments that were skipped, or called unknown."""
    skips = study.labels[~study.labels[ZONE].isin(study.zones) & study.labels["time_s"].notna()]
    parts = []
    for place in study.places_of(driver):
        trip = study.trips[place]
        frames = frame_ranges(skips[skips["trip"] == trip.trip], trip.times_s)[:, 0]
        parts.append(pd.DataFrame({"trip": place, "frame": frames[frames >= 0]}))
    return pd.concat(parts)
