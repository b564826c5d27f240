import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trip_builders import LOOKS, UNSEEN, coded, glances, request

from dgaze_st.core.errors import UserError
from dgaze_st.dataset.trips import Trip
from dgaze_st.trips.results import Zones
from dgaze_st.trips.segments import read_segments
from dgaze_st.trips.study import failed_trip, write_study
from dgaze_st.trips.summary import MEASURES
from dgaze_st.trips.trip import write_trip_results

AHEAD = "road_centre"
TRIP = Trip("trip", "ana", Path("face.mp4"))
# 40 s. Off the road: 6 to 7 s, and 11 to 14 s. The gaze is not seen from 16 to 18 s, and from 30 to 32 s.
DRIVE = [(AHEAD, 6), ("right", 1), (AHEAD, 4), ("left", 2), ("down", 1), (AHEAD, 2), ("no_face", 2), (AHEAD, 2)]
DRIVE += [("blink", 0.2), (AHEAD, 5.8), ("road", 4), ("eyes_closed", 2), (AHEAD, 8)]


def segments_in(folder, text, trips=(TRIP,)):
    (folder / "segments.csv").write_text(text)
    return read_segments(folder / "segments.csv", trips)


def empty(summary):
    return {name for name in MEASURES if pd.isna(summary[name])}


def test_the_summary_worked_by_hand():
    summary = coded(*DRIVE).summary
    assert {name: summary[name] for name in MEASURES} == pytest.approx(
        {
            "frames": 1000,
            "duration_s": 40,
            "known_s": 36,
            "percent_road_centre": 100 * 28 / 36,
            "spread_horizontal_deg": ((28**2 + 2 * 35**2 + 10**2 + 4 * 14**2) / 36 - (24 / 36) ** 2) ** 0.5,
            "spread_vertical_deg": ((2 * 2**2 + 25**2) / 36 - ((4 - 25) / 36) ** 2) ** 0.5,
            "eyes_off_road_s": 4,
            "percent_off_road": 100 * 4 / 36,
            "off_road_glances": 2,
            "mean_glance_s": 2,
            "longest_glance_s": 3,
            "share_long_glances": 0.5,
            "share_unknown": 4.2 / 40,
            "blinks_per_min": 60 / 38,
            "share_eyes_closed": 2.2 / 38,
            "uncertainty_deg": 2,
        },
        abs=1e-3,
    )
    assert (summary["quality"], summary["notes"]) == ("good", "")


def test_the_tables_by_area_and_of_transitions_worked_by_hand():
    tidy = coded(*DRIVE).tables.tidy
    table = tidy["by_area"].set_index("area")[["glances", "total_s", "mean_s", "longest_s"]].astype(float)
    assert list(table.index) == [AHEAD, "road", "left", "right", "up", "down"]
    np.testing.assert_array_equal(
        table, [[5, 28, 5.6, 8], [1, 4, 4, 4], [1, 2, 2, 2], [1, 1, 1, 1], [0, 0, np.nan, np.nan], [1, 1, 1, 1]]
    )
    assert tidy["transitions"].round(2).to_numpy().tolist() == [
        *(["down", AHEAD, 1, 1], ["left", "down", 1, 1], ["right", AHEAD, 1, 1]),
        *([AHEAD, "left", 1, 0.33], [AHEAD, "right", 1, 0.33], [AHEAD, "road", 1, 0.33]),
    ]


@settings(max_examples=8)
@given(
    st.lists(st.tuples(st.sampled_from([*LOOKS, *UNSEEN, "gap"]), st.floats(0.05, 2)), max_size=15),
    st.floats(40, 41.9),
    st.integers(0, 999),
)
def test_the_figures_agree_with_each_other_and_segments_add_up_to_the_trip(looks, middle_s, seed):
    looks = [(AHEAD, 20), ("no_face", 0.8), (AHEAD, 19.2), *looks, ("left", 1), (AHEAD, 1)]
    end_s = sum(round(25 * seconds) for _, seconds in looks) / 25
    halves = pd.DataFrame({"trip": "trip", "segment": ["a", "b"], "start_s": [0, middle_s], "end_s": [middle_s, end_s]})
    result = coded(*looks, noise_deg=3, seed=seed, options={"segments": halves})
    summary, areas, found = result.summary, result.tables.tidy["by_area"], glances(result)
    for table, column in ((areas, "total_s"), (found, "duration_s")):
        assert table[column].sum() == pytest.approx(summary["known_s"], abs=0.01)
        assert table.query("not on_road")[column].sum() == pytest.approx(summary["eyes_off_road_s"], abs=0.01)
    assert areas["percent"][0] == pytest.approx(summary["percent_road_centre"], abs=0.01)
    assert summary["mean_glance_s"] * summary["off_road_glances"] == pytest.approx(summary["eyes_off_road_s"], abs=0.01)
    assert result.tables.tidy["transitions"].query("from_area == to_area").empty
    unseen_s = summary["duration_s"] - summary["known_s"] + found["bridged_s"].sum()
    assert summary["share_unknown"] * summary["duration_s"] == pytest.approx(unseen_s, abs=0.01)
    for name in ("frames", "duration_s", "known_s"):
        assert result.tables.tidy["segments"][name].sum() == pytest.approx(summary[name], abs=0.01)


