import cv2
import numpy as np
import pytest

from builders import drawn
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.stillness import KeyFace
from dgaze_st.vision.tracker import DriverTracker

IMAGE = drawn()


def moved(right=0.0, down=0.0, roll_deg=0.0):
    matrix = cv2.getRotationMatrix2D((240, 180), roll_deg, 1) + np.array([[0, 0, right], [0, 0, down]])
    return cv2.warpAffine(IMAGE, matrix, IMAGE.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


@pytest.fixture
def face(finder):
    return DriverTracker(finder).update(Picture.of(IMAGE), 0)


def carry(face, image):
    return KeyFace(Picture.of(IMAGE), face.box, face.landmarks).carry(Picture.of(image))


def test_landmarks_go_with_a_face_that_has_shifted(face):
    for shift in np.random.default_rng(0).uniform(-1.5, 1.5, (5, 2)):
        carried = carry(face, moved(*shift))
        np.testing.assert_allclose(carried.landmarks.eye_corners, face.landmarks.eye_corners + shift, atol=0.2)
        np.testing.assert_allclose((carried.box.x - face.box.x, carried.box.y - face.box.y), shift, atol=0.2)


def test_a_face_that_has_moved_far_or_rolled_or_gone_needs_a_fit(face):
    for image in (moved(right=12), moved(roll_deg=4), IMAGE * 0, IMAGE[::-1].copy()):
        assert carry(face, image) is None


@pytest.mark.parametrize("eye", [0, 1])
def test_so_does_a_face_in_which_one_eye_has_moved(face, eye):
    x, y = face.landmarks.eye_corners[eye].mean(axis=0).round().astype(int)
    image, opening = IMAGE.copy(), np.s_[y - 5 : y + 5, x - 10 : x + 10]
    image[opening] = moved(right=2)[opening]
    assert carry(face, image) is None


def test_a_still_face_is_fitted_five_times_a_second(finder, monkeypatch):
    fits, follow, tracker = [], finder.follow, DriverTracker(finder)
    monkeypatch.setattr(finder, "follow", lambda *arguments: fits.append(1) or follow(*arguments))
    assert all(tracker.update(Picture.of(IMAGE), frame / 25).trusted for frame in range(26))
    assert len(fits) == 5
