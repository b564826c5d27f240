"""How well our coding agrees with a person's: by frame, by glance and by measure."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import lil_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from sklearn.metrics import cohen_kappa_score

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.tables import ZONE
from dgaze_st.core.user_tables import read_user_table, yes_or_no
from dgaze_st.dataset.codings import as_coding
from dgaze_st.trips.areas import ROAD, ROAD_CENTRE, UNKNOWN
from dgaze_st.trips.glances import SMOOTH_DIRECTION, stays, timeline
from dgaze_st.trips.summary import AREA_MEASURES, by_area, summarise_trip
from dgaze_st.trips.zone_labels import label_of_frames, letters, zones_on_road

ALL_TRIPS = "all trips"
PERSON, OURS = "person", "dgaze_st"
MATCHED, MISSED, INVENTED = "matched", "missed", "invented"
_MEASURES = ["eyes_off_road_s", "off_road_glances", "mean_glance_s", "longest_glance_s", "share_long_glances"]
_TABLES = ["frames", "glances", "measures"]
_MOSTLY_CODED = 0.9


@dataclass(frozen=True, eq=False)
class Comparison:
    """One trip's, or several trips' together. Each table has a column `trip`."""

    frames: pd.DataFrame
    """`time_s`, and the zone of `PERSON` and `OURS`, for the frames that the person coded; `labelled` ones too."""
    glances: pd.DataFrame
    measures: pd.DataFrame
    tiers: Mapping[str, Mapping[str, pd.DataFrame]]
    """By trip and by coder, all glances."""
    frame_count: int
    """Coded or not."""

    @property
    def scored(self) -> pd.DataFrame:
        return self.frames[~self.frames["labelled"]]


def read_coded_frames(path: Path) -> pd.DataFrame:
    """What a comparison needs of a trip's `frames.csv`."""
    numbers = ["frame", "time_s", *SMOOTH_DIRECTION]
    table = read_user_table(path, [*numbers, "status", "area", "on_road"], numbers, optional=["labelled"], others=False)
    labelled = yes_or_no(path, table["labelled"]).to_numpy(bool) if "labelled" in table else False
    table = table.assign(on_road=yes_or_no(path, table["on_road"]), labelled=labelled)
    return table.astype({"frame": int}).reset_index(drop=True)


def compare_study(
    ours: Mapping[str, pd.DataFrame], coding: pd.DataFrame, thresholds: Thresholds, uncoded: str | None = None
) -> Comparison:
    """`ours` holds each coded trip's frames. `uncoded` is the zone of the time that the coding does not cover."""
    on_road = pd.concat(ours.values()).groupby("area")["on_road"].first().dropna()
    spellings = {letters(name): name for name in [ROAD, UNKNOWN, *on_road.index]}

    def our_name(name: str) -> str:
        """A person's `Left mirror` is our `left_mirror`."""
        return spellings.setdefault(letters(name), name)

    coding = coding.assign(zone=coding[ZONE].map(our_name, na_action="ignore")).reset_index(drop=True)
    rest = our_name(uncoded) if uncoded else UNKNOWN
    named = pd.concat([coding, as_coding(pd.DataFrame({ZONE: [rest]}))], ignore_index=True)
    sides = zones_on_road(named.assign(on_road=named["on_road"].fillna(named[ZONE].map(on_road).astype("boolean"))))
    parts = []
    for trip, frames in ours.items():
        rows = label_of_frames(coding[coding["trip"] == trip], frames["time_s"].to_numpy())
        zones = coding[ZONE].reindex(rows).set_axis(frames.index).fillna(rest)
        theirs = frames.assign(area=zones, on_road=zones.isin(sides.index[sides]))
        if not (coding[ZONE] == ROAD_CENTRE).any():  # Then a person's road takes in its centre.
            frames = frames.assign(area=frames["area"].replace(ROAD_CENTRE, ROAD))
        parts.append(_compare_trip(trip, frames, theirs, thresholds))
    frames, glances, measures = (
        pd.concat([getattr(each, name) for each in parts], ignore_index=True) for name in _TABLES
    )
    for coder, has_road in ((PERSON, sides.any()), (OURS, on_road.any())):
        if not has_road:
            measures.loc[measures[ZONE] == "", coder] = np.nan
    tiers = {trip: each.tiers[trip] for trip, each in zip(ours, parts, strict=True)}
    return Comparison(frames, glances, measures, tiers, sum(map(len, ours.values())))


