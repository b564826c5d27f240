"""Pairing DGAZE's driver frames with its road frames, exactly as its authors do."""

import numpy as np

NO_DROP = -1


def align(driver_frames: int, road_frames: int, drop_rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the driver frames and of the road frames that belong together.

    Steps count from 1 to the driver video's length. A step that `int(drop_rate)` divides skips one frame: the
    driver's if that video is the longer, else the road's. Every other step pairs the next frame of each.
    """
    drop = int(drop_rate)
    steps = np.arange(1, driver_frames + 1)
    paired = steps[steps % drop != 0] if drop != NO_DROP else steps
    with_skips, without_skips = paired - 1, np.arange(len(paired))
    driver, road = (with_skips, without_skips) if driver_frames > road_frames else (without_skips, with_skips)
    return driver[road < road_frames], road[road < road_frames]
