"""A decoded frame, and its ways into pixels: upright, with square pixels, and with no combs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from dgaze_st.vision.crops import Pyramid
from dgaze_st.vision.images import resize
from dgaze_st.vision.picture import Picture, PlanarPicture

Converters = defaultdict[object, VideoReformatter]
"""One for each kind of conversion, since setting one up costs more than using it."""
_PLANAR = ("yuv420p", "yuvj420p")
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Frame:
    number: int
    """Counts decoded frames from 0."""
    time_s: float
    """From the start of the video stream."""
    decoded: av.VideoFrame
    pixel_aspect: float
    damaged: bool
    converters: Converters

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) once it is upright and its pixels are square."""
        width, height = round(self.decoded.width * self.pixel_aspect), self.decoded.height
        return (height, width) if self._quarter_turns % 2 else (width, height)

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """Convert the whole frame, at its own size or another."""
        width, height = (size or self.size)[:: -1 if self._quarter_turns % 2 else 1]
        frame, converter = self.decoded, self.converters["whole"]
        if frame.interlaced_frame:  # One field holds one moment.
            image = resize(converter.reformat(frame, format="rgb24").to_ndarray()[::2], (width, height))
        elif frame.format.name in _PLANAR and 2 * height <= frame.height:  # OpenCV shrinks faster than FFmpeg.
            sizes = [(width, height), *[((width + 1) // 2, (height + 1) // 2)] * 2]
            image = self._planes_to_rgb(
                [Pyramid(plane).whole(each) for plane, each in zip(planes_of(frame), sizes, strict=True)]
            )
        else:
            image = converter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
        return np.ascontiguousarray(self._upright(image))

    def picture(self) -> Picture:
        """For crops. The usual kind of video needs no conversion at all."""
        frame = self.decoded
        if frame.format.name not in _PLANAR or frame.interlaced_frame or self.pixel_aspect != 1:
            return Picture.of(self.rgb())
        studio_range = frame.format.name == "yuv420p" and frame.color_range != ColorRange.JPEG
        return PlanarPicture([self._upright(plane) for plane in planes_of(frame)], studio_range, self._planes_to_rgb)

    @property
    def _quarter_turns(self) -> int:
        """Anticlockwise."""
        return round(self.decoded.rotation / 90) % 4

    def _upright(self, image: np.ndarray) -> np.ndarray:
        return cv2.rotate(image, _TURNS[self._quarter_turns]) if self._quarter_turns else image

    def _planes_to_rgb(self, planes: Sequence[np.ndarray]) -> np.ndarray:
        part = av.VideoFrame(planes[0].shape[1], planes[0].shape[0], self.decoded.format.name)
        part.colorspace, part.color_range = self.decoded.colorspace, self.decoded.color_range
        for target, pixels in zip(planes_of(part), planes, strict=True):
            target[:] = pixels
        return self.converters[planes[0].shape].reformat(part, format="rgb24", threads=1).to_ndarray()


def planes_of(frame: av.VideoFrame) -> list[np.ndarray]:
    """Views of the frame's own memory, without the padding at the rows' ends."""
    return [
        np.ndarray((each.height, each.width), np.uint8, memoryview(each), 0, (each.line_size, 1))
        for each in frame.planes
    ]
