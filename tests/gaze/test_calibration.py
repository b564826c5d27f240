import numpy as np
import pandas as pd
import pytest

from dgaze_st.core.screen import Screen
from dgaze_st.gaze.calibration import Calibration


def errors(frames, bias_px, drivers=60):
    """The mean error before and after calibrating drivers who have such biases, and noise of 100 px."""
    rng, found = np.random.default_rng(0), []
    for _ in range(drivers):
        truth = rng.uniform((0, 0), (1920, 1080), (frames + 100, 2))
        predicted = truth + rng.normal(0, bias_px, 2) + rng.normal(0, 100, truth.shape)
        fitted = Calibration.fit(predicted[:frames], truth[:frames], Screen(), usual_mae_px=85)
        found.append([abs(points - truth)[frames:].mean() for points in (predicted, fitted(predicted))])
    return np.mean(found, axis=0)


@pytest.mark.parametrize("frames", [1, 2, 4, 9, 64])
def test_no_number_of_frames_raises_the_error(frames):
    before, after = errors(frames, bias_px=50, drivers=60 if frames < 64 else 10)
    assert after < before


def test_a_moved_camera_is_mended_by_nine_frames():
    before, after = errors(9, bias_px=400, drivers=30)
    assert after < 0.4 * before


def test_many_frames_find_the_gain_despite_wrong_labels():
    predicted = np.random.default_rng(0).uniform((0, 0), (1920, 1080), (256, 2))
    truth = 1.2 * predicted - (150, 30)
    truth[:8] = 0
    fitted = Calibration.fit(predicted, truth, Screen(), usual_mae_px=50)
    np.testing.assert_allclose(fitted(np.array([[200.0, 900]])), [[90, 1050]], atol=12)


def test_a_persons_own_slope_on_the_heads_yaw_is_found_and_the_radius_shrinks():
    rng = np.random.default_rng(0)
    truth, head = rng.uniform((0, 0), (1920, 1080), (9, 2)), np.column_stack([np.linspace(-30, 30, 9), np.zeros(9)])
    predicted = truth - (8, 0) * head + rng.normal(0, 20, truth.shape)
    fitted = Calibration.fit(predicted, truth, Screen(), 80, head)
    assert fitted.head_px_per_deg == pytest.approx((8, 0), abs=1)
    rows = pd.DataFrame({"x": [760.0], "y": 540.0, "radius_px": 100.0, "head_yaw_deg": 25})
    x, _, radius, _ = fitted.correct(rows, rows).iloc[0]
    assert x == pytest.approx(960, abs=30)
    assert 80 < radius < 100


def test_nine_frames_mend_another_cameras_gain_of_a_half():
    truth = np.array([(x, y) for x in (200.0, 960, 1720) for y in (100, 540, 980)])
    predicted = truth / 2 + (700, 630) + np.random.default_rng(0).normal(0, 30, truth.shape)
    for known in (False, True):
        fitted = Calibration.fit(predicted, truth, Screen(), 80, other_camera=known)
        assert abs(fitted(truth / 2 + (700, 630)) - truth).mean() < 70
        assert (fitted.radius_factor is None) == known
