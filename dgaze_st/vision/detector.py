"""dlib's built-in HOG face detector, always run on small pictures."""

from functools import cache

import dlib
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.picture import Picture

_SEARCH_SIDES_PX = (270, 540, 1080)
"""Shorter sides at which an image is searched in turn."""
_SEEN_PX = 70
"""The smallest face that dlib sees."""
_LONGEST_PX = 4000
_BORDER_PX = 32
"""Lets the detector see a face that touches the edge, as in a photo cropped to the face."""
_NEARBY_FACE_PX = 88
_NEARBY_PX = 136
_NEARBY_FACES = 0.25
_NEARBY_THRESHOLD = -0.2
"""Where a face is known to have been a moment ago, weaker evidence will do."""


@cache
def _hog() -> dlib.fhog_object_detector:
    return dlib.get_frontal_face_detector()


def find_faces(picture: Picture, smallest_px: float = 0) -> list[Square]:
    """Faces in the whole image, largest first.

    The search is just fine enough to see a face of `smallest_px`. Without that, it grows finer until it finds one.
    """
    shorter, longer = sorted((picture.height, picture.width))
    enough = _SEEN_PX * shorter / smallest_px if smallest_px else 0
    for side_px in (
        [min(enough, _SEARCH_SIDES_PX[-1], max(shorter, _SEARCH_SIDES_PX[0]))] if enough else _SEARCH_SIDES_PX
    ):
        scale = min(side_px / shorter, _LONGEST_PX / longer)
        small = picture.grey((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
        faces = []
        for found in _hog()(np.pad(small, _BORDER_PX, mode="edge"), 0):
            x, y = (_centre(found) - _BORDER_PX + 0.5) / scale - 0.5
            faces.append(Square(x, y, found.width() / scale))
        if faces or scale >= 1:
            break
    return sorted(faces, key=lambda face: -face.side)


def find_faces_around(picture: Picture, expected: Square) -> list[Square]:
    """Faces of about this size, up to half a face away."""
    window, size_px = Square(expected.x, expected.y, 2.2 * expected.side), 208
    found = _hog()(picture.grey_crop(window, size_px), 0)
    return [_on_picture(each, window, size_px) for each in found]


def find_face_near(picture: Picture, expected: Square) -> Square | None:
    """The face at about this place, size and roll, if there is one."""
    window = expected.grown(_NEARBY_PX / _NEARBY_FACE_PX)
    found, _, _ = _hog().run(picture.grey_crop(window, _NEARBY_PX), 0, _NEARBY_THRESHOLD)
    if not found:
        return None
    face = _on_picture(found[0], window, _NEARBY_PX)
    return face if expected.distance(face) < _NEARBY_FACES else None


def _on_picture(found: dlib.rectangle, window: Square, size_px: int) -> Square:
    x, y = window.to_image(_centre(found), size_px)
    return Square(x, y, found.width() * window.side / size_px, window.roll_rad)


def _centre(rectangle: dlib.rectangle) -> np.ndarray:
    return np.array([rectangle.left() + rectangle.right(), rectangle.top() + rectangle.bottom()]) / 2
