"""What `apply` is asked for, and what it finds in a trip."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.choices import AngleTool, Recentre, Seat, Thresholds
from dgaze_st.core.screen import Screen
from dgaze_st.dataset.trips import Trip
from dgaze_st.training.l2cs import L2csEstimator
from dgaze_st.training.trained_model import TrainedModel


@dataclass(frozen=True, eq=False)
class Request:
    """The same for every trip."""

    model: TrainedModel | None
    landmarks: Path | None
    overlay: bool
    areas: pd.DataFrame | None
    thresholds: Thresholds
    seat: Seat
    fov_deg: float
    recentre: Recentre
    screen: Screen
    angles_from: AngleTool
    estimator: L2csEstimator | None


@dataclass(frozen=True, eq=False)
class TripResult:
    trip: Trip
    screen: Screen
    frames: pd.DataFrame
    glances: pd.DataFrame
    summary: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    """What a reader must know before trusting the numbers."""
