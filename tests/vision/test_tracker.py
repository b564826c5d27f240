from dataclasses import replace

import cv2
import numpy as np
import pytest

from builders import DRIVER, drawn, portrait
from dgaze_st.core.choices import Seat
from dgaze_st.vision.crops import Square
from dgaze_st.vision.face import Face
from dgaze_st.vision.face_models import DLIB_DETECTOR
from dgaze_st.vision.images import resize
from dgaze_st.vision.observation import observe
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.tracker import DriverTracker

PASSENGER = resize(portrait()[40:400, 80:440], (360, 360))


def cabin(driver=True, passenger=False):
    """The driver's face is at x = 240. The passenger's, which is larger, is near x = 660."""
    return np.hstack([drawn() * driver, PASSENGER * passenger])


def places(images, finder, seat=None):
    tracker = DriverTracker(finder, seat)
    faces = [tracker.update(Picture.of(image), number / 5) for number, image in enumerate(images)]
    sides = [
        face and ("left" if face.box.x < 0.57 * image.shape[1] else "right")
        for face, image in zip(faces, images, strict=True)
    ]
    return sides, tracker


def check_that_a_nearer_passenger_is_never_taken(finder):
    alone, other, both = cabin(), cabin(False, True), cabin(True, True)
    found, tracker = places([alone] * 3 + [other] * 2 + [both] * 5 + [other] * 2 + [alone], finder)
    assert found == ["left"] * 3 + [None] * 2 + ["left"] * 5 + [None] * 2 + ["left"]
    assert tracker.saw_others
    assert tracker.question(finished=True) is None


def test_a_nearer_passenger_is_never_taken_for_the_driver(finder):
    check_that_a_nearer_passenger_is_never_taken(finder)


def test_nor_by_the_detector_alone():
    check_that_a_nearer_passenger_is_never_taken(DLIB_DETECTOR.load())


@pytest.mark.parametrize(("seat", "who"), [(Seat.LARGEST, "right"), (Seat.LEFT, "left"), (Seat.RIGHT, "right")])
def test_the_seat_picks_the_driver(finder, seat, who):
    found, tracker = places([cabin(True, True)] * 2, finder, seat)
    assert found == [who] * 2
    assert tracker.question(finished=True) is None


def test_the_driver_is_found_again_after_the_camera_was_moved(finder):
    assert places([cabin(), cabin(False), np.roll(cabin(), 400, axis=1)], finder)[0] == ["left", None, "right"]


def test_the_driver_is_held_when_the_picture_halves(finder):
    whole = resize(cabin(), (1680, 720))
    assert places([whole, whole, cabin(), cabin(), whole], finder)[0] == ["left"] * 5


def test_a_small_face_is_found_in_the_frame_in_which_it_appears(finder):
    image = np.pad(drawn(), ((360, 360), (480, 480), (0, 0)), mode="edge")
    tracker = DriverTracker(finder)
    assert tracker.update(Picture.of(image * 0), 0) is None
    assert tracker.update(Picture.of(image), 0.04).box.x == pytest.approx(720, abs=20)


def test_night_glasses_and_passing_lights(finder):
    tracker, rng = DriverTracker(finder), np.random.default_rng(0)
    for number in range(10):
        lit = replace(DRIVER, glasses=True, light=0.25 + 0.5 * (number % 7 == 0), side_light=np.sin(number))
        image = Picture.of(np.clip(drawn(driver=lit) + rng.normal(0, 2, (360, 480, 1)), 0, 255).astype(np.uint8))
        assert observe(image, tracker.update(image, number / 25), finder).status == "ok"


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


@pytest.mark.parametrize("side", [1, -1])
def test_a_turn_neither_saturates_nor_jumps(mesh, side):
    tracker, yaws = DriverTracker(mesh), np.arange(0, 41, 5)  # Beyond that, the warp folds the face.
    seen = [observe(each, tracker.update(each, at / 25), mesh) for at, each in enumerate(map(turned, side * yaws))]
    measured = side * np.array([each.features["head_yaw_deg"] for each in seen])
    assert (np.diff(measured) > 0).all()
    np.testing.assert_allclose(measured - measured[0], yaws, atol=10)


