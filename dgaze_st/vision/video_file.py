"""One track of one video file: its header, an index of its frames made without decoding, and decoding from any frame.

A frame's *place* is its rank, from 0, among the frames that the file holds, in the order in which they are shown.
"""

from array import array
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
from av.format import Flags
from av.video.frame import PictureType

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import VIDEO_PIXELS, refuse_large_picture
from dgaze_st.vision import clock
from dgaze_st.vision.clock import Clock, Span
from dgaze_st.vision.recording import Recording

Decoded = tuple[int, av.VideoFrame, bool]
"""A frame's place, its picture, and whether that is damaged."""
_PACKET = np.dtype([(name, float) for name in ("pts", "dts", "position", "size", "key", "corrupt", "shown", "read")])
"""`read` is the bytes of all streams' packets before this one."""
_WITHOUT_DISPLAY_TIMES = ("avi", "asf")
"""Formats that stamp frames in the stored order. FFmpeg guesses the rest, and for H.264 it guesses wrong."""
_STILLS = av.stream.Disposition.attached_pic | av.stream.Disposition.timed_thumbnails
_TOLERATED_SHORTFALL_FRAMES = 2.5
_HIGHEST_RATE_HZ = 1000
_TRANSPORT_PACKET_BYTES = (188, 192, 204)
_LARGEST_MATROSKA_OVERHEAD_BYTES = 200
_LARGEST_PLACEHOLDER_BYTES = 19
"""Xvid packs two frames into one packet. The empty packet that stands in for one may be flagged as a key frame."""


class UnreadableVideoError(UserError):
    """The file is broken. The other files of its recording may still be read."""

    def __init__(self, path: Path, problem: str = "has no frame that can be decoded.") -> None:
        super().__init__(path, problem)
        self.path, self.problem = path, problem

    def __str__(self) -> str:
        return f"{self.path} {self.problem}"


class MissingRateError(UserError):
    """Nothing says when the frames were taken."""


@dataclass(frozen=True, eq=False)
class _Keys:
    """The key frames, from which decoding can start."""

    packet_numbers: np.ndarray
    frames_before: np.ndarray
    packets: np.ndarray


@dataclass(frozen=True, eq=False)
class _Index:
    clock: Clock
    keys: _Keys
    reordered: bool
    """The stamps tell in which order the frames are shown, and it is not the stored one."""
    corrupt: frozenset[int]
    """The frames, counted in the stored order, that the container knows to be broken."""
    length_s: float
    cut_short: str | None
    skipped: int = 0
    """Frames before the first that can be shown, as where a stream was joined between two key frames."""


