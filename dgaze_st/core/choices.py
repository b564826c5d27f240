"""The fixed choices that options offer. They stand apart so that --help imports nothing heavy."""

from enum import StrEnum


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
    """One per driver. Never one per DGAZE clip, in which the driver follows a single object."""
    GENERALIZED = "generalized"
    """One for all, from the drivers of Sets 1 to 3."""
