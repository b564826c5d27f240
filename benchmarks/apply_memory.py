"""The peak memory of `apply` on a long trip."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from timing import Row, command
from video_speed import RATE_HZ, repeat, write_at_size

from dgaze_st.core.files import write_record
from dgaze_st.core.identity import cached_notes, keep_table
from dgaze_st.core.tables import read_table
from dgaze_st.trips.folder import FORMAT_VERSION, RECORD, Analysis
from dgaze_st.trips.measuring import measuring_pass
from dgaze_st.vision.recording import Recording

TEN_HOURS_FRAMES = 10 * 3600 * 30
_TINY_PX = (32, 24)


def long_trip(measured: Path, frames: int, scratch: Path) -> tuple[Path, Path]:
    """A long video of tiny pictures, and a folder whose cache repeats the pass of the folder `measured`."""
    analysis, out = Analysis.open(measured), scratch / "long"
    recording = analysis.trips[0].driver_video
    short = measuring_pass(recording, measured, None, analysis.request)
    table, notes = read_table(short.path), cached_notes(short.path, short.fingerprint) or {}

    def pieces() -> Iterator[pd.DataFrame]:
        for numbers in np.array_split(np.arange(frames), 100):
            yield table.iloc[numbers % len(table)].assign(frame=numbers, time_s=numbers / RATE_HZ)

    video = repeat(write_at_size(recording.path, scratch / "tiny.avi", _TINY_PX, 48), scratch / "long.avi", frames)
    long = measuring_pass(Recording.of(video), out, None, analysis.request)
    write_record(out / RECORD, FORMAT_VERSION, {})
    keep_table(long.path, long.fingerprint, lambda: (pieces(), notes))
    assert long.bytes_path
    long.bytes_path.touch()  # Only labelled zones read it.
    return video, out


def measure_memory(driver: Path, frames: int, scratch: Path) -> Iterator[Row]:
    """A pass holds one chunk at a time, so its memory is measured on a shorter video than the steps after it."""
    during = command("apply", driver, "--workers", 1, "--out", scratch / "pass")
    yield Row(f"`apply` in one process, with its pass ({driver.stem})", f"{1000 * during.peak_gb:.0f} MB")
    video, out = long_trip(scratch / "pass", frames, scratch)
    after = command("apply", video, "--out", out)
    yield Row(f"`apply` on {frames:,} frames, after its pass", f"{1000 * after.peak_gb:.0f} MB, {after.seconds:.0f} s")
