"""Finding the driver's face once, and then following that one person, with either face model.

Each frame's face is fitted where the last one was, but one that has only shifted keeps its landmarks for a moment. The
detector confirms it twice a second, and whenever it has jumped or the model is unsure. The whole picture is searched
while the driver is lost, and now and then to learn where other people sit. All that outlasts a lost face is a few boxes
and thumbnails.
"""

import math
from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np

from dgaze_st.core.choices import Seat
from dgaze_st.vision.crops import Square
from dgaze_st.vision.face import Face, FaceFinder
from dgaze_st.vision.occupants import Driver, Occupants, same_seat, same_size
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.seats import (
    FRONT_ROW,
    MIDDLE,
    at_edge,
    draw_question,
    find_drivers,
    possible_drivers,
    towards_seat,
)
from dgaze_st.vision.stillness import KeyFace

_LONGEST_CARRY_S = 0.19
_CONFIRM_INTERVAL_S = 0.5
_LONGEST_UNCONFIRMED_S = 3.0
_JUMP_FACES = 0.25
_JUST_LOST_S = 1.0
"""For this long, every frame is searched where the driver was. The whole picture is searched at intervals, and when
it changes."""
_SEARCH_INTERVAL_S = 0.19
_THOROUGH_INTERVAL_S = 2.0
_EMPTY_SEAT_PATIENCE = 2.5
"""Once the seat has long been empty, both intervals are this many times as long."""
_THUMBNAIL_PX = (32, 24)
_MOVEMENT = 10
"""The change of one of a thumbnail's grey levels."""
_SUDDEN_CHANGE = 6
"""The mean change of a thumbnail's grey levels from one frame to the next."""
_SMALL_FACE_SHARE = 0.13
"""Of the picture's shorter side."""
_SURVEY_INTERVAL_S = 2.0
_STILL_SCENE_S = 10.0
_OPENING_S = 0.3
"""People who are both seen this soon after the first of them were there from the start."""
_ENOUGH_SURVEYS = 10
_STILL_A_FACE, _SAME_APPEARANCE, _UNCHANGED = 0.3, 0.75, 0.85
"""Likenesses to the driver as they were last confirmed."""
_APPEARANCE_PX = 40
_NEW_SEAT_S = 10.0
"""After this long without the driver, the camera or the seat is taken to have moved."""