class VideoFile:
    def __init__(self, path: Path, recording: Recording) -> None:
        self.path, self._recording, self._fps = path, recording, recording.fps
        with self._open() as container:
            stream = self._stream(container)
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            width = round(stream.cctx.width * max(self.pixel_aspect, 1))
            refuse_large_picture(path, width, stream.cctx.height, VIDEO_PIXELS)
            if not (rate_hz := _stated_rate_hz(stream) or self._fps):
                option = recording.name_option("fps")
                raise MissingRateError(f"{path} does not state its frame rate. Give it with {option}.")
            self._header_rate_hz: float = rate_hz
            self.stated_frames: int = stream.frames
            self._date = container.metadata.get("creation_time")
            self._reorder_depth: int = stream.cctx.reorder_depth

    @cached_property
    def first_picture(self) -> av.VideoFrame:
        """Found without the index, for which the whole file must be read."""
        with self._open() as container:
            stream = self._stream(container)
            for packet in chain(_packets(container, stream), [None]):
                with suppress(av.FFmpegError):
                    for picture in stream.cctx.decode(packet):
                        return picture
        raise UnreadableVideoError(self.path)

    @property
    def rate_hz(self) -> float:
        """The usual one. A header gives the mean, which a pause or a jump of the clock upsets."""
        return self._fps or 1 / self._index.clock.interval_s

    @property
    def times_s(self) -> np.ndarray:
        """By place."""
        times_s = self._index.clock.times_s[self._index.skipped :]
        return np.arange(len(times_s)) / self._fps if self._fps else times_s - times_s[0]

    @property
    def span(self) -> Span:
        index, times_s, date_s = self._index, self.times_s, clock.date_s(self.path, self._date)
        if self._fps:
            return Span(len(times_s) / self._fps, date_s=date_s)
        stamps_s, length_s = index.clock.stamps_s, index.length_s - index.clock.times_s[index.skipped]
        return Span(length_s, stamps_s[index.skipped], stamps_s[-1], times_s[-1], date_s)

    @property
    def jumps(self) -> int:
        """How often its clock restarts or jumps."""
        return 0 if self._fps else self._index.clock.jumps

    @property
    def cut_short(self) -> str | None:
        return self._index.cut_short

    @property
    def key_places(self) -> np.ndarray:
        """Where a range of frames is cheapest to start."""
        return np.unique(np.maximum(self._index.keys.frames_before - self._index.skipped, 0))

    def decode(self, start: int, stop: int, broken: set[int]) -> Iterator[Decoded]:
        """The frames at these places that decode. Those found broken are added to `broken`."""
        index = self._index
        start, stop = start + index.skipped, stop + index.skipped
        key = int(index.keys.frames_before.searchsorted(start, "right")) - 1
        found: set[int] = set()
        with closing(self._decode_from(index, self._key_to_start_from(key), found)) as frames:
            for place, picture, damaged in frames:
                if place >= stop:
                    break
                if place >= start:
                    yield place - index.skipped, picture, damaged
        broken.update(number for number in found if start <= number < stop)

    def _key_to_start_from(self, key: int) -> int:
        """This key frame, or an earlier one if the frames from it on need some before it."""
        index = self._index
        if key == 0:
            return 0
        with closing(self._decode_from(index, key, set())) as frames:
            first = next(frames, None)
        if first is None or first[1].pict_type != PictureType.I:  # The picture is renewed strip by strip.
            return max(key - 2, 0)
        # Frames that are stored after a key frame but shown before it are predicted from the group before.
        shown_first = first[0] == index.keys.frames_before[key] and (index.reordered or not self._reorder_depth)
        return key if shown_first else key - 1

    def _decode_from(self, index: _Index, key: int, broken: set[int]) -> Generator[Decoded]:
        """From the key frame of this number on. `broken` gains the frames' numbers in the stored order."""
        before_keys, count = index.keys.frames_before, len(index.clock.places)
        first = int(before_keys[key])
        last_place, last_key = first - 1, first
        for number, picture in self._pictures_from(index, key, broken):
            if picture.key_frame:
                last_key = number
            if index.reordered:
                place = int(index.clock.places[number])
            else:  # The decoder's order is right. What it has lost is made up for at the next key frame.
                group_start = int(before_keys[max(int(before_keys.searchsorted(number, "right")) - 1, 0)])
                place = max(last_place + 1, number - self._reorder_depth, group_start)
            if last_place < place < count:
                last_place = place
                # A broken picture spoils those predicted from it, up to the next key frame.
                yield place, picture, bool(broken) and not broken.isdisjoint(range(last_key, number + 1))
            else:  # Only damage makes a frame come after a later one.
                broken.add(number)

    def _pictures_from(self, index: _Index, key: int, broken: set[int]) -> Iterator[tuple[int, av.VideoFrame]]:
        """Each packet is sent with its number in place of its stamp, and its picture brings that back."""
        number, last = int(index.keys.frames_before[key]), len(index.clock.places) - 1
        for decoder, packet in self._packets_from(index.keys, key):
            if packet is not None:
                packet.pts, packet.dts = number, None
            try:
                pictures, failed = decoder.decode(packet), number in index.corrupt
            except av.FFmpegError:
                pictures, failed = [], True
            if failed:
                broken.add(min(number, last))
            for picture in pictures:
                own = min(number if picture.pts is None else picture.pts, last)
                if picture.is_corrupt:
                    broken.add(own)
                yield own, picture
            number += packet is not None and not packet.is_discard

    def _packets_from(self, keys: _Keys, key: int) -> Iterator[tuple[av.VideoCodecContext, av.Packet | None]]:
        """Each packet with the decoder for it, and then None, which asks for the frames that the decoder holds."""
        for seeking in (True, False) if key else (False,):
            with self._open() as container:
                stream = self._stream(container)
                if seeking:
                    packets = _seek(container, stream, keys.packets[key], keys.packets[key - 1])
                else:
                    packets = islice(_packets(container, stream), int(keys.packet_numbers[key]), None)
                if packets is not None:
                    yield from ((stream.cctx, packet) for packet in chain(packets, [None]))
                    return

    @cached_property
    def _index(self) -> _Index:
        with self._open() as container:
            stream = self._stream(container)
            packets, last_duration_s = _list_packets(container, stream)
            may_jump = _may_jump(container)
            shown = packets if packets["shown"].all() else packets[packets["shown"] > 0]
            if not len(shown):
                raise UnreadableVideoError(self.path)
            file_clock = self._read_clock(stream, shown, may_jump)
            stated_s = _stated_duration_s(stream, file_clock.stamps_s[0])
            corrupt = _corrupt_frames(shown, file_clock, container.format.name)
            cut_short = "ends in the middle of a packet" if _is_cut_transport_stream(container) else None
        interval_s = file_clock.interval_s
        length_s = file_clock.times_s[-1] + (last_duration_s if last_duration_s > 1.5 * interval_s else interval_s)
        missing_s = stated_s - length_s
        if not (may_jump or file_clock.jumps) and missing_s > _TOLERATED_SHORTFALL_FRAMES * interval_s:
            cut_short = f"ends at {length_s:.2f} s although its header says {stated_s:.2f} s"
            length_s = stated_s
        numbers = np.union1d(0, np.flatnonzero(packets["key"]))
        frames_before = (np.cumsum(packets["shown"]) - packets["shown"])[numbers].astype(int)
        keys, reordered = _Keys(numbers, frames_before, packets[numbers]), bool((np.diff(file_clock.places) < 0).any())
        index = _Index(file_clock, keys, reordered, corrupt, length_s, cut_short)

        broken: set[int] = set()
        with closing(self._decode_from(index, 0, broken)) as frames:
            first = next(frames, None)
        if first is None:
            raise UnreadableVideoError(self.path)
        return index if broken and packets["key"][0] else replace(index, skipped=first[0])

    def _read_clock(self, stream: av.VideoStream, shown: np.ndarray, may_jump: bool) -> Clock:
        if _is_bare(stream):
            return clock.steady_clock(len(shown), self._header_rate_hz)
        stamps, depth = shown["pts"], self._reorder_depth
        if stream.container.format.name in _WITHOUT_DISPLAY_TIMES or np.isnan(stamps).any():
            stamps, depth = shown["dts"], 0
        longest_pause_s = clock.LONGEST_PAUSE_IN_A_STREAM_S if may_jump else clock.LONGEST_PAUSE_S
        stamps_s, rate_hz = stamps * float(stream.time_base or np.nan), self._header_rate_hz
        return clock.read_clock(stamps_s, shown["key"] > 0, depth, rate_hz, longest_pause_s, _lost_frames(shown))

    def _open(self) -> av.container.InputContainer:
        try:
            # sortdts makes FFmpeg read an AVI by its index. Else it counts frames, and damage shifts all later times.
            return av.open(self.path.absolute(), container_options={"fflags": "+sortdts"})
        except av.FFmpegError as error:
            raise UnreadableVideoError(self.path, _why_unopened(self.path, error)) from error

    def _stream(self, container: av.container.InputContainer) -> av.VideoStream:
        tracks = [stream for stream in container.streams.video if not stream.disposition & _STILLS]
        if not tracks:
            raise UnreadableVideoError(self.path, "has no video stream.")
        if len(tracks) > 1 if self._recording.track is None else self._recording.track > len(tracks):
            listed = ", ".join(f"{number} ({_describe(each)})" for number, each in enumerate(tracks, start=1))
            raise UserError(
                f"{self.path} has {len(tracks)} video track{'s' * (len(tracks) > 1)}: {listed}. "
                f"Say which one to read with {self._recording.name_option('track')}."
            )
        stream = tracks[(self._recording.track or 1) - 1]
        if stream.cctx is None:
            raise UnreadableVideoError(self.path, "is in a video format that FFmpeg cannot decode.")
        stream.cctx.options = {"max_pixels": str(VIDEO_PIXELS)}  # A stream may grow after its header.
        return stream


