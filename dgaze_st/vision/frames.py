"""A decoded frame, and its ways into pixels: upright, with square pixels, and with no combs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange, VideoReformatter

from dgaze_st.vision.crops import Pyramid
from dgaze_st.vision.images import eight_bits, resize
from dgaze_st.vision.picture import Picture, PlanarPicture

Converters = defaultdict[object, VideoReformatter]
"""One for each kind of conversion, since setting one up costs more than using it."""
Shares = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of a picture."""
WHOLE: Shares = (0, 0, 1, 1)
_PLANAR = ("yuv420p", "yuvj420p")
_SIXTEEN_BITS = ("gray16le", "gray16be", "rgb48le", "rgb48be")
_CLOCKWISE, _MIRROR = np.array([[0, -1], [1, 0]]), np.diag([-1, 1])
"""They act on (x, y), with y downwards."""
_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}


@dataclass(frozen=True)
class Layout:
    """From a stored picture to the one that is wanted: cut a part out, swap rows and columns, then flip."""

    left: int
    top: int
    width: int
    height: int
    transposed: bool
    flips: tuple[bool, bool]
    """Left to right, and top to bottom."""
    pixel_aspect: float

    @classmethod
    def of(
        cls, stored: av.VideoFrame, pixel_aspect: float, region: Shares = WHOLE, turn: int = 0, mirror: bool = False
    ) -> Self:
        """`region` is of the picture as a player shows it. It is then turned clockwise, and then mirrored."""
        shown = _display_matrix(stored)
        corners = (np.reshape(region, (2, 2)) - 0.5) @ shown + 0.5
        (left, top), (right, bottom) = np.rint(np.sort(corners, axis=0) * (stored.width, stored.height)).tolist()
        turned = np.linalg.matrix_power(_CLOCKWISE, turn // 90) @ shown
        matrix = _MIRROR @ turned if mirror else turned
        flip_x, flip_y = (matrix.sum(axis=1) < 0).tolist()
        size = int(right - left), int(bottom - top)
        return cls(int(left), int(top), *size, bool(matrix[0, 1]), (flip_x, flip_y), pixel_aspect)

    @property
    def size(self) -> tuple[int, int]:
        width = round(self.width * self.pixel_aspect)
        return (self.height, width) if self.transposed else (width, self.height)

    def cut(self, image: np.ndarray, step: int = 1) -> np.ndarray:
        """`step` is 2 for a plane of half the size."""
        return image[self.top // step :, self.left // step :][: -(-self.height // step), : -(-self.width // step)]

    def upright(self, image: np.ndarray) -> np.ndarray:
        image = cv2.transpose(image) if self.transposed else image
        return cv2.flip(image, _FLIP_CODES[self.flips]) if any(self.flips) else image


@dataclass(frozen=True)
class Frame:
    number: int
    """Counts decoded frames from 0."""
    place: int
    """Its row in `Video.frame_times_s`. That is its number, unless frames before it could not be decoded."""
    time_s: float
    """From the start of the recording."""
    decoded: av.VideoFrame
    layout: Layout
    damaged: bool
    converters: Converters

    @property
    def size(self) -> tuple[int, int]:
        """(width, height) once it is upright and its pixels are square."""
        return self.layout.size

    def rgb(self, size: tuple[int, int] | None = None) -> np.ndarray:
        """Convert the whole frame, at its own size or another."""
        frame, layout, converter = self.decoded, self.layout, self.converters["whole"]
        width, height = (size or self.size)[:: -1 if layout.transposed else 1]
        if frame.format.name in _SIXTEEN_BITS:
            image = resize(eight_bits(layout.cut(frame.to_ndarray())), (width, height))
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB) if image.ndim == 2 else image
        elif frame.interlaced_frame:  # One field holds one moment.
            image = resize(layout.cut(converter.reformat(frame, format="rgb24").to_ndarray())[::2], (width, height))
        elif frame.format.name in _PLANAR and 2 * height <= layout.height:  # OpenCV shrinks faster than FFmpeg.
            sizes = [(width, height), *[((width + 1) // 2, (height + 1) // 2)] * 2]
            image = self._planes_to_rgb(
                [Pyramid(plane).whole(each) for plane, each in zip(self._planes(), sizes, strict=True)]
            )
        elif (layout.width, layout.height) == (frame.width, frame.height):
            image = converter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
        else:
            whole = converter.reformat(frame, format="rgb24", threads=1).to_ndarray()
            image = resize(layout.cut(whole), (width, height))
        return np.ascontiguousarray(layout.upright(image))

    def picture(self) -> Picture:
        """For crops. The usual kind of video needs no conversion at all."""
        frame = self.decoded
        if frame.format.name not in _PLANAR or frame.interlaced_frame or self.layout.pixel_aspect != 1:
            return Picture.of(self.rgb())
        studio_range = frame.format.name == "yuv420p" and frame.color_range != ColorRange.JPEG
        return PlanarPicture(list(map(self.layout.upright, self._planes())), studio_range, self._planes_to_rgb)

    def _planes(self) -> list[np.ndarray]:
        return [self.layout.cut(plane, step) for plane, step in zip(planes_of(self.decoded), (1, 2, 2), strict=True)]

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


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """How a player turns and mirrors the stored picture, to the nearest quarter turn. It acts on (x, y)."""
    # frame.side_data would keep the frame alive in a cycle.
    tag = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
    if tag is not None:
        stated = np.frombuffer(bytes(tag), np.int32).reshape(3, 3)[:2, :2].T.astype(float)
        axes = np.eye(2) if abs(stated[0, 0]) >= abs(stated[0, 1]) else 1 - np.eye(2)
        if np.count_nonzero(matrix := np.sign(stated * axes).astype(int)) == 2:
            return matrix
    return np.eye(2, dtype=int)
