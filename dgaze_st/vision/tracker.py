"""Finding the driver's face once, and then following it.

Optical flow carries the head from frame to frame, and the landmarks are fitted where it lands. The detector confirms
them, on a thumbnail, whenever the face's looks have changed. Where it cannot, as in a wide turn, the flow alone gives
the head's direction. The whole frame is searched only while the face is unconfirmed, and every two seconds to learn
where other people sit. A face that has only shifted keeps its last landmarks, for a moment.
"""

from dataclasses import replace

import dlib
import numpy as np

from dgaze_st.core.choices import Seat
from dgaze_st.vision.crops import Square
from dgaze_st.vision.detector import find_face_near, find_faces, find_faces_around
from dgaze_st.vision.face import Face, find_driver, fit_face, settle_face
from dgaze_st.vision.head_flow import move_head
from dgaze_st.vision.head_pose import Head
from dgaze_st.vision.landmarks import Landmarks
from dgaze_st.vision.looks import LOOK_PX, likeness, look_of
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.stillness import KeyView

TURN_THAT_HIDES_DEG = 15
"""A turn that explains why the detector or the landmarks fail."""
_UNCHANGED = 0.9
"""Likeness to the last confirmed look above which the detector is not asked again."""
_SAME_PERSON = 0.75
_MOST_DOUBT_IN_A_TURN = 0.024
_BEYOND_DOUBT = 0.014
_SURE = 0.01
_DETECTOR_INTERVAL_S = 0.3
"""While the landmarks are sure, the detector is asked no more often than this."""
_LARGEST_JUMP_DEG = 7.0
_LONGEST_UNCONFIRMED_S = 5.0
_LONGEST_CARRY_S = 0.3
_LONGEST_NEARBY_S = 2.0
"""For this long, the flow is trusted to say where to search."""
_SEARCH_INTERVAL_S = 0.15
_THOROUGH_INTERVAL_S = 1.0
_SMALL_FACE_SHARE = 0.13
"""Of the picture's shorter side."""
_SURVEY_INTERVAL_S = 2.0
_SAME_SEAT_FACES = 0.9
_SAME_SEAT_SIZE_RATIO = 1.5


