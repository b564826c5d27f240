from math import cos, radians, sin

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dgaze_st.core.choices import Forward
from dgaze_st.core.screen import Screen
from dgaze_st.gaze import pog
from dgaze_st.gaze.pog_labels import pog_labels

ORIGIN = pog.Origin(960, 540, 1000)
ANGLES = st.tuples(st.floats(-40, 40), st.floats(-40, 40))


@given(ANGLES)
def test_equation_3_1(angles):
    theta, phi = map(radians, angles)
    about_x = np.array([[1, 0, 0], [0, cos(theta), -sin(theta)], [0, sin(theta), cos(theta)]])
    about_y = np.array([[cos(phi), 0, sin(phi)], [0, 1, 0], [-sin(phi), 0, cos(phi)]])
    np.testing.assert_allclose(pog.rotation_matrix(angles), about_x @ about_y, atol=1e-12)


@given(ANGLES)
def test_looking_ahead_gives_the_origin(angles):
    np.testing.assert_allclose(pog.gaze_point(angles, angles, ORIGIN), (960, 540))


@given(st.tuples(st.floats(-70, 70), st.floats(-70, 70)))
def test_pinhole_angles_undoes_pinhole_point(angles):
    points = pog.pinhole_point([angles], [0, 0], ORIGIN)
    np.testing.assert_allclose(pog.pinhole_angles(points, ORIGIN), [angles], atol=1e-6)


@pytest.mark.parametrize("fov_deg", [40, 65, 120, 160])
def test_half_the_field_of_view_is_the_edge_of_a_pinhole_cameras_image(fov_deg):
    points = pog.pinhole_point(
        [[0, 5 + fov_deg / 2], [0, 5 - fov_deg / 2]], [0, 5], pog.origin_from_camera(Screen(), fov_deg)
    )
    np.testing.assert_allclose(points, [[1920, 540], [0, 540]], atol=1e-6)


def test_equation_3_4_by_hand():
    points = pog.gaze_point([[0, 40], [30, 10], [np.nan, np.nan]], [0, 10], ORIGIN)
    np.testing.assert_allclose(points, [[1460, 540], [960, 40], [np.nan, np.nan]])


def test_the_literal_form_cannot_pass_x_1073():
    yaws = np.column_stack([np.zeros(181), np.arange(-90, 91)])
    points = pog.gaze_point(yaws, [0, 0], pog.literal_origin(Screen()), literal=True)
    assert points[:, 0].max() == pytest.approx(1073.3, abs=0.1)


@pytest.mark.parametrize("count", [300, 3000])
def test_the_forward_angle_is_the_peak_not_the_middle(count):
    rng = np.random.default_rng(0)
    angles = np.vstack(
        [rng.normal((-4, 12), 1.5, (count * 2 // 5, 2)), rng.uniform((0, 15), (30, 60), (count * 3 // 5, 2))]
    )
    np.testing.assert_allclose(pog.forward_angle(angles), (-4, 12), atol=1)


def test_a_second_peak_does_not_pull_the_forward_angle():
    angles = np.random.default_rng(0).normal([(0, 0)] * 600 + [(-20, 25)] * 400, 2)
    np.testing.assert_allclose(pog.forward_angle(angles), (0, 0), atol=0.7)


def test_an_even_spread_has_its_forward_angle_in_the_middle():
    angles = np.random.default_rng(0).uniform(-15, 25, (500, 2))
    np.testing.assert_allclose(pog.forward_angle(angles), (5, 5), atol=3)


def test_the_origin_from_a_camera_of_90_degrees():
    assert pog.origin_from_camera(Screen(1000, 600), 90) == pytest.approx((500, 300, 500))


def test_fitting_finds_the_origin_despite_outliers():
    angles = np.random.default_rng(0).uniform(-20, 20, (100, 2))
    truth = pog.gaze_point(angles, [0, 0], pog.Origin(800, 450, 1700))
    truth[:5] = 0
    assert pog.fit_origin(angles, [0, 0], truth) == pytest.approx((800, 450, 1700), abs=5)


def test_only_the_customized_setting_removes_a_drivers_offset(squares):
    rows = squares.usable_rows()
    shifted = rows.assign(yaw_deg=rows["yaw_deg"] + 10 * (rows["driver"] == "d"))
    moved = {
        each: (pog_labels(shifted, Screen(), each).table["x"] - pog_labels(rows, Screen(), each).table["x"])[
            -20:
        ].median()
        for each in Forward
    }
    assert abs(moved[Forward.CUSTOMIZED]) < 3
    assert moved[Forward.GENERALIZED] > 200


def test_a_mirroring_camera_is_noticed(squares):
    rows = squares.usable_rows()
    plain, mirrored = (pog_labels(each, Screen()) for each in (rows, rows.assign(yaw_deg=-rows["yaw_deg"])))
    assert (plain.mirrored, mirrored.mirrored) == (False, True)
    np.testing.assert_allclose(mirrored.table["x"], plain.table["x"], atol=5)
