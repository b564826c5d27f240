"""What one camera recorded: which files, which track or part of the picture, which way up, and at what rate."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path
from string import ascii_lowercase
from typing import Any, Self, TypedDict

from dgaze_st.core.errors import UserError, check_count, check_number
from dgaze_st.core.files import PathLike

VIDEO_SUFFIXES = frozenset(
    re.findall(
        r"\S+",
        """.264 .265 .3gp .asf .avi .dav .dv .flv .h264 .h265 .hevc .m2t .m2ts .m4v .mjpeg .mjpg .mkv .mod .mov .mp4
        .mpeg .mpg .mts .mxf .nut .ogv .ts .vob .webm .wmv .y4m""",
    )
)
IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
NAMED_REGIONS = {
    "left": (0, 0, 0.5, 1),
    "right": (0.5, 0, 1, 1),
    "top": (0, 0, 1, 0.5),
    "bottom": (0, 0.5, 1, 1),
    "top-left": (0, 0, 0.5, 0.5),
    "top-right": (0.5, 0, 1, 0.5),
    "bottom-left": (0, 0.5, 0.5, 1),
    "bottom-right": (0.5, 0.5, 1, 1),
}
"""Left, top, right and bottom, as shares of the picture."""
SETTINGS = ("track", "region", "turn", "mirror", "fps")
_SMALLEST_REGION_PX = 16
_FPS_RANGE = (0.01, 1000)
_MOST_THUMBNAILS_PER_VIDEO = 4


class RecordingSettings(TypedDict, total=False):
    """As keyword arguments. `Recording` says what each means."""

    track: int | None
    region: str | None
    turn: int
    mirror: bool
    fps: float | None


@dataclass(frozen=True)
class Recording:
    """Make one with `Recording.of`, and read it with `Video`."""

    files: tuple[Path, ...]
    """Videos that follow each other, or one image for each frame."""
    track: int | None = None
    """Which of a file's video tracks, counted from 1."""
    region: str | None = None
    """A part of the picture as a player shows it: one of `NAMED_REGIONS`, or `X,Y,WIDTH,HEIGHT` in pixels."""
    turn: int = 0
    """Degrees clockwise by which the region must still be turned to stand upright."""
    mirror: bool = False
    """The upright picture is a mirror image, and must be flipped back."""
    fps: float | None = None
    """Frames a second, in place of the files' own times."""
    option_prefix: str = field(default="--", compare=False, repr=False)
    """How the names of this camera's options begin, for messages."""

    def __post_init__(self) -> None:
        """Check the settings, and give each one spelling, so that equal recordings compare equal."""
        prefix = self.option_prefix
        if len({file.suffix.lower() in IMAGE_SUFFIXES for file in self.files}) > 1:
            raise UserError(f"{self} has both videos and images, which cannot be one recording.")
        if self.turn not in (0, 90, 180, 270, -90):
            raise UserError(f"{prefix}turn must be 90, 180 or 270 degrees, clockwise, not {self.turn!r}.")
        if self.mirror not in (True, False):
            raise UserError(f"{prefix}mirror must be True or False, not {self.mirror!r}.")
        tidy = {
            "track": None if self.track is None else check_count(f"{prefix}track, which counts from 1,", self.track),
            "region": None if self.region is None else _tidy_region(f"{prefix}region", self.region),
            "turn": int(self.turn) % 360,
            "mirror": bool(self.mirror),
            "fps": None if self.fps is None else check_number(f"{prefix}fps", self.fps, *_FPS_RANGE),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    @classmethod
    def of(cls, source: RecordingLike | Sequence[PathLike], **settings: Any) -> Recording:
        """From a file, a folder, a pattern such as `card/*_I.mp4`, or a list of those in their order."""
        if isinstance(source, Recording):
            return replace(source, **settings) if settings else source
        paths = [source] if isinstance(source, str | os.PathLike) else source
        return cls(tuple(file for path in paths for file in _files_at(Path(path))), **settings)

    @property
    def is_frames(self) -> bool:
        return self.files[0].suffix.lower() in IMAGE_SUFFIXES

    @property
    def path(self) -> Path:
        """The file, or the folder of the first of several."""
        return self.files[0] if len(self.files) == 1 else self.files[0].parent

    @property
    def name(self) -> str:
        return Path(os.path.normpath(self.path.absolute())).name

    @property
    def settings(self) -> dict[str, Any]:
        """Those that are not at their defaults."""
        return {name: value for name in SETTINGS if (value := getattr(self, name))}

    def absolute(self) -> Self:
        return replace(self, files=tuple(file.absolute() for file in self.files))

    def name_option(self, setting: str) -> str:
        """For a message that asks for one of the settings."""
        column = (self.option_prefix + setting).lstrip("-").replace("-", "_")
        return f"{self.option_prefix}{setting} (in a table of trips, the column {column})"

    def to_json(self) -> str | dict[str, Any]:
        """One file with no settings is just its path. A whole folder of frames is named by the folder."""
        if len(self.files) == 1 and not self.settings:
            return str(self.path)
        whole_folder = self.is_frames and tuple(media_in(self.path)) == self.files
        return {"files": [str(each) for each in ([self.path] if whole_folder else self.files)], **self.settings}

    @classmethod
    def from_json(cls, stored: str | Mapping[str, Any]) -> Self:
        """Files that have gone are no error here, only once they are read."""
        settings = {"files": [stored]} if isinstance(stored, str) else dict(stored)
        paths = list(map(Path, settings.pop("files")))
        frames = media_in(paths[0])
        return cls(tuple(frames or paths), **settings)

    def __str__(self) -> str:
        details = [f"{len(self.files):,} files"] if len(self.files) > 1 else []
        details += [f"{name} {value}" for name, value in self.settings.items() if name in ("track", "region")]
        return f"{self.path} ({', '.join(details)})" if details else str(self.path)


RecordingLike = Recording | PathLike


def natural_key(path: PathLike) -> list[list[Any]]:
    """Sorts 2.mp4 before 10.mp4, and clip.mp4 before clip (1).mp4. Seconds since 1970 may have decimals."""
    path = Path(path)
    pieces = (re.split(r"(\d{10}\.\d+|\d+)", part.casefold()) for part in (*path.parent.parts, path.stem, path.suffix))
    return [[Decimal(piece) if place % 2 else piece for place, piece in enumerate(each)] for each in pieces]


def is_series(paths: Sequence[Path]) -> bool:
    """Whether the paths differ only by numbers, or by a last letter that runs a, b, c."""
    stems = sorted(str(path.with_suffix("")).casefold() for path in paths)
    lettered = stems == [stems[0][:-1] + letter for letter in ascii_lowercase[: len(stems)]]
    return len(set(stems)) == len(stems) and (lettered or len(set(map(_letters, stems))) == 1)


def _letters(stem: str) -> str:
    return re.sub(r"[\W\d_]", "", stem).replace("gopr", "gp")  # A GoPro goes on from GOPR0001 to GP010001.


def _files_at(path: Path) -> list[Path]:
    if path.is_dir():
        files = media_in(path)
        if not files:
            raise UserError(f"The folder {path} holds no videos and no frames. Its subfolders are not searched.")
        if not is_series(files):
            other = next((each for each in files if _letters(each.stem) != _letters(files[0].stem)), files[1])
            pattern = re.sub(r"\d(.*\d)?", "*", other.stem) + other.suffix
            raise UserError(
                f"{path} holds files that may be from different cameras or drives, such as {files[0].name} and "
                f"{other.name}. Choose with a pattern in quotes, such as '{path / pattern}', or take them all, in "
                f"the order of their names, with '{path / '*'}'."
            )
        return files
    if path.exists() or not re.search(r"[*?]", path.name):
        return [path]
    if not (files := media_in(path.parent, path.name)):
        raise UserError(f"No video or frame matches {path}.")
    return files


def media_in(folder: Path, pattern: str = "*") -> list[Path]:
    """The videos or the frames, in natural order. Cameras leave thumbnails and hidden files beside their videos."""
    paths = folder.glob(re.sub(r"\*+", "*", pattern).replace("[", "[[]"))
    shown = sorted((path for path in paths if not path.name.startswith(".")), key=lambda path: natural_key(path.name))
    videos, images = (
        [path for path in shown if path.suffix.lower() in suffixes] for suffixes in (VIDEO_SUFFIXES, IMAGE_SUFFIXES)
    )
    return images if len(images) > _MOST_THUMBNAILS_PER_VIDEO * len(videos) else videos


def _tidy_region(option: str, region: str | Sequence[int]) -> str:
    text = ",".join(map(str, region)) if isinstance(region, tuple | list) else str(region).strip().lower()
    if (word := re.sub(r"[\s_]+", "-", text)) in NAMED_REGIONS:
        return word
    numbers = re.split(r"[\s,;]+", text)
    if len(numbers) != 4 or not all(map(str.isdecimal, numbers)) or min(map(int, numbers[2:])) < _SMALLEST_REGION_PX:
        raise UserError(
            f"{option} is {region!r}. Give X,Y,WIDTH,HEIGHT in whole pixels, at least {_SMALLEST_REGION_PX} wide "
            f"and high, or one of {', '.join(NAMED_REGIONS)}."
        )
    return ",".join(str(int(number)) for number in numbers)
