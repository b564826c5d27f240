"""The usual measures of visual behaviour, for a trip or a part of one, and which of them the data can support."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.tables import OK
from dgaze_st.gaze.angles import UNCERTAINTY
from dgaze_st.trips.areas import ROAD, ROAD_CENTRE
from dgaze_st.trips.gaze import FACE_STATUS
from dgaze_st.trips.glances import SMOOTH_DIRECTION, known_frames, stays, timeline
from dgaze_st.trips.timing import INSTANT_S
from dgaze_st.vision.observation import BLINK, EYES_CLOSED, EYES_HIDDEN

MEASURES = {
    "frames": "Frames",
    "duration_s": "Duration (s)",
    "known_s": "Known time (s)",
    "percent_road_centre": "Road centre (%)",
    "spread_horizontal_deg": "Horizontal spread (SD, degrees)",
    "spread_vertical_deg": "Vertical spread (SD, degrees)",
    "eyes_off_road_s": "Eyes off the road (s)",
    "percent_off_road": "Eyes off the road (%)",
    "off_road_glances": "Glances off the road",
    "mean_glance_s": "Mean glance away (s)",
    "longest_glance_s": "Longest glance away (s)",
    "share_long_glances": "Share of them that are long",
    "blinks_per_min": "Blinks a minute",
    "share_eyes_closed": "Share of time with closed eyes",
    "share_unknown": "Share of time not seen",
    UNCERTAINTY: "Usual uncertainty (degrees)",
}
AREA_MEASURES = {
    "glances": "Glances",
    "total_s": "Total (s)",
    "mean_s": "Mean (s)",
    "longest_s": "Longest (s)",
    "percent": "%",
}
_CENTRE_AND_SPREAD = ["percent_road_centre", "spread_horizontal_deg", "spread_vertical_deg"]
_DURATIONS = ["mean_glance_s", "share_long_glances", "longest_glance_s"]
_OFF_ROAD = ["eyes_off_road_s", "percent_off_road", "off_road_glances", *_DURATIONS]
_OFF_ROAD_COUNTERPARTS = {
    "glances": "off_road_glances",
    "total_s": "eyes_off_road_s",
    "mean_s": "mean_glance_s",
    "longest_s": "longest_glance_s",
    "percent": "percent_off_road",
}
_LIDS = ["blinks_per_min", "share_eyes_closed"]

_LEAST_COVERAGE = 0.5
_GOOD_COVERAGE = 0.8
_SLOWEST_FOR_GLANCES_HZ = 2
_SLOWEST_FOR_BLINKS_HZ = 9.5
_FEWEST_CUT_GLANCES = 4


@dataclass(frozen=True)
class Fault:
    """A weakness of the data: the grade that it allows at best, and the measures that it leaves empty."""

    grade: str
    reason: str
    empties: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.reason + (f" Left empty: {', '.join(self.empties)}." if self.empties else "")


NO_ROAD = Fault(
    "fair",
    "No zone is on the road: name one `road`, or give the labels a column on_road.",
    ("percent_road_centre", *_OFF_ROAD),
)


def summarise_trip(frames: pd.DataFrame, thresholds: Thresholds) -> dict[str, Any]:
    """Every measure, from frames that have areas, whether or not the data can support it."""
    timed = timeline(frames, thresholds)
    return summarise(timed, 0, timed["end_s"].iloc[-1], thresholds)


def summarise(timed: pd.DataFrame, start_s: float, end_s: float, thresholds: Thresholds) -> dict[str, Any]:
    """The measures of a timeline that runs between two moments. Unknown time is neither on the road nor off it.

    A glance off the road lasts until the gaze is back on it, however many areas it visits.
    """
    away_s = _glances_away(timed)["duration_s"]
    known = known_frames(timed, "area", "on_road", "start_s", "end_s", "until_s", UNCERTAINTY, *SMOOTH_DIRECTION)
    held_s = known["until_s"] - known["start_s"]
    summary = dict.fromkeys(MEASURES, np.nan) | _lid_measures(timed)
    summary |= {"duration_s": end_s - start_s, "known_s": held_s.sum()}
    summary["share_unknown"] = max(1 - _seconds(known) / (end_s - start_s), 0) if end_s > start_s else known.empty
    if UNCERTAINTY in known:  # Turns of the head are less certain, but also far from any border.
        ahead = known[UNCERTAINTY][known["on_road"]].dropna()
        summary[UNCERTAINTY] = (ahead if len(ahead) else known[UNCERTAINTY].dropna()).median()
    counts = {"frames": int((timed["time_s"] >= start_s - INSTANT_S).sum())}
    if held_s.sum():
        counts["off_road_glances"] = len(away_s)
        summary |= _direction_measures(known, held_s, thresholds) | {
            "eyes_off_road_s": away_s.sum(),
            "percent_off_road": 100 * away_s.sum() / held_s.sum(),
            "mean_glance_s": away_s.mean(),
            "longest_glance_s": away_s.max(),
            "share_long_glances": (away_s > thresholds.long_glance_s).mean(),
        }
    return {name: round(float(value), 4) for name, value in summary.items()} | counts


def find_faults(
    timed: pd.DataFrame, summary: Mapping[str, Any], thresholds: Thresholds, learned: bool, segment: bool
) -> list[Fault]:
    """Why a timeline's measures cannot all be trusted. With `learned` zones, areas do not rest on the angles' scale.

    A stop between two recordings takes nothing from a trip's measures, but a `segment` must be covered as a whole.
    """
    duration_s = summary["duration_s"] if segment else _seconds(timed)
    coverage = summary["known_s"] / duration_s if duration_s else 0
    if coverage < _LEAST_COVERAGE:
        faults = [
            Fault("poor", f"The gaze is known for only {coverage:.0%} of the time.", (*_CENTRE_AND_SPREAD, *_OFF_ROAD))
        ]
    else:
        faults = _direction_faults(
            known_frames(timed, "status", "start_s", "end_s"), summary[UNCERTAINTY], thresholds, learned
        )
        if summary["share_unknown"] > 1 - _GOOD_COVERAGE:
            faults.append(Fault("fair", f"The gaze was not seen for {summary['share_unknown']:.0%} of the time."))
        away = _glances_away(timed)
        if (lost := (~away["whole"]).sum()) >= max(_FEWEST_CUT_GLANCES, len(away) / 2):
            reason = f"In {lost} of the {len(away)} glances off the road, the start or the end was not seen."
            faults.append(Fault("fair", reason, tuple(_DURATIONS)))
    rate_hz = 1 / step_s if (step_s := (timed["end_s"] - timed["start_s"]).median()) > 0 else np.inf
    if rate_hz < _SLOWEST_FOR_GLANCES_HZ - 0.01:
        reason = f"At {rate_hz:.2g} frames a second, glances cannot be timed."
        faults.append(Fault("poor", reason, ("off_road_glances", *_DURATIONS, "blinks_per_min")))
    elif rate_hz < _SLOWEST_FOR_BLINKS_HZ:
        faults.append(
            Fault("fair", f"At {rate_hz:.2g} frames a second, blinks fall between frames.", ("blinks_per_min",))
        )
    if duration_s and (lids := _seconds(timed, _shows_lids(timed)) / duration_s) < _LEAST_COVERAGE:
        faults.append(Fault("fair", f"The eyelids were seen for only {lids:.0%} of the time.", tuple(_LIDS)))
    return faults


def judged(summary: Mapping[str, Any], faults: list[Fault]) -> dict[str, Any]:
    """The summary without what the faults leave empty, and with its `quality`: good, fair or poor."""
    grade = next((grade for grade in ("poor", "fair") if any(fault.grade == grade for fault in faults)), "good")
    return {**summary, **{name: np.nan for fault in faults for name in fault.empties}, "quality": grade}


def by_area(
    timed: pd.DataFrame, areas: Mapping[str, bool], summary: Mapping[str, Any], faults: Sequence[Fault] = ()
) -> pd.DataFrame:
    """A row for each area, visited or not. What the faults leave empty for glances off the road is empty here too."""
    table = stays(timed, "area").groupby("area")["duration_s"].agg(["size", "sum", "mean", "max"])
    table = table.set_axis(list(AREA_MEASURES)[:4], axis=1).reindex(list(areas)).fillna({"glances": 0, "total_s": 0})
    table["percent"] = 100 * table["total_s"] / (summary["known_s"] or np.nan)
    empty = {name for fault in faults if fault != NO_ROAD for name in fault.empties}
    table[[column for column, measure in _OFF_ROAD_COUNTERPARTS.items() if measure in empty]] = np.nan
    if "percent_road_centre" in empty and ROAD_CENTRE in areas:
        table.loc[table.index.isin([ROAD_CENTRE, ROAD])] = np.nan
    table.insert(0, "on_road", list(areas.values()))
    return table.astype({"glances": "Int64"}).rename_axis("area").reset_index()


def transitions(timed: pd.DataFrame, thresholds: Thresholds) -> pd.DataFrame:
    """How often the gaze went from one area to another, and the share of the first area's exits that this is."""
    glances = stays(timed, "area")
    pairs = pd.DataFrame({"from_area": glances["area"].shift(), "to_area": glances["area"]})
    seen = glances["start_s"] - glances["end_s"].shift() <= thresholds.longest_gap_s + INSTANT_S
    table = (
        pairs[seen & (pairs["from_area"] != pairs["to_area"])]
        .groupby(["from_area", "to_area"])
        .size()
        .reset_index(name="count")
    )
    return table.assign(share=table["count"] / table.groupby("from_area")["count"].transform("sum"))