class DriverTracker:
    """Give it the frames of one clip in order. Without a landmark model it follows the face's box alone."""

    def __init__(self, model: dlib.shape_predictor | None, seat: Seat = Seat.LARGEST) -> None:
        self._model, self._seat = model, seat
        self._previous: tuple[Picture, Face] | None = None
        self._key: tuple[KeyView, Face, Landmarks] | None = None
        """The last fit, if it was trusted."""
        self._seats: list[Square] = []
        """Where the driver was first and last confirmed."""
        self._looks: list[np.ndarray] = []
        """How they looked at first, and when the detector last confirmed them."""
        self._others: list[Square] = []
        self._confirmed_s = self._detected_s = self._searched_s = self._surveyed_s = -np.inf

    @property
    def saw_others(self) -> bool:
        return bool(self._others)

    def update(self, picture: Picture, time_s: float) -> Face | None:
        if carried := self._carry(picture, time_s):
            self._previous = picture, carried
            return carried
        face = self._follow(picture, time_s) if self._seats else self._find_first(picture, time_s)
        self._previous = None if face is None else (picture, face)
        self._key = None
        if face is not None and face.trusted:
            if face.landmarks is not None:
                self._key = KeyView.of(picture, face.landmarks), face, face.landmarks
            box = face.head.box
            look = look_of(picture, box)
            if not self._looks or likeness(look, self._looks[-1]) < _UNCHANGED:
                self._looks[1:] = [look]
            self._seats[1:] = [box]
            self._confirmed_s = time_s
            self._survey(picture, box, time_s)
        return face

    def _find_first(self, picture: Picture, time_s: float) -> Face | None:
        """The search for very small faces is slow, so an empty seat gets it only now and then."""
        if thorough := self._previous is not None or time_s - self._searched_s >= _THOROUGH_INTERVAL_S:
            self._searched_s = time_s
        smallest_px = 0 if thorough else _SMALL_FACE_SHARE * min(picture.width, picture.height)
        return find_driver(picture, self._model, self._seat, smallest_px)

    def _carry(self, picture: Picture, time_s: float) -> Face | None:
        if self._key is None or time_s - self._confirmed_s > _LONGEST_CARRY_S:
            return None
        view, face, landmarks = self._key
        if (shift_px := view.shift_px(picture)) is None:
            return None
        head = replace(face.head, centre_px=face.head.centre_px + shift_px)
        return replace(face, head=head, landmarks=replace(landmarks, points=landmarks.points + shift_px))

    def _follow(self, picture: Picture, time_s: float) -> Face | None:
        head = None
        if self._previous is not None and time_s - self._confirmed_s <= _LONGEST_UNCONFIRMED_S:
            head = move_head(self._previous[0], picture, self._previous[1].head)
        if head is None or self._previous is None:
            return self._recover(picture)
        if (face := self._confirm(picture, head, time_s)) and _believable(face, head):
            return face
        if time_s - self._searched_s >= _SEARCH_INTERVAL_S:
            self._searched_s = time_s
            near = head.box if time_s - self._confirmed_s < _LONGEST_NEARBY_S else None
            if (face := self._recover(picture, near)) and face.trusted and _believable(face, head):
                return face
        return Face(head, None, trusted=False, posed=self._previous[1].posed)

    def _confirm(self, picture: Picture, head: Head, time_s: float) -> Face | None:
        face = fit_face(picture, head.box, self._model)
        box, sure = face.head.box, face.landmarks is not None and face.landmarks.doubt < _SURE
        if sure and time_s - self._detected_s < _DETECTOR_INTERVAL_S:
            return face
        if face.trusted and likeness(look_of(picture, box), self._looks[-1]) >= _UNCHANGED:
            return face
        found = find_face_near(picture, box)
        self._detected_s = time_s if found else -np.inf
        if found is None:
            return None
        if face.landmarks is None:  # Only the detector can correct the drift, but its steps are coarse.
            return fit_face(picture, _between(box, found), None)
        face = face if face.trusted else settle_face(picture, found, self._model)
        return face if face.trusted else None

    def _recover(self, picture: Picture, near: Square | None = None) -> Face | None:
        """Take a face where the driver sat, or one elsewhere that looks like them and is in nobody else's seat."""
        last = self._seats[-1]
        boxes = find_faces_around(picture, near) if near else find_faces(picture, smallest_px=0.7 * last.side)
        for box in sorted(boxes, key=last.distance):
            to_own_seat = min(map(box.distance, self._seats))
            if any(_same_seat(other, box) and box.distance(other) < to_own_seat for other in self._others):
                continue
            face = settle_face(picture, box, self._model)
            box = face.head.box
            look = look_of(picture, box.grown(1.3), round(1.3 * LOOK_PX))
            if any(_same_seat(seat, box) for seat in self._seats) or any(
                likeness(look, known) >= _SAME_PERSON for known in self._looks
            ):
                return face
        return None

    def _survey(self, picture: Picture, driver: Square, time_s: float) -> None:
        if time_s - self._surveyed_s >= _SURVEY_INTERVAL_S:
            self._surveyed_s = time_s
            for box in find_faces(picture, smallest_px=0.7 * driver.side):
                if driver.distance(box) > 0.7 and not any(_same_seat(other, box) for other in self._others):
                    self._others.append(box)


def _believable(face: Face, followed: Head) -> bool:
    """Landmarks that contradict the flow have usually slipped, so they must then be beyond doubt.

    In a turn they slip little by little, back towards a frontal face, so less doubt is allowed there.
    """
    if face.landmarks is None or face.landmarks.doubt < _BEYOND_DOUBT:
        return True
    if abs(followed.pose.yaw_deg) > TURN_THAT_HIDES_DEG and face.landmarks.doubt > _MOST_DOUBT_IN_A_TURN:
        return False
    jump_deg = np.abs(np.subtract(face.head.pose, followed.pose)).max()
    return bool(jump_deg < _LARGEST_JUMP_DEG and abs(face.head.px_per_mm / followed.px_per_mm - 1) < 0.15)


def _between(box: Square, towards: Square) -> Square:
    old, new = (np.array([each.x, each.y, each.side]) for each in (box, towards))
    return Square(*(old + 0.3 * (new - old)).tolist())


def _same_seat(seat: Square, box: Square) -> bool:
    ratio = box.side / seat.side
    return seat.distance(box) < _SAME_SEAT_FACES and 1 / _SAME_SEAT_SIZE_RATIO < ratio < _SAME_SEAT_SIZE_RATIO