def _describe(stream: av.VideoStream) -> str:
    size = f"{stream.cctx.width}x{stream.cctx.height}" if stream.cctx else "unknown format"
    return f"{size}, {title[:40]!r}" if (title := stream.metadata.get("title")) else size


def _why_unopened(path: Path, error: av.FFmpegError) -> str:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        return "is empty, as when a camera loses power just after it starts a file."
    if start[4:] == b"ftyp":
        return (
            "has no index (its moov box is missing or broken), as when a camera loses power before it has "
            "closed the file, or a copy is incomplete. Copy it again, or repair it with the camera or with untrunc."
        )
    return f"is not a video that can be opened: {error.strerror}."


def _may_jump(container: av.container.InputContainer) -> bool:
    """Its format allows the clock to jump, as MPEG-TS does."""
    return Flags.ts_discont in Flags(container.format.flags)


def _is_bare(stream: av.VideoStream) -> bool:
    """The file is only the pictures, one after another. FFmpeg makes up 25 a second for those."""
    name, flags = stream.container.format.name, Flags(stream.container.format.flags)
    return Flags.no_timestamps in flags or name == "image2" or name.endswith("_pipe")


def _stated_rate_hz(stream: av.VideoStream) -> float | None:
    if not _is_bare(stream):
        rate = (stream.frames and stream.average_rate) or stream.guessed_rate or stream.average_rate
    elif (rate := stream.cctx.framerate) and rate > _HIGHEST_RATE_HZ:  # MPEG-4 gives its clock's ticks.
        rate = stream.guessed_rate
    return float(rate) if rate else None


