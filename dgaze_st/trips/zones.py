"""The user's own zones, learned from a few labels: a classifier for each driver, then a steady path through time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import softmax

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.tables import ZONE
from dgaze_st.trips.results import Zones
from dgaze_st.trips.timing import frame_durations_s, steady_path
from dgaze_st.trips.zone_cues import ANGLE_CUES, FEATURE_COUNT, Cues, Features, study_features
from dgaze_st.trips.zone_labels import NO_LABEL, label_of_frames, zone_names, zones_on_road
from dgaze_st.trips.zone_model import ZoneModel, fit_model

_FRAMES_PER_INTERVAL = 4
_INTERVAL_COUNT = 2.0
"""An interval counts as this many moments, however long it is: its frames are much alike."""
_MOST_OWN_EXAMPLES, _MOST_OTHER_EXAMPLES = 1000, 200
_OWN_COUNTS, _OTHER_DRIVERS_COUNTS = (0, 2, 6, 12), (40, 12, 4, 0)
"""With so many labels of the driver's own, all other drivers' count as so many. Beyond that they do harm."""
_LEAST_COUNT = 1.0
"""But a zone that only other drivers' labels show keeps this much."""
_FOLDS = 8
_FEWEST_TO_SCORE = 8
_SCORED_FRAMES = 1000
_POWERS, _LOG_POWER_SD = np.geomspace(0.02, 4, 30), 0.5
"""The inverse temperatures that are weighed, and the prior on them."""
_SLIPS = 0.02
"""The share of labels that are taken to be slips of the hand."""
_NEVER = 1e9


@dataclass(frozen=True, eq=False)
class LabelledStudy:
    trips: Sequence[Features]
    labels: pd.DataFrame
    zones: list[str]
    label_rows: list[np.ndarray]
    """For each trip, `label_of_frames`."""
    examples: pd.DataFrame
    """The frames to learn from, each with its `label` and `count`. Here `trip` and `zone` are places in the lists."""
    _models: dict[str, ZoneModel | None] = field(default_factory=dict)

    def places_of(self, driver: str) -> list[int]:
        return [place for place, trip in enumerate(self.trips) if trip.driver == driver]

    def examples_of(self, driver: str) -> pd.DataFrame:
        return self.examples[self.examples["driver"] == driver]

    def sample(self, driver: str, size: int, without: Mapping[int, np.ndarray] | None = None) -> pd.DataFrame:
        """`trip` and `frame` at even steps through the driver's trips. `without` marks frames to leave out, by trip."""
        parts = []
        for place in self.places_of(driver):
            usable = (self.trips[place].seen | self.trips[place].closed) & ~(without[place] if without else np.False_)
            parts.append(pd.DataFrame({"trip": place, "frame": np.flatnonzero(usable)}))
        frames = pd.concat(parts)
        return frames.iloc[np.linspace(0, len(frames) - 1, min(size, len(frames))).round().astype(int)]

    def inputs(self, frames: pd.DataFrame, driver: str) -> np.ndarray:
        """For this driver's classifier, from rows of `trip` and `frame`. Of other drivers it gets only the angles."""
        sds_deg, angles = self.trips[self.places_of(driver)[0]].angle_sds_deg, len(ANGLE_CUES)
        inputs, (places, numbers) = np.ones((len(frames), FEATURE_COUNT + 2)), frames[["trip", "frame"]].to_numpy().T
        for place in np.unique(places):
            trip, rows = self.trips[place], places == place
            inputs[rows, :FEATURE_COUNT] = trip.values[numbers[rows]]
            if trip.driver != driver:
                inputs[rows, :angles] *= trip.angle_sds_deg / sds_deg
                inputs[rows, angles:-1] = 0
        return inputs

    def model(self, driver: str) -> ZoneModel | None:
        if driver not in self._models:
            self._models[driver] = self._fit(driver, self.examples, None)
        return self._models[driver]

    def model_without(self, driver: str, labels: np.ndarray) -> ZoneModel | None:
        return self._fit(driver, self.examples[~self.examples["label"].isin(labels)], self.model(driver))

    def _fit(self, driver: str, examples: pd.DataFrame, like: ZoneModel | None) -> ZoneModel | None:
        """None unless the examples show two zones."""
        if examples["zone"].nunique() < 2:
            return None
        is_own = examples["driver"] == driver
        own, others = _thinned(examples[is_own], _MOST_OWN_EXAMPLES), _thinned(examples[~is_own], _MOST_OTHER_EXAMPLES)
        in_all = np.interp(own["count"].sum(), _OWN_COUNTS, _OTHER_DRIVERS_COUNTS)
        shares = np.where(
            others["zone"].isin(own["zone"]), 0, _LEAST_COUNT / others.groupby("zone")["count"].transform("sum")
        )
        shares = np.minimum(np.maximum(shares, in_all / max(others["count"].sum(), 1)), 1)
        examples = pd.concat([own, others.assign(count=shares * others["count"])[shares > 0]])
        counts = examples["count"].to_numpy()
        return fit_model(self.inputs(examples, driver), examples["zone"].to_numpy(), counts, len(self.zones), like)


