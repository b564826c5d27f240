"""The demo's one page, `index.html`. Every number and verdict on it is read from the demo's files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.files import atomic
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.dataset.synthetic.cabin import ESTIMATOR_BIAS_DEG, ESTIMATOR_NOISE_DEG
from dgaze_st.dataset.synthetic.road import ROAD_PX
from dgaze_st.evaluation.report import report
from dgaze_st.trips.folder import Analysis
from dgaze_st.trips.report import render_page

_THESIS = {
    "st-gp": "Set 3's labels; then its own points for Set 1, and PoG's for 30% of Set 2",
    "st-gp-ns": "Set 3's labels; then only its own points for Sets 1 and 2",
    "ws-gp": "Set 3's labels with weight 0.9, and PoG's points for Sets 1 and 2 with 0.1",
}


def write_demo_page(out: Path, dataset: Dataset, plus: Run, control: Run) -> tuple[Path, list[str]]:
    """Write the report and the page. Returns the page's path, and its main findings."""
    runs = {plus: "Set 3's labels; then those, and its own points for Sets 1 and 2", control: "Set 3's labels alone"}
    runs |= {Run(out / name): text for name, text in _THESIS.items()}
    found = report(list(runs), out / "report")
    references = read_table(plus.references).query("split == 'unseen'").set_index("predictor")["mae_px"]
    findings = _findings(_errors_px(plus), _errors_px(control), references["pog"])
    rows, trip = dataset.usable_rows(), Analysis.open(out / "trip")
    with atomic(out / "overlay.mp4") as partial:  # Labelling renames the trip's own.
        shutil.copyfile(out / "trip" / "overlay.mp4", partial)
    render_page(
        out / "index.html",
        Path(__file__).with_suffix(".html"),
        title="dgaze_st: the demo",
        folder=out.as_posix(),
        findings=findings,
        conclusions=found.conclusions,
        people=rows.groupby("split")["driver"].nunique(),
        faces=rows["split"].value_counts(),
        bias_deg=ESTIMATOR_BIAS_DEG,
        noise_deg=ESTIMATOR_NOISE_DEG,
        methods=_methods_table(runs, references),
        trip=trip.summary().iloc[0],
        trip_error_px=_trip_error_px(trip.frames(), read_table(out / "recording" / "truth.csv"), dataset),
        timeline=trip.figures()["timeline"],
    )
    return out / "index.html", findings


def _errors_px(run: Run) -> np.ndarray:
    return run.scores().query("split == 'unseen'")["mae_px"].to_numpy()


def _findings(plus_px: np.ndarray, control_px: np.ndarray, pog_px: float) -> list[str]:
    def against(other_px: float) -> str:
        change = plus_px[-1] / other_px - 1
        return f"{abs(change):.0%} {'less' if change < 0 else 'more'} than" if abs(change) > 0.005 else "level with"

    return [
        f"On drivers that it never saw, ST-GP+ ends with an error of {plus_px[-1]:.0f} px.",
        f"That is {against(plus_px[0])} its first iteration ({plus_px[0]:.0f} px),",
        f"{against(control_px[-1])} the same training without the unlabelled frames ({control_px[-1]:.0f} px),",
        f"and {against(pog_px)} the PoG algorithm ({pog_px:.0f} px).",
        "With so few drivers, what the unlabelled frames gain depends much on who is drawn: try another --seed.",
    ]


def _methods_table(runs: dict[Run, str], references: pd.Series) -> pd.DataFrame:
    rows = [(run.folder.name, text, ", ".join(f"{px:.0f}" for px in _errors_px(run))) for run, text in runs.items()]
    rows.append(("PoG algorithm", "No network: geometry on the simulated angles", f"{references['pog']:.0f}"))
    rows.append(("Median", "Always answers the middle of Set 3's labels", f"{references['median']:.0f}"))
    return pd.DataFrame(rows, columns=["Method", "What it learns from", "MAE by iteration (px)"])


def _trip_error_px(frames: pd.DataFrame, truth: pd.DataFrame, dataset: Dataset) -> float:
    """On the data set's screen, so that it can be read beside the other errors."""
    return float(((frames[POINT] - truth[POINT]).abs() * np.divide(dataset.screen, ROAD_PX)).mean().mean())
