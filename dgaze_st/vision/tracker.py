"""Finding the driver's face once, and then following it.

Optical flow carries the head from frame to frame, and the landmarks are fitted where it lands. The detector confirms
them, on a thumbnail, whenever the face's looks have changed. Where it cannot, as in a wide turn, the flow alone gives
the head's direction. The whole frame is searched only while the face is unconfirmed, and every two seconds to learn
where other people sit.
"""

from dataclasses import dataclass

import cv2
import dlib
import numpy as np

from dgaze_st.core.choices import Seat
from dgaze_st.vision.crops import Square, crop
from dgaze_st.vision.detector import find_face_near, find_faces
from dgaze_st.vision.head_flow import move_head
from dgaze_st.vision.head_pose import Head
from dgaze_st.vision.images import grey
from dgaze_st.vision.landmarks import Landmarks

TURN_THAT_HIDES_DEG = 15
"""A turn that explains why the detector or the landmarks fail."""
_LOOK_PX = 40
_UNCHANGED = 0.9
"""Likeness to the last confirmed look above which the detector is not asked again."""
_SAME_PERSON = 0.75
_MOST_DOUBT = 0.035
_MOST_DOUBT_IN_A_TURN = 0.024
_BEYOND_DOUBT = 0.014
_LARGEST_JUMP_DEG = 7.0
_LONGEST_UNCONFIRMED_S = 5.0
_SEARCH_INTERVAL_S = 0.15
_SURVEY_INTERVAL_S = 2.0
_SAME_SEAT_FACES = 0.9
_SAME_SEAT_SIZE_RATIO = 1.5


@dataclass(frozen=True, eq=False)
class Face:
    head: Head
    landmarks: Landmarks | None
    trusted: bool
    """The detector sees a face here, and the landmarks, if any, fit it."""
    posed: bool
    """The head's rotation goes back to trusted landmarks."""


def find_driver(image: np.ndarray, model: dlib.shape_predictor | None, seat: Seat = Seat.LARGEST) -> Face | None:
    """The driver in a single picture."""
    boxes = find_faces(image)
    if seat != Seat.LARGEST and boxes:
        side = 1 if seat == Seat.RIGHT else -1
        boxes = find_faces(image, smallest_px=boxes[0].side / 2.5) or boxes
        boxes = [box for box in boxes if side * (box.x / image.shape[1] - 0.5) > -0.1]
        boxes.sort(key=lambda box: -side * box.x)
    return _settle(image, boxes[0], model) if boxes else None


class DriverTracker:
    """Give it the frames of one clip in order. Without a landmark model it follows the face's box alone."""

    def __init__(self, model: dlib.shape_predictor | None, seat: Seat = Seat.LARGEST) -> None:
        self._model, self._seat = model, seat
        self._previous: tuple[np.ndarray, Face] | None = None
        self._seats: list[Square] = []
        """Where the driver was first and last confirmed."""
        self._looks: list[np.ndarray] = []
        """How they looked at first, and when the detector last confirmed them."""
        self._others: list[Square] = []
        self._confirmed_s = self._searched_s = self._surveyed_s = -np.inf

    @property
    def saw_others(self) -> bool:
        return bool(self._others)

    def update(self, image: np.ndarray, time_s: float) -> Face | None:
        face = self._follow(image, time_s) if self._seats else find_driver(image, self._model, self._seat)
        self._previous = None if face is None else (image, face)
        if face is not None and face.trusted:
            box = face.head.box()
            look = _look(image, box)
            if not self._looks or _likeness(look, self._looks[-1]) < _UNCHANGED:
                self._looks[1:] = [look]
            self._seats[1:] = [box]
            self._confirmed_s = time_s
            self._survey(image, box, time_s)
        return face

    def _follow(self, image: np.ndarray, time_s: float) -> Face | None:
        head = None
        if self._previous is not None and time_s - self._confirmed_s <= _LONGEST_UNCONFIRMED_S:
            head = move_head(self._previous[0], image, self._previous[1].head)
        if head is None or self._previous is None:
            return self._recover(image)
        if (face := self._confirm(image, head)) and _believable(face, head):
            return face
        if time_s - self._searched_s >= _SEARCH_INTERVAL_S:
            self._searched_s = time_s
            if (face := self._recover(image)) and face.trusted and _believable(face, head):
                return face
        return Face(head, None, trusted=False, posed=self._previous[1].posed)

    def _confirm(self, image: np.ndarray, head: Head) -> Face | None:
        face = _fit(image, head.box(), self._model)
        box = face.head.box()
        if face.trusted and _likeness(_look(image, box), self._looks[-1]) >= _UNCHANGED:
            return face
        found = find_face_near(image, box)
        if found is None:
            return None
        if face.landmarks is None:  # Only the detector can correct the drift, but its steps are coarse.
            return _fit(image, _between(box, found), None)
        face = face if face.trusted else _settle(image, found, self._model)
        return face if face.trusted else None

    def _recover(self, image: np.ndarray) -> Face | None:
        """Take a face where the driver sat, or one elsewhere that looks like them and is in nobody else's seat."""
        last = self._seats[-1]
        for box in sorted(find_faces(image, smallest_px=0.7 * last.side), key=last.distance):
            to_own_seat = min(map(box.distance, self._seats))
            if any(_same_seat(other, box) and box.distance(other) < to_own_seat for other in self._others):
                continue
            face = _settle(image, box, self._model)
            box = face.head.box()
            look = _look(image, box.grown(1.3), round(1.3 * _LOOK_PX))
            if any(_same_seat(seat, box) for seat in self._seats) or any(
                _likeness(look, known) >= _SAME_PERSON for known in self._looks
            ):
                return face
        return None

    def _survey(self, image: np.ndarray, driver: Square, time_s: float) -> None:
        if time_s - self._surveyed_s >= _SURVEY_INTERVAL_S:
            self._surveyed_s = time_s
            for box in find_faces(image, smallest_px=0.7 * driver.side):
                if driver.distance(box) > 0.7 and not any(_same_seat(other, box) for other in self._others):
                    self._others.append(box)


