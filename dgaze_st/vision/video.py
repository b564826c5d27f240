"""Reading a recording: upright, undistorted frames with their true times, from the start or from anywhere."""

import os
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from av.video.reformatter import VideoReformatter

from dgaze_st.core.errors import UserError
from dgaze_st.vision.clock import Span, counters, file_starts_s
from dgaze_st.vision.frame_files import FrameFiles
from dgaze_st.vision.frames import WHOLE, Converters, Frame, Layout, Shares
from dgaze_st.vision.recording import NAMED_REGIONS, Recording, RecordingLike
from dgaze_st.vision.video_file import MissingRateError, UnreadableVideoError, VideoFile

_Part = VideoFile | FrameFiles
_SAME_TIME_S = 1e-6
_NOTED_PAUSE_S = 1.0
_FAULTS_NAMED = 3


class _Files:
    """A recording's files on one clock. Only their headers are read until `timeline` is asked for."""

    def __init__(self, recording: Recording) -> None:
        self.parts: dict[int, _Part] = {}
        self.unreadable: list[UnreadableVideoError] = []
        if recording.is_frames:
            self.parts[0] = FrameFiles(recording)
        for number, path in enumerate(() if recording.is_frames else recording.files):
            try:
                self.parts[number] = VideoFile(path, recording)
            except UnreadableVideoError as error:
                self.unreadable.append(error)
        if not self.parts:
            raise self.unreadable[0]
        self._count = len(self.parts) + len(self.unreadable)

    @cached_property
    def first_part(self) -> _Part:
        """The first that has a picture."""
        for part in list(self.parts.values())[:-1]:
            with suppress(UnreadableVideoError):
                if part.first_picture.width:
                    return part
        return list(self.parts.values())[-1]

    @cached_property
    def timeline(self) -> Timeline:
        spans: list[Span | None] = [None] * self._count
        unreadable = list(self.unreadable)
        for number, part in self.parts.items():
            try:
                spans[number] = part.span
            except UnreadableVideoError as error:
                unreadable.append(error)
        if not any(spans):
            raise unreadable[0]
        faults = [f"{error.path.name} {error.problem}" for error in unreadable]
        return Timeline({at: part for at, part in self.parts.items() if spans[at]}, spans, faults)


class Timeline:
    """`parts` are the readable files, by their numbers. The arrays by file have a row for the others too."""

    def __init__(self, parts: dict[int, _Part], spans: list[Span | None], unreadable: list[str]) -> None:
        self.parts, self.spans, self.unreadable = parts, spans, unreadable
        self.starts_s = file_starts_s(spans)
        self.lengths_s = np.array([span.length_s if span else np.nan for span in spans])
        times_s = [parts[at].times_s + self.starts_s[at] if span else np.empty(0) for at, span in enumerate(spans)]
        self.first_places = np.cumsum([0, *map(len, times_s)])
        self.times_s = np.concatenate(times_s)
        self.times_s.flags.writeable = False


@lru_cache(maxsize=8)
def _files_of(recording: Recording, states: object) -> _Files:
    """Remembered while no file's state changes, since a trip's steps each open the same videos."""
    return _Files(recording)


