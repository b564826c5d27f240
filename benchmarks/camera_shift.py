"""python benchmarks/camera_shift.py RUN driver.mp4 truth.csv"""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from dgaze_st.cli.running import run_script
from dgaze_st.core.choices import Recentre
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.evaluation.tables import markdown
from dgaze_st.vision.video import Video
from dgaze_st.vision.video_writer import video_writer
from dgaze_st.workflows.apply import apply

CAMERAS = {"as recorded": (1.0, 0.0, 0.0), "shifted": (1.0, 0.15, 0.08), "scaled and shifted": (0.65, -0.18, 0.12)}
"""The scale, and the shift right and down as shares of the picture."""


def write_moved(source: Path, path: Path, scale: float, right: float, down: float) -> None:
    video = Video(source)
    with video_writer(path, video.rate_hz) as write:
        for frame in video:
            matrix = np.column_stack([np.eye(2) * scale, np.add((1 - scale) / 2, (right, down)) * frame.size])
            write(cv2.warpAffine(frame.rgb(), matrix, frame.size, borderMode=cv2.BORDER_REPLICATE), frame.time_s)


def main(run: Path, video: Path, truth: Path) -> None:
    """A model's MAE when the test video is shifted and scaled. TRUTH has x and y, on 1920x1080, for every frame."""
    true_px, rows = read_table(truth)[POINT], []
    for name, move in CAMERAS.items():
        with tempfile.TemporaryDirectory() as scratch:
            moved, out, row = Path(scratch, "moved.mp4"), Path(scratch, "out"), {"camera": name}
            write_moved(video, moved, *move)
            for when in (Recentre.NEVER, Recentre.AUTO):
                row["noticed"] = apply(moved, out, model=run, recentre=when)["recentred"].item()
                row[when] = f"{abs(read_table(out / 'frames.csv')[POINT] - true_px).mean(axis=None):.0f}"
            rows.append(row)
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    run_script(main)
