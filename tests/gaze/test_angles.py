import numpy as np
import pandas as pd
import pytest

from builders import drawn, portrait
from dgaze_st.gaze.angles import gaze_angles
from dgaze_st.vision.eyes import measure_eye
from dgaze_st.vision.face import find_driver
from dgaze_st.vision.images import resize
from dgaze_st.vision.observation import FEATURES, observe
from dgaze_st.vision.picture import Picture


@pytest.fixture
def angles_of(landmark_model):
    def measure(image):
        features = observe(Picture.of(image), find_driver(Picture.of(image), landmark_model)).features
        return gaze_angles(pd.DataFrame([features], columns=FEATURES)).iloc[0]

    return measure


@pytest.mark.parametrize("share", [0, 0.5, 1], ids=["eyes", "both", "head"])
@pytest.mark.parametrize("gaze", [(0, 15), (0, -15), (12, 0), (-12, 0)])
def test_angles_follow_a_drawn_driver(angles_of, gaze, share):
    turned, ahead = angles_of(drawn(*gaze, head=(*np.multiply(gaze, share), 0))), angles_of(drawn())
    change = [turned[name] - ahead[name] for name in ("pitch_deg", "yaw_deg")]
    assert turned["angle_source"] == "landmarks"
    assert 0.4 < np.dot(change, gaze) / np.dot(gaze, gaze) < 2


def test_a_mirror_changes_the_sign_of_yaw_but_not_of_pitch(angles_of):
    face = drawn(8, 20, head=(3, 8, 4))
    plain, mirror = angles_of(face), angles_of(face[:, ::-1].copy())
    assert plain["yaw_deg"] > 10
    assert mirror["yaw_deg"] == pytest.approx(-plain["yaw_deg"], abs=1.5)
    assert mirror["pitch_deg"] == pytest.approx(plain["pitch_deg"], abs=1.5)


def test_a_real_face_at_two_sizes(angles_of):
    large, small = angles_of(resize(portrait(), (1024, 1200))), angles_of(portrait())
    assert list(small[:2]) == pytest.approx(list(large[:2]), abs=3)


def test_a_bare_eye_crop_whose_pupil_is_at_the_images_left_looks_right():
    y, x = np.mgrid[:64, :64]
    eye = np.where(np.hypot(x - 25.1, y - 29.5) < 7, 30, 200).astype(np.uint8)[..., None].repeat(3, axis=2)
    measured = measure_eye(eye)
    assert measured.pupil_dx == pytest.approx(-0.1, abs=0.01)
    angles = gaze_angles(pd.DataFrame([measured._asdict()], columns=FEATURES)).iloc[0]
    assert angles["yaw_deg"] == pytest.approx(30, abs=3)  # Half of the pupil's radius: sin 30 degrees.
    assert angles["angle_source"] == "eye_crops"


def test_the_tables_own_angles_win():
    rows = pd.DataFrame({"pitch_deg": [1.0, np.nan], "yaw_deg": [2.0, np.nan]}).join(pd.DataFrame(columns=FEATURES))
    rows.loc[0, ["pupil_dx", "pupil_dy", "eye_openness"]] = 0.1
    angles = gaze_angles(rows)
    assert list(angles.iloc[0]) == [1, 2, "table"]
    assert angles.iloc[1, :2].isna().all()
