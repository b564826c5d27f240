import numpy as np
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
