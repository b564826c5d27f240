"""From a face in one picture to its crops, its features, and as much of its status as one frame shows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dgaze_st.core.tables import EYE_FEATURES, EYES, HEAD_POSE, OK
from dgaze_st.vision.crops import EYE_PX, FACE_PX, Square, eye_squares, face_square
from dgaze_st.vision.eyes import Visibility, mean_of_eyes, measure_eye, measure_visibility, skin_level
from dgaze_st.vision.face import Face, FaceFinder, Landmarks, camera_direction_deg
from dgaze_st.vision.picture import Picture

NO_FACE = "no_face"
BLINK = "blink"
EYES_CLOSED = "eyes_closed"
"""For longer than a blink."""
EYES_HIDDEN = "eyes_hidden"
"""By sunglasses or glare. The head's direction stands."""
HEAD_TURNED = "head_turned"
"""The head is too far round for the eyes to be read. Its own direction stands."""
HEAD_ONLY = [HEAD_TURNED, EYES_HIDDEN]
UNRELIABLE = "unreliable"
"""The face is followed, but its landmarks cannot be trusted."""
DAMAGED = "damaged"

FACE_BOX, PICTURE_SIZE = ["face_x", "face_y", "face_side"], ["image_width", "image_height"]
FACE_PLACE = [*FACE_BOX, *PICTURE_SIZE]
NOSE_AND_PUPILS = ["nose_x", "nose_y", "left_pupil_x", "left_pupil_y", "right_pupil_x", "right_pupil_y"]
EYE_PLACES = ["left_eye_x", "left_eye_y", "right_eye_x", "right_eye_y"]
PLACES = [*FACE_PLACE, *NOSE_AND_PUPILS, *EYE_PLACES]
"""Pixels on the camera's picture."""
CAMERA_DIRECTION = ["camera_pitch_deg", "camera_yaw_deg"]
IRIS = ["iris_dx", "iris_dy"]
"""As `pupil_dx` and `pupil_dy`, but from the mesh's iris model."""
EYES_APART = ["eyes_apart_dx", "eyes_apart_dy"]
"""The left eye's offset less the right eye's. True eyes move together, so any change in it is noise."""
FEATURES = [
    *(*PLACES, *HEAD_POSE, *CAMERA_DIRECTION, *EYE_FEATURES, *IRIS, *EYES_APART),
    *("lid_gap", "eye_px", *Visibility._fields),
]

WIDE_YAW_DEG, _WIDE_PITCH_DEG = 45, 55
_BOTH_EYES_DEG, _FAR_EYE_HIDDEN_DEG = 10, 35
"""From the second turn on, the far eye's crop holds nose, spectacle rim or background, and only the near is read."""
_SKIN_PX = 24


@dataclass(frozen=True, eq=False)
class Observation:
    status: str
    features: Mapping[str, float] = field(default_factory=dict)
    crops: Mapping[str, np.ndarray] = field(default_factory=dict)
    box: Square | None = None


def observe(picture: Picture, face: Face | None, finder: FaceFinder, with_face_crop: bool = True) -> Observation:
    """Lids and hidden eyes are not judged here, but by `judge_eyes`, which knows the person's other frames."""
    if face is None:
        return Observation(NO_FACE)
    box, width, height = face.box, picture.width, picture.height
    features = dict(zip(FACE_PLACE, (box.x, box.y, box.side, width, height), strict=True))
    crops = {"face": picture.rgb_crop(face_square(box), FACE_PX)} if with_face_crop else {}
    if not face.trusted or (landmarks := face.landmarks or finder.landmarks(picture, face)) is None:
        return Observation(OK if face.trusted else UNRELIABLE, features, crops, box)

    features |= zip(HEAD_POSE, landmarks.pose, strict=True)
    features |= zip(CAMERA_DIRECTION, camera_direction_deg(box, width, height), strict=True)
    features["nose_x"], features["nose_y"] = landmarks.nose
    squares = eye_squares(landmarks.eye_corners.mean(axis=1), landmarks.eye_distance_px)
    eyes = [picture.rgb_crop(square, EYE_PX) for square in squares]
    features |= _eye_features(landmarks, squares, eyes, skin_level(picture.grey_crop(box, _SKIN_PX)))
    turned = abs(landmarks.pose.yaw_deg) > WIDE_YAW_DEG or abs(landmarks.pose.pitch_deg) > _WIDE_PITCH_DEG
    return Observation(HEAD_TURNED if turned else OK, features, crops | dict(zip(EYES, eyes, strict=True)), box)


def _eye_features(
    landmarks: Landmarks, squares: list[Square], crops: list[np.ndarray], skin: float
) -> dict[str, float]:
    turns_deg = (-_FAR_EYE_HIDDEN_DEG, -_BOTH_EYES_DEG, _BOTH_EYES_DEG, _FAR_EYE_HIDDEN_DEG)
    left_share = float(np.interp(landmarks.pose.yaw_deg, turns_deg, (0, 0.5, 0.5, 1)))
    shares = (left_share, 1 - left_share)
    eyes = list(map(measure_eye, crops))
    features = mean_of_eyes(eyes, shares) | mean_of_eyes([measure_visibility(each, skin) for each in crops], shares)
    features |= {"lid_gap": landmarks.lid_gaps @ shares, "eye_px": squares[0].side}
    offsets = np.array(eyes)[:, :2]
    for name, offset, square in zip(("left", "right"), offsets, squares, strict=True):
        features[f"{name}_eye_x"], features[f"{name}_eye_y"] = square.x, square.y
        features[f"{name}_pupil_x"], features[f"{name}_pupil_y"] = square.to_image(offset, 1)
    if landmarks.iris_offsets_px is not None:
        irises = landmarks.iris_offsets_px / squares[0].side
        features |= zip(IRIS, shares @ irises, strict=True)
        offsets = (offsets + irises) / 2
    return features | dict(zip(EYES_APART, offsets[0] - offsets[1], strict=True))