class Scripted:
    """A face model that sees the boxes that it is told to, so that the rules can be tried on long trips."""

    knows_faces = True

    def __init__(self):
        self.boxes, self.searches = [], 0

    def detect(self, picture, smallest_px=0):
        self.searches += 1
        return self.boxes

    def detect_near(self, picture, expected):
        return next((box for box in self.boxes if expected.distance(box) < 0.5), None)

    def follow(self, picture, before):
        found = self.detect_near(picture, before)
        return Face(found or before, trusted=found is not None)

    settle = follow

    def landmarks(self, picture, face):
        return None

    def play(self, scenes, seat=None):
        """From (seconds, boxes) at 25 frames a second, the last face's box and the tracker."""
        tracker, frame = DriverTracker(self, seat), 0
        for seconds, self.boxes in scenes:
            image = np.zeros((100, 200, 3), np.uint8)
            for box in self.boxes:
                cv2.circle(image, (box.x, box.y), box.side // 2, (40, 40, 40), -1)
            picture = Picture.of(image)
            for _ in range(round(25 * seconds)):
                face, frame = tracker.update(picture, frame / 25), frame + 1
        return face and face.box, tracker


LEFT, MIDDLE, RIGHT = Square(50, 50, 30), Square(100, 50, 30), Square(150, 50, 33)
AT_EDGE, IN_THE_BACK, BEHIND = Square(8, 50, 45), Square(110, 40, 15), Square(170, 50, 23)


@pytest.mark.parametrize(
    ("scenes", "driver"),
    [
        ([(2, [LEFT, RIGHT])], None),
        ([(0.1, [LEFT]), (2, [LEFT, RIGHT])], None),
        ([(1, [RIGHT]), (120, [LEFT, RIGHT])], None),
        ([(30, [LEFT]), (60, [LEFT, RIGHT])], LEFT),
        ([(5, [AT_EDGE, RIGHT])], RIGHT),
        ([(1, [AT_EDGE]), (5, [AT_EDGE, RIGHT])], RIGHT),
        ([(5, [LEFT, IN_THE_BACK])], LEFT),
        ([(5, [MIDDLE, BEHIND])], MIDDLE),
        ([(5, [AT_EDGE])], AT_EDGE),
        ([(5, [AT_EDGE, IN_THE_BACK])], AT_EDGE),
    ],
)
def test_the_user_is_asked_only_if_two_people_could_each_be_the_driver(scenes, driver):
    box, tracker = Scripted().play(scenes)
    assert (box if tracker.question(finished=True) is None else None) == driver


def test_a_long_trip_is_not_read_to_its_end_before_the_question():
    assert Scripted().play([(10, [LEFT, RIGHT])])[1].question(finished=False) is not None


@pytest.mark.parametrize("seat", list(Seat))
@pytest.mark.parametrize("company", [[], [IN_THE_BACK]])
def test_the_seat_changes_nothing_for_a_driver_who_is_alone_in_front(seat, company):
    alone = Square(170, 50, 33)
    assert Scripted().play([(3, [alone, *company])], seat)[0] == alone


def test_a_passenger_who_sat_down_first_is_not_the_driver():
    box, tracker = Scripted().play([(3, [RIGHT]), (3, [LEFT, RIGHT])], Seat.LEFT)
    assert box == LEFT
    assert 3 <= tracker.others_until_s < 5


def test_a_face_at_the_window_does_not_unseat_a_driver_in_the_middle():
    driver = Square(108, 50, 30)
    box, tracker = Scripted().play([(20, [driver]), (5, [driver, LEFT])], Seat.LEFT)
    assert (box, tracker.others_until_s) == (driver, -np.inf)


def test_flickering_light_on_an_empty_seat_does_not_start_a_search_in_every_frame():
    tracker = DriverTracker(finder := Scripted())
    for frame in range(250):
        tracker.update(Picture.of(np.full((100, 200, 3), 50 * (frame % 2), np.uint8)), frame / 25)
    assert 50 <= finder.searches <= 25 + 9 * 10


def test_an_empty_seat_is_searched_less_and_less():
    finder = Scripted()
    assert finder.play([(60, []), (0.5, [LEFT])])[0] == LEFT
    assert finder.searches == pytest.approx(25 + 9 * 5 + 50 * 25 / 12, abs=5)
