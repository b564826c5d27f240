"""What `apply` is asked for, and what it finds in a trip."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from dgaze_st.core.choices import AngleTool, Recentre, Seat, Thresholds
from dgaze_st.core.screen import Screen
from dgaze_st.dataset.trips import Trip
from dgaze_st.training.l2cs import L2csEstimator
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.trips.areas import Area
from dgaze_st.vision.face_models import FaceModel


@dataclass(frozen=True, eq=False)
class Request:
    """The same for every trip."""

    model: TrainedModel | None
    faces: FaceModel
    """Follows the driver, and gives the angles."""
    overlay: bool
    areas: pd.DataFrame | None
    thresholds: Thresholds
    seat: Seat | None
    fov_deg: float | None
    recentre: Recentre
    screen: Screen
    angles_from: AngleTool
    estimator: L2csEstimator | None
    segments: pd.DataFrame | None = None
    """From `read_segments`."""
    model_faces: FaceModel | None = None
    """Cut the trained model's data, and so feeds it."""


@dataclass(frozen=True, eq=False)
class MeasuredTrip:
    """All that is read from a trip's files. The rest is worked out from this, in a moment."""

    trip: Trip
    screen: Screen
    frames: pd.DataFrame
    """The face in each frame, its gaze angles, and the road frame that is paired with it."""
    objects: pd.DataFrame | None = None
    damage: str | None = None
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Zones:
    """A trip's zones, as learned from labels."""

    frames: pd.DataFrame
    """For each frame its `zone` (missing where unknown), `on_road`, `confidence`, and whether it was `labelled`."""
    accuracy: float | None = None
    """The share of the driver's frames that get the right zone, as estimated from held-out labels."""
    labels: int = 0
    notes: list[str] = field(default_factory=list)
    on_road: Mapping[str, bool] = field(default_factory=dict)
    """Of all the study's zones, so that one which this trip never visits still has its row in the tables."""


@dataclass(frozen=True, eq=False)
class TripTables:
    """What a trip adds to its study."""

    trip: Trip
    summary: dict[str, Any]
    tidy: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    """By name: glances, by_area and transitions; with segments also segments and segments_by_area."""


@dataclass(frozen=True, eq=False)
class TripResult:
    measured: MeasuredTrip
    frames: pd.DataFrame
    tables: TripTables
    areas: list[Area]
    """Those that have a border in degrees. Zones have none."""
    notes: list[str]
    """What a reader must know before trusting the numbers."""

    @property
    def summary(self) -> dict[str, Any]:
        return self.tables.summary

    @property
    def glances(self) -> pd.DataFrame:
        return self.tables.tidy["glances"]
