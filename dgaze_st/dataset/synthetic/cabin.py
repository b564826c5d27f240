"""Writing the synthetic cabin in DGAZE's download layout, so that the real ingestion and detector run on it."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.console import progress
from dgaze_st.core.files import PathLike, write_record, write_text
from dgaze_st.core.folders import claim_folder, refuse_other_settings
from dgaze_st.core.screen import DGAZE_SCREEN
from dgaze_st.core.tables import ANGLES, write_table
from dgaze_st.dataset.dgaze import ANGLES_SUFFIX, DROP_RATES, FIRST_OBJECT_CLIP, NO_DROP, SYNTHETIC_MARKER, align
from dgaze_st.dataset.synthetic.drivers import Driver, draw_driver
from dgaze_st.dataset.synthetic.road import draw_road, target_boxes
from dgaze_st.vision.video_writer import video_writer

RATE_HZ = 25
FOCAL_PX = 1500.0
_ROOT = "dataset_download"
_RECORD = "cabin.json"
DRIVERS = tuple(f"driver{number}" for number in (2, 3, 5, 7, 8, *range(10, 25)))
ESTIMATOR_BIAS_DEG = ESTIMATOR_NOISE_DEG = 3.0
"""The standard deviations of the simulated gaze estimator's errors: for each driver, and for each frame."""


@dataclass(frozen=True)
class Cabin:
    drivers: int = 13
    """Up to DGAZE's 20."""
    clips: tuple[int, ...] = tuple(range(1, 16))
    """Numbered as in DGAZE: 1 to 9 are dots, the others objects."""
    frames: int = 30
    """Of an object clip. A dot is shown for a fifth as long."""
    off_centre_px: float = 0
    """How far to the image's right the drivers sit. They then face the road at an angle to the camera."""
    seed: int = 0
    sway: float = 1
    """Scales the head's movements that have nothing to do with the gaze. At 1 they are about 2.5 degrees."""
    varied_eyes: bool = False


def gaze_at(points_px: np.ndarray) -> np.ndarray:
    """The (pitch, yaw) in degrees with which a drawn driver sees points on the screen."""
    offsets_px = points_px - np.divide(DGAZE_SCREEN, 2)
    return np.degrees(np.arctan(offsets_px[..., ::-1] * (-1, 1) / FOCAL_PX))


def simulated_angles(true_deg: np.ndarray, bias_deg: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """In place of a gaze estimator such as L2CS-Net: each frame's true angles, with a bias and noise."""
    estimated = true_deg + rng.normal(bias_deg, ESTIMATOR_NOISE_DEG, true_deg.shape)
    return pd.DataFrame(estimated.round(2), columns=ANGLES).reset_index(names="frame")


def is_drawn(folder: Path) -> bool:
    return (folder / _ROOT / SYNTHETIC_MARKER).exists()


def write_cabin(folder: PathLike, cabin: Cabin) -> Path:
    """Draw the cabin into `folder`, unless it is there already. Returns the SOURCE for `prepare`."""
    folder = Path(folder)
    root = folder / _ROOT
    with claim_folder(folder, _RECORD):
        if is_drawn(folder):
            stored = asdict(Cabin()) | json.loads((folder / _RECORD).read_bytes())  # An older record has fewer fields.
            refuse_other_settings(folder, stored, asdict(cabin))
            return folder
        write_record(folder / _RECORD, 1, asdict(cabin))
        rng = np.random.default_rng(cabin.seed)
        targets = {number: _write_road(root / "road_view", number, cabin.frames, rng) for number in cabin.clips}
        with progress("Drawing drivers", cabin.drivers, "driver") as bar:
            for name in DRIVERS[: cabin.drivers]:
                _write_driver(root / name, targets, cabin, rng)
                bar.update()
        write_text(root / SYNTHETIC_MARKER, "Drawn by dgaze_st in DGAZE's layout. This is not DGAZE.\n")
    return folder


def _write_road(folder: Path, number: int, frames: int, rng: np.random.Generator) -> np.ndarray:
    """Returns the target's centre in each frame."""
    dot = number < FIRST_OBJECT_CLIP
    boxes = target_boxes(number, max(2, frames // 5) if dot else frames, rng)
    centres = (boxes[:, :2] + boxes[:, 2:]) / 2
    with video_writer(folder / f"trip{number}_out_hist.avi", RATE_HZ) as write:
        for frame, box in enumerate(boxes):
            write(draw_road(box), frame / RATE_HZ)
    if dot:
        np.save(folder / f"trip{number}_out.npy", centres)
    else:
        np.savetxt(folder / f"trip{number}_out.txt", np.column_stack([range(len(boxes)), boxes]), "%d", ",")
    return centres


def _write_driver(folder: Path, targets: dict[int, np.ndarray], cabin: Cabin, rng: np.random.Generator) -> None:
    driver = Driver.random(rng, cabin.off_centre_px)
    driver = driver.with_varied_eyes(rng) if cabin.varied_eyes else driver
    ahead_deg = driver.ahead_deg
    bias_deg = rng.normal(0, ESTIMATOR_BIAS_DEG, 2)
    drop_rates = []
    for number, centres in targets.items():
        extra = int(rng.integers(-1, 3)) if number >= FIRST_OBJECT_CLIP else 0  # The cameras' rates differ a little.
        frames = len(centres) + extra
        drop_rates.append((f"sample{number}.avi", max(frames, len(centres)) / abs(extra) if extra else NO_DROP))
        driver_frames, road_frames = align(frames, len(centres), drop_rates[-1][1])
        seen = np.interp(range(frames), driver_frames, road_frames).round().astype(int)
        gaze_deg = gaze_at(DGAZE_SCREEN.clamp(centres[seen]))
        sway_deg = rng.normal(0, 2.5, 3) + rng.normal(0, 0.4, (frames, 3)).cumsum(axis=0)
        head_deg = cabin.sway * sway_deg + np.pad(ahead_deg + driver.head_share * gaze_deg, ((0, 0), (0, 1)))
        light = rng.uniform(0.85, 1.1)
        video = folder / "driver_view" / f"sample{number}.avi"
        with video_writer(video, RATE_HZ) as write:
            for frame in range(frames):
                write(draw_driver(driver, ahead_deg + gaze_deg[frame], head_deg[frame], light), frame / RATE_HZ)
        write_table(video.with_name(video.stem + ANGLES_SUFFIX), simulated_angles(ahead_deg + gaze_deg, bias_deg, rng))
    write_table(folder / DROP_RATES, pd.DataFrame(drop_rates, columns=["sample_no", "drop_rate"]))
