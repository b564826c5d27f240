import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.core.choices import Thresholds
from dgaze_st.core.errors import UserError
from dgaze_st.gaze.pog import Origin
from dgaze_st.trips.areas import default_areas, own_areas, read_areas
from dgaze_st.trips.glances import find_glances, label_frames
from dgaze_st.trips.summary import summarise_trip
from dgaze_st.trips.timing import smooth

LOOKS = {
    "road_centre": (0, 0),
    "left": (2, -25),
    "right": (0, 15),
    "up": (14, 3),
    "down": (-20, 10),
    None: (np.nan,) * 2,
}


def script(*looks, rate=25, noise_deg=0, seed=0, areas=None):
    """Labelled frames from (look, frames) pairs."""
    directions = np.vstack([np.tile(LOOKS.get(look, look), (frames, 1)) for look, frames in looks]).astype(float)
    rng = np.random.default_rng(seed)
    directions += rng.normal(0, noise_deg, directions.shape)
    directions[rng.random(len(directions)) < 0.01 * bool(noise_deg)] += 25  # Landmarks that slip for a frame.
    frames = pd.DataFrame(directions, columns=["up_deg", "right_deg"]).reset_index(names="frame")
    return label_frames(
        frames.assign(time_s=frames["frame"] / rate, x=0.0, y=0.0), areas or default_areas(8), Thresholds()
    )


def glances(frames, kind="glance"):
    return find_glances(frames, Thresholds()).query("kind == @kind")


@given(
    st.lists(
        st.tuples(st.sampled_from(["left", "right", "up", "down"]), st.floats(0.3, 3), st.floats(0.3, 3)), max_size=8
    ),
    st.sampled_from([25, 30, 60]),
    st.integers(0, 999),
)
def test_every_glance_of_0_3_s_is_found_within_two_frames_despite_noise(plan, rate, seed):
    looks = [("road_centre", rate)]
    for area, away_s, back_s in plan:
        looks += [(area, int(np.ceil(away_s * rate))), ("road_centre", int(np.ceil(back_s * rate)))]
    found = glances(script(*looks, rate=rate, noise_deg=2, seed=seed))
    assert list(found["area"]) == [area for area, _ in looks]
    assert abs(found["last_frame"] + 1 - np.cumsum([frames for _, frames in looks])).max() <= 2


def test_the_summary_worked_by_hand():
    # 20 s: 14 s ahead, 1 s to the right, 3 s away (left, then down), and 2 s with no face.
    ahead = "road_centre"
    frames = script(
        (ahead, 150), ("right", 25), (ahead, 100), ("left", 50), ("down", 25), (ahead, 50), (None, 50), (ahead, 50)
    )
    assert summarise_trip(frames, Thresholds()) == pytest.approx(
        {
            "frames": 500,
            "duration_s": 20,
            "percent_road_centre": 100 * 14 / 18,
            "spread_horizontal_deg": ((15**2 + 2 * 25**2 + 10**2) / 18 - ((15 - 50 + 10) / 18) ** 2) ** 0.5,
            "spread_vertical_deg": ((2 * 2**2 + 20**2) / 18 - ((4 - 20) / 18) ** 2) ** 0.5,
            "eyes_off_road_s": 4,
            "off_road_glances": 2,
            "mean_glance_s": 2,
            "share_long_glances": 0.5,
            "share_unknown": 0.1,
        },
        abs=1e-3,
    )


def test_a_blink_does_not_split_a_glance_but_a_loss_does_and_neither_is_off_the_road():
    frames = script(("down", 30), (None, 5), ("down", 30), (None, 25), ("down", 25))
    assert list(glances(frames)["duration_s"]) == [2.6, 1]
    assert list(frames["area"][30:35]) == ["unknown"] * 5
    assert summarise_trip(frames, Thresholds())["eyes_off_road_s"] == pytest.approx(3.4)


def test_wavering_on_a_border_is_one_glance_off_the_road():
    frames = script(("road_centre", 50), ((-15, -15), 10), ("road_centre", 50), noise_deg=2)
    assert list(glances(frames)["on_road"]) == [True, False, True]


def test_two_fixations_in_one_glance():
    frames = script(((0, 15), 20), ((0, 25), 30), noise_deg=0.7)
    assert len(glances(frames)) == 1
    np.testing.assert_allclose(
        glances(frames, "fixation")[["duration_s", "right_deg"]], [[0.8, 15], [1.2, 25]], atol=0.4
    )


def test_smoothing_never_reaches_across_a_gap():
    values = np.array([[0.0], [0], [0], [np.nan], [9], [np.nan], [0], [0], [0], [7]])
    times_s = np.append(np.arange(9) / 25, 5)
    np.testing.assert_array_equal(smooth(times_s, values, 20), values)


def test_the_users_own_areas_in_degrees_or_pixels(tmp_path):
    (tmp_path / "areas.csv").write_text(
        "name,right_min_deg,right_max_deg,up_min_deg,up_max_deg,x_min,x_max,y_min,y_max\n"
        "mirror,10,20,-5,5,,,,\nwindscreen,,,,,400,1500,200,800\n"
    )
    areas = own_areas(read_areas(tmp_path / "areas.csv"), Origin(960, 540, 1000), 8)
    found = glances(script(("left", 20), ("right", 20), ("down", 20), areas=areas))
    assert found[["area", "on_road"]].to_numpy().tolist() == [["windscreen", True], ["mirror", False], ["other", False]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,left\na,1\n", "needs the columns"),
        ("name,x_min,x_max,y_min,y_max\na,5,1,0,1\n", "line 2: x_min must be less than x_max"),
        ("name,x_min,x_max,y_min,y_max\na,0,1,0,\n", "line 2: give all four"),
        ("name,x_min,x_max,y_min,y_max,on_road\na,0,1,0,1,maybe\n", "on_road is 'maybe'"),
    ],
)
def test_a_mistake_in_the_areas_is_named(tmp_path, text, message):
    (tmp_path / "areas.csv").write_text(text)
    with pytest.raises(UserError, match=message):
        read_areas(tmp_path / "areas.csv")
