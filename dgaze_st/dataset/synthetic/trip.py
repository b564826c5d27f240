"""A synthetic trip: a drawn driver who mostly looks ahead, glances away now and then, and blinks."""

from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from dgaze_st.core.files import PathLike
from dgaze_st.core.screen import DGAZE_SCREEN
from dgaze_st.core.tables import ANGLES, POINT, write_table
from dgaze_st.dataset.synthetic.cabin import ESTIMATOR_BIAS_DEG, RATE_HZ, gaze_at, simulated_angles
from dgaze_st.dataset.synthetic.drivers import Driver, draw_driver
from dgaze_st.dataset.synthetic.road import ROAD_PX, draw_road
from dgaze_st.dataset.trips import Trip
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.video_writer import video_writer

_PLACES_PX = [(1550, 480), (350, 620), (1000, 1020), (1650, 750), (900, 100), (250, 400)]
_ZONES = ["right mirror", "left mirror", "cluster", "console", "rear mirror", "left mirror"]
"""What a coder would call each of those places."""
_BLINK_FRAMES, _BLINK_EVERY = 3, 110


def write_trip(folder: PathLike, seconds: float = 20, seed: int = 100, off_centre_px: float = 0) -> Trip:
    """Write `driver.mp4`, `road.mp4` and `truth.csv`, which has every frame as a labelled moment.

    `zones.csv` has the same looks as a person would code them: `start_s, end_s, zone`. `angles.csv` has a simulated
    estimator's gaze angles.
    """
    folder, rng = Path(folder), np.random.default_rng(seed)
    driver, frames = Driver.random(rng, off_centre_px), round(seconds * RATE_HZ)
    looks: list[np.ndarray] = []
    zones: list[str] = []
    for place, zone in islice(cycle(zip(np.array(_PLACES_PX), _ZONES, strict=True)), frames // RATE_HZ + 1):
        looks += [np.divide(DGAZE_SCREEN, 2) + rng.normal(0, 20, 2)] * round(rng.uniform(1.5, 2.5) * RATE_HZ)
        zones += ["road"] * (len(looks) - len(zones))
        looks += [place + rng.normal(0, 30, 2)] * round(rng.uniform(0.5, 1.3) * RATE_HZ)
        zones += [zone] * (len(looks) - len(zones))
    points = gaussian_filter1d(looks[:frames], 0.7, axis=0)
    gaze_deg = gaze_at(points)
    sway_deg = gaussian_filter1d(rng.normal(0, 8, (frames, 3)), RATE_HZ / 2, axis=0)
    turn_deg = gaussian_filter1d(driver.head_share * gaze_deg, 3, axis=0)  # The head is slower than the eyes.
    head_deg = sway_deg + np.pad(driver.ahead_deg + turn_deg, ((0, 0), (0, 1)))
    eyes_open = np.arange(frames) % _BLINK_EVERY < _BLINK_EVERY - _BLINK_FRAMES
    with video_writer(folder / "driver.mp4", RATE_HZ) as face, video_writer(folder / "road.mp4", RATE_HZ) as road:
        for frame in range(frames):
            lids = float(eyes_open[frame])
            face(draw_driver(driver, driver.ahead_deg + gaze_deg[frame], head_deg[frame], lids=lids), frame / RATE_HZ)
            road(draw_road((np.tile(points[frame], 2) + np.array([-90, -60, 90, 60])).astype(int)), frame / RATE_HZ)
    on_road_video = pd.DataFrame(points * ROAD_PX / DGAZE_SCREEN, columns=POINT).round(1)
    write_table(folder / "truth.csv", on_road_video.assign(time_s=np.arange(frames) / RATE_HZ))
    angles = simulated_angles(driver.ahead_deg + gaze_deg, rng.normal(0, ESTIMATOR_BIAS_DEG, 2), rng)
    angles.loc[~eyes_open, ANGLES] = np.nan
    write_table(folder / "angles.csv", angles)
    starts = [frame for frame in range(frames) if frame == 0 or zones[frame] != zones[frame - 1]]
    spans = pd.DataFrame({"start_s": starts, "end_s": [*starts[1:], frames]}) / RATE_HZ
    write_table(folder / "zones.csv", spans.assign(zone=[zones[frame] for frame in starts]))
    face_video, road_video = (Recording.of(folder / name) for name in ("driver.mp4", "road.mp4"))
    return Trip("synthetic", "drawn", face_video, road_video, labels=folder / "truth.csv")