def _stated_duration_s(stream: av.VideoStream, first_stamp_s: float) -> float:
    """How long the header says that the picture lasts, or 0."""
    time_base = float(stream.time_base or 0)
    if stream.container.format.name == "avi":  # FFmpeg shortens the duration of a cut AVI, but not its count.
        return stream.frames * time_base
    if tag := stream.metadata.get("DURATION"):  # Matroska: the end, as hours:minutes:seconds.
        end_s = sum(float(part) * unit for part, unit in zip(tag.split(":"), (3600, 60, 1), strict=False))
        return end_s - first_stamp_s
    of_the_sound_too = stream.container.format.name == "asf" and stream.container.streams.audio
    return 0 if _is_bare(stream) or of_the_sound_too else (stream.duration or 0) * time_base


def _packets(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet]:
    """Up to the end, or to where the container can no longer be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def _list_packets(container: av.container.InputContainer, stream: av.VideoStream) -> tuple[np.ndarray, float]:
    """A `_PACKET` for each, and how long the last one is shown."""
    values, duration, read = array("d"), 0, 0
    placeholder_bytes = _LARGEST_PLACEHOLDER_BYTES if stream.cctx.name == "mpeg4" else 0
    try:
        for packet in container.demux():
            if packet.size and packet.stream_index == stream.index:
                values.extend(np.nan if each is None else each for each in (packet.pts, packet.dts, packet.pos))
                is_key = packet.is_keyframe and packet.size > placeholder_bytes
                values.extend((packet.size, is_key, packet.is_corrupt, not packet.is_discard, read))
                duration = packet.duration or 0
            read += packet.size
    except av.FFmpegError:
        failed = not _is_bare(stream)
    else:
        failed = False
    packets = np.frombuffer(values, _PACKET)
    packets["corrupt"][-1:] += failed
    return packets, float(duration * (stream.time_base or 0))


def _seek(
    container: av.container.InputContainer, stream: av.VideoStream, wanted: np.void, earlier: np.void
) -> Iterator[av.Packet] | None:
    """The packets from the wanted one on, or None if seeking does not find it.

    Formats seek only roughly, so this aims at an earlier key frame, and knows the packet by its position in the file.
    """
    by_bytes = _is_bare(stream) or _may_jump(container)
    target = earlier["position"] if by_bytes else np.fmax(earlier["pts"], earlier["dts"])
    if np.isnan([target, wanted["position"]]).any():
        return None
    try:
        container.seek(int(target), stream=stream, unsupported_byte_offset=by_bytes)
    except av.FFmpegError:
        return None
    packets = _packets(container, stream)
    for packet in packets:
        if packet.pos == wanted["position"] and packet.size == wanted["size"] and packet.is_keyframe:
            # Small packets may share a position, and then only their stamps tell them apart.
            return chain([packet], packets) if by_bytes or packet.pts == wanted["pts"] else None
        if (packet.pos or 0) > wanted["position"]:
            break
    return None


def _unread_bytes(shown: np.ndarray) -> np.ndarray:
    """After each frame, the bytes up to the next that are in no packet."""
    return np.append(np.maximum(np.nan_to_num(np.diff(shown["position"] - shown["read"])), 0), 0)


def _lost_frames(shown: np.ndarray) -> np.ndarray:
    """After each frame, how many more would fit in those bytes."""
    unread = _unread_bytes(shown)
    return unread / (shown["size"].mean() + np.median(unread))


def _corrupt_frames(shown: np.ndarray, file_clock: Clock, format_name: str) -> frozenset[int]:
    """FFmpeg's own flags need corrections. In MPEG-TS they may come a frame early, and also mark the sound frame
    where two files were joined. A broken stretch of Matroska is passed over with no flag at all."""

    def loses_time(number: int) -> bool:
        steps_s = np.diff(file_clock.times_s[max(number - 2, 0) : number + 4])
        return bool((steps_s > 1.5 * file_clock.interval_s).any())

    flagged = np.flatnonzero(shown["corrupt"]).tolist()
    corrupt = [number for number in flagged if loses_time(number) or not shown["key"][number + 1 : number + 3].any()]
    if format_name == "mpegts":
        corrupt += [number + 1 for number in corrupt if number + 1 < len(shown)]
    if format_name.startswith("matroska"):
        corrupt += filter(loses_time, np.flatnonzero(_unread_bytes(shown) > _LARGEST_MATROSKA_OVERHEAD_BYTES).tolist())
    return frozenset(corrupt)


def _is_cut_transport_stream(container: av.container.InputContainer) -> bool:
    """Such a file states no length, but all its packets have one size."""
    file_bytes = container.size or 0
    return container.format.name == "mpegts" and all(file_bytes % size for size in _TRANSPORT_PACKET_BYTES)
