"""How right the zones are against the number of labels, when a true coding answers the product's own suggestions.

python benchmarks/zone_labels.py DIR TRUTH, with a folder of `apply` and a coding of all its frames.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import cohen_kappa_score

from dgaze_st.cli.running import run_script
from dgaze_st.core.choices import Thresholds
from dgaze_st.dataset.codings import as_coding, read_coding
from dgaze_st.trips.folder import Analysis
from dgaze_st.trips.suggestions import suggest
from dgaze_st.trips.trip import measure_trip
from dgaze_st.trips.zone_cues import Cues, Features, study_features, trip_cues
from dgaze_st.trips.zone_labels import label_of_frames
from dgaze_st.trips.zones import LabelledStudy, held_out_accuracy, label_study, trip_zones

COUNTS = (8, 12, 15, 20, 24, 32, 48)
RANDOM_DRAWS = 3
THRESHOLDS = Thresholds()
Truth = Mapping[str, np.ndarray]


def answered(features: Sequence[Features], moments: pd.DataFrame, truth: Truth) -> LabelledStudy:
    zones = [truth[row.trip][row.frame] for row in moments.itertuples()]
    return label_study(features, as_coding(moments.assign(zone=zones)).reset_index(drop=True).assign(place=""))


def in_rounds(features: Sequence[Features], truth: Truth) -> pd.DataFrame:
    """Each round is chosen with the answers to those before."""
    moments = pd.DataFrame(columns=["trip", "frame", "time_s"])
    for count in COUNTS:
        moments = pd.concat([moments, suggest(answered(features, moments, truth), count - len(moments))])
    return moments


def scores(study: LabelledStudy, truth: Truth) -> dict[str, float]:
    """On all frames but the labelled ones. An unknown frame is wrong."""
    coded = pd.concat(
        trip_zones(study, place, THRESHOLDS).frames.assign(truth=truth[trip.trip])
        for place, trip in enumerate(study.trips)
    )
    ours, true = (coded.loc[~coded["labelled"], name].fillna("unknown").to_numpy(str) for name in ("zone", "truth"))
    return {"right": np.mean(ours == true), "kappa": cohen_kappa_score(ours, true)}


def curves(cues: Sequence[Cues], truth: Truth) -> Iterator[dict[str, object]]:
    """For the trips of one driver."""
    features = study_features(cues, THRESHOLDS.smoothing_s)
    frames = pd.concat(each.frames.assign(trip=each.trip).reset_index(names="frame") for each in cues)
    rounds = in_rounds(features, truth)
    no_crops = study_features([replace(each, appearance=0 * each.appearance) for each in cues], THRESHOLDS.smoothing_s)
    no_time = [replace(each, continuous=False) for each in study_features(cues, smoothing_s=0)]
    ways = [
        ("suggested in rounds", features, rounds),
        ("suggested at once", features, suggest(answered(features, rounds[:0], truth), max(COUNTS))),
        *(("random", features, frames.sample(max(COUNTS), random_state=seed)) for seed in range(RANDOM_DRAWS)),
        ("rounds, no eye crops", no_crops, in_rounds(no_crops, truth)),
        ("rounds, no smoothing", no_time, in_rounds(no_time, truth)),
    ]
    for way, used, moments in ways:
        for count in COUNTS:
            study = answered(used, moments[["trip", "frame", "time_s"]][:count], truth)
            estimate = held_out_accuracy(study, cues[0].driver) if moments is rounds else None
            yield {"driver": cues[0].driver, "way": way, "labels": count, **scores(study, truth), "estimate": estimate}


def main(folder: Path, coding: Path) -> None:
    analysis = Analysis.open(folder)
    rows, request = read_coding(coding, [trip.name for trip in analysis.trips]), analysis.request
    places = zip(analysis.trips, analysis.folders, strict=True)
    cues = [trip_cues(measure_trip(trip, place, request), place, request) for trip, place in places]
    truth = {}
    for each in cues:
        own = label_of_frames(rows[rows["trip"] == each.trip], each.frames["time_s"].to_numpy())
        truth[each.trip] = rows["zone"].reindex(own).to_numpy()
    drivers = dict.fromkeys(each.driver for each in cues)
    table = pd.DataFrame(row for name in drivers for row in curves([c for c in cues if c.driver == name], truth))
    for score in ("right", "kappa", "estimate"):
        print(score, table.pivot_table(score, ["driver", "way"], "labels").round(2).to_markdown(), sep="\n")


if __name__ == "__main__":
    run_script(main)
