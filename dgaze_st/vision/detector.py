"""dlib's built-in HOG face detector, always run on small pictures."""

from functools import cache

import dlib
import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.picture import Picture

_SEARCH_SIDES_PX = (270, 540, 1080)
"""Shorter sides at which an image is searched in turn. dlib sees faces from about 70 px."""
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

    The search grows finer until it finds a face or, given `smallest_px`, until it would see a face of that size.
    """
    height, width = picture.height, picture.width
    for side_px in _SEARCH_SIDES_PX:
        scale = min(side_px / min(height, width), _LONGEST_PX / max(height, width))
        last = scale >= 1 or side_px == _SEARCH_SIDES_PX[-1]
        if smallest_px and smallest_px * scale < 70 and not last:
            continue
        small = picture.grey((max(1, round(width * scale)), max(1, round(height * scale))))
        padded = np.pad(small, _BORDER_PX, mode="edge")
        faces = []
        for found in _hog()(padded, 0):
            x, y = (_centre(found) - _BORDER_PX + 0.5) / scale - 0.5
            faces.append(Square(x, y, found.width() / scale))
        if faces or smallest_px or last:
            break
    return sorted(faces, key=lambda face: -face.side)


def find_face_near(picture: Picture, expected: Square) -> Square | None:
    """The face at about this place, size and roll, if there is one."""
    window = expected.grown(_NEARBY_PX / _NEARBY_FACE_PX)
    found, _, _ = _hog().run(picture.grey_crop(window, _NEARBY_PX), 0, _NEARBY_THRESHOLD)
    if not found:
        return None
    x, y = window.to_image(_centre(found[0]), _NEARBY_PX)
    face = Square(x, y, found[0].width() * window.side / _NEARBY_PX, expected.roll_rad)
    return face if expected.distance(face) < _NEARBY_FACES else None


def _centre(rectangle: dlib.rectangle) -> np.ndarray:
    return np.array([rectangle.left() + rectangle.right(), rectangle.top() + rectangle.bottom()]) / 2
