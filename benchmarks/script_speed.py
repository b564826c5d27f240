"""Every script and notebook on a small and a large data set. Training is cut to a few steps, so the rest shows."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import nbformat
from nbclient import NotebookClient
from table_speed import enlarge
from timing import Row, run, seconds

from dgaze_st.dataset.synthetic.cabin import Cabin
from dgaze_st.workflows.synthetic import synthetic_dataset

_PROJECT = Path(__file__).parents[1]
_SIZES = {"preset": "demo", "epochs": 1, "steps": 10}
_ONCE = ["--iterations", 1]
_SCRIPTS: dict[str, list[object]] = {
    "st_gp": [],
    "st_gp_ns": [],
    "ws_gp": [],
    "st_gp_plus": [],
    "baselines": [],
    "epoch_study": _ONCE,
    "thesis": _ONCE,
    "folds": ["--only", 1, "--folds", 3],
    "mtgls": ["--no-ablation"],
}
_ROWS_FOR_A_SECOND = 200
"""The trip notebooks draw a second of video for so many rows of the data set."""


def time_scripts(scratch: Path, sizes: Sequence[int]) -> Iterator[Row]:
    small = synthetic_dataset(scratch / "scripts", Cabin(drivers=8), landmarks=True)
    options = [each for name, value in _SIZES.items() for each in (f"--{name}", value)]
    for rows in sizes:
        data, out = enlarge(small, rows), Path(mkdtemp(dir=scratch))
        calls = {name: [data, "--out", out / name, *options, *own] for name, own in _SCRIPTS.items()}
        calls["plot_mae"] = [out / "st_gp", out / "st_gp_ns", out / "ws_gp", "--out", out / "plots"]
        calls["calibration"] = [out / "st_gp_plus", data]
        for name, arguments in calls.items():
            done = run(_PROJECT / "experiments" / f"{name}.py", *arguments)
            yield Row(f"`{name}.py`, {rows:,} rows", f"{done.seconds:.0f} s, {done.peak_gb:.1f} GB")
        trip_s = max(rows // _ROWS_FOR_A_SECOND, 10)
        parameters = f"\nDATASET, SIZES = {str(data)!r}, {_SIZES}\nSECONDS = TRIP_SECONDS = {trip_s}"
        for path in sorted((_PROJECT / "notebooks").glob("*.ipynb")):
            yield Row(f"`{path.name}`, {rows:,} rows", f"{seconds(partial(_execute, path, parameters, out)):.0f} s")


def _execute(path: Path, parameters: str, folder: Path) -> None:
    notebook = nbformat.read(path, as_version=4)
    (cell,) = (each for each in notebook.cells if "parameters" in each.metadata.get("tags", []))
    cell.source += parameters
    NotebookClient(notebook, resources={"metadata": {"path": folder}}, timeout=None).execute()
