"""Google's face mesh: MediaPipe's detector, its 468 points in 3D and its iris model, run by LiteRT."""

import math
from collections.abc import Iterable
from dataclasses import astuple
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from dgaze_st.core.console import quiet_stderr
from dgaze_st.vision.crops import Square
from dgaze_st.vision.eyes import quantile
from dgaze_st.vision.face import Face, HeadPose, Landmarks
from dgaze_st.vision.picture import Picture

_DETECTOR_PX, _MESH_PX, _IRIS_PX = 192, 192, 64
_ANCHORS_PX = (np.mgrid[:48, :48][::-1].reshape(2, -1).T + 0.5) * _DETECTOR_PX / 48 - 0.5
_LEAST_LOGIT, _LEAST_NEARBY_LOGIT = 0.0, -1.0
"""Where a face is known to have been a moment ago, weaker evidence will do."""
_SEEN_SHARE = 0.06
"""The smallest face that the detector sees, as a share of its window."""
_SMALLEST_FACE_PX = 8
_WHOLE, _CLOSER = 1.1, 0.45
"""The detector's windows, as shares of the picture's longer side."""
_NEARBY_BOXES = 3.5
_MESH_BOXES = 1.75
"""The mesh's window, in boxes. That is 1.5 times the face's height, as it was trained."""
_IRIS_EYES = 2.3
_LIT_LEVEL = 150
_LEAST_PRESENCE = -2.0
_SETTLED = 0.06
"""A face that lands farther than this share of its box from where it was expected is fitted again."""
_MOST_FITS = 3
_AT_REST, _MOST_SETTLING_FITS = 0.025, 5
"""The same two, in a photo."""
_FITTED_SHARE = 0.91
"""The usual size of a fitted box, against the detector's."""
_YAW_CUBIC, _PITCH_GAIN, _LEVEL_PITCH_DEG = 1.1e-4, 1.25, 3.5
"""The mesh turns less than the head does: 46 degrees for 60. These were set on eight people of Pointing'04."""

_POINTS = np.array(
    [
        *((263, 33), (362, 133), (454, 234), (356, 127), (323, 93), (345, 116), (300, 70), (358, 129)),
        *((10, 10), (151, 151), (338, 109), (297, 67)),
        *((164, 164), (2, 2), (327, 98), (425, 205)),
        (1, 1),
    ]
)
"""The mesh's points that talking leaves in place, in pairs that mirror each other, the driver's left first."""
_EYE_CORNERS, _SIDES, _FOREHEAD, _UPPER_LIP, _NOSE_TIP = slice(0, 2), slice(0, 8), slice(8, 12), slice(12, 16), 16
_LOWER_LID, _UPPER_LID, _CONTOUR_CORNERS = slice(3, 6), slice(11, 14), [0, 8]
"""Among the iris model's points."""


