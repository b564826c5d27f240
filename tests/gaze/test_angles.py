import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import drawn, portrait
from dgaze_st.gaze.angles import gaze_angles
from dgaze_st.vision.eyes import measure_eye
from dgaze_st.vision.images import resize
from dgaze_st.vision.observation import FEATURES, observe
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.seats import find_drivers


def angles_of(images, finder, times=1):
    """The photos are taken for one person's, who looks so this many times over."""
    features = [observe(each, find_drivers(each, finder, None)[0], finder).features for each in map(Picture.of, images)]
    angles = gaze_angles(pd.DataFrame(features * times))
    assert set(angles["angle_source"]) == {"landmarks"}
    return angles[["pitch_deg", "yaw_deg"]].to_numpy()


def test_the_scale_of_a_drawn_drivers_angles(finder):
    """Between opposite looks, made by the eyes, by the head, and by both."""
    gazes, shares = [(0, 15), (0, -15), (12, 0), (-12, 0)], (0, 0.5, 1)
    images = [drawn(*gaze, head=(*np.multiply(gaze, share), 0)) for share in shares for gaze in gazes]
    right, left, up, down = angles_of(images + [drawn()] * 3, finder, 20)[:12].reshape(3, 4, 2).swapaxes(0, 1)
    across, upwards = (right - left)[:, 1] / 30, (up - down)[:, 0] / 24
    assert across[0] == pytest.approx(1, abs=0.15)
    assert across[1:] == pytest.approx(1, abs=0.45 if "Mesh" in type(finder).__name__ else 0.15)  # A flat drawn head.
    assert upwards[1:] == pytest.approx(1, abs=0.3)
    assert 0.45 < upwards[0] < 1  # The lids hide most of an eye's rise, so the weight takes its toll.
    assert np.abs((right - left)[:, 0]).max() < 3
    assert np.abs((up - down)[:, 1]).max() < 3


@pytest.mark.parametrize("face", [portrait, lambda: drawn(8, 20, head=(3, 8, 4))], ids=["real", "drawn"])
def test_a_mirror_changes_the_sign_of_yaw_but_not_of_pitch(finder, face):
    (plain,), (mirror,) = angles_of([face()], finder), angles_of([face()[:, ::-1].copy()], finder)
    assert mirror == pytest.approx(plain * (1, -1), abs=3 if face is portrait else 1.5)  # Her glasses add noise.
    assert face is portrait or plain[1] > 10


def test_a_real_face_at_two_sizes(finder):
    large, small = angles_of([resize(portrait(), (1024, 1200))], finder), angles_of([portrait()], finder)
    assert small == pytest.approx(large, abs=3)


def trip(head_deg, eyes_deg, noise_deg=0.0, eye_px=100.0, **columns):
    """Yaws as the cues would show them: a pupil 0.2 and an iris 0.16 of the crop from the eyeball's centre."""
    head, eyes = np.radians(np.broadcast_arrays(head_deg, eyes_deg))
    left, right, pupil = np.radians(np.random.default_rng(0).normal(0, noise_deg, (3, len(head))))
    cues = {
        "pupil_dx": 0.15 * np.sin(head) - 0.2 * np.sin(head + eyes + (left + right) / 2 + pupil),
        "iris_dx": -0.06 * np.sin(head) - 0.16 * (eyes + (left + right) / 2),
        "eyes_apart_dx": -0.2 * (left - right),
    }
    level = {"pupil_dy": -0.05, "eye_openness": -0.9, "iris_dy": -0.03, "lid_gap": 0.3, "status": "ok"}
    return pd.DataFrame(
        dict.fromkeys(FEATURES, 0.0) | cues | level | {"head_yaw_deg": np.degrees(head), "eye_px": eye_px} | columns
    )


GLANCE = np.repeat([0, 1], [300, 100])


def test_eyes_that_are_seen_well_count_in_full():
    yaw = gaze_angles(trip(5 * GLANCE, 15 * GLANCE))["yaw_deg"]
    assert (yaw[0], yaw[399]) == pytest.approx((0, 20), abs=0.3)


def test_eyes_may_stay_on_the_road_while_the_head_turns():
    assert gaze_angles(trip(20 * GLANCE, -20 * GLANCE))["yaw_deg"][399] == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("fault", [{"noise_deg": 25}, {"eye_px": 4}, {"eye_glare": 0.5}], ids=min)
