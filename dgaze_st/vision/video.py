"""Reading video: upright, undistorted frames with their true times."""

from collections import defaultdict
from collections.abc import Iterator

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import VIDEO_PIXELS, refuse_large_picture
from dgaze_st.vision.frames import Converters, Frame
from dgaze_st.vision.recording import Recording, RecordingLike

_FALLBACK_RATE_HZ = 25
_RESTART_S = 1.0
_LEAST_STEP_S = 0.001
_TOLERATED_SHORTFALL_FRAMES = 2.5


class _Clock:
    """Turns the frames' timestamps into seconds that start at 0 and always rise."""

    def __init__(self, stream: av.VideoStream, rate_hz: float) -> None:
        self._tick_s, self._interval_s = float(stream.time_base or 0), 1 / rate_hz
        self._start: float | None = stream.start_time
        self._last: tuple[int | None, float] | None = None

    def time_s(self, stamp: int | None, after_loss: bool) -> float:
        last_stamp, last_s = self._last or (None, -self._interval_s)
        time_s = last_s + self._interval_s
        if stamp is not None and stamp != last_stamp:
            restarted = last_stamp is not None and (last_stamp - stamp) * self._tick_s > _RESTART_S
            if self._start is None or restarted or (self._last is None and not after_loss):
                self._start = stamp - time_s / self._tick_s
            time_s = max((stamp - self._start) * self._tick_s, last_s + _LEAST_STEP_S)  # Damage upsets the order.
        self._last = (stamp, time_s)
        return time_s


class Video:
    """Iterate over it for the frames. Afterwards `damage` says what could not be read, if anything."""

    def __init__(self, source: RecordingLike) -> None:
        self.recording = Recording.of(source)
        self.path = path = self.recording.path
        self.damage: str | None = None
        with self._open() as container:
            stream = self._stream(container)
            width = round(stream.width * max(stream.sample_aspect_ratio or 1, 1))
            refuse_large_picture(path, width, stream.height, VIDEO_PIXELS)
            self.rate_hz = float((stream.frames and stream.average_rate) or stream.guessed_rate or _FALLBACK_RATE_HZ)
            self.stated_frames: int = stream.frames
            """What the header claims, 0 if it does not say. Not to be trusted."""
            self._stated_s = _stated_duration_s(stream)

    def __iter__(self) -> Iterator[Frame]:
        self._bad_packets = 0
        frame = None
        damaged = False
        converters: Converters = defaultdict(VideoReformatter)
        with self._open() as container:
            stream = self._stream(container)
            aspect = float(stream.sample_aspect_ratio or 1)
            stream.codec_context.options = {"max_pixels": str(VIDEO_PIXELS)}  # A stream may grow after its header.
            clock = _Clock(stream, self.rate_hz)
            for number, (decoded, after_loss) in enumerate(self._decode(container, stream)):
                time_s = clock.time_s(decoded.pts if decoded.pts is not None else decoded.dts, after_loss)
                # A broken picture spoils those predicted from it, up to the next key frame.
                damaged = decoded.is_corrupt or ((damaged or after_loss) and not decoded.key_frame)
                self._bad_packets += decoded.is_corrupt
                frame = Frame(number, time_s, decoded, aspect, damaged, converters)
                yield frame
        if frame is None:
            raise UserError(f"No frame of {self.path} can be decoded.")
        self.damage = self._describe_damage(frame)

    def count_frames(self) -> int:
        """Count by decoding: headers are often wrong."""
        return sum(1 for _ in self)

    def frame_at(self, time_s: float) -> Frame:
        """The first frame from this time on, or else the last. It decodes all that comes before."""
        for frame in self:
            if frame.time_s >= time_s:
                break
        return frame

    def frame_times_s(self) -> np.ndarray:
        """Every frame's time: from the packets, without decoding, where they carry times."""
        with self._open() as container:
            stream = self._stream(container)
            self._bad_packets = 0
            stamps = [each.pts for each in self._packets(container, stream) if each is not None and not each.is_discard]
            tick_s = float(stream.time_base or 0)
        if not stamps or None in stamps or len(set(stamps)) < len(stamps):
            return np.array([frame.time_s for frame in self])
        ticks = np.sort(np.array(stamps))
        return (ticks - ticks[0]) * tick_s

    def _decode(
        self, container: av.container.InputContainer, stream: av.VideoStream
    ) -> Iterator[tuple[av.VideoFrame, bool]]:
        """Each frame that decodes, and whether data was lost just before it."""
        lost = False
        for packet in self._packets(container, stream):
            try:
                frames = stream.codec_context.decode(packet)
            except av.FFmpegError:
                frames, broken = [], True
            else:
                broken = packet is not None and packet.is_corrupt
            self._bad_packets += broken
            lost |= broken
            for decoded in frames:
                yield decoded, lost
                lost = False

    def _packets(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.Packet | None]:
        try:
            yield from (packet for packet in container.demux(stream) if packet.size)
        except av.FFmpegError:
            self._bad_packets += 1
        yield None  # Asks the decoder for the frames that it still holds.

    def _describe_damage(self, last: Frame) -> str | None:
        own_length_s = float((last.decoded.duration or 0) * (last.decoded.time_base or 0))
        end_s = last.time_s + max(own_length_s, 1 / self.rate_hz)
        problems = []
        if self._bad_packets:
            problems.append(f"is damaged in {self._bad_packets} place(s)")
        if self._stated_s - end_s > _TOLERATED_SHORTFALL_FRAMES / self.rate_hz:
            problems.append(f"ends at {end_s:.2f} s although its header says {self._stated_s:.2f} s")
        return f"{self.path} {' and '.join(problems)}; {last.number + 1} frames were read." if problems else None

    def _open(self) -> av.container.InputContainer:
        if not self.path.is_file():
            raise UserError(f"The video {self.path} does not exist.")
        try:
            # sortdts makes FFmpeg read an AVI by its index. Else it counts frames, and damage shifts all later times.
            return av.open(
                str(self.path.absolute()), container_options={"fflags": "+sortdts"}, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            raise UserError(f"{self.path} is not a video that can be opened: {error.strerror}.") from error

    def _stream(self, container: av.container.InputContainer) -> av.VideoStream:
        for stream in container.streams.video:
            if not stream.disposition & av.stream.Disposition.attached_pic:
                return stream
        raise UserError(f"{self.path} has no video stream.")


def _stated_duration_s(stream: av.VideoStream) -> float:
    """How long the header says that the picture lasts, or 0."""
    time_base = float(stream.time_base or 0)
    if stream.container.format.name == "avi":  # FFmpeg shortens the duration of a cut AVI, but not its count.
        return stream.frames * time_base
    if tag := stream.metadata.get("DURATION"):  # Matroska: the end, as hours:minutes:seconds.
        end_s = sum(float(part) * unit for part, unit in zip(tag.split(":"), (3600, 60, 1), strict=False))
        return end_s - (stream.start_time or 0) * time_base
    return (stream.duration or 0) * time_base
