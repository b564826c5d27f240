"""The thesis's face model: dlib's HOG detector, its 68 landmarks, and the head's pose by `solvePnP`."""

import math
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

import cv2
import dlib
import numpy as np

from dgaze_st.core.errors import UserError
from dgaze_st.vision.crops import Square
from dgaze_st.vision.face import DISTANCE_IN_BOXES, Face, HeadPose, Landmarks
from dgaze_st.vision.picture import Picture

_SEARCH_SIDES_PX = (270, 540, 1080)
"""Shorter sides at which a picture is searched in turn."""
_SEEN_PX = 70
"""The smallest face that the detector sees."""
_LONGEST_PX = 4000
_BORDER_PX = 32
"""Lets the detector see a face that touches the edge, as in a photo cropped to the face."""
_NEARBY_FACE_PX, _NEARBY_PX = 88, 144
_NEARBY_THRESHOLD = -0.2
"""Where a face is known to have been a moment ago, weaker evidence will do."""

_BOX_PX, _PATCH_PX = 160, 224
_BOX = dlib.rectangle(*[(_PATCH_PX - _BOX_PX) // 2] * 2, *[(_PATCH_PX + _BOX_PX) // 2 - 1] * 2)
_MOST_MIRROR_GAP = 0.035
"""How far the fits of a face and of its mirror image may lie apart, as a share of the face's width."""

_INNER = slice(17, 68)
_NOSE_TIP = 30
_EYE_CORNERS = np.array([(42, 45), (36, 39)])
_LIDS = np.array([[(43, 47), (44, 46)], [(37, 41), (38, 40)]])
_LID_GAPS = ((0.06, 0.6), (0, 0.66))
"""As fitted, and as they are: dlib's lids never quite meet."""
# fmt: off
_MIRRORED = [
    *range(16, -1, -1), *range(26, 16, -1), *range(27, 31), *range(35, 30, -1),
    45, 44, 43, 42, 47, 46, 39, 38, 37, 36, 41, 40,
    *range(54, 47, -1), *range(59, 54, -1), *range(64, 59, -1), 67, 66, 65,
]
# fmt: on
"""The landmark that each one becomes in a mirror."""
# A round-figured adult head in millimetres from between the eyes, as the camera sees it: x to the image's right,
# y down, z away. Only landmarks that talking and blinking leave in place.
_HEAD_MM = {
    **{27: (0, 0, -15), 28: (0, 11, -23), 29: (0, 22, -31), 30: (0, 33, -38), 33: (0, 48, -24)},  # Nose.
    **{31: (-13, 44, -16), 35: (13, 44, -16)},  # Nostrils.
    **{36: (-45, 0, 5), 39: (-17, 1, -2), 42: (17, 1, -2), 45: (45, 0, 5)},  # Eye corners.
    **{0: (-72, 3, 68), 1: (-71, 23, 68), 15: (71, 23, 68), 16: (72, 3, 68)},  # Temples.
}
_HEAD_POINTS_MM = np.array(list(_HEAD_MM.values()), float)


class DlibFinder:
    """Without the landmark file it gives boxes alone."""

    knows_faces = False

    def __init__(self, landmark_file: Path | None = None) -> None:
        self._hog = dlib.get_frontal_face_detector()
        self._shapes = _load_shapes(landmark_file) if landmark_file else None

    def upright_log_odds(self, picture: Picture) -> float:
        """The detector sees no other faces."""
        return 2 if self.detect(picture, _SEEN_PX / _SEARCH_SIDES_PX[0] * min(picture.width, picture.height)) else -2

    def detect(self, picture: Picture, smallest_px: float = 0) -> list[Square]:
        shorter, longer = sorted((picture.height, picture.width))
        sides_px: Sequence[float] = _SEARCH_SIDES_PX
        if smallest_px:
            sides_px = [min(_SEEN_PX * shorter / smallest_px, sides_px[-1], max(shorter, sides_px[0]))]
        faces = []
        for side_px in sides_px:
            scale = min(side_px / shorter, _LONGEST_PX / longer)
            small = picture.grey((max(1, round(picture.width * scale)), max(1, round(picture.height * scale))))
            for found in self._hog(np.pad(small, _BORDER_PX, mode="edge"), 0):
                x, y = (_centre(found) - _BORDER_PX + 0.5) / scale - 0.5
                faces.append(Square(x, y, found.width() / scale))
            if faces or scale >= 1:
                break
        return faces

    def detect_near(self, picture: Picture, expected: Square) -> Square | None:
        window = expected.grown(_NEARBY_PX / _NEARBY_FACE_PX)
        found, _, _ = self._hog.run(picture.grey_crop(window, _NEARBY_PX), 0, _NEARBY_THRESHOLD)
        if not found:
            return None
        x, y = window.to_image(_centre(found[0]), _NEARBY_PX)
        return Square(x, y, found[0].width() * window.side / _NEARBY_PX, window.roll_rad)

    def follow(self, picture: Picture, before: Square) -> Face:
        if self._shapes:
            return self._fit(picture, before)
        if (found := self.detect_near(picture, before)) is None:
            return Face(before, trusted=False)
        old, new = (np.array([each.x, each.y, each.side]) for each in (before, found))
        return Face(Square(*(old + 0.4 * (new - old)).tolist()), trusted=True)  # The detector's steps are coarse.

    def settle(self, picture: Picture, detected: Square) -> Face:
        if self._shapes is None:
            return Face(Square(detected.x, detected.y, detected.side), trusted=True)
        return self._fit(picture, self._fit(picture, detected).box, sizes=(0.92, 1, 1.08))

    settle_in_photo = settle

    def landmarks(self, picture: Picture, face: Face) -> Landmarks | None:
        if (points := face.points) is None:
            return None
        corners = points[_EYE_CORNERS]
        # The camera is taken to be aimed at the face, so that neither the picture's size nor the face's place matters.
        seen = (points[list(_HEAD_MM)] - corners.mean(axis=(0, 1))) / (DISTANCE_IN_BOXES * face.box.side)
        _, turn, _ = cv2.solvePnP(_HEAD_POINTS_MM, seen, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP)
        across, _, backwards = cv2.Rodrigues(turn)[0].T
        lid_gaps = np.interp(_lengths(points[_LIDS]).mean(axis=1) / _lengths(corners), *_LID_GAPS)
        distance_px = float(_lengths(corners.mean(axis=1)))
        return Landmarks(HeadPose.of(across, backwards), corners, distance_px, points[_NOSE_TIP], lid_gaps)

    def _fit(self, picture: Picture, box: Square, sizes: Sequence[float] = (1,)) -> Face:
        """Average the fits of the face and of its mirror image, in the box at each of these relative sizes.

        dlib fits anything and gives no confidence. The two fits agree only on a face.
        """
        fits = np.array([self._fit_both_ways(picture, box.grown(size)) for size in sizes])
        gap = np.linalg.norm(fits[:, 0] - fits[:, 1], axis=2)[:, _INNER].mean() / box.side
        points = fits.mean(axis=(0, 1))
        return Face(_box_of(points), bool(gap <= _MOST_MIRROR_GAP), points)

    def _fit_both_ways(self, picture: Picture, box: Square) -> np.ndarray:
        assert self._shapes
        window = box.grown(_PATCH_PX / _BOX_PX)
        patch = picture.grey_crop(window, _PATCH_PX)
        direct, mirror = (
            np.array([(point.x, point.y) for point in self._shapes(view, _BOX).parts()], float)
            for view in (patch, cv2.flip(patch, 1))
        )
        return window.to_image(np.array([direct, mirror[_MIRRORED] * (-1, 1) + (_PATCH_PX - 1, 0)]), _PATCH_PX)


def _load_shapes(path: Path) -> dlib.shape_predictor:
    try:
        # On Windows dlib cannot open a path with an accent, as many users' folders have, so it gets the bare name.
        with chdir(path.parent):
            return dlib.shape_predictor(path.name)
    except RuntimeError as error:
        raise UserError(f"{path} is not dlib's landmark model, or is cut short or still compressed.") from error


def _box_of(points: np.ndarray) -> Square:
    """Where the detector would put its box on average, without the detector's coarse steps."""
    inner = points[_INNER]
    centre = inner.mean(axis=0)
    radius = math.sqrt(((inner - centre) ** 2).sum(axis=1).mean())
    dx, dy = np.subtract(*points[_EYE_CORNERS].mean(axis=1))
    roll_rad = math.atan2(dy, dx)
    x, y = centre + 0.15 * radius * np.array([-math.sin(roll_rad), math.cos(roll_rad)])
    return Square(float(x), float(y), 3.3 * radius, roll_rad)


def _lengths(pairs: np.ndarray) -> np.ndarray:
    return np.linalg.norm(pairs[..., 0, :] - pairs[..., 1, :], axis=-1)


def _centre(rectangle: dlib.rectangle) -> np.ndarray:
    return np.array([rectangle.left() + rectangle.right(), rectangle.top() + rectangle.bottom()]) / 2
