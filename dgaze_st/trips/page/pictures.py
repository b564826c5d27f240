"""What the page shows of a moment: a short clip of the face, and the road at that time."""

import base64
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st.vision.crops import Square
from dgaze_st.vision.frames import Frame
from dgaze_st.vision.images import encode_image
from dgaze_st.vision.observation import FACE_BOX
from dgaze_st.vision.video import Video

_CLIP_S = 0.4
"""Before the moment, and after it."""
_MOST_CLIP_FRAMES = 25
_HEIGHT_PX = 480
_FACE_SIDES = 1.8
_JPEG_QUALITY = 85
_SAME_TIME_S = 0.0005


def face_clip(video: Video, frames: pd.DataFrame, number: int, looping: bool, whole: bool) -> dict[str, Any]:
    """`faces`, as JPEGs in base 64; which of them is the `moment`; and the seconds between them."""
    times_s = frames["time_s"].to_numpy()
    near = np.flatnonzero(abs(times_s - times_s[number]) <= (_CLIP_S if looping else 0) + _SAME_TIME_S)
    every = 1 + (len(near) - 1) // _MOST_CLIP_FRAMES
    faces = frames.iloc[near][FACE_BOX].dropna()
    square = None if whole or faces.empty else Square(*faces.median()).grown(_FACE_SIDES)
    pictures: list[str] = []
    moment = 0
    for place, frame in enumerate(video.between(times_s[near[0]] - _SAME_TIME_S, times_s[near[-1]] + _SAME_TIME_S)):
        if (near[0] + place - number) % every == 0:
            moment = len(pictures) if frame.time_s <= times_s[number] + _SAME_TIME_S else moment
            pictures.append(_jpeg(frame.picture().rgb_crop(square, _HEIGHT_PX) if square else _whole(frame)))
    step_s = float(np.median(np.diff(times_s[near]))) * every if len(near) > 1 else 0
    return {"faces": pictures, "moment": moment, "step_s": step_s}


def road_still(video: Video, time_s: float) -> str:
    return _jpeg(_whole(video.frame_at(time_s - _SAME_TIME_S)))


def _whole(frame: Frame) -> np.ndarray:
    width, height = frame.size
    return frame.rgb((round(width * _HEIGHT_PX / height), _HEIGHT_PX))


def _jpeg(rgb: np.ndarray) -> str:
    return base64.b64encode(encode_image(rgb, ".jpg", _JPEG_QUALITY)).decode()
