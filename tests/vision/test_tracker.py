from dataclasses import replace

import cv2
import numpy as np
import pytest

from builders import DRIVER, drawn, portrait
from dgaze_st.core.choices import Seat
from dgaze_st.vision.face import find_driver
from dgaze_st.vision.head_flow import move_head
from dgaze_st.vision.images import resize
from dgaze_st.vision.observation import observe
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.tracker import DriverTracker

PASSENGER = resize(portrait()[40:400, 80:440], (360, 360))


def cabin(driver=True, passenger=False):
    """The driver's face is at x = 240. The passenger's, which is larger, is near x = 660."""
    return np.hstack([drawn() * driver, PASSENGER * passenger])


def places(images, model, seat=Seat.LARGEST):
    tracker = DriverTracker(model, seat)
    faces = [tracker.update(Picture.of(image), number / 5) for number, image in enumerate(images)]
    return [face and ("driver" if face.head.box.x < 480 else "passenger") for face in faces], tracker


@pytest.mark.parametrize("with_landmarks", [True, False])
def test_a_nearer_passenger_is_never_taken_for_the_driver(landmark_model, with_landmarks):
    images = [cabin()] * 2 + [cabin(False, True)] * 3 + [cabin(True, True)] * 10 + [cabin(False, True)] * 3 + [cabin()]
    found, tracker = places(images, landmark_model if with_landmarks else None)
    assert found == ["driver"] * 2 + [None] * 3 + ["driver"] * 10 + [None] * 3 + ["driver"]
    assert tracker.saw_others


@pytest.mark.parametrize(
    ("seat", "who"), [(Seat.LARGEST, "passenger"), (Seat.LEFT, "driver"), (Seat.RIGHT, "passenger")]
)
def test_the_seat_picks_the_driver(landmark_model, seat, who):
    assert places([cabin(True, True)] * 2, landmark_model, seat)[0] == [who] * 2


def test_an_empty_drivers_seat_is_not_filled_by_the_passenger(landmark_model):
    assert places([cabin(False, True), cabin(True, True)], landmark_model, Seat.LEFT)[0] == [None, "driver"]


def test_the_driver_is_found_again_after_the_camera_was_moved(landmark_model):
    assert places([cabin(), cabin(False), np.roll(cabin(), 400, axis=1)], landmark_model)[0] == [
        "driver",
        None,
        "passenger",
    ]


def turned(yaw_deg):
    """The portrait, given the depth of a head with a nose, and turned to her right."""
    y, x = np.mgrid[:400, :512].astype(np.float32)
    across, down, turn = (x - 265) / 105, (y - 195) / 150, np.radians(yaw_deg)
    height = 115 * np.sqrt(np.clip(1 - across**2 - down**2, 0, 1)) + 30 * np.exp(
        -((x - 265) ** 2 + (y - 222) ** 2) / 700
    )
    moved = np.where(height > 1, 265 + (x - 265) * np.cos(turn) - height * np.sin(turn), x)
    moved = np.minimum.accumulate(moved[:, ::-1], 1)[:, ::-1] if yaw_deg > 0 else np.maximum.accumulate(moved, 1)
    source = np.array([np.interp(x[0], row, x[0]) for row in moved], np.float32)
    return Picture.of(cv2.remap(portrait(), source, y, cv2.INTER_LINEAR))


@pytest.mark.parametrize("step_deg", [3, -3])
def test_optical_flow_alone_follows_a_turn(landmark_model, step_deg):
    start = head = find_driver(turned(0), landmark_model).head
    for step in range(10):
        head = move_head(turned(step * step_deg), turned((step + 1) * step_deg), head)
    assert head.pose.yaw_deg - start.pose.yaw_deg == pytest.approx(10 * step_deg, rel=0.5)
    assert head.pose.pitch_deg == pytest.approx(start.pose.pitch_deg, abs=8)


def test_a_wide_turn_keeps_the_heads_direction(landmark_model):
    tracker, seen = DriverTracker(landmark_model), []
    for number, yaw in enumerate([*range(0, 64, 3), *range(60, -1, -3)]):
        seen.append(observe(turned(yaw), tracker.update(turned(yaw), number / 25)))
    assert (seen[21].status, seen[-1].status) == ("head_turned", "ok")
    assert seen[21].features["head_yaw_deg"] > 35
    assert abs(seen[-1].features["head_yaw_deg"]) < 8


def test_night_glasses_and_passing_lights(landmark_model):
    tracker, rng = DriverTracker(landmark_model), np.random.default_rng(0)
    for number in range(20):
        lit = replace(DRIVER, glasses=True, light=0.25 + 0.5 * (number % 7 == 0), side_light=np.sin(number))
        image = Picture.of(np.clip(drawn(driver=lit) + rng.normal(0, 2, drawn().shape), 0, 255).astype(np.uint8))
        assert observe(image, tracker.update(image, number / 25)).status == "ok"


def test_a_face_that_only_shifts_keeps_its_landmarks_until_it_blinks(landmark_model):
    def moved(shift, lids=1):
        return Picture.of(cv2.warpAffine(drawn(lids=lids), np.column_stack([np.eye(2), shift]), (480, 360)))

    tracker = DriverTracker(landmark_model)
    first, shifted = tracker.update(moved((0, 0)), 0), tracker.update(moved((2.5, -1.5)), 0.04)
    moves = shifted.landmarks.points - first.landmarks.points
    assert np.ptp(moves, axis=0).max() < 1e-9
    np.testing.assert_allclose(moves[0], (2.5, -1.5), atol=0.3)
    assert tracker.update(moved((2.5, -1.5), lids=0), 0.08).landmarks.lid_gap() < 0.7 * first.landmarks.lid_gap()


def test_a_small_face_is_found_in_the_frame_in_which_it_appears(landmark_model):
    image = np.pad(drawn(), ((360, 360), (480, 480), (0, 0)), mode="edge")
    tracker = DriverTracker(landmark_model)
    assert tracker.update(Picture.of(image * 0), 0) is None
    assert tracker.update(Picture.of(image), 0.04).head.box.x == pytest.approx(720, abs=20)
