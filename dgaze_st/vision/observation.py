"""The face pipeline's last stage: from a found face to its status, crops and features."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from dgaze_st.core.tables import EYE_FEATURES, HEAD_POSE, OK
from dgaze_st.vision.crops import EYE_PX, FACE_PX, eye_squares, face_square
from dgaze_st.vision.eyes import mean_of_eyes, measure_eye
from dgaze_st.vision.face import Face
from dgaze_st.vision.head_pose import camera_direction_deg
from dgaze_st.vision.picture import Picture
from dgaze_st.vision.tracker import TURN_THAT_HIDES_DEG

NO_FACE = "no_face"
BLINK = "blink"
HEAD_TURNED = "head_turned"
"""The head is too far round for the eyes to be read. Its own direction stands."""
UNRELIABLE = "unreliable"
"""The face is followed, but its landmarks cannot be trusted."""
DAMAGED = "damaged"

FEATURES = [
    *("face_x", "face_y", "face_side", "image_width", "image_height"),
    *HEAD_POSE,
    *("camera_pitch_deg", "camera_yaw_deg", "lid_gap", "nose_x", "nose_y"),
    *("left_pupil_x", "left_pupil_y", "right_pupil_x", "right_pupil_y"),
    *EYE_FEATURES,
]

_WIDE_TURN_DEG = 40
_FAR_EYE_HIDDEN_DEG = 22
"""From this turn on, the far eye's crop holds nose, spectacle rim or background, and only the near eye is read."""
_CLOSED_LID_GAP = 0.16
_NOSE_TIP = 30


@dataclass(frozen=True, eq=False)
class Observation:
    status: str
    features: Mapping[str, float] = field(default_factory=dict)
    crops: Mapping[str, np.ndarray] = field(default_factory=dict)


def observe(picture: Picture, face: Face | None, with_face_crop: bool = True) -> Observation:
    if face is None:
        return Observation(NO_FACE)
    height, width = picture.height, picture.width
    box, pose, landmarks = face.head.box, face.head.pose, face.landmarks
    features = {"face_x": box.x, "face_y": box.y, "face_side": box.side, "image_width": width, "image_height": height}
    crops = {"face": picture.rgb_crop(face_square(box), FACE_PX)} if with_face_crop else {}
    if face.posed:
        features |= dict(zip(HEAD_POSE, pose, strict=True))
        features["camera_pitch_deg"], features["camera_yaw_deg"] = camera_direction_deg(box, width, height)
        if max(abs(pose.yaw_deg), abs(pose.pitch_deg)) > (_WIDE_TURN_DEG if face.trusted else TURN_THAT_HIDES_DEG):
            return Observation(HEAD_TURNED, features, crops)
    if landmarks is None or not face.trusted:
        return Observation(OK if face.trusted else UNRELIABLE, features, crops)

    squares = eye_squares(landmarks.eye_centres())
    crops["left_eye"], crops["right_eye"] = (picture.rgb_crop(square, EYE_PX) for square in squares)
    features["nose_x"], features["nose_y"] = landmarks.points[_NOSE_TIP]
    features["lid_gap"] = landmarks.lid_gap()
    if features["lid_gap"] < _CLOSED_LID_GAP:
        return Observation(BLINK, features, crops)

    eyes = [measure_eye(crops[name]) for name in ("left_eye", "right_eye")]
    for name, eye, square in zip(("left", "right"), eyes, squares, strict=True):
        features[f"{name}_pupil_x"], features[f"{name}_pupil_y"] = square.to_image(np.array(eye[:2]), 1)
    left_share = float(np.interp(pose.yaw_deg, (-_FAR_EYE_HIDDEN_DEG, -10, 10, _FAR_EYE_HIDDEN_DEG), (0, 0.5, 0.5, 1)))
    return Observation(OK, features | mean_of_eyes(eyes, (left_share, 1 - left_share)), crops)