def _fit(image: np.ndarray, box: Square, model: dlib.shape_predictor | None, sizes: tuple[float, ...] = (1,)) -> Face:
    if model is None:
        return Face(Head.behind(Square(box.x, box.y, box.side), np.eye(3)), None, trusted=True, posed=False)
    landmarks = Landmarks.fit(model, image, box, sizes)
    trusted = landmarks.doubt <= _MOST_DOUBT
    return Face(Head.from_landmarks(landmarks), landmarks, trusted, posed=trusted)


def _settle(image: np.ndarray, detected: Square, model: dlib.shape_predictor | None) -> Face:
    """Fit twice: the first fit corrects the detector's coarse box and finds the roll."""
    return _fit(image, _fit(image, detected, model).head.box(), model, sizes=(0.92, 1, 1.08))


def _believable(face: Face, followed: Head) -> bool:
    """Landmarks that contradict the flow have usually slipped, so they must then be beyond doubt.

    In a turn they slip little by little, back towards a frontal face, so less doubt is allowed there.
    """
    if face.landmarks is None or face.landmarks.doubt < _BEYOND_DOUBT:
        return True
    if abs(followed.pose().yaw_deg) > TURN_THAT_HIDES_DEG and face.landmarks.doubt > _MOST_DOUBT_IN_A_TURN:
        return False
    jump_deg = np.abs(np.subtract(face.head.pose(), followed.pose())).max()
    return bool(jump_deg < _LARGEST_JUMP_DEG and abs(face.head.px_per_mm / followed.px_per_mm - 1) < 0.15)


def _look(image: np.ndarray, box: Square, size_px: int = _LOOK_PX) -> np.ndarray:
    """A thumbnail with the lighting taken out."""
    pixels = np.log(grey(crop(image, box, size_px)).astype(np.float32) + 8)
    return cv2.GaussianBlur(pixels, (0, 0), 0.8) - cv2.GaussianBlur(pixels, (0, 0), 3.0)


def _likeness(look: np.ndarray, known: np.ndarray) -> float:
    """From -1 to 1, at the best place if `look` is the wider view."""
    return float(cv2.matchTemplate(look, known, cv2.TM_CCOEFF_NORMED).max())


def _between(box: Square, towards: Square) -> Square:
    old, new = (np.array([each.x, each.y, each.side]) for each in (box, towards))
    return Square(*(old + 0.3 * (new - old)).tolist())


def _same_seat(seat: Square, box: Square) -> bool:
    ratio = box.side / seat.side
    return seat.distance(box) < _SAME_SEAT_FACES and 1 / _SAME_SEAT_SIZE_RATIO < ratio < _SAME_SEAT_SIZE_RATIO
