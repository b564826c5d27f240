"""python benchmarks/label_speed.py FOLDER"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import command, seconds

from dgaze_st.cli.running import run_script
from dgaze_st.trips.folder import Analysis
from dgaze_st.workflows.label import open_session


def main(folder: Path, answers: int = 30) -> None:
    """Time `label`'s answers and `agree`, on a copy of `apply`'s folder for one trip. Its own areas are the zones."""
    with tempfile.TemporaryDirectory(prefix="dgaze-st-") as scratch:
        copy, coding = shutil.copytree(folder, Path(scratch, "results")), Path(scratch, "coding.csv")
        frames, glances = pd.read_csv(copy / "frames.csv"), pd.read_csv(copy / "glances.csv").query("kind == 'glance'")
        glances[["start_s", "end_s"]].assign(zone=glances["area"]).to_csv(coding, index=False)
        took = command("agree", copy, coding, "--out", Path(scratch, "agreement")).seconds
        print(f"`agree` on {len(frames):,} frames and {len(glances):,} glances: {took:.1f} s")

        session = open_session(Analysis.open(copy), lambda: None)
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

        times_s = [seconds(answer) for _ in range(answers)]
        print(f"`label`, {answers} answers: median {np.median(times_s):.2f} s, longest {max(times_s):.2f} s")


if __name__ == "__main__":
    run_script(main)
