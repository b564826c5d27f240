from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from trip_builders import coded, glances, trained_model

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.errors import UserError
from dgaze_st.trips.areas import read_areas
from dgaze_st.trips.results import Zones
from dgaze_st.trips.timing import cheapest_path, smooth

AHEAD = "road_centre"


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(st.sampled_from(["left", "right", "up", "down"]), st.floats(0.3, 3), st.floats(0.3, 3)), max_size=8
    ),
    st.sampled_from([25, 30, 60]),
    st.integers(0, 999),
)
def test_every_glance_of_0_3_s_is_found_within_two_frames_despite_noise(plan, rate, seed):
    looks = [(AHEAD, 25 * rate)]
    for area, away_s, back_s in plan:
        looks += [(area, np.ceil(away_s * rate)), (AHEAD, np.ceil(back_s * rate))]
    found = glances(coded(*((look, frames / rate) for look, frames in looks), rate=rate, noise_deg=2, seed=seed))
    assert list(found["area"]) == [area for area, _ in looks]
    assert abs(found["last_frame"] + 1 - np.cumsum([frames for _, frames in looks])).max() <= 2


def test_a_look_11_degrees_aside_is_on_the_road():
    looks = [(0, 11), (0, -19), (11, 0), (-11, 15), (0, 22), (-14, 15), (14, -15), (-14, -30)]
    frames = coded((AHEAD, 20), *((look, 1) for look in looks)).frames.iloc[512::25]
    assert list(frames["area"]) == ["road"] * 4 + ["right", "down", "up", "left"]
    assert list(frames["on_road"]) == [True] * 4 + [False] * 4


@pytest.mark.parametrize(
    ("look", "seconds", "uncertainty_deg", "expected"),
    [((0, 23), 0.32, 2, 1), ((0, 23), 0.32, 10, 0), ((0, 23), 2, 10, 1), ((0, 40), 0.32, 10, 1)],
)
def test_the_less_certain_the_frames_the_further_or_longer_a_glance_must_go(look, seconds, uncertainty_deg, expected):
    result = coded((AHEAD, 5), (look, seconds), (AHEAD, 5), uncertainty_deg=uncertainty_deg)
    assert result.summary["off_road_glances"] == expected


@pytest.mark.parametrize(("lost", "seconds"), [("blink", 0.2), ("no_face", 0.6), ("no_face", 1)])
def test_a_short_dropout_does_not_turn_one_long_glance_into_two_short_ones(lost, seconds):
    result = coded((AHEAD, 9), ("down", 1.2), (lost, seconds), ("down", 1.2), (AHEAD, 1))
    away = glances(result).query("not on_road")
    assert away[["duration_s", "bridged_s", "whole"]].to_numpy().tolist() == [
        pytest.approx([2.4 + seconds, seconds, True])
    ]
    assert result.summary["share_long_glances"] == 1
    assert set(result.frames.query("status != 'ok'")["area"]) == {"unknown"}


@pytest.mark.parametrize(("lost", "seconds"), [("no_face", 1.2), ("gap", 0.8), ("gap", 3)])
def test_a_long_loss_or_a_gap_in_the_recording_ends_a_glance_and_is_unknown_time(lost, seconds):
    result = coded((AHEAD, 9), ("down", 1.2), (lost, seconds), ("down", 0.8), (AHEAD, 1))
    assert glances(result).query("not on_road")[["duration_s", "whole"]].to_numpy().tolist() == [
        [1.2, False],
        [0.8, False],
    ]
    expected = {"duration_s": 12 + seconds, "eyes_off_road_s": 2, "share_unknown": seconds / (12 + seconds)}
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("before", "after"), [(AHEAD, AHEAD), ("left", "right")])
def test_a_dropout_that_may_hide_a_look_at_the_road_or_away_from_it_stays_unknown(before, after):
    assert coded((AHEAD, 9), (before, 1), ("no_face", 0.8), (after, 1)).summary["known_s"] == 11


def test_a_dropout_between_the_road_and_a_look_away_counts_as_neither():
    summary = coded((AHEAD, 9), ("blink", 0.2), ("down", 1), (AHEAD, 1)).summary
    assert (summary["eyes_off_road_s"], summary["known_s"]) == (1, 11)


def test_wavering_on_a_border_is_one_glance_off_the_road():
    result = coded((AHEAD, 2), ((-20, -28), 0.4), (AHEAD, 2), noise_deg=2)
    assert list(glances(result)["on_road"]) == [True, False, True]


def test_two_fixations_in_one_glance():
    result = coded((AHEAD, 9), ((0, 25), 0.8), ((0, 35), 1.2), noise_deg=0.7)
    assert len(glances(result)) == 2
    rests = glances(result, "fixation").query("area == 'right'")
    np.testing.assert_allclose(rests[["duration_s", "right_deg"]], [[0.8, 25], [1.2, 35]], atol=0.4)


def test_smoothing_never_reaches_across_a_gap():
    values = np.array([[0.0], [0], [0], [np.nan], [9], [np.nan], [0], [0], [0], [7]])
    times_s = np.append(np.arange(9) / 25, 5)
    np.testing.assert_array_equal(smooth(times_s, values, 20), values)