class _Network:
    def __init__(self, path: Path, lowest_input: float) -> None:
        with quiet_stderr():
            self._interpreter = Interpreter(model_content=path.read_bytes(), num_threads=1)
            self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]
        self._levels = np.linspace(lowest_input, 1, 256, dtype=np.float32)

    def __call__(self, image: np.ndarray) -> list[np.ndarray]:
        self._interpreter.set_tensor(self._input, cv2.LUT(image, self._levels)[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(each)[0] for each in self._outputs]


class MeshFinder:
    knows_faces = True

    def __init__(self, detector: Path, mesh: Path, iris: Path) -> None:
        self._detector, self._mesh, self._iris = _Network(detector, -1), _Network(mesh, 0), _Network(iris, 0)

    def upright_log_odds(self, picture: Picture) -> float:
        found = self._detect_in(picture, _tiles(picture, _WHOLE), _LEAST_NEARBY_LOGIT)
        return max(
            (logit for box, logit in found.items() if abs(box.roll_rad) < math.pi / 4), default=_LEAST_NEARBY_LOGIT
        )

    def detect(self, picture: Picture, smallest_px: float = 0) -> list[Square]:
        faces = self._detect_in(picture, _tiles(picture, _WHOLE), _LEAST_LOGIT)
        seen_px = _SEEN_SHARE * max(picture.width, picture.height)
        if seen_px > _SMALLEST_FACE_PX and (0 < smallest_px < seen_px or not (faces or smallest_px)):
            faces |= self._detect_in(picture, _tiles(picture, _CLOSER), _LEAST_LOGIT)
        return _distinct(faces)

    def detect_near(self, picture: Picture, expected: Square) -> Square | None:
        found = self._detect_in(picture, [expected.grown(_NEARBY_BOXES)], _LEAST_NEARBY_LOGIT)
        return next((each for each in found if expected.distance(each) < 0.7), None)

    def follow(self, picture: Picture, before: Square) -> Face:
        for _ in range(_MOST_FITS):
            face = self._fit(picture, before)
            if not face.trusted or _movement(before, face.box) < _SETTLED:
                break
            before = face.box
        return face

    def settle(self, picture: Picture, detected: Square) -> Face:
        """The box is moved by the face and its mirror image alike, so that little of the detector's own stays in it."""
        box, best = detected, Face(detected, trusted=False)
        for _ in range(2):
            fits = [self._fit(picture, box, mirror) for mirror in (False, True)]
            box = Square(*np.mean([astuple(each.box) for each in fits], axis=0).tolist())
            best = fits[0] if fits[0].trusted else best
        return face if (face := self._fit(picture, box)).trusted else best

    def settle_in_photo(self, picture: Picture, detected: Square) -> Face:
        """It is fitted until its box comes to rest, which takes half as many fits."""
        box, best = detected.grown(_FITTED_SHARE), Face(detected, trusted=False)
        for number in range(_MOST_SETTLING_FITS):
            face = self._fit(picture, box)
            best = face if face.trusted else best
            if _movement(box, face.box) < _AT_REST if face.trusted else number > 0:
                break
            box = face.box
        return best

    def landmarks(self, picture: Picture, face: Face) -> Landmarks | None:
        assert face.fitted_in
        # The mesh leans to one side, by up to ten degrees. The mean with the mirror image's does not, and jitters less.
        mirrored = self._fit(picture, face.fitted_in, mirror=True)
        points = np.array([each.points for each in (face, mirrored) if each.trusted]).mean(axis=0)
        across = _unit(np.subtract(*points[_SIDES].sum(axis=0)))
        down = points[_UPPER_LIP].mean(axis=(0, 1)) - points[_FOREHEAD].mean(axis=(0, 1))
        pitch, yaw, roll = HeadPose.of(across, _unit(np.cross(across, down)))
        pose = HeadPose(_PITCH_GAIN * (pitch - _LEVEL_PITCH_DEG), yaw + _YAW_CUBIC * yaw**3, roll)
        corners = points[_EYE_CORNERS].swapaxes(0, 1)
        widths_px = np.linalg.norm(corners[:, 0] - corners[:, 1], axis=1)
        windows = [
            Square(x, y, _IRIS_EYES * width_px, math.atan2(across[1], across[0]))
            for (x, y, _), width_px in zip(corners.mean(axis=1), widths_px, strict=True)
        ]
        eyes = map(self._eye, [picture] * 2, windows, (True, False), strict=True)
        contours, irises = map(np.array, zip(*eyes, strict=True))
        gaps_px = np.linalg.norm((contours[:, _UPPER_LID] - contours[:, _LOWER_LID]).mean(axis=1), axis=1)
        distance_px = float(np.linalg.norm(np.subtract(*corners.mean(axis=1))))
        # The iris model's corners drift sideways with the iris, and the mesh's own jitter up and down.
        sideways = windows[0].levelled(irises - corners[..., :2].mean(axis=1))[:, 0]
        downwards = windows[0].levelled(irises - contours[:, _CONTOUR_CORNERS].mean(axis=1))[:, 1]
        offsets_px = np.column_stack([sideways, downwards])
        return Landmarks(pose, corners[..., :2], distance_px, points[_NOSE_TIP, 0, :2], gaps_px / widths_px, offsets_px)

    def _detect_in(self, picture: Picture, windows: list[Square], least_logit: float) -> dict[Square, float]:
        """Boxes and their log odds, the most confident first. An anchor gives a centre, a size and both eyes."""
        found = []
        for window in windows:
            boxes, logits = self._detector(_brightened(picture.rgb_crop(window, _DETECTOR_PX)))
            for anchor in np.flatnonzero(logits[:, 0] > least_logit):
                x, y = window.to_image(_ANCHORS_PX[anchor] + boxes[anchor, :2], _DETECTOR_PX)
                dx, dy = boxes[anchor, 6:8] - boxes[anchor, 4:6]
                side = float(boxes[anchor, 2:4].max()) * window.side / _DETECTOR_PX
                if 0 <= x < picture.width and 0 <= y < picture.height and side > 0:
                    found.append((logits[anchor, 0], Square(x, y, side, window.roll_rad + math.atan2(dy, dx))))
        return {box: float(logit) for logit, box in sorted(found, key=lambda each: -each[0])}

    def _fit(self, picture: Picture, box: Square, mirror: bool = False) -> Face:
        window = box.grown(_MESH_BOXES)
        crop = _mesh_crop(picture, window)
        found, presence = self._mesh(cv2.flip(crop, 1) if mirror else crop)
        found = found.reshape(-1, 3)
        flat = _crop_pixels(found, _MESH_PX, mirror)
        pairs = _POINTS[:, ::-1] if mirror else _POINTS
        points = np.dstack([window.to_image(flat[pairs], _MESH_PX), found[pairs, 2] * window.side / _MESH_PX])
        low, high = flat.min(axis=0), flat.max(axis=0)
        x, y = window.to_image((low + high) / 2, _MESH_PX)
        dx, dy, _ = np.subtract(*points[_SIDES].sum(axis=0))
        side = 1.5 * float((high - low).max()) * box.side / _MESH_PX
        return Face(Square(x, y, side, math.atan2(dy, dx)), presence.item() > _LEAST_PRESENCE, points, box)

    def _eye(self, picture: Picture, window: Square, mirror: bool) -> tuple[np.ndarray, np.ndarray]:
        """The lids' contour and the iris's centre. The model knows only the eye on the picture's left."""
        crop = picture.rgb_crop(window, _IRIS_PX)
        contour, iris = self._iris(cv2.flip(crop, 1) if mirror else crop)
        found = np.vstack([contour.reshape(-1, 3)[:16], iris[:3]])
        points = window.to_image(_crop_pixels(found, _IRIS_PX, mirror), _IRIS_PX)
        return points[:-1], points[-1]


def _movement(before: Square, after: Square) -> float:
    return max(before.distance(after), abs(after.side / before.side - 1))


def _crop_pixels(found: np.ndarray, size_px: int, mirror: bool) -> np.ndarray:
    """The models count from the crop's corner, and OpenCV from the middle of its first pixel."""
    return (found[:, :2] * (-1, 1) + (size_px, 0) if mirror else found[:, :2].astype(float)) - 0.5


@lru_cache(1)
def _mesh_crop(picture: Picture, window: Square) -> np.ndarray:
    """The mirror image's fit asks for the same again."""
    return _brightened(picture.rgb_crop(window, _MESH_PX))


def _brightened(crop: np.ndarray) -> np.ndarray:
    """The models miss many faces that are as dark as a cab at night."""
    lit = quantile(crop[48:144:4, 48:144:4, 1], 0.9)
    return crop if lit >= _LIT_LEVEL else cv2.convertScaleAbs(crop, alpha=_LIT_LEVEL / max(lit, _LIT_LEVEL / 4))


def _tiles(picture: Picture, share: float) -> list[Square]:
    """Windows that cover the picture, and overlap by a fifth or more."""
    side_px = share * max(picture.width, picture.height)

    def centres(length_px: int) -> np.ndarray:
        spare_px = max(length_px - side_px, 0)
        return (length_px - 1) / 2 + np.linspace(-0.5, 0.5, math.ceil(spare_px / (0.8 * side_px)) + 1) * spare_px

    return [Square(x, y, side_px) for x in centres(picture.width) for y in centres(picture.height)]


def _distinct(boxes: Iterable[Square]) -> list[Square]:
    """Of the boxes that lie on one face, the first."""
    kept: list[Square] = []
    for box in boxes:
        if all(min(each.distance(box), box.distance(each)) > 0.55 for each in kept):
            kept.append(box)
    return kept


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.linalg.norm(vector)