def test_eyes_that_are_seen_badly_add_little_and_say_so(fault):
    clear, poor = gaze_angles(trip(0, 20 * GLANCE)), gaze_angles(trip(0, 20 * GLANCE, **fault))
    assert 0 < poor["yaw_deg"][300:].mean() - poor["yaw_deg"][:300].mean() < 6
    assert poor["uncertainty_deg"].median() > 2 * clear["uncertainty_deg"].median()


@pytest.mark.parametrize("noise_deg", [3, 8, 20])
def test_the_uncertainty_is_about_the_true_error(noise_deg):
    truth = np.repeat(np.random.default_rng(1).normal(0, 10, 200), 10)
    angles = gaze_angles(trip(0, truth, noise_deg))
    assert (angles["yaw_deg"] - truth).std() == pytest.approx(angles["uncertainty_deg"].mean(), rel=0.4)


@given(st.floats(18, 80), st.floats(-60, 60), st.floats(0, 30), st.sampled_from([-1, 1]))
def test_no_eyes_put_a_clear_turn_on_the_other_side(head_deg, eyes_deg, noise_deg, side):
    yaw = gaze_angles(trip(side * head_deg * GLANCE, eyes_deg * GLANCE, noise_deg))["yaw_deg"]
    assert (side * (yaw[300:] - yaw[:300].median()) > -1).all()


def test_nothing_jumps_or_saturates_where_the_head_takes_over():
    head = np.r_[np.zeros(300), np.arange(80)]
    yaw = gaze_angles(trip(head, 8, status=np.where(head > 45, "head_turned", "ok")))["yaw_deg"]
    assert np.diff(yaw[300:]) == pytest.approx(1, abs=0.2)


def test_hidden_eyes_give_the_heads_direction_and_closed_ones_none():
    status = ["ok"] * 300 + ["eyes_hidden"] * 98 + ["blink", "eyes_closed"]
    angles = gaze_angles(trip(10 * GLANCE, 6 + 30 * GLANCE, status=status))
    assert angles["yaw_deg"][350] - angles["yaw_deg"][0] == pytest.approx(10, abs=0.01)
    assert angles["uncertainty_deg"][350] > 9
    assert angles.iloc[-2:, :3].isna().all(axis=None)


def test_a_bare_eye_crop_whose_pupil_is_at_the_images_left_looks_right():
    y, x = np.mgrid[:64, :64]
    eye = np.where(np.hypot(x - 25.1, y - 29.5) < 7, 30, 200).astype(np.uint8)[..., None].repeat(3, axis=2)
    measured = measure_eye(eye)
    assert measured.pupil_dx == pytest.approx(-0.1, abs=0.01)
    angles = gaze_angles(pd.DataFrame([measured._asdict()], columns=FEATURES)).iloc[0]
    assert angles["yaw_deg"] == pytest.approx(21, abs=2)  # A real pupil travels 0.29 of such a crop per sine.
    assert angles["angle_source"] == "eye_crops"


def test_the_users_angles_stand_whatever_we_saw_and_ours_fill_none_of_their_gaps():
    rows = trip(np.full(4, 10), 0, status=["blink", "ok", "ok", "ok"], driver=[*"aaab"])
    rows[["pitch_deg", "yaw_deg"]] = [(1, 2), (np.nan, np.nan), (3, 4), (np.nan, np.nan)]
    angles = gaze_angles(rows)
    np.testing.assert_allclose(angles["yaw_deg"], [2, np.nan, 4, 10], atol=0.01)
    assert list(angles["angle_source"]) == ["table", "", "table", "landmarks"]


def test_l2cs_is_ours_so_it_yields_to_blinks_and_turns():
    rows = trip([0, 0, 0, 60], 0, status=["ok", "ok", "blink", "head_turned"])
    rows = rows.assign(pitch_deg=[1, 1, 9, np.nan], yaw_deg=[5, 5, 9, np.nan], angle_source=["l2cs"] * 3 + [None])
    angles = gaze_angles(rows)
    np.testing.assert_allclose(angles["yaw_deg"], [5, 5, np.nan, 65])
    assert list(angles["angle_source"]) == ["l2cs", "l2cs", "", "l2cs"]
