"""The options' choices and defaults. They stand apart so that --help imports nothing heavy."""

from dataclasses import dataclass
from enum import StrEnum

OBJECT_DETECTOR = "facebook/detr-resnet-50"
ROAD_CAMERA_FOV_DEG = 65.0
"""The horizontal field of view of a usual phone camera."""


class Seat(StrEnum):
    """Where the driver is in the picture."""

    LARGEST = "largest"
    LEFT = "left"
    RIGHT = "right"


class SplitBy(StrEnum):
    """What stays together in one of Sets 1 to 3."""

    FRAME = "frame"
    CLIP = "clip"
    TIME = "time"


class Forward(StrEnum):
    """The thesis's two settings for the forward angle."""

    CUSTOMIZED = "customized"
    """One per driver, or per trip where there are trips. Never per DGAZE clip, in which one object is followed."""
    GENERALIZED = "generalized"
    """One for all, from the drivers of Sets 1 to 3."""


class Precision(StrEnum):
    """The arithmetic of training. Weights, losses and last layers are always float32."""

    FLOAT32 = "float32"
    MIXED = "mixed"
    """bfloat16 where the hardware has it."""


class Recentre(StrEnum):
    """When `apply` moves a model's points so that the trip's forward direction lands on the training data's."""

    AUTO = "auto"
    """Where the camera differs from the training data's."""
    ALWAYS = "always"
    NEVER = "never"


@dataclass(frozen=True)
class Thresholds:
    """What `apply` counts as a glance and as a fixation."""

    road_centre_deg: float = 8.0
    """The radius of the road centre."""
    long_glance_s: float = 2.0
    shortest_glance_s: float = 0.15
    """A briefer visit to an area is taken for noise."""
    smoothing_s: float = 0.2
    longest_gap_s: float = 0.4
    """A glance goes on through a blink or dropout of up to this length, if it is in the same area afterwards."""
    fixation_deg: float = 3.0
    """How far the gaze may stray from a fixation's mean."""
    shortest_fixation_s: float = 0.15


class AngleTool(StrEnum):
    """The tool that measured the angles in a user's table, which fixes their columns, signs and units."""

    DEGREES = "degrees"
    """Any, once its angles are this project's `pitch_deg` and `yaw_deg`."""
    OPENFACE = "openface"
    L2CS = "l2cs"


class Estimator(StrEnum):
    """What measures the gaze angles that the user does not bring."""

    LANDMARKS = "landmarks"
    L2CS = "l2cs"
