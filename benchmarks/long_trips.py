"""Long trips: the peak memory of `apply`, and the time that `label` and `agree` take."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd
from timing import Row, command, seconds
from video_speed import RATE_HZ, repeat, write_at_size

from dgaze_st.core.files import write_record
from dgaze_st.core.identity import cached_notes, keep_table
from dgaze_st.core.tables import read_table
from dgaze_st.trips.folder import FORMAT_VERSION, RECORD, Analysis
from dgaze_st.trips.measuring import measuring_pass, read_appearance
from dgaze_st.vision.eyes import APPEARANCE_SHAPE
from dgaze_st.vision.recording import Recording
from dgaze_st.workflows.label import open_session

_HOUR_FRAMES = 3600 * 30
_ANSWERS = 20
_TINY_PX = (32, 24)


def long_trip(measured: Path, frames: int, scratch: Path) -> tuple[Path, Path]:
    """A long video of tiny pictures, and a folder whose cache repeats the pass of the folder `measured`."""
    analysis, scratch = Analysis.open(measured), Path(mkdtemp(dir=scratch))
    out = scratch / "long"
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
    np.resize(read_appearance(measured), (frames, *APPEARANCE_SHAPE)).tofile(long.bytes_path)
    return video, out


def measure_long_trips(driver: Path, scratch: Path) -> Iterator[Row]:
    """A pass holds one chunk at a time, so its memory is measured on a shorter video than the steps after it."""
    during = command("apply", driver, "--workers", 1, "--out", measured := scratch / "measured")
    yield Row("`apply` in one process, with its pass", f"{1000 * during.peak_gb:.0f} MB")
    video, out = long_trip(measured, 10 * _HOUR_FRAMES, scratch)
    after = command("apply", video, "--out", out)
    yield Row("`apply` on ten hours, after its pass", f"{1000 * after.peak_gb:.0f} MB, {after.seconds:.0f} s")
    video, out = long_trip(measured, _HOUR_FRAMES, scratch)
    command("apply", video, "--out", out)
    yield from time_labelling(measured, scratch)
    yield from time_labelling(out, scratch)


def time_labelling(folder: Path, scratch: Path) -> Iterator[Row]:
    """On `apply`'s folder for one trip, which gains labels. Its own areas are the zones."""
    frames, glances = pd.read_csv(folder / "frames.csv"), pd.read_csv(folder / "glances.csv").query("kind == 'glance'")
    glances[["start_s", "end_s"]].assign(zone=glances["area"]).to_csv(coding := scratch / "coding.csv", index=False)
    size = f"{len(frames):,} frames"
    yield Row(f"`agree`, {size}", f"{command('agree', folder, coding, '--out', mkdtemp(dir=scratch)).seconds:.1f} s")
    yield Row(f"`label --suggest 20`, {size}", f"{command('label', folder, '--suggest', 20).seconds:.1f} s")
    session = open_session(Analysis.open(folder), lambda: None)
    state = session.state(0)

    def answer() -> None:
        """What the page asks of the server, from a key's press until it can show the next moment."""
        nonlocal state
        time_s = state["next"]["time_s"]
        frame = frames.loc[(frames["time_s"] - time_s).abs().idxmin()]
        zone = None if frame["area"] == "unknown" else frame["area"]
        session.label_moment(0, time_s, zone, str(zone).startswith("road"), None)
        state = session.state(0)
        session.pictures(0, state["next"]["time_s"], looping=True, whole=False)

    times_s = [seconds(answer) for _ in range(_ANSWERS)]
    yield Row(
        f"An answer on `label`'s page, {size}", f"median {np.median(times_s):.2f} s, longest {max(times_s):.2f} s"
    )