class Video:
    """Iterate over it for the frames. Afterwards `damage` says what could not be read, if anything."""

    def __init__(self, source: RecordingLike) -> None:
        self.recording = recording = Recording.of(source)
        self.damage: str | None = None
        self.broken: dict[int, int] = {}
        """By each file's number, how many places were found broken in the latest reading."""
        looked_at = recording.files[:1] if recording.is_frames else recording.files
        if missing := next((path for path in looked_at if not path.is_file()), None):
            raise UserError(f"The video {missing} does not exist.")
        states = [(each.st_ino, each.st_size, each.st_ctime_ns, each.st_mtime_ns) for each in map(os.stat, looked_at)]
        self._files = _files_of(recording, (recording.option_prefix, *states))
        self.stated_frames: int = sum(part.stated_frames for part in self._files.parts.values())
        """What the headers claim, 0 if they do not say. Not to be trusted."""
        self._region = self._region_shares()

    @property
    def timeline(self) -> Timeline:
        """When each file and frame begins. All the files' packets are read for it, once."""
        return self._files.timeline

    @property
    def rate_hz(self) -> float:
        """The usual rate of the first file."""
        return next(iter(self.timeline.parts.values())).rate_hz

    @property
    def size(self) -> tuple[int, int]:
        """Of the first frame."""
        part, recording = self._files.first_part, self.recording
        return Layout.of(part.first_picture, part.pixel_aspect, self._region, recording.turn, recording.mirror).size

    def __iter__(self) -> Iterator[Frame]:
        return self.read(range(len(self.frame_times_s())))

    def read(self, places: range) -> Iterator[Frame]:
        """A range of the frames, found by seeking: the same pictures, places and times as in a pass over all.

        Their numbers count from `places.start`. So they are those of a full pass too, less one for each place
        before the range that gives no frame, as in a damaged file. `broken` is afterwards that of the range.
        """
        timeline, recording = self.timeline, self.recording
        converters: Converters = defaultdict(VideoReformatter)
        number, self.broken = places.start, {}
        for file, part in timeline.parts.items():
            first, end = timeline.first_places[file : file + 2].tolist()
            start, stop = max(places.start, first), min(places.stop, end)
            if start >= stop:
                continue
            broken: set[int] = set()
            layouts: dict[tuple[int, ...], Layout] = {}
            for own_place, picture, damaged in part.decode(start - first, stop - first, broken):
                if (shape := (picture.width, picture.height, picture.rotation)) not in layouts:
                    layouts[shape] = Layout.of(
                        picture, part.pixel_aspect, self._region, recording.turn, recording.mirror
                    )
                place = first + own_place
                yield Frame(number, place, float(timeline.times_s[place]), picture, layouts[shape], damaged, converters)
                number += 1
            self.broken[file] = len(broken)
        if len(places) == len(timeline.times_s):
            self.damage = self.describe_damage(self.broken, number)

    def describe_damage(self, broken: Mapping[int, int], frames: int) -> str | None:
        """Of the whole recording, from what was `broken` in all its ranges, and how many frames they gave."""
        if not frames:
            raise UserError(f"No frame of {self.recording} can be decoded.")
        faults = list(self.timeline.unreadable)
        for file, part in self.timeline.parts.items():
            problems = [broken.get(file) and f"is damaged in {broken[file]} place(s)", part.cut_short]
            if found := " and ".join(problem for problem in problems if isinstance(problem, str)):
                faults.append(f"{part.path.name} {found}.")
        return f"{_some_of(faults)} {frames} frames were read." if faults else None

    def ranges(self, frames: int) -> list[range]:
        """All the places, for `read`, in ranges of at least this many that start at key frames. Nothing is decoded
        for it but each file's first frame. Only the last range may be shorter."""
        timeline, starts = self.timeline, [0]
        keys = np.concatenate([part.key_places + timeline.first_places[at] for at, part in timeline.parts.items()])
        keys = keys[keys < len(timeline.times_s)]
        while (following := keys.searchsorted(starts[-1] + max(frames, 1))) < len(keys):
            starts.append(int(keys[following]))
        return [range(*ends) for ends in pairwise([*starts, len(timeline.times_s)])]

    def between(self, start_s: float, end_s: float) -> Iterator[Frame]:
        """The frames from one time to another, both included."""
        start, stop = self.frame_times_s().searchsorted([start_s - _SAME_TIME_S, end_s + _SAME_TIME_S]).tolist()
        return self.read(range(start, stop))

    def frame_at(self, time_s: float) -> Frame:
        """The first frame from this time on, or else the last."""
        frame = next(self.between(min(time_s, self.frame_times_s()[-1]), np.inf), None)
        return frame or deque(self, maxlen=1)[0]

    def count_frames(self) -> int:
        """Count by decoding: headers are often wrong."""
        return sum(1 for _ in self)

    def frame_times_s(self) -> np.ndarray:
        """By place, without decoding."""
        return self.timeline.times_s

    @property
    def stated_damage(self) -> str | None:
        """The part of `damage` that shows without decoding: files that are cut short or do not open."""
        timeline = self.timeline
        cut = [f"{part.path.name} {part.cut_short}." for part in timeline.parts.values() if part.cut_short]
        return _some_of([*timeline.unreadable, *cut]) or None

    @property
    def notes(self) -> list[str]:
        """What a user should know of how the times came about."""
        name, parts, notes = self.recording.name, self.timeline.parts.values(), []
        if jumps := sum(part.jumps for part in parts):
            notes.append(f"The clock of {name} restarts or jumps {jumps} time(s). Time runs on there.")
        steps_s = np.concatenate([np.diff(part.times_s) for part in parts]) - 1 / self.rate_hz
        if len(pauses_s := steps_s[steps_s > max(_NOTED_PAUSE_S, 1.5 / self.rate_hz)]):
            notes.append(f"{name} has no frames for {pauses_s.sum():.1f} s, in {len(pauses_s)} pause(s).")
        return notes + ([] if self.recording.is_frames else self._notes_on_joins())

    def _notes_on_joins(self) -> list[str]:
        timeline, paths, notes = self.timeline, self.recording.files, []
        files, numbers = list(timeline.parts), counters(paths)
        gaps_s = np.diff(timeline.starts_s[files]) - timeline.lengths_s[files[:-1]]
        if (has_gap := gaps_s > 1.5 / self.rate_hz).any():
            notes.append(
                f"Between the files of {self.recording.name}, {gaps_s[has_gap].sum():.1f} s in {has_gap.sum()} gap(s) "
                "were not recorded."
            )
        if (hidden := (np.diff(files if numbers is None else numbers[files]) > 1) & ~has_gap).any():
            notes.append(
                f"A file is missing after {paths[files[hidden.argmax()]].name}, and nothing states how long it "
                "lasted. Later times may be too early."
            )
        if (earlier := np.diff([span.date_s for span in timeline.spans if span]) < 0).any():
            before, after = (paths[file].name for file in files[earlier.argmax() :][:2])
            notes.append(f"{after} is read after {before}, but its date is earlier. Check the order of the files.")
        return notes

    def _region_shares(self) -> Shares:
        """Pixels refer to the first frame, so that a region stays in its place when the picture changes size."""
        region = self.recording.region
        if region is None or region in NAMED_REGIONS:
            return NAMED_REGIONS[region] if region else WHOLE
        part = self._files.first_part
        across, down = Layout.of(part.first_picture, part.pixel_aspect).size
        x, y, width, height = map(int, region.split(","))
        if x + width > across or y + height > down:
            raise UserError(
                f"The region {region} (X,Y,WIDTH,HEIGHT) leaves the picture of {self.recording.path}, which is "
                f"{across}x{down}. Mend {self.recording.name_option('region')}."
            )
        return x / across, y / down, (x + width) / across, (y + height) / down


def with_default_rate(recording: Recording, fps: float | None) -> Recording:
    """Gives the rate only to a recording that states none."""
    if fps is not None and recording.fps is None:
        try:
            Video(recording)
        except MissingRateError:
            return Recording.of(recording, fps=fps)
        except UserError:
            pass  # It is for the reading to complain of.
    return recording


def _some_of(faults: list[str]) -> str:
    more = [f"{len(faults) - _FAULTS_NAMED} more files are damaged."] if len(faults) > _FAULTS_NAMED else []
    return " ".join(faults[:_FAULTS_NAMED] + more)
