import numpy as np
import pandas as pd
import pytest
from trip_builders import coded, request, scripted, trained_model

from dgaze_st.core.tables import ANGLES
from dgaze_st.trips.forward import forward_direction
from dgaze_st.trips.gaze import with_angles
from dgaze_st.trips.results import MeasuredTrip
from dgaze_st.trips.trip import code_trip
from dgaze_st.vision.observation import FEATURES

AHEAD = "road_centre"
MODEL = trained_model(calibrated=True)


def driving(seconds, by=(0, 0)):
    """Every 5 s, a second at the left mirror. `by` is how far the camera has slipped."""
    return [(by, 4), ((2 + by[0], -35 + by[1]), 1)] * (seconds // 5)


@pytest.mark.parametrize("pile", [0.2, 0.45, 0.7])
def test_a_pile_of_saturated_angles_does_not_capture_the_forward_direction(pile):
    rng = np.random.default_rng(0)
    angles = rng.normal((5, -10), (5, 12), (2000, 2))
    angles[: int(2000 * pile)] = rng.normal((-40, 71.8), 0.1, (int(2000 * pile), 2))
    np.testing.assert_allclose(forward_direction(angles), (5, -10), atol=3)


@pytest.mark.parametrize(("seconds", "expected"), [(2, (0, -5)), (300, (0, -45))])
def test_a_long_look_aside_is_a_glance_in_a_short_clip_but_forward_for_a_camera_at_the_side(seconds, expected):
    angles = np.repeat([(0, -5), (0, -45)], (200, 400), axis=0) + np.random.default_rng(0).normal(0, 2, (600, 2))
    np.testing.assert_allclose(forward_direction(angles, seconds), expected, atol=1)


def test_steady_looks_ahead_past_a_camera_at_the_side_are_no_pile():
    np.testing.assert_allclose(forward_direction(np.repeat([(0, 35.0), (0, 0)], (750, 250), axis=0)), (0, 35), atol=0.1)


def test_forward_is_a_place_that_is_looked_at_not_a_peak_on_each_axis():
    # 60% of the frames are 25 degrees down, but at two places; the road has more than either.
    angles = np.repeat([(0, 0), (-25, -28), (-25, 28)], (400, 300, 300), axis=0)
    angles = angles + np.random.default_rng(0).normal(0, 2, angles.shape)
    np.testing.assert_allclose(forward_direction(angles), (0, 0), atol=1)


@pytest.mark.parametrize(
    ("seconds", "by", "face_px"), [(20, (-6, 24), 160), (20, (6, 0), 60), (60, (-15, 0), 0), (60, (0, 10), 0)]
)
def test_forward_follows_a_camera_that_slips_and_says_so(seconds, by, face_px):
    face_x = np.repeat([320, 320 + face_px], (25 * 90, 25 * seconds))
    result = coded(*driving(90), *driving(seconds, by), noise_deg=2, face_x=face_x)
    assert result.summary["eyes_off_road_s"] == pytest.approx((90 + seconds) / 5, abs=0.5)
    ahead = result.frames.query("on_road").groupby(face_x[result.frames["on_road"]])[["up_deg", "right_deg"]]
    assert abs(ahead.median()).max(axis=None) < 1
    [note] = [note for note in result.notes if "forward direction moved" in note]
    assert float(note.split()[1]) == pytest.approx(90, abs=1.1)


def test_a_models_points_follow_a_slip_and_a_frame_without_one_keeps_its_direction():
    x, face_x = np.repeat([900.0, 1200, np.nan], (1000, 475, 25)), np.repeat([320, 420], (1000, 500))
    looks = [(AHEAD, 40), ((0, 12), 19), ((0, 27), 1)]
    result = coded(*looks, x=x, y=x * 0 + 500, face_x=face_x, options={"model": MODEL})
    np.testing.assert_allclose(
        result.frames.loc[[500, 1200, 1490], ["x", "right_deg"]], [[900, 0], [900, 0], [np.nan, 15]], atol=0.2
    )
    assert not result.summary["recentred"]


@pytest.mark.parametrize("fov_deg", [65, 120])
def test_a_model_that_always_points_at_the_road_hides_no_glance_away_from_it(fov_deg):
    looks = [(AHEAD, 9), ("road", 1), ("right", 1), ((-17, 0), 1)]
    frames = coded(*looks, x=900.0, y=500.0, options={"model": MODEL, "fov_deg": fov_deg}).frames
    assert list(frames["area"][237::25]) == [AHEAD, "right", "down"]


@pytest.mark.parametrize("lean_px", [0, 80])
@pytest.mark.parametrize("afterwards_s", [0, 60])
def test_a_long_task_is_no_slip_even_with_a_lean(lean_px, afterwards_s):
    task = [((-18, 10), 3), (AHEAD, 1)] * 15
    face_x = np.repeat([320, 320 + lean_px, 320], (25 * 120, 25 * 60, 25 * afterwards_s))
    result = coded(*driving(120), *task, *driving(afterwards_s), noise_deg=2, face_x=face_x)
    assert result.summary["eyes_off_road_s"] == pytest.approx((120 + afterwards_s) / 5 + 45, abs=1)
    assert not result.notes


def test_a_long_stare_that_ends_is_no_slip():
    result = coded(*driving(60), ((-18, 10), 40), *driving(60), noise_deg=2)
    assert result.summary["longest_glance_s"] == pytest.approx(41, abs=0.1)


def test_a_wide_camera_maps_by_the_tangent():
    frames = coded((AHEAD, 9), ((0, 60), 1), ((-30, 0), 1), ((0, -100), 1), options={"fov_deg": 120}).frames
    np.testing.assert_allclose(frames.loc[[0, 230, 260], ["x", "y"]], [[960, 540], [1920, 540], [960, 860]], atol=1)
    assert frames["x"][290] < -10_000


def test_our_statuses_never_throw_away_the_users_angles():
    ours = ["ok", "blink", "eyes_closed", "eyes_hidden", "head_turned", "no_face", "unreliable", "damaged"]
    measured = scripted((AHEAD, 16), rate=1, status=ours * 2)
    table = measured.frames.drop(columns=[*ANGLES, "uncertainty_deg", "angle_source"])
    table = table.reindex(columns=table.columns.union(FEATURES))
    given = pd.DataFrame({"pitch_deg": 3.0, "yaw_deg": 10.0 + np.arange(8), "angle_source": "table"}).reindex(range(16))
    frames = code_trip(MeasuredTrip(measured.trip, measured.screen, with_angles(table, given)), request()).frames
    np.testing.assert_array_equal(frames[ANGLES], given[ANGLES])
    assert list(frames["x"].notna()) == list(frames["area"] != "unknown") == [True] * 8 + [False] * 8
    assert list(frames["status"][:11]) == ["ok"] * 8 + ["unreliable", "blink", "eyes_closed"]
    assert list(frames["face_status"]) == ours * 2
