"""Which of the people in a picture is the driver, and asking the user where that cannot be told."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from dgaze_st.core.choices import Seat
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import atomic
from dgaze_st.vision.crops import Square
from dgaze_st.vision.face import Face, FaceFinder
from dgaze_st.vision.images import write_image
from dgaze_st.vision.picture import Picture

QUESTION = "who_is_driving.png"
FRONT_ROW = 0.58
"""A face under this share of another's size is in the back."""
_FRONT_ROW_OFF_CENTRE, _AIMED_SHARE = 0.85, 0.2
"""The same, where the other is nearer the picture's middle by this share of its width."""
_NAMED_SEAT = 0.35
"""The same, for someone who sits alone on the side that the user has named."""
_BESIDE_EDGE = 0.4
"""The same, where the other is at the edge, and so nearer the lens."""
MIDDLE = 0.1
"""Someone within this share of the picture's width from its middle may be in either seat."""
_EDGE_FACES = 0.5
_SIDES: dict[Seat | None, int] = {Seat.LEFT: -1, Seat.RIGHT: 1}
_QUESTION_PX = 960
_AMBER = (255, 190, 0)


def at_edge(box: Square, picture: Picture) -> bool:
    """Part of the face lies beyond the picture's left or right."""
    return min(box.x, picture.width - box.x) < _EDGE_FACES * box.side


def towards_seat(box: Square, picture: Picture, seat: Seat | None) -> float:
    """How far the face is from the picture's middle, towards the side that the user has named, in picture widths."""
    return _SIDES.get(seat, 0) * (box.x / picture.width - 0.5)


def possible_drivers(boxes: Sequence[Square], picture: Picture, seat: Seat | None) -> list[Square]:
    """Those who are neither at the edge nor in the back, the likeliest first. Someone who is alone always is one."""
    if not boxes:
        return []
    least_px = _BESIDE_EDGE * max(box.side for box in boxes)
    inside = [box for box in boxes if towards_seat(box, picture, seat) > 0 or not at_edge(box, picture)]
    inside = inside if any(box.side >= least_px for box in inside) else list(boxes)
    largest = max(inside, key=lambda box: box.side)
    front = [box for box in inside if not _in_the_back(box, largest, picture)]
    if seat not in _SIDES:
        return sorted(front, key=lambda box: -box.side)
    if all(towards_seat(box, picture, seat) < -MIDDLE for box in front):
        named = [box for box in inside if towards_seat(box, picture, seat) > 0]
        front += [box for box in named if box.side >= _NAMED_SEAT * largest.side]
    return sorted(front, key=lambda box: (at_edge(box, picture), -towards_seat(box, picture, seat)))


def _in_the_back(box: Square, largest: Square, picture: Picture) -> bool:
    off_centre, largest_off_centre = (abs(each.x / picture.width - 0.5) for each in (box, largest))
    aimed_at_largest = off_centre > largest_off_centre + _AIMED_SHARE
    return box.side < (_FRONT_ROW_OFF_CENTRE if aimed_at_largest else FRONT_ROW) * largest.side


def find_drivers(
    picture: Picture, finder: FaceFinder, seat: Seat | None, smallest_px: float = 0, photo: bool = False
) -> list[Face]:
    """The possible drivers in a single picture, the likeliest first."""
    boxes = finder.detect(picture, smallest_px)
    if len(boxes) == 1 and seat in _SIDES:
        boxes = finder.detect(picture, _NAMED_SEAT * boxes[0].side) or boxes
    faces = [(finder.settle_in_photo if photo else finder.settle)(picture, box) for box in boxes]
    by_box = {face.box: face for face in [face for face in faces if face.trusted] or faces}
    return [by_box[box] for box in possible_drivers(list(by_box), picture, seat)]


def draw_question(picture: Picture, boxes: Sequence[Square]) -> np.ndarray:
    """The picture, with the option that picks each of two people written over them."""
    longer = max(picture.width, picture.height)
    scale = _QUESTION_PX / longer
    image = picture.rgb_crop(Square((longer - 1) / 2, (longer - 1) / 2, longer), _QUESTION_PX)
    image = image[: round(picture.height * scale), : round(picture.width * scale)].copy()
    for seat, box in zip(_SIDES, sorted(boxes[:2], key=lambda box: box.x), strict=True):
        low, high = (np.round((np.array([box.x, box.y]) + sign * box.side / 2) * scale).astype(int) for sign in (-1, 1))
        cv2.rectangle(image, low.tolist(), high.tolist(), _AMBER, 2)
        corner = (int(np.clip(low[0], 0, image.shape[1] - 170)), max(int(low[1]) - 10, 24))
        for colour, thickness in (((0, 0, 0), 5), (_AMBER, 2)):
            cv2.putText(image, f"--seat {seat}", corner, cv2.FONT_HERSHEY_SIMPLEX, 0.8, colour, thickness, cv2.LINE_AA)
    return image


class WhoDrivesError(UserError):
    """Two people could each be the driver."""


def ask_who_drives(name: object, question: np.ndarray, path: Path) -> WhoDrivesError:
    with atomic(path) as partial:
        write_image(partial, question)
    return WhoDrivesError(
        f"Two people in {name} could each be the driver. Look at {path}, and run again with --seat left or "
        "--seat right, as seen in that picture (in a table of trips, the column seat)."
    )
