"""The options' choices and defaults. They stand apart so that --help imports nothing heavy."""

from dataclasses import dataclass, fields
from enum import StrEnum

from dgaze_st.core.errors import check_number

OBJECT_DETECTOR = "facebook/detr-resnet-50"
ROAD_CAMERA_FOV_DEG = 65.0
"""The horizontal field of view of a usual phone camera."""


class Seat(StrEnum):
    """Where the driver is in the picture."""

    LARGEST = "largest"
    LEFT = "left"
    RIGHT = "right"


class Faces(StrEnum):
    """The model that finds faces and their landmarks."""

    MESH = "mesh"
    DLIB = "dlib"


class SplitBy(StrEnum):
    """What stays together in one of Sets 1 to 3."""

    FRAME = "frame"
    CLIP = "clip"
    TIME = "time"
    DRIVER = "driver"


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
    longest_gap_s: float = 1.0
    """A glance off the road goes on through a dropout of up to this length."""
    fixation_deg: float = 3.0
    """How far the gaze may stray from a fixation's mean."""
    shortest_fixation_s: float = 0.15
    road_side_deg: float = 20.0
    """How far the default area `road` reaches to the left and to the right of forward."""
    road_up_deg: float = 12.0
    road_down_deg: float = 12.0

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            low, high = (0, 60) if name.endswith("_s") else (0.1 if name == "fixation_deg" else 1, 90)
            check_number(f"--{name.replace('_', '-')}", getattr(self, name), low, high)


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