def doubts(found: Comparison) -> list[str]:
    """What a reader must know of the scores."""
    notes, (theirs, ours) = [], (set(found.frames[coder]) for coder in (PERSON, OURS))
    if (share := len(found.frames) / found.frame_count) < _MOSTLY_CODED:
        notes.append(f"The person coded {share:.0%} of the frames, and the rest is not scored (see --uncoded).")
    if strange := sorted(theirs - ours):
        notes.append(f"dgaze_st never answers {', '.join(map(repr, strange))}. Check that the names are the same.")
    if found.measures.loc[found.measures["measure"] == "eyes_off_road_s", [PERSON, OURS]].isna().any(axis=None):
        notes.append("A coding with no zone on the road has no measures of looks off it. Call a zone road.")
    return notes


def _compare_trip(trip: str, ours: pd.DataFrame, theirs: pd.DataFrame, thresholds: Thresholds) -> Comparison:
    """Time that the person did not code is left out of both codings."""
    coded, all_ours = theirs["area"] != UNKNOWN, stays(timeline(ours, thresholds), "area")
    frames = ours[["time_s", "labelled"]].assign(trip=trip, **{PERSON: theirs["area"], OURS: ours["area"]})[coded]
    if (coded & coded.shift(fill_value=False)).sum() < coded.sum() / 2:  # Scattered moments show no glances.
        coded[:] = False
    both = {
        coder: each.assign(area=each["area"].where(coded, UNKNOWN)) for coder, each in ((PERSON, theirs), (OURS, ours))
    }
    glances = {coder: stays(timeline(each, thresholds), "area") for coder, each in both.items()}
    pairs = match_glances(glances[PERSON], glances[OURS], ours["labelled"].to_numpy())
    zones = list(dict.fromkeys(pd.concat(glances.values())["area"]))
    measures = pd.DataFrame({coder: _measures(both[coder], zones, thresholds) for coder in both})
    measures = measures.dropna(how="all").rename_axis([ZONE, "measure"]).reset_index()
    for table in (pairs, measures):
        table.insert(0, "trip", trip)
    return Comparison(frames, pairs, measures, {trip: {PERSON: glances[PERSON], OURS: all_ours}}, len(ours))


def match_glances(theirs: pd.DataFrame, ours: pd.DataFrame, labelled: np.ndarray) -> pd.DataFrame:
    """Pair glances at the same zone one to one, for the most overlap in all. A row for each pair, and each one left.

    A glance that lies mostly in labelled frames was given, not found, and is left out with its partner.
    """
    partner = _partners(theirs, ours)
    unpaired = np.setdiff1d(np.arange(len(ours)), partner)
    person = _rows_or_blank(theirs, np.append(np.arange(len(theirs)), np.full(len(unpaired), -1)), labelled)
    product = _rows_or_blank(ours, np.append(partner, unpaired), labelled)
    pairs = pd.DataFrame(
        {
            ZONE: person["area"].fillna(product["area"]),
            "outcome": np.select([product["area"].isna(), person["area"].isna()], [MISSED, INVENTED], MATCHED),
            **{f"{PERSON}_{name}": person[name] for name in ("start_s", "duration_s")},
            **{f"{OURS}_{name}": product[name] for name in ("start_s", "duration_s")},
            **{f"{name}_error_s": product[f"{name}_s"] - person[f"{name}_s"] for name in ("start", "duration")},
        }
    )
    in_time = person["start_s"].fillna(product["start_s"]).sort_values(kind="stable").index
    return pairs.loc[in_time][person["share_labelled"].fillna(product["share_labelled"]).loc[in_time] <= 0.5]


def _partners(theirs: pd.DataFrame, ours: pd.DataFrame) -> np.ndarray:
    """For each of their glances the place of one of ours, or -1. Each has a column of its own that stands for none."""
    starts_s, ends_s, areas = (ours[name].to_numpy() for name in ("start_s", "end_s", "area"))
    gains = lil_array((len(theirs), len(ours) + len(theirs)))
    for row, glance in enumerate(theirs.itertuples()):
        gains[row, len(ours) + row] = 1
        overlaps_s = np.minimum(glance.end_s, ends_s) - np.maximum(glance.start_s, starts_s)
        for other in np.flatnonzero(overlaps_s > 1e-6):
            if areas[other] == glance.area:
                gains[row, other] = 1 + overlaps_s[other]
    columns = min_weight_full_bipartite_matching(gains.tocsr(), maximize=True)[1]
    return np.where(columns < len(ours), columns, -1)


