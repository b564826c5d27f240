"""A folder of frames, read as `VideoFile` reads a video."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import av
import numpy as np

from dgaze_st.core.errors import UserError
from dgaze_st.core.limits import VIDEO_PIXELS, refuse_large_picture
from dgaze_st.vision.clock import Span, counters
from dgaze_st.vision.images import read_users_image
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.video_file import Decoded, MissingRateError


class FrameFiles:
    """Where frames are numbered one by one, a missing number is a missing frame, and the rest keep their times."""

    pixel_aspect = 1.0
    jumps = 0
    cut_short = None

    def __init__(self, recording: Recording) -> None:
        self.path, self._files = recording.path, recording.files
        if recording.fps is None:
            kind = "a folder of frames, which states" if len(self._files) > 1 else "an image, which has"
            raise MissingRateError(
                f"{self.path} is {kind} no frame rate. Give it with {recording.name_option('fps')}. "
                "Photos that are not the frames of one recording go in an image table, for prepare or predict."
            )
        if recording.track not in (None, 1):
            raise UserError(f"{self.path} holds images, which have no track {recording.track}.")
        self.rate_hz, self.stated_frames = recording.fps, len(self._files)

    @cached_property
    def first_picture(self) -> av.VideoFrame:
        for _, picture, _ in self.decode(0, len(self._files), set()):
            refuse_large_picture(self.path, picture.width, picture.height, VIDEO_PIXELS)
            return picture
        return _read(self._files[0])  # Raises, and names the cause.

    @cached_property
    def times_s(self) -> np.ndarray:
        numbers = counters(self._files)
        return (np.arange(len(self._files)) if numbers is None else numbers - numbers[0]) / self.rate_hz

    @property
    def span(self) -> Span:
        return Span(self.times_s[-1] + 1 / self.rate_hz)

    @property
    def key_places(self) -> np.ndarray:
        return np.arange(len(self._files))

    def decode(self, start: int, stop: int, broken: set[int]) -> Iterator[Decoded]:
        for place in range(start, stop):
            try:
                picture = _read(self._files[place])
            except UserError:
                broken.add(place)
            else:
                yield place, picture, False


def _read(path: Path) -> av.VideoFrame:
    return av.VideoFrame.from_numpy_buffer(read_users_image(path), "rgb24")