FINE = {"percent_road_centre", "spread_horizontal_deg", "spread_vertical_deg"}
DURATIONS = {"mean_glance_s", "longest_glance_s", "share_long_glances"}
OFF_ROAD = {"eyes_off_road_s", "percent_off_road", "off_road_glances", *DURATIONS}
LIDS = {"blinks_per_min", "share_eyes_closed"}
PLAIN = [(AHEAD, 30), ("left", 2), (AHEAD, 8)]


@pytest.mark.parametrize(
    ("looks", "script", "quality", "left_empty", "reason"),
    [
        (PLAIN, {"uncertainty_deg": 9}, "fair", FINE, "uncertain by 9.0 degrees"),
        (PLAIN, {"uncertainty_deg": 20}, "poor", FINE | OFF_ROAD, "uncertain by 20.0 degrees"),
        (PLAIN, {"status": "eyes_hidden"}, "poor", FINE | LIDS, "only turns of the head"),
        ([(AHEAD, 18), ("left", 11), ("down", 11)], {}, "fair", set(), "forward direction may be wrong"),
        ([*PLAIN, ("gap", 200), *PLAIN], {}, "fair", set(), "not seen for 71%"),
        (PLAIN, {"rate": 5}, "fair", {"blinks_per_min"}, "At 5 frames a second"),
        (PLAIN, {"rate": 1}, "poor", {"blinks_per_min", "off_road_glances", *DURATIONS}, "cannot be timed"),
        ([*PLAIN, ("no_face", 60)], {}, "poor", FINE | OFF_ROAD | LIDS, "known for only 40%"),
        ([(AHEAD, 9), ("left", 1), ("no_face", 2)] * 4, {}, "fair", DURATIONS, "the end was not seen"),
    ],
)
def test_what_the_data_cannot_support_is_left_empty_with_the_reason(looks, script, quality, left_empty, reason):
    result = coded(*looks, **script)
    assert (result.summary["quality"], empty(result.summary)) == (quality, left_empty)
    assert reason in result.summary["notes"]
    assert all(name in result.summary["notes"] for name in left_empty)
    unsaid = result.tables.tidy["by_area"].set_index("area")["total_s"].isna()
    assert list(unsaid[[AHEAD, "left"]]) == [name in left_empty for name in ("percent_road_centre", "eyes_off_road_s")]


@pytest.mark.parametrize(
    ("accuracy", "labels", "labelled", "quality"),
    [
        (0.9, 20, False, "good"),
        (0.7, 20, False, "fair"),
        (0.5, 20, False, "poor"),
        (0.5, 20, True, "good"),
        (None, 3, False, "fair"),
        (None, 0, False, "poor"),
    ],
)
def test_the_grade_follows_the_zones_held_out_accuracy(accuracy, labels, labelled, quality):
    frames = pd.DataFrame({"zone": ["road"] * 50, "on_road": True, "confidence": 1.0, "labelled": labelled})
    assert coded((AHEAD, 2), zones=Zones(frames, accuracy, labels)).summary["quality"] == quality


def test_zones_none_of_which_is_the_road_give_times_by_area_but_no_time_off_the_road():
    frames = pd.DataFrame({"zone": ["a"] * 750 + ["b"] * 250, "on_road": False, "confidence": 1.0, "labelled": False})
    result = coded(*PLAIN, zones=Zones(frames, on_road=dict.fromkeys("abc", False)))
    assert empty(result.summary) == {"percent_road_centre", *OFF_ROAD}
    assert result.tables.tidy["by_area"].set_index("area")["total_s"].to_dict() == {"a": 30, "b": 10, "c": 0}