def learn_zones(cues: Sequence[Cues], labels: pd.DataFrame, thresholds: Thresholds) -> dict[str, Zones]:
    """Each trip's zones; none until the labels name two."""
    study = label_study(study_features(cues, thresholds.smoothing_s), labels)
    if len(study.zones) < 2:
        return {}
    accuracy = {driver: held_out_accuracy(study, driver) for driver in {each.driver for each in cues}}
    return {
        trip.trip: trip_zones(study, place, thresholds, accuracy[trip.driver]) for place, trip in enumerate(study.trips)
    }


def label_study(trips: Sequence[Features], labels: pd.DataFrame) -> LabelledStudy:
    labels = labels[labels["trip"].isin([each.trip for each in trips])]
    rows = [label_of_frames(labels[labels["trip"] == each.trip], each.times_s) for each in trips]
    zones = zone_names(labels)
    codes = labels[ZONE].map({name: number for number, name in enumerate(zones)})
    parts = []
    for place, (trip, own) in enumerate(zip(trips, rows, strict=True)):
        frames = np.flatnonzero((own != NO_LABEL) & (trip.seen | trip.closed | (trip.blink & trip.continuous)))
        part = pd.DataFrame({"trip": place, "driver": trip.driver, "frame": frames, "label": own[frames]})
        parts.append(part.assign(zone=part["label"].map(codes), closed=trip.closed[frames]).dropna())
    examples = pd.concat(parts, ignore_index=True).astype({"zone": int})
    size = examples.groupby("label")["frame"].transform("size")
    examples["count"] = np.minimum(size, _INTERVAL_COUNT) / size
    return LabelledStudy(trips, labels, zones, rows, _at_even_steps(examples, "label", _FRAMES_PER_INTERVAL))


def trip_zones(study: LabelledStudy, place: int, thresholds: Thresholds, accuracy: float | None = None) -> Zones:
    """The zones of the trip at this place in the study. Labelled frames keep the zone that they were given."""
    trip, rows, on_road = study.trips[place], study.label_rows[place], zones_on_road(study.labels)[study.zones]
    given = pd.Index(study.zones).get_indexer(study.labels[ZONE].reindex(rows))
    codes, confidence = given.copy(), np.where(given >= 0, 1.0, np.nan)
    # Closed eyes look nowhere, unless the user has shown otherwise by giving such a frame a zone.
    closed = trip.closed & study.examples_of(trip.driver)["closed"].any()
    wanted = (trip.seen | trip.blink | closed) & (rows == NO_LABEL)
    if (model := study.model(trip.driver)) and wanted.any():
        chances = np.zeros((len(rows), len(study.zones)))
        frames = pd.DataFrame({"trip": place, "frame": np.flatnonzero(wanted)})
        chances[wanted] = model.probabilities(study.inputs(frames, trip.driver))
        costs, known = 1 - chances, wanted | (given >= 0)
        costs[given >= 0] = _NEVER * (np.arange(len(study.zones)) != given[given >= 0, None])
        if trip.continuous:
            costs *= frame_durations_s(trip.times_s)[:, None]
            codes[known] = steady_path(trip.times_s, known, costs[known], thresholds)
        else:
            codes[known] = costs[known].argmin(axis=1)
        confidence[wanted] = chances[wanted, codes[wanted]]
    zone = pd.Series(np.array([*study.zones, None], object)[codes], dtype="str")
    frames = pd.DataFrame({ZONE: zone, "on_road": zone.map(on_road).astype("boolean"), "confidence": confidence})
    notes = _notes(study, trip.driver)
    count = label_count(study, trip.driver)
    return Zones(frames.assign(labelled=rows != NO_LABEL), accuracy, count, notes, on_road.to_dict())


