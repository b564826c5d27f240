"""Which frames to label next, and whether more labels still help."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances

from dgaze_st.dataset.codings import TIMES
from dgaze_st.trips.zone_labels import NO_LABEL, frame_ranges
from dgaze_st.trips.zones import LabelledStudy, fit_zones

MOST_SUGGESTIONS = 2000
_POOL = 1200
_SPREAD_FIRST = 8
_RECENT = 8
_SETTLED_SHARE = 0.03


def suggest(study: LabelledStudy, count: int) -> pd.DataFrame:
    """`trip, frame, time_s`, the most useful first. The driver with the fewest labels always has the next turn."""
    return pd.DataFrame(islice(_in_turn(study, count), count), columns=["trip", "frame", "time_s"])


def advice(study: LabelledStudy, driver: str) -> tuple[str, bool]:
    """What to tell the person who labels, and whether more labels have stopped helping."""
    if len(study.zones) < 2:
        return "Name the zone of each moment. Once there are two zones, every frame is coded from your labels.", False
    if (change := recent_change(study, driver)) is None:
        return f"Go on: {driver} needs about twenty labels.", False
    changed = f"The last {_RECENT} labels changed {change:.0%} of the coding of {driver}."
    if change > _SETTLED_SHARE:
        return f"{changed} More labels still help.", False
    return f"{changed} More labels have stopped helping: check the timeline for glances that are wrong.", True


def recent_change(study: LabelledStudy, driver: str) -> float | None:
    """The share of the driver's frames whose zone their last labels changed. None while there are too few."""
    own = study.examples.loc[study.examples["driver"] == driver, "label"].unique()
    if len(own) < _SPREAD_FIRST + _RECENT or (pool := _pool(study, driver, _POOL)).empty:
        return None
    earlier = study.examples[~study.examples["label"].isin(np.sort(own)[-_RECENT:])]
    before, now = (fit_zones(study, driver, examples) for examples in (earlier, study.examples))
    if not (before and now):
        return None
    inputs = study.gather(pool, driver)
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
    """Greedy k-medoids: each choice is the frame that brings the most doubtful frames nearest to a labelled one."""
    pool = _pool(study, driver, max(_POOL, most))
    if pool.empty:
        return
    inputs = study.gather(pool, driver)
    own = study.examples[study.examples["driver"] == driver]
    doubt = np.ones(len(pool), np.float32)
    if own["label"].nunique() >= _SPREAD_FIRST and (model := fit_zones(study, driver, study.examples)):
        best_two = np.sort(model.probabilities(inputs), axis=1)[:, -2:]
        doubt = 1.01 - (best_two[:, 1] - best_two[:, 0])
    apart = euclidean_distances(inputs.astype(np.float32), squared=True)
    nearest = np.full(len(pool), apart.max())
    if len(asked := pd.concat([own[["trip", "frame"]], _skipped(study, driver)])):
        nearest = euclidean_distances(inputs, study.gather(asked, driver), squared=True).min(axis=1)
    free = np.ones(len(pool), bool)
    for _ in range(len(pool)):
        best = np.where(free, np.maximum(nearest - apart, 0) @ doubt, -1).argmax()
        free[best], nearest = False, np.minimum(nearest, apart[best])
        yield pool["trip"].iloc[best], pool["frame"].iloc[best]


def _pool(study: LabelledStudy, driver: str, size: int) -> pd.DataFrame:
    """Frames at even steps through the driver's trips, but for those that were asked about already."""
    skipped, parts = _skipped(study, driver), []
    for place, (trip, rows) in enumerate(zip(study.trips, study.label_rows, strict=True)):
        if trip.driver == driver:
            free = np.flatnonzero((trip.seen | trip.closed) & (rows == NO_LABEL))
            free = np.setdiff1d(free, skipped.loc[skipped["trip"] == place, "frame"])
            parts.append(pd.DataFrame({"trip": place, "frame": free}))
    frames = pd.concat(parts)
    return frames.iloc[np.linspace(0, len(frames) - 1, min(size, len(frames))).round().astype(int)]


def _skipped(study: LabelledStudy, driver: str) -> pd.DataFrame:
    skips = study.labels[study.labels["zone"].isna() & study.labels["time_s"].notna()]
    parts = [
        pd.DataFrame({"trip": place, "frame": frame_ranges(skips[skips["trip"] == trip.trip], trip.times_s)[:, 0]})
        for place, trip in enumerate(study.trips)
        if trip.driver == driver
    ]
    return pd.concat(parts).query("frame >= 0")