def _rows_or_blank(glances: pd.DataFrame, places: np.ndarray, labelled: np.ndarray) -> pd.DataFrame:
    """The glances at these places, each with its `share_labelled`. The place -1 gives an empty row."""
    shares = [labelled[first : last + 1].mean() for first, last in glances[["first_frame", "last_frame"]].to_numpy()]
    return glances.assign(share_labelled=np.array(shares)).reset_index(drop=True).reindex(places).reset_index(drop=True)


def _kappa(frames: pd.DataFrame) -> float:
    """Cohen's. It has no value unless the two codings name two zones between them."""
    codes, zones = pd.factorize(pd.concat([frames[PERSON], frames[OURS]]))
    return cohen_kappa_score(*codes.reshape(2, -1)) if len(zones) > 1 else np.nan


def agreement_table(found: Comparison) -> pd.DataFrame:
    """A row for all trips together, then one for each."""
    rows = []
    for trip in [None, *found.frames["trip"].unique()]:
        frames, glances = (each[each["trip"] == trip] if trip else each for each in (found.frames, found.glances))
        scored = frames[~frames["labelled"]]
        known = scored[scored[OURS] != UNKNOWN]
        rows.append(
            {
                "trip": trip or ALL_TRIPS,
                "kappa": _kappa(scored),
                "share_right": (scored[PERSON] == scored[OURS]).mean(),
                "frames": len(scored),
                "frames_left_out": len(frames) - len(scored),
                "share_unknown": (scored[OURS] == UNKNOWN).mean(),
                "kappa_where_known": _kappa(known),
                **_glance_scores(glances),
            }
        )
    return pd.DataFrame(rows)


def zones_table(found: Comparison) -> pd.DataFrame:
    rows, frames = [], found.scored
    for zone in _zones(frames, found.frames[PERSON]):
        theirs, ours = frames[PERSON] == zone, frames[OURS] == zone
        by_frame = {"frames": theirs.sum(), "recall": ours[theirs].mean(), "precision": theirs[ours].mean()}
        rows.append({ZONE: zone, **by_frame, **_glance_scores(found.glances[found.glances[ZONE] == zone])})
    return pd.DataFrame(rows).query("zone != @UNKNOWN")


def confusion_matrix(found: Comparison) -> pd.DataFrame:
    """Frames: a row for each of the person's zones, and a column for each of ours."""
    frames = found.scored
    zones = _zones(frames, frames[PERSON])
    counts = pd.crosstab(frames[PERSON], frames[OURS]).reindex(columns=zones, fill_value=0)
    return counts.loc[[zone for zone in zones if zone in counts.index]]


def _zones(frames: pd.DataFrame, theirs: pd.Series) -> list[str]:
    """The person's, the most frequent first, and then those that only we name."""
    return list(dict.fromkeys([*theirs.value_counts().index, *frames[OURS].value_counts().index]))


def _glance_scores(glances: pd.DataFrame) -> dict[str, float]:
    scores = {f"glances_{name}": (glances["outcome"] == name).sum() for name in (MATCHED, MISSED, INVENTED)}
    for name in ("start", "duration"):
        errors_s = glances[f"{name}_error_s"]
        scores |= {f"{name}_bias_s": errors_s.mean(), f"{name}_error_s": errors_s.abs().mean()}
    return scores


def _measures(frames: pd.DataFrame, zones: list[str], thresholds: Thresholds) -> pd.Series:
    """By (zone, measure). Those of looks off the road have no zone."""
    summary = summarise_trip(frames, thresholds)
    by_zone = by_area(timeline(frames, thresholds), dict.fromkeys(zones, False), summary).set_index("area")
    values = {("", name): summary[name] for name in _MEASURES}
    return pd.Series(values | by_zone[list(AREA_MEASURES)].astype(float).stack().to_dict())
