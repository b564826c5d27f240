"""A face in one picture: found, boxed, and given landmarks and a head."""

from dataclasses import dataclass

import dlib
import numpy as np

from dgaze_st.core.choices import Seat
from dgaze_st.vision.crops import Square
from dgaze_st.vision.detector import find_faces
from dgaze_st.vision.head_pose import Head
from dgaze_st.vision.landmarks import Landmarks
from dgaze_st.vision.picture import Picture

_MOST_DOUBT = 0.035


@dataclass(frozen=True, eq=False)
class Face:
    head: Head
    landmarks: Landmarks | None
    trusted: bool
    """The detector sees a face here, and the landmarks, if any, fit it."""
    posed: bool
    """The head's rotation goes back to trusted landmarks."""


def find_driver(
    picture: Picture, model: dlib.shape_predictor | None, seat: Seat = Seat.LARGEST, smallest_px: float = 0
) -> Face | None:
    """The driver in a single picture."""
    boxes = find_faces(picture, smallest_px)
    if seat != Seat.LARGEST and boxes:
        side = 1 if seat == Seat.RIGHT else -1
        boxes = find_faces(picture, smallest_px=boxes[0].side / 2.5) or boxes
        boxes = [box for box in boxes if side * (box.x / picture.width - 0.5) > -0.1]
        boxes.sort(key=lambda box: -side * box.x)
    return settle_face(picture, boxes[0], model) if boxes else None


def fit_face(
    picture: Picture, box: Square, model: dlib.shape_predictor | None, sizes: tuple[float, ...] = (1,)
) -> Face:
    if model is None:
        return Face(Head.behind(Square(box.x, box.y, box.side), np.eye(3)), None, trusted=True, posed=False)
    landmarks = Landmarks.fit(model, picture, box, sizes)
    trusted = landmarks.doubt <= _MOST_DOUBT
    return Face(Head.from_landmarks(landmarks), landmarks, trusted, posed=trusted)


def settle_face(picture: Picture, detected: Square, model: dlib.shape_predictor | None) -> Face:
    """Fit twice: the first fit corrects the detector's coarse box and finds the roll."""
    return fit_face(picture, fit_face(picture, detected, model).head.box, model, sizes=(0.92, 1, 1.08))
