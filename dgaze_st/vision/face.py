"""A face in one picture, and the small interface behind which the face models stand."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol, Self

import numpy as np

from dgaze_st.vision.crops import Square
from dgaze_st.vision.picture import Picture

DISTANCE_IN_BOXES = 4.0
"""The driver is taken to sit a little under 60 cm from the camera."""


class HeadPose(NamedTuple):
    """Degrees from the line to the camera: up, to the driver's own right, and clockwise as the camera sees it."""

    pitch_deg: float
    yaw_deg: float
    roll_deg: float

    @classmethod
    def of(cls, across: np.ndarray, backwards: np.ndarray) -> Self:
        """From two of the head's unit axes, with x to the image's right, y down and z away from the camera."""
        pitch, yaw = math.asin(backwards[1]), math.atan2(backwards[0], backwards[2])
        return cls(*map(math.degrees, (pitch, yaw, math.atan2(across[1], math.hypot(across[0], across[2])))))


@dataclass(frozen=True, eq=False)
class Landmarks:
    """What every face model says of a face. Points are pixels on the picture, the driver's left eye first."""

    pose: HeadPose
    eye_corners: np.ndarray
    """(2 eyes, 2 corners, 2)."""
    eye_distance_px: float
    """Between the eyes' centres. It sets the size of their crops."""
    nose: np.ndarray
    lid_gaps: np.ndarray
    """The height of each eye's opening over its width: about 0.3 when open."""
    iris_offsets_px: np.ndarray | None = None
    """From each eye's centre to its iris, along the head's own right and down in the picture, if the model finds it."""


@dataclass(frozen=True, eq=False)
class Face:
    box: Square
    """From the brows to the chin, and turned with the head."""
    trusted: bool
    """The model is confident that this is a face, and that its points lie on it."""
    points: np.ndarray | None = None
    """The model's own points, which only its `landmarks` reads."""
    fitted_in: Square | None = None
    """The box from which their fit started."""
    landmarks: Landmarks | None = None
    """If they have been worked out already."""


class FaceFinder(Protocol):
    """A face model, loaded. It keeps nothing from one call to the next."""

    knows_faces: bool
    """Its fit can tell a face from anything else, so it may go on for a while where its detector sees none."""

    def upright_log_odds(self, picture: Picture) -> float:
        """How sure it is that the picture has a face that stands upright."""

    def detect(self, picture: Picture, smallest_px: float = 0) -> list[Square]:
        """The faces in the whole picture, down to about this size. Without one, it looks closer until it finds any."""

    def detect_near(self, picture: Picture, expected: Square) -> Square | None:
        """The face of about this size, up to half a face away."""

    def follow(self, picture: Picture, before: Square) -> Face:
        """The face that was in this box a moment ago."""

    def settle(self, picture: Picture, detected: Square) -> Face:
        """The face in a detector's box, which is coarse."""

    def settle_in_photo(self, picture: Picture, detected: Square) -> Face:
        """The same, perhaps by a quicker way, since no later picture depends on it."""

    def landmarks(self, picture: Picture, face: Face) -> Landmarks | None:
        """Those of a trusted face, unless the model has boxes alone."""


def camera_direction_deg(box: Square, width: int, height: int) -> tuple[float, float]:
    """The (pitch, yaw) at which the driver sees the camera, counted from its axis. It changes as the driver leans."""
    focal_px = max(height, width, DISTANCE_IN_BOXES * box.side)
    pitch, yaw = math.atan2(box.y - (height - 1) / 2, focal_px), math.atan2(box.x - (width - 1) / 2, focal_px)
    return math.degrees(pitch), math.degrees(yaw)
