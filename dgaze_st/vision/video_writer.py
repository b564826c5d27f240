"""Writing video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from dgaze_st.core.files import atomic

_TICK_S = Fraction(1, 60_000)  # Holds 24, 25, 29.97 and 30 frames a second exactly.
_LONGEST_PAUSE_S = 3600
"""A longer one is cut to this, since MP4 cannot show one frame for ten hours."""
_ENCODERS = {
    ".avi": ("mpeg4", {"flags": "+qscale", "global_quality": "236"}),  # DGAZE's codec, at quantiser 2.
    ".mp4": ("libx264", {"preset": "ultrafast", "crf": "23"}),
}


@contextmanager
def video_writer(path: Path, rate_hz: float) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Yield `write(image, time_s)`. Images have one size, even in both directions. The file appears when whole."""
    codec, options = _ENCODERS[path.suffix]
    rate = Fraction(rate_hz).limit_denominator(1001)
    tick_s = 1 / rate if path.suffix == ".avi" else _TICK_S  # AVI knows only a constant rate.
    with atomic(path) as partial, av.open(str(partial.absolute()), "w") as container:
        stream = container.add_stream(codec, rate, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.cctx.pix_fmt = "yuv420p"
        stream.cctx.time_base = tick_s
        last_s = cut_s = 0.0

        def write(image: np.ndarray, time_s: float) -> None:
            nonlocal last_s, cut_s
            last_s, cut_s = time_s, cut_s + max(time_s - last_s - _LONGEST_PAUSE_S, 0)
            if not stream.cctx.is_open:
                stream.cctx.height, stream.cctx.width = image.shape[:2]
            planes = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)  # BT.601, as FFmpeg would, in a tenth of its time.
            frame = av.VideoFrame.from_ndarray(planes.view(np.uint8), format="yuv420p")
            frame.pts, frame.time_base = round((time_s - cut_s) / tick_s), tick_s
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode(None))