def _glances_away(timed: pd.DataFrame) -> pd.DataFrame:
    glances = stays(timed, "on_road")
    return glances[~glances["on_road"]]


def _direction_measures(known: pd.DataFrame, held_s: pd.Series, thresholds: Thresholds) -> dict[str, float]:
    """Where the road centre is an area, its share is that area's. Zones and the user's boxes leave it to the angles."""
    seen = known[SMOOTH_DIRECTION[0]].notna().to_numpy()
    if not held_s.to_numpy()[seen].sum():
        return {}
    directions, weights = known[SMOOTH_DIRECTION].to_numpy()[seen], held_s.to_numpy()[seen]
    spread = np.sqrt(np.average((directions - np.average(directions, 0, weights)) ** 2, 0, weights))
    on_road, central = known["on_road"].to_numpy(bool), (known["area"] == ROAD_CENTRE).to_numpy()[seen]
    if not central.any():
        central = np.linalg.norm(directions, axis=1) <= thresholds.road_centre_deg
    # A zone may be known where the direction is not. Such time on the road is split as the rest of it is.
    percent = 100 * np.average(on_road, weights=held_s)
    if percent:
        on_road_s = weights * on_road[seen]
        percent *= np.average(central, weights=on_road_s) if on_road_s.any() else np.nan
    return dict(zip(_CENTRE_AND_SPREAD, (percent, spread[1], spread[0]), strict=True))


