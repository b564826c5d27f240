"""The unit of `prepare`'s work, and what every kind of source gives it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import pandas as pd

from dgaze_st.core.choices import Faces, Seat
from dgaze_st.vision.recording import RecordingLike


@dataclass(frozen=True, eq=False)
class Detections:
    """What the face pipeline found in a clip. It knows no labels, so mending a label repeats none of that work."""

    frames: pd.DataFrame
    damage: str | None = None
    saw_others: bool = False


@dataclass(frozen=True, eq=False)
class Clip:
    driver: str
    name: str
    media: RecordingLike | pd.DataFrame
    """A video, or images: a `frame` column with paths in `image` or in the crops' columns."""
    annotate: Callable[[Detections], pd.DataFrame]
    """Gives the `frame`s that belong in the manifest, with their labels and whatever else the source knows."""
    needs_landmarks: bool
    """Nothing but landmarks can give this clip its gaze angles."""
    synthetic: bool = False
    seat: Seat | None = None
    road_video: RecordingLike | None = None
    """Only ever shown in figures. No model sees the road."""
    faces: Faces = Faces.MESH
    """The face model that is the default for its kind of source."""
    labelled_s: Sequence[float] | None = None
    """The times of a trip's labels. Its other frames may be thinned out. None for a clip that keeps every frame."""