class DriverTracker:
    """Give it the frames of one clip in order. `seat` is None where the user has not said who drives.

    To start midway through a clip, give it what is `known` of the occupants there, even if that is nothing.
    """

    def __init__(self, finder: FaceFinder, seat: Seat | None = None, known: Occupants | None = None) -> None:
        self._finder, self._seat = finder, seat
        self._first_surveys_s = _SURVEY_INTERVAL_S if known else 0.1
        self._started_s = -math.inf if known else math.inf
        known = deepcopy(known) or Occupants()
        self._driver, self._others, self._size = known.driver, known.others, known.size
        self._box = known.box
        """The driver's, in the frame before."""
        self._key: KeyFace | None = None
        """The last fit, if it was trusted."""
        self._thumbnail = np.zeros(_THUMBNAIL_PX[::-1], np.uint8)
        self._beside: tuple[np.ndarray, float, list[Square]] = self._thumbnail, -math.inf, []
        """The picture in which others were last searched for, its time, and the faces in it."""
        self._question: np.ndarray | None = None
        self._fitted_s = self._confirmed_s = self._surveyed_s = -math.inf
        self._searched_s = self._searched_thoroughly_s = self._changed_s = -math.inf
        self.others_until_s = -math.inf
        """Faces given before this time turned out to be someone else's, who was in view before the driver."""

    @property
    def saw_others(self) -> bool:
        return bool(self._others)

    @property
    def occupants(self) -> Occupants:
        return Occupants(self._driver, self._others, self._box, self._size)

    def question(self, finished: bool) -> np.ndarray | None:
        """A picture to ask the user with, if two people could each be the driver."""
        driver = self._driver
        return (
            self._question if driver and driver.in_doubt and (finished or driver.surveys >= _ENOUGH_SURVEYS) else None
        )

    def update(self, picture: Picture, time_s: float) -> Face | None:
        self._started_s = min(self._started_s, time_s)
        self._rescale(picture)
        key = self._key if time_s - self._fitted_s <= _LONGEST_CARRY_S else None
        face = key.carry(picture) if key else None
        if face is None and self._driver and self._box:
            face = self._follow(picture, self._driver, self._box, time_s)
        if (face is None or not face.trusted) and (found := self._search(picture, time_s)):
            face, self._confirmed_s = found, time_s
        if face is not None and face.trusted:
            face = self._remember(picture, face, time_s)
        self._box = face.box if face else None
        return face if face and face.landmarks else self._make_key(picture, face, time_s)

    def update_beside(self, picture: Picture, time_s: float, driver: Square | None) -> Face | None:
        """The same, where another model has the last word on who the driver is, and has found them in this box."""
        face = self.update(picture, time_s)
        if driver is None:
            return None
        if face and driver.distance(face.box) < 2 * _JUMP_FACES:
            return face
        found = self._finder.detect_near(picture, driver)
        return self._finder.settle(picture, found) if found else None

    def _make_key(self, picture: Picture, face: Face | None, time_s: float) -> Face | None:
        self._key, self._fitted_s = None, time_s
        if face and face.trusted and (landmarks := self._finder.landmarks(picture, face)):
            self._key = KeyFace(picture, face.box, landmarks)
            return replace(face, landmarks=landmarks)
        return face

    def _rescale(self, picture: Picture) -> None:
        """Some recordings change their size midway."""
        (width, height), self._size = self._size, (picture.width, picture.height)
        if self._driver and (width, height) != self._size:
            across, down = picture.width / width, picture.height / height
            for boxes in (self._driver.seats, self._others):
                boxes[:] = [Square(box.x * across, box.y * down, box.side * down, box.roll_rad) for box in boxes]
            self._box, self._key = self._box and self._driver.seats[-1], None

    def _follow(self, picture: Picture, driver: Driver, before: Square, time_s: float) -> Face | None:
        face = self._finder.follow(picture, before)
        steady = face.trusted and before.distance(face.box) < _JUMP_FACES and same_size(before, face.box, 1.2)
        likeness = 1 if self._finder.knows_faces else _likeness(_appearance(picture, face.box), driver.appearances[-1])
        if steady and likeness >= _UNCHANGED and time_s - self._confirmed_s < _CONFIRM_INTERVAL_S:
            return face
        if found := self._finder.detect_near(picture, face.box if steady else before):
            self._confirmed_s = time_s
            agree = steady and found.distance(face.box) < _JUMP_FACES and same_size(found, face.box, 1.4)
            if agree or (not (settled := self._finder.settle(picture, found)).trusted and steady):
                return face
            return settled
        if not face.trusted or not same_seat(before, face.box) or time_s - self._confirmed_s >= _LONGEST_UNCONFIRMED_S:
            return None
        if self._finder.knows_faces:
            return face
        return Face(face.box, trusted=False) if likeness >= _STILL_A_FACE else None

    def _search(self, picture: Picture, time_s: float) -> Face | None:
        driver = self._driver
        before, self._thumbnail = self._thumbnail, picture.grey(_THUMBNAIL_PX)
        lost_s = time_s - (driver.seen_s if driver else self._started_s)
        patience = 1 if lost_s < _NEW_SEAT_S else _EMPTY_SEAT_PATIENCE
        changed = self._searched_s > -math.inf and cv2.absdiff(before, self._thumbnail).mean().item() > _SUDDEN_CHANGE
        if changed and not (driver and lost_s < _JUST_LOST_S):  # Passing lights may change every frame.
            changed = time_s - self._changed_s >= patience * _SEARCH_INTERVAL_S
        self._changed_s = time_s if changed else self._changed_s
        if not (changed or time_s - self._searched_s >= patience * _SEARCH_INTERVAL_S):
            if lost_s >= _JUST_LOST_S:
                return None
            if driver:
                found = self._finder.detect_near(picture, replace(driver.seats[-1], roll_rad=0))
                return self._recognise(picture, driver, [found] if found else [], lost_s)
        self._searched_s = time_s
        smallest_px = 0.7 * driver.seats[-1].side if driver else _SMALL_FACE_SHARE * min(self._size)
        if time_s - self._searched_thoroughly_s >= patience * _THOROUGH_INTERVAL_S or (
            changed and lost_s < _JUST_LOST_S
        ):
            self._searched_thoroughly_s, smallest_px = time_s, smallest_px if lost_s < _NEW_SEAT_S and driver else 0
        if driver is None:
            return next(iter(find_drivers(picture, self._finder, self._seat, smallest_px)), None)
        return self._recognise(picture, driver, self._finder.detect(picture, smallest_px), lost_s)

    def _recognise(self, picture: Picture, driver: Driver, boxes: list[Square], lost_s: float) -> Face | None:
        """Take a face where the driver sat, or one elsewhere that looks like them and is in nobody else's seat."""
        for box in sorted(boxes, key=driver.seats[-1].distance):
            to_own_seat = min(map(box.distance, driver.seats))
            if any(same_seat(other, box) and box.distance(other) < to_own_seat for other in self._others):
                continue
            face = self._finder.settle(picture, box)
            if any(same_seat(seat, face.box) for seat in driver.seats):
                return face
            wider = _appearance(picture, face.box, 1.3)
            likeness = max(_likeness(wider, each) for each in driver.appearances)
            if face.trusted and (likeness >= _SAME_APPEARANCE or lost_s >= _NEW_SEAT_S):
                return face
        return None

    def _remember(self, picture: Picture, face: Face, time_s: float) -> Face:
        if self._driver is None:
            self._driver = Driver(time_s, [face.box], [_appearance(picture, face.box)], time_s)
        driver = self._driver
        driver.seats[1:], driver.seen_s = [face.box], time_s
        if time_s == self._confirmed_s:
            driver.appearances[1:] = [_appearance(picture, face.box)]
        # Surveys come quickly at first, so that a short clip has several.
        if time_s - self._surveyed_s >= min(
            _SURVEY_INTERVAL_S, max(self._first_surveys_s, (time_s - driver.since_s) / 2)
        ):
            self._surveyed_s = time_s
            if better := self._survey(picture, driver, time_s):
                self._others = [each for each in self._others if not same_seat(each, better.box)] + [face.box]
                self._driver, self.others_until_s = None, time_s
                return self._remember(picture, better, time_s)
        return face

    def _survey(self, picture: Picture, driver: Driver, time_s: float) -> Face | None:
        """Note who else is in view. Returns the true driver, if the person who was followed so far is not."""
        box = driver.seats[-1]
        found = self._faces_beside(picture, box, time_s)
        others = {face.box: face for each in found if (face := self._finder.settle(picture, each)).trusted}
        others = {each: face for each, face in others.items() if box.distance(each) > 0.7}
        self._others += [each for each in others if not any(same_seat(known, each) for known in self._others)]
        possible = possible_drivers([box, *others], picture, self._seat)
        opening = time_s - driver.since_s <= _OPENING_S
        driver.surveys += 1
        if rival := next((each for each in possible if each != box), None):
            driver.contested += 1
            driver.contested_at_first |= opening
            if self._question is None and not self._seat:
                self._question = draw_question(picture, [box, rival])
        if (best := possible[0]) == box:
            return None
        at_the_edge = box not in possible and all(at_edge(each, picture) for each in driver.seats)
        wrong_side = all(towards_seat(each, picture, self._seat) < -MIDDLE for each in driver.seats)
        named = towards_seat(best, picture, self._seat) > 0 and (wrong_side or driver.in_doubt)
        return others[best] if at_the_edge or named else None

    def _faces_beside(self, picture: Picture, driver: Square, time_s: float) -> list[Square]:
        """Where nothing has moved but the driver's head, an earlier search still stands."""
        scene, (before, searched_s, found) = picture.grey(_THUMBNAIL_PX), self._beside
        moved = np.argwhere(cv2.absdiff(scene, before) > _MOVEMENT)[:, ::-1] + 0.5
        offsets_px = np.abs(moved * self._size / _THUMBNAIL_PX - (driver.x, driver.y))
        if time_s - searched_s >= _STILL_SCENE_S or (offsets_px > 0.7 * driver.side).any():
            found = self._finder.detect(picture, FRONT_ROW * driver.side)
            self._beside = scene, time_s, found
        return [each for each in found if driver.distance(each) > 0.7]


def _appearance(picture: Picture, box: Square, wider: float = 1) -> np.ndarray:
    """A thumbnail of a face, with the lighting taken out."""
    pixels = np.log(picture.grey_crop(box.grown(wider), round(wider * _APPEARANCE_PX)).astype(np.float32) + 8)
    return cv2.GaussianBlur(pixels, (0, 0), 0.8) - cv2.GaussianBlur(pixels, (0, 0), 3.0)


def _likeness(appearance: np.ndarray, known: np.ndarray) -> float:
    """From -1 to 1, at the best place if `appearance` is the wider view."""
    return float(cv2.matchTemplate(appearance, known, cv2.TM_CCOEFF_NORMED).max())
