"""Labelling a data set by PoG, and measuring PoG's own error."""

from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import ROAD_CAMERA_FOV_DEG, Forward
from dgaze_st.core.console import say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.files import PathLike, claim_folder, write_json
from dgaze_st.core.tables import POINT, write_table
from dgaze_st.evaluation.errors import median_predictions, paired
from dgaze_st.evaluation.figures import save_figure
from dgaze_st.evaluation.scatter import against_truth
from dgaze_st.evaluation.scoring import score_each
from dgaze_st.evaluation.tables import markdown
from dgaze_st.labels.pog_labels import pog_labels
from dgaze_st.labels.training_table import hide_truth

_RECORD = "pog.json"


def run_pog(
    dataset: Dataset | PathLike,
    out: PathLike,
    forward: Forward = Forward.CUSTOMIZED,
    fov_deg: float = ROAD_CAMERA_FOV_DEG,
    literal: bool = False,
) -> pd.DataFrame:
    """Write the labels of the chosen forward-angle setting. Returns the errors of both settings and of the median."""
    out, dataset = Path(out), Dataset.open(dataset)
    rows = dataset.usable_rows()
    labels = {each: pog_labels(hide_truth(rows), dataset.screen, each, fov_deg, literal) for each in Forward}
    chosen = labels[Forward(forward)]
    predictors = {f"pog {each}": found.table for each, found in labels.items()} | {"median": median_predictions(rows)}
    metrics = score_each("predictor", predictors, rows)
    sources = chosen.table["angle_source"].replace("", "none").value_counts().to_dict()
    origin = {name: round(value, 1) for name, value in chosen.origin._asdict().items()}
    both = paired(chosen.table, rows)
    correlation = {axis: round(float(both[axis].corr(both[f"{axis}_true"])), 3) for axis in POINT if len(both) > 1}
    with claim_folder(out, _RECORD):
        record = {"forward": forward, "literal": literal, "origin": origin, "origin_fitted": chosen.fitted}
        write_json(out / _RECORD, record | {"mirrored": chosen.mirrored, "angles": sources, "correlation": correlation})
        write_table(out / "pog_labels.csv", chosen.table)
        write_table(out / "pog_metrics.csv", metrics)
        if correlation:
            save_figure(against_truth(chosen.table, rows, dataset.screen, "PoG"), out / "pog_against_truth")
    say(f"Angles: {sources}. Origin, {'fitted on Set 3' if chosen.fitted else 'from the camera'}: {origin}.")
    if chosen.mirrored:
        say("Yaw runs against x in Set 3, so the faces were taken to be mirror images.")
    say(
        f"{markdown(metrics.round(1))}\nCorrelation with the truth: {correlation}"
        if correlation
        else "No truth to score."
    )
    say(f"Labels{' of SYNTHETIC data' if dataset.synthetic else ''}: {out / 'pog_labels.csv'}")
    return metrics
