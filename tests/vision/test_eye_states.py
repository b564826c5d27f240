from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from builders import DRIVER, drawn, portrait
from dgaze_st.vision.eye_states import judge_eyes
from dgaze_st.vision.observation import FEATURES, observe
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.seats import find_drivers

CLEAR = {"face_x": 1, "eye_px": 50, "eye_detail": 0.05, "eye_shade": 1, "eye_glare": 0}


def trip(lid_gaps, **columns):
    """At 20 frames a second."""
    level = {"head_pitch_deg": 0, "head_yaw_deg": 0, "time_s": np.arange(len(lid_gaps)) / 20, "status": "ok"}
    return pd.DataFrame({"lid_gap": lid_gaps} | CLEAR | level | columns)


@given(st.floats(0.15, 0.45))
def test_lids_are_judged_against_the_persons_own_open_eyes(open_gap):
    shares = [1] * 40 + [0.3] * 10 + [1] * 40 + [0.3] * 11 + [1] * 40 + [0.8] * 5
    expected = ["ok"] * 40 + ["blink"] * 10 + ["ok"] * 40 + ["eyes_closed"] * 11 + ["ok"] * 45
    assert list(judge_eyes(trip(np.multiply(shares, open_gap)))) == expected


def test_one_drivers_narrow_eyes_are_not_held_against_anothers_wide_ones():
    rows = pd.concat([trip([0.4] * 50, driver="a"), trip([0.16] * 20, driver="b")], ignore_index=True)
    assert set(judge_eyes(rows)) == {"ok"}


def test_a_flicker_does_not_cut_a_long_closure_into_blinks():
    assert judge_eyes(trip([0.3] * 60 + [0.1] * 8 + [0.25] + [0.1] * 8)).value_counts()["eyes_closed"] == 16


def test_a_driver_who_sleeps_throughout_is_not_taken_to_have_narrow_eyes():
    assert set(judge_eyes(trip([0.06] * 100))) == {"eyes_closed"}


@pytest.mark.parametrize(("share", "pitch_deg"), [(0.62, 0), (0.5, -30)])
def test_a_long_look_down_is_no_closure(share, pitch_deg):
    rows = trip([0.3] * 80 + [0.3 * share] * 30, head_pitch_deg=[0] * 80 + [pitch_deg] * 30)
    assert set(judge_eyes(rows)) == {"ok"}


def test_a_squint_is_no_string_of_blinks():
    shares = [1] * 100 + [0.75, 0.75, 0.75, 0.75, 0.6] * 8 + [0.2] * 3 + [1] * 50
    assert judge_eyes(trip(np.multiply(shares, 0.3))).value_counts()["blink"] == 3


def test_a_passing_reflection_does_not_show_the_eyes_behind_sunglasses():
    detail = [0.01] * 20 + [0.08] * 2 + [0.01] * 20 + [0.05] * 40
    rows = trip([0.1] * 42 + [0.3] * 40, eye_detail=detail, eye_shade=[0.4] * 42 + [1] * 40)
    assert list(judge_eyes(rows)) == ["eyes_hidden"] * 42 + ["ok"] * 40


def observed(images, finder):
    seen = [observe(each, find_drivers(each, finder, None)[0], finder) for each in map(Picture.of, images)]
    rows = pd.DataFrame([each.features for each in seen], columns=[*FEATURES, "time_s"])
    return rows.assign(status=[each.status for each in seen])


def statuses(images, finder):
    return list(judge_eyes(observed(images, finder)))


def test_a_drawn_drivers_blink(finder):
    frames = observed([drawn(), drawn(lids=0)], finder).iloc[[0] * 50 + [1] * 3 + [0] * 50]
    assert list(judge_eyes(frames.assign(time_s=np.arange(103) / 25))) == ["ok"] * 50 + ["blink"] * 3 + ["ok"] * 50


def test_closed_eyes_in_a_single_photo(mesh):
    assert statuses([drawn(lids=0)], mesh) == ["blink"]


@pytest.mark.parametrize("lens", [(15, 15, 15), (70, 60, 50), (90, 140, 200)], ids=["black", "brown", "mirror"])
def test_sunglasses_on_a_real_face(mesh, lens):
    face = portrait().copy()
    for x in (222, 304):
        cv2.ellipse(face, (x, 192), (38, 30), 0, 0, 360, lens, -1)
    dark = drawn(driver=replace(DRIVER, light=0.3, glasses=True))
    assert statuses([face, portrait(), dark], mesh)[::2] == ["eyes_hidden", "ok"]
    assert statuses([portrait()], mesh) == ["ok"]
