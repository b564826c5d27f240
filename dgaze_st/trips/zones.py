"""The user's own zones, learned from a few labels: a logistic regression for each driver, then a path through time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.tables import ZONE
from dgaze_st.trips.results import Zones
from dgaze_st.trips.timing import cheapest_path, frame_durations_s, stretches
from dgaze_st.trips.zone_cues import Cues, Features, study_features
from dgaze_st.trips.zone_labels import NO_LABEL, label_of_frames, zone_names, zones_on_road

_FRAMES_PER_INTERVAL = 8
_MOST_EXAMPLES = 3000
_INTERVAL_WEIGHT = 2.0
"""A long interval counts as this many moments: its frames are much alike."""
_OTHER_DRIVERS_WEIGHT = 3.0
"""All other drivers' labels of a zone count, together, as this many of the driver's own."""
_INVERSE_PENALTY = 10.0
_FOLDS = 10
_FEWEST_TO_SCORE = 8


@dataclass(frozen=True, eq=False)
class LabelledStudy:
    trips: Sequence[Features]
    labels: pd.DataFrame
    zones: list[str]
    label_rows: list[np.ndarray]
    """For each trip, `label_of_frames`."""
    examples: pd.DataFrame
    """The frames to learn from, each with its `label` and `weight`. Here `trip` and `zone` are places in the lists."""

    def gather(self, frames: pd.DataFrame, driver: str) -> np.ndarray:
        """The classifier's input for rows of `trip` and `frame`. Other drivers' own cues mean nothing, and are 0."""
        own_width = next(each.own.shape[1] for each in self.trips if each.driver == driver)
        shared_width = self.trips[0].shared.shape[1]
        inputs = np.zeros((len(frames), shared_width + own_width + 1))
        for place, rows in frames.groupby("trip").indices.items():
            trip, numbers = self.trips[place], frames["frame"].to_numpy()[rows]
            inputs[rows, :shared_width] = trip.shared[numbers]
            if trip.driver == driver:
                inputs[rows, shared_width:-1], inputs[rows, -1] = trip.own[numbers], 1
        return inputs


@dataclass(frozen=True, eq=False)
class ZoneModel:
    """One driver's classifier."""

    classifier: LogisticRegression
    zone_count: int

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        found = np.zeros((len(inputs), self.zone_count))
        found[:, self.classifier.classes_] = self.classifier.predict_proba(inputs)
        return found


def learn_zones(cues: Sequence[Cues], labels: pd.DataFrame, thresholds: Thresholds) -> dict[str, Zones]:
    """Each trip's zones; none until the labels name two."""
    study = label_study(study_features(cues), labels[labels["trip"].isin([each.trip for each in cues])])
    drivers = dict.fromkeys(each.driver for each in cues)
    return {trip: zones for each in drivers for trip, zones in driver_zones(study, each, thresholds).items()}


def driver_zones(
    study: LabelledStudy, driver: str, thresholds: Thresholds, only: int | None = None
) -> dict[str, Zones]:
    """The zones of one driver's trips, or `only` of the trip at that place in the study."""
    if len(study.zones) < 2:
        return {}
    places = [place for place, trip in enumerate(study.trips) if trip.driver == driver]
    model, accuracy = fit_zones(study, driver, study.examples), held_out_accuracy(study, driver)
    used = np.setdiff1d(np.concatenate([study.label_rows[place] for place in places]), NO_LABEL)
    on_road, notes = _on_road(study)
    found = {}
    for place in places if only is None else [only]:
        frames = code_zones(study, place, model, thresholds)
        frames["on_road"] = frames[ZONE].map(on_road).astype("boolean")
        found[study.trips[place].trip] = Zones(frames, accuracy, len(used), [*_notes(study, driver, model), *notes])
    return found