def test_segments_worked_by_hand(tmp_path):
    text = "name,start_s,end_s,level\nradio,0:06.5,0:12.5,hard\nstare,11,14,\nlost,16,18.5,\nradio,33,40.6,easy\n"
    tidy = coded(*DRIVE, options={"segments": segments_in(tmp_path, text)}).tables.tidy
    table = tidy["segments"]
    assert list(table["segment"] + table["level"].fillna("")) == ["radiohard", "stare", "lost", "radioeasy"]
    np.testing.assert_allclose(
        table[["duration_s", "eyes_off_road_s", "off_road_glances", "longest_glance_s", "percent_road_centre"]],
        [[6, 2, 2, 1.5, 100 * 4 / 6], [3, 3, 1, 3, 0], [2.5, *[np.nan] * 4], [7, 0, 0, np.nan, 100]],
        atol=1e-3,
    )
    assert list(table["quality"]) == ["good", "good", "poor", "good"]
    assert list(tidy["segments_by_area"].query("segment == 'stare'")["total_s"]) == [0, 0, 2, 0, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,start_s,end_s,trip\na,5,5,trip\n", "line 2: end_s must come after start_s"),
        ("name,start_s,end_s,trip\na,-1,5,trip\n", "line 2: start_s is before"),
        ("name,start_s,end_s,trip\na,1,,trip\n", "line 2: end_s is empty"),
        ("name,start_s,end_s\na,1,2\n", "needs a column trip"),
        ("name,start_s,end_s,trip\na,1,2,trip\nb,1,2,tirp\n", "line 3: there is no trip 'tirp'"),
        ("name,start_s,end_s,trip\na,1,2,trip\na,1,2,trip\n", "line 3: this segment is given twice"),
        ("name,start_s,end_s,trip\na,0,30000,trip\n", "line 2: .* lasts 2.00 s"),
    ],
)
def test_a_mistake_in_the_segments_is_named(tmp_path, text, message):
    with pytest.raises(UserError, match=message):
        coded((AHEAD, 2), options={"segments": segments_in(tmp_path, text, [TRIP, replace(TRIP, name="other")])})


def test_a_study_pools_its_trips_with_their_own_columns_and_names_stay_text(tmp_path):
    trips = [
        replace(TRIP, name=name, columns={"condition": condition, "notes": "dry"})
        for name, condition in (("=a", "<b>$x^$"), ("b", "phone"), ("c", "phone"))
    ]
    segments = segments_in(tmp_path, "trip,name,start_s,end_s\n=a,<b>$y^$,0,8\nb,talk,0,31\n", trips)
    first, second = (
        coded(*looks, trip=trip, options={"segments": segments})
        for looks, trip in zip((DRIVE, PLAIN), trips, strict=False)
    )
    out = tmp_path / "out"
    write_trip_results(out / "a", first, request())
    write_study(out, [first.tables, second.tables, failed_trip(trips[2], UserError("No video."))], [*map(Path, "abc")])

    summary, areas, found = (pd.read_csv(out / f"{name}.csv") for name in ("summary", "by_area", "glances"))
    assert list(summary["quality"] + summary["trip_notes"]) == ["gooddry", "gooddry", "faileddry"]
    away = areas.query("not on_road").groupby(["trip", "condition"])["total_s"].sum()
    assert away.to_dict() == {("'=a", "<b>$x^$"): 4, ("b", "phone"): 2}
    assert list(found.query("kind == 'glance' and area == 'left'")["start_s"]) == [11, 30]
    assert pd.read_csv(out / "transitions.csv").groupby("trip")["count"].sum().to_dict() == {"'=a": 6, "b": 2}
    assert pd.read_csv(out / "segments.csv").set_index(["trip", "segment"])["eyes_off_road_s"].tolist() == [1, 1]
    study, own = ((folder / "report.html").read_text(encoding="utf-8") for folder in (out, out / "a"))
    assert re.findall("<h2>(By .*?)</h2>", study) == ["By condition", "By segment"]
    assert re.findall('href="(.*?)"', study) == ["a/report.html", "b/report.html"]
    assert "off the road for 4 s of the 36 s" in own
    assert all("&lt;b&gt;" in page and "<b>" not in page for page in (study, own))