def label_count(study: LabelledStudy, driver: str) -> int:
    return len(np.setdiff1d(np.concatenate([study.label_rows[place] for place in study.places_of(driver)]), NO_LABEL))


def held_out_accuracy(study: LabelledStudy, driver: str) -> float | None:
    """The share of the driver's frames that get the right zone, as estimated from held-out labels.

    Suggested frames are the hardest, so the share of held-out labels that come out right is far too low. Instead they
    show how far the classifier's confidence can be trusted (temperature scaling), and that is averaged over all frames.
    """
    own, model = _thinned(study.examples_of(driver), _MOST_OWN_EXAMPLES), study.model(driver)
    labels = own["label"].unique()
    frames = study.sample(driver, _SCORED_FRAMES)
    if len(labels) < _FEWEST_TO_SCORE or model is None or frames.empty:
        return None
    inputs, held_out = study.inputs(own, driver), np.zeros((len(own), len(study.zones)))
    for fold in (labels[first::_FOLDS] for first in range(_FOLDS)):
        if without := study.model_without(driver, fold):
            rows = own["label"].isin(fold).to_numpy()
            held_out[rows] = without.probabilities(inputs[rows])
    truth = (np.arange(len(own)), own["zone"].to_numpy())
    counts = own["count"].to_numpy() * (held_out[truth] > 0)  # A zone's only label cannot be found without it.
    chances = np.array([_sharpened(held_out, power)[truth] for power in _POWERS])
    log_likelihoods = np.log((1 - _SLIPS) * chances + _SLIPS / len(study.zones)) @ counts
    belief = softmax(log_likelihoods - (np.log(_POWERS) / _LOG_POWER_SD) ** 2 / 2)
    everywhere = model.probabilities(study.inputs(frames, driver))
    return float(belief @ [_sharpened(everywhere, power).max(axis=1).mean() for power in _POWERS])


def _sharpened(probabilities: np.ndarray, power: float) -> np.ndarray:
    return softmax(power * np.log(probabilities + 1e-9), axis=1)


def _thinned(examples: pd.DataFrame, most: int) -> pd.DataFrame:
    """Rare zones keep all their examples."""
    return examples if len(examples) <= most else _at_even_steps(examples, "zone", most // examples["zone"].nunique())


def _at_even_steps(examples: pd.DataFrame, column: str, most: int) -> pd.DataFrame:
    """Of each group, the middle rows of `most` equal parts. They take over the others' `count`."""
    groups = examples.groupby(column)
    size, rank = groups["frame"].transform("size"), groups.cumcount()
    kept = np.minimum(size, most) / size
    return examples.assign(count=examples["count"] / kept)[((rank + 1) * kept + 0.5) // 1 > (rank * kept + 0.5) // 1]


def _notes(study: LabelledStudy, driver: str) -> list[str]:
    if (model := study.model(driver)) is None:
        return ["Fewer than two zones have a label that shows a face, so only the labelled time has a zone."]
    notes, own = [], study.examples_of(driver)["label"].nunique()
    if not own:
        notes.append("This driver has no labels, so the zones come from other drivers' labels, and are a first guess.")
    elif own < _FEWEST_TO_SCORE:
        notes.append(f"An estimate of the zones' accuracy needs {_FEWEST_TO_SCORE} labels; this driver has {own}.")
    if unseen := [repr(name) for number, name in enumerate(study.zones) if number not in model.zones]:
        notes.append(f"No label of {', '.join(unseen)} shows a face, so such glances are found only where labelled.")
    return notes