def label_study(trips: Sequence[Features], labels: pd.DataFrame) -> LabelledStudy:
    rows = [label_of_frames(labels[labels["trip"] == each.trip], each.times_s) for each in trips]
    zones = zone_names(labels)
    codes = labels[ZONE].map({name: number for number, name in enumerate(zones)})
    parts = []
    for place, (trip, own) in enumerate(zip(trips, rows, strict=True)):
        frames = np.flatnonzero((own != NO_LABEL) & (trip.seen | trip.closed))
        part = pd.DataFrame({"trip": place, "driver": trip.driver, "frame": frames, "label": own[frames]})
        parts.append(part.assign(zone=part["label"].map(codes), closed=trip.closed[frames]).dropna())
    examples = pd.concat(parts, ignore_index=True).astype({"zone": int})
    # From each interval, frames at even steps; its very ends are the least certain, and are left out.
    by_label = examples.groupby("label")
    size, rank = by_label["frame"].transform("size"), by_label.cumcount()
    wanted = np.minimum(size, np.clip(_MOST_EXAMPLES // max(by_label.ngroups, 1), 1, _FRAMES_PER_INTERVAL))
    chosen = np.floor((rank + 1) * wanted / size + 0.5) > np.floor(rank * wanted / size + 0.5)
    examples = examples.assign(weight=np.minimum(size, _INTERVAL_WEIGHT) / wanted)[chosen]
    return LabelledStudy(trips, labels, zones, rows, examples)


def fit_zones(study: LabelledStudy, driver: str, examples: pd.DataFrame) -> ZoneModel | None:
    """None unless the examples show two zones."""
    if examples["zone"].nunique() < 2:
        return None
    others = examples["driver"] != driver
    totals = examples["weight"].groupby([others, examples["zone"]]).transform("sum")
    weights = examples["weight"] * np.where(others, np.minimum(_OTHER_DRIVERS_WEIGHT / totals, 1), 1)
    classifier = LogisticRegression(C=_INVERSE_PENALTY, max_iter=1000)
    classifier.fit(study.gather(examples, driver), examples["zone"], weights)
    return ZoneModel(classifier, len(study.zones))


def code_zones(study: LabelledStudy, place: int, model: ZoneModel | None, thresholds: Thresholds) -> pd.DataFrame:
    """One trip's `zone`, `confidence` and `labelled`, a row for each frame."""
    trip, rows = study.trips[place], study.label_rows[place]
    labelled = rows != NO_LABEL
    given = pd.Index(study.zones).get_indexer(study.labels[ZONE].reindex(rows))
    codes, confidence = given.copy(), np.where(given >= 0, 1.0, np.nan)
    examples = study.examples[study.examples["driver"] == trip.driver]
    readable = (trip.seen | (trip.closed & examples["closed"].any())) & ~labelled
    if model and readable.any():
        frames = pd.DataFrame({"trip": place, "frame": np.flatnonzero(readable)})
        chances = np.zeros((len(rows), len(study.zones)))
        chances[readable] = model.probabilities(study.gather(frames, trip.driver))
        known = readable | (given >= 0)
        costs = (1 - chances) * frame_durations_s(trip.times_s)[:, None]
        costs[given >= 0] = 1e3 * (np.arange(len(study.zones)) != given[given >= 0, None])
        breaks = np.diff(stretches(trip.times_s, known, thresholds.longest_gap_s), prepend=0)
        codes[known] = cheapest_path(costs[known], np.where(breaks, 0, thresholds.shortest_glance_s / 2))
        confidence[readable] = chances[readable, codes[readable]]
    zone = pd.array(np.array([*study.zones, None], object)[codes], "str")
    return pd.DataFrame({ZONE: zone, "confidence": confidence, "labelled": labelled})


def held_out_accuracy(study: LabelledStudy, driver: str) -> float | None:
    """The share of the driver's labels that a classifier gets right without having seen them."""
    examples = study.examples
    own = examples[examples["driver"] == driver]
    if own["label"].nunique() < _FEWEST_TO_SCORE:
        return None
    folds = pd.Series(pd.factorize(own["label"])[0] % _FOLDS, own.index)
    right = pd.Series(False, own.index)
    for _, held_out in own.groupby(folds):
        if model := fit_zones(study, driver, examples.drop(held_out.index)):
            guesses = model.probabilities(study.gather(held_out, driver)).argmax(axis=1)
            right[held_out.index] = guesses == held_out["zone"]
    return float(np.average(right, weights=own["weight"]))


def _notes(study: LabelledStudy, driver: str, model: ZoneModel | None) -> list[str]:
    if model is None:
        return ["The labelled frames that show a face name fewer than two zones, so only labelled time is coded."]
    notes = []
    own = study.examples.loc[study.examples["driver"] == driver, "label"].nunique()
    if not own:
        notes.append("This driver has no labels, so the zones come from other drivers' labels, and are a first guess.")
    elif own < _FEWEST_TO_SCORE:
        notes.append(f"With {own} labels for this driver, the zones' accuracy cannot be estimated.")
    if unseen := [name for number, name in enumerate(study.zones) if number not in model.classifier.classes_]:
        notes.append(f"No face was seen in the labels of {', '.join(unseen)}, so only labelled time is coded so.")
    return notes


def _on_road(study: LabelledStudy) -> tuple[pd.Series, list[str]]:
    """By zone. If the labels put none on the road, it is the one whose labels lie nearest to the forward direction."""
    on_road = zones_on_road(study.labels)
    if on_road.any() or study.examples.empty:
        return on_road, []
    seen = study.examples[~study.examples["closed"]] if not study.examples["closed"].all() else study.examples
    away = [np.linalg.norm(study.trips[place].shared[frame, :2]) for place, frame in seen[["trip", "frame"]].to_numpy()]
    nearest = study.zones[pd.Series(away, seen.index).groupby(seen["zone"]).median().idxmin()]
    on_road[nearest] = True
    return on_road, [f"No zone is called road or has on_road, so {nearest!r}, the nearest to forward, is taken for it."]
