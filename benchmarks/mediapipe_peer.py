"""Prints the frames a second of MediaPipe Face Mesh with irises, decoding included. It needs a venv of its own."""

import sys
import time

import cv2
import mediapipe


def main(path: str) -> None:
    with mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True) as mesh:
        mesh.process(cv2.VideoCapture(path).read()[1])
        video, frames, start = cv2.VideoCapture(path), 0, time.perf_counter()
        while (read := video.read())[0]:
            mesh.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB))
            frames += 1
        print(frames / (time.perf_counter() - start))


if __name__ == "__main__":
    main(sys.argv[1])
