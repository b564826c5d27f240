"""The options of `apply`: checked once, and kept as plain values in its folder's record."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self, get_args, get_type_hints

from dgaze_st.core.choices import AngleTool, Faces, Recentre, Seat, Thresholds
from dgaze_st.core.errors import UserError, check_choice, check_fov
from dgaze_st.core.screen import DGAZE_SCREEN, Screen
from dgaze_st.dataset.trips import Trip
from dgaze_st.training.l2cs import L2csEstimator
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.trips.areas import read_areas
from dgaze_st.trips.results import Request
from dgaze_st.trips.segments import read_segments
from dgaze_st.vision.face_models import DLIB_DETECTOR, face_model, face_model_of
from dgaze_st.vision.recording import Recording


@dataclass(frozen=True)
class Settings:
    """The options of `apply` that are the same for every trip, checked, as the folder's record keeps them."""

    thresholds: Thresholds = field(default_factory=Thresholds)
    fov_deg: float | None = None
    recentre: Recentre = Recentre.AUTO
    seat: Seat | None = None
    screen: Screen = DGAZE_SCREEN
    angles_from: AngleTool = AngleTool.DEGREES
    faces: Faces = Faces.MESH
    landmarks: bool = True
    overlay: bool = False
    model: Path | None = None
    areas: Path | None = None
    segments: Path | None = None
    models: Path | None = None
    l2cs_weights: Path | None = None

    @classmethod
    def of(cls, *, thresholds: Any, fov_deg: float | None, screen: Any, **others: Any) -> Self:
        """From plain values: strings for choices and paths, and a mapping for the thresholds."""
        if isinstance(thresholds, Mapping | None):
            known = [each.name for each in fields(Thresholds)]
            if unknown := set(thresholds or ()) - set(known):
                raise UserError(f"There is no threshold {min(unknown)!r}. They are: {', '.join(known)}.")
            thresholds = Thresholds(**thresholds or {})
        given = {name: value for name, value in others.items() if value is not None}
        checked = from_json(cls, given, lambda path: Path(path).absolute())
        return cls(thresholds, check_fov(fov_deg), screen=Screen.of(screen), **checked)

    def request(self, trips: Sequence[Trip]) -> Request:
        """Read the files that the settings name, so that a mistake in one is found before the slow pass."""
        areas, segments = read_areas(self.areas) if self.areas else None, read_segments(self.segments, trips)
        if not self.landmarks and (bare := next((trip for trip in trips if not trip.angles), None)):
            raise UserError(f"--no-landmarks measures no gaze angles, so {bare.name} needs its own: --angles-file.")
        model = TrainedModel.open(self.model) if self.model else None
        return Request(
            model=model,
            faces=face_model(self.faces, self.models) if self.landmarks else DLIB_DETECTOR,
            model_faces=face_model_of(model.data, self.models) if model else None,
            overlay=self.overlay,
            areas=areas,
            thresholds=self.thresholds,
            seat=self.seat,
            fov_deg=self.fov_deg,
            recentre=self.recentre,
            screen=self.screen,
            angles_from=self.angles_from,
            estimator=L2csEstimator(self.l2cs_weights) if self.l2cs_weights else None,
            segments=segments,
        )


def to_json(value: Any) -> Any:
    if isinstance(value, Recording):
        return value.to_json()
    if is_dataclass(value):
        return {each.name: to_json(getattr(value, each.name)) for each in fields(value)}
    return str(value) if isinstance(value, Path) else value


def from_json(kind: type, stored: Mapping[str, Any], locate: Callable[[Any], Path]) -> dict[str, Any]:
    """The arguments for a dataclass, each turned from its plain value into its field's type."""

    def convert(name: str, types: tuple[Any, ...], value: Any) -> Any:
        if Recording in types:
            settings = {"files": [value]} if isinstance(value, str) else value
            return Recording.from_json(settings | {"files": [str(locate(path)) for path in settings["files"]]})
        if Path in types:
            return locate(value)
        if Screen in types or Thresholds in types:
            return Screen(*value) if Screen in types else Thresholds(**value)
        choices = next((each for each in types if isinstance(each, type) and issubclass(each, StrEnum)), None)
        return check_choice(f"--{name.replace('_', '-')}", value, choices) if choices else value

    return {
        name: convert(name, (hint, *get_args(hint)), stored[name])
        for name, hint in get_type_hints(kind).items()
        if stored.get(name) is not None
    }