@given(st.integers(0, 999), st.floats(0, 2))
def test_no_path_between_two_states_is_cheaper_than_the_one_found(seed, price):
    costs = np.random.default_rng(seed).random((7, 2))
    paths = np.array([cheapest_path(costs, np.full(7, price)), *product((0, 1), repeat=7)])
    totals = costs[range(7), paths].sum(axis=1) + price * (np.diff(paths) != 0).sum(axis=1)
    assert totals[0] == pytest.approx(totals.min())


def test_the_users_own_areas_in_degrees_or_pixels(tmp_path):
    # At 90 degrees the focal length is 960 px, so the windscreen's left edge, at x = 400, lies 30.3 degrees aside.
    (tmp_path / "areas.csv").write_text(
        "name,right_min_deg,right_max_deg,up_min_deg,up_max_deg,x_min,x_max,y_min,y_max\n"
        "mirror,10,20,-5,5,,,,\nwindscreen,,,,,400,1500,200,800\n"
    )
    options = {"areas": read_areas(tmp_path / "areas.csv"), "fov_deg": 90}
    found = glances(coded((AHEAD, 9), ((0, 15), 1), ((0, -29), 1), ((0, -32), 1), options=options))
    assert found[["area", "on_road"]].to_numpy().tolist() == [
        *(["windscreen", True], ["mirror", False], ["windscreen", True], ["other", False])
    ]


def test_the_default_road_stays_if_none_of_the_users_areas_is_on_it(tmp_path):
    (tmp_path / "areas.csv").write_text("name,right_min_deg,right_max_deg,up_min_deg,up_max_deg\nmirror,-45,-25,-5,5\n")
    result = coded(
        (AHEAD, 9), ("road", 1), ("left", 1), ("down", 1), options={"areas": read_areas(tmp_path / "areas.csv")}
    )
    assert list(glances(result)["area"]) == [AHEAD, "road", "mirror", "other"]
    assert result.summary["eyes_off_road_s"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,left\na,1\n", "needs the columns"),
        ("name,x_min,x_max,y_min,y_max\na,5,1,0,1\n", "line 2: x_min must be less than x_max"),
        ("name,x_min,x_max,y_min,y_max\na,0,9,0,\n", "line 2: give all four"),
        ("name,x_min,x_max,y_min,y_max,on_road\na,0,9,0,9,maybe\n", "on_road is 'maybe'"),
        ("name,x_min,x_max,y_min,y_max\na,0,9,0,9\nb,9,20,0,9\nTotal,9,29,0,18\n", "line 4: .* total"),
        ("name,x_min,x_max,y_min,y_max\na,0.1,0.5,0.2,0.9\n", "line 2: .* pixels, not shares"),
        ("name,right_min_deg,right_max_deg,up_min_deg,up_max_deg\na,-0.3,0.3,-0.2,0.2\n", "radians"),
        ("name,right_min_deg,right_max_deg,up_min_deg,up_max_deg\na,400,1500,200,800\n", "line 2: .* degrees"),
    ],
)
def test_a_mistake_in_the_areas_is_named(tmp_path, text, message):
    (tmp_path / "areas.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_areas(tmp_path / "areas.csv")


@pytest.mark.parametrize(
    "wrong",
    [
        {"smoothing_s": np.inf},
        {"long_glance_s": np.nan},
        {"longest_gap_s": -1},
        {"road_centre_deg": 0},
        {"road_up_deg": "9"},
    ],
)
def test_a_bad_threshold_is_refused_where_it_is_made(wrong):
    with pytest.raises(UserError, match=next(iter(wrong)).replace("_", ".")):
        Thresholds(**wrong)


def test_learned_zones_are_the_areas_and_the_zone_road_sets_the_forward_direction():
    # The phone is looked at most. The last second is labelled, although no face was found in it.
    zone = pd.Series(["phone"] * 150 + ["road"] * 75 + [None] * 50 + ["mirror"] * 25)
    frames = pd.DataFrame({"zone": zone, "on_road": zone == "road", "confidence": 0.9, "labelled": zone == "mirror"})
    result = coded(("down", 6), (AHEAD, 3), ("no_face", 3), zones=Zones(frames, 0.875, 8))
    assert glances(result)[["area", "duration_s"]].to_numpy().tolist() == [["phone", 6], ["road", 3], ["mirror", 1]]
    np.testing.assert_allclose(result.frames.loc[[0, 200], ["up_deg", "right_deg"]], [[-25, 10], [0, 0]], atol=0.1)
    expected = {"eyes_off_road_s": 7, "percent_road_centre": 30, "zone_accuracy": 0.875, "zone_labels": 8}
    assert {name: result.summary[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert list(result.tables.tidy["by_area"]["area"]) == ["road", "mirror", "phone"]


def test_a_trained_models_zones_are_the_areas_and_a_turn_that_it_cannot_see_comes_from_the_angles():
    model = trained_model()
    zone = ["windscreen"] * 100 + ["radio"] + ["windscreen"] * 99 + ["radio"] * 25 + [None] * 25
    status = ["ok"] * 225 + ["head_turned"] * 25
    result = coded((AHEAD, 8), ("down", 1), ("left", 1), zone=zone, status=status, options={"model": model})
    assert glances(result)[["area", "on_road", "duration_s"]].to_numpy().tolist() == [
        *(["windscreen", True, 8], ["radio", False, 1], ["left", False, 1])
    ]
