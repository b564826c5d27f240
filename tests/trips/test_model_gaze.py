import numpy as np
import pandas as pd
import pytest
from trip_builders import coded, trained_model

from dgaze_st.core.screen import Screen
from dgaze_st.gaze.calibration import Calibration
from dgaze_st.gaze.camera import describe_camera, describe_ranges, describe_road_camera

AHEAD = "road_centre"
PLACE = {"image_width": 640, "image_height": 480}
HERE = describe_camera(
    pd.DataFrame(
        [{"driver": 1, "face_x": 320, "face_y": 240, "face_side": 150, "head_yaw_deg": 0, "head_pitch_deg": 0}]
    ).assign(**PLACE)
)
ELSEWHERE = HERE | {"the face's place across the picture": [0.1, 0.2]}


def look_aside(model, fov_deg, ahead_px=900.0):
    """The model's point is 280 px to the right for a second: a tangent of 0.1 at a focal length of 2,800."""
    x = np.repeat([ahead_px, ahead_px + 280], (225, 25))
    options = {"model": model, "fov_deg": fov_deg}
    return coded((AHEAD, 9), ((0, 6), 1), x=x, y=500.0, radius_px=50.0, options=options, **PLACE)


@pytest.mark.parametrize(
    ("camera", "estimated", "fov_deg", "x", "tangent", "radius"),
    [
        (HERE, False, None, 1180, 0.1, 50),
        (HERE, False, 90, 996, 0.1, np.nan),
        (HERE, True, 90, 1180, 280 / 960, 50),  # The same rig, whose field of view is only now stated.
        (ELSEWHERE, True, 90, 996, 0.1, np.nan),
        (ELSEWHERE, True, None, 1180, 0.1, np.nan),
    ],
)
def test_a_models_gaze_lands_rightly_on_another_road_camera(camera, estimated, fov_deg, x, tangent, radius):
    model = trained_model(camera=camera, road_camera={"focal_px": 2800, "estimated": estimated})
    found = look_aside(model, fov_deg).frames.loc[240, ["x", "right_deg", "radius_px"]]
    np.testing.assert_allclose(found.astype(float), [x, np.degrees(np.arctan(tangent)), radius], atol=0.5)


def test_recentring_never_undoes_a_calibration():
    plain, calibrated = (
        look_aside(trained_model(calibration, camera=ELSEWHERE), None, ahead_px=1200.0)
        for calibration in (None, Calibration())
    )
    assert (plain.frames["x"][0], calibrated.frames["x"][0]) == (pytest.approx(900, abs=2), 1200)
    assert "would undo the calibration" in calibrated.summary["notes"]


def test_beyond_the_training_data_the_angles_take_over():
    model = trained_model(camera=HERE, ranges={"head_yaw_deg": [-5, 5], "yaw_deg": [-4, 4]})
    head = np.repeat([0, 20], (275, 25))
    looks = [(AHEAD, 9), ((0, 7), 1), ((0, 9), 1), ((0, 3), 1)]
    options = {"model": model, "fov_deg": 90}
    result = coded(*looks, x=900.0, y=500.0, radius_px=50.0, head_yaw_deg=head, options=options, **PLACE)
    found = result.frames.loc[[237, 262, 287]]
    np.testing.assert_allclose(found["x"], 900 + 960 * np.tan(np.radians([0, 9, 3])), atol=3)
    assert list(found["radius_px"].notna()) == [True, False, False]
    assert "In 17% of the frames" in result.summary["notes"]


def test_a_model_no_better_than_the_median_says_so_first():
    assert look_aside(trained_model(warning="No better."), None).notes[0] == "No better."


def test_the_focal_length_is_found_through_noisy_and_biased_angles():
    rng = np.random.default_rng(0)
    tangent, driver = rng.uniform(-0.3, 0.3, 2000), np.arange(2000) % 2
    yaw_deg = np.degrees(np.arctan(tangent + 0.1 * driver + rng.normal(0, 0.15, 2000)))
    rows = pd.DataFrame({"x": 960 + 2800 * tangent, "y": 540.0, "yaw_deg": yaw_deg, "driver": driver})
    found = describe_road_camera(rows, Screen(), None)
    assert found == {"focal_px": pytest.approx(2800, rel=0.05), "estimated": True}
    assert describe_road_camera(rows.assign(yaw_deg=rng.permutation(yaw_deg)), Screen(), None) is None
    ranges = describe_ranges(rows.assign(head_pitch_deg=np.nan, head_yaw_deg=30 * driver), found)
    assert (list(ranges), ranges["head_yaw_deg"]) == (["head_yaw_deg", "pitch_deg", "yaw_deg"], [0, 30])
    assert np.ptp(ranges["yaw_deg"]) == pytest.approx(33.4, abs=2)