def _direction_faults(known: pd.DataFrame, noise_deg: float, thresholds: Thresholds, learned: bool) -> list[Fault]:
    road_deg = (2 * thresholds.road_side_deg + thresholds.road_up_deg + thresholds.road_down_deg) / 4
    noisy = f"A direction is uncertain by {noise_deg:.1f} degrees, which is more than the"
    if noise_deg > road_deg and not learned:
        return [Fault("poor", f"{noisy} angle from forward to the road's edge.", (*_CENTRE_AND_SPREAD, *_OFF_ROAD))]
    if (hidden := _seconds(known, known["status"] == EYES_HIDDEN) / (_seconds(known) or 1)) > _LEAST_COVERAGE:
        reason = f"The eyes were hidden for {hidden:.0%} of the known time, so only turns of the head count as glances."
        return [Fault("poor", reason, tuple(_CENTRE_AND_SPREAD))]
    if noise_deg > thresholds.road_centre_deg:
        return [Fault("fair", f"{noisy} road centre's radius.", tuple(_CENTRE_AND_SPREAD))]
    return []


def _lid_measures(timed: pd.DataFrame) -> dict[str, float]:
    """Of the time in which the lids could be seen."""
    if not (seen_s := _seconds(timed, _shows_lids(timed))):
        return {}
    status = _own_status(timed)
    blinks = ((status == BLINK) & (status.shift() != BLINK) & (timed["end_s"] > timed["start_s"])).sum()
    closed_s = _seconds(timed, status.isin([BLINK, EYES_CLOSED]))
    return {"blinks_per_min": 60 * blinks / seen_s, "share_eyes_closed": closed_s / seen_s}


def _own_status(timed: pd.DataFrame) -> pd.Series:
    return timed[FACE_STATUS if FACE_STATUS in timed else "status"]


def _shows_lids(timed: pd.DataFrame) -> pd.Series:
    return _own_status(timed).isin([OK, BLINK, EYES_CLOSED])


def _seconds(timed: pd.DataFrame, chosen: pd.Series | bool = True) -> float:
    return float(np.sum(timed["end_s"].to_numpy() - timed["start_s"].to_numpy(), where=np.asarray(chosen)))
