"""Prints the pictures a second of MediaPipe Face Mesh with irises, decoding included. It needs a venv of its own.

Give it a video, or a folder of photos for its still-image mode.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import mediapipe
import numpy as np


def pictures(source: Path) -> Iterator[np.ndarray]:
    if source.is_dir():
        yield from (np.asarray(cv2.imread(str(each))) for each in source.iterdir())
    else:
        video = cv2.VideoCapture(str(source))
        while (read := video.read())[0]:
            yield read[1]


def main(source: Path) -> None:
    with mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=source.is_dir(), refine_landmarks=True) as mesh:
        mesh.process(next(pictures(source)))
        count, start = 0, time.perf_counter()
        for picture in pictures(source):
            mesh.process(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
            count += 1
        print(count / (time.perf_counter() - start))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
