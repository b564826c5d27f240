"""Labelling a data set by PoG, and measuring PoG's own error."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import Forward
from dgaze_st.core.console import say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import UserError, check_fov
from dgaze_st.core.files import PathLike, write_record
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.plots import save_figure
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT, spreadsheet_safe, write_table
from dgaze_st.dataset.objects import dgaze_objects, read_objects
from dgaze_st.evaluation.errors import median_predictions, paired
from dgaze_st.evaluation.figures import against_truth
from dgaze_st.evaluation.fixated import fixated_classes, object_accuracy
from dgaze_st.evaluation.scoring import score_each
from dgaze_st.evaluation.tables import markdown
from dgaze_st.gaze.pog_labels import PogLabels, pog_labels
from dgaze_st.training.inputs import hide_truth

_RECORD = "pog.json"


def run_pog(
    dataset: Dataset | PathLike,
    out: PathLike,
    forward: Forward = Forward.CUSTOMIZED,
    fov_deg: float | None = None,
    literal: bool = False,
    objects: PathLike | None = None,
) -> pd.DataFrame:
    """Write the labels of the chosen forward-angle setting. Returns the errors of both settings and of the median."""
    out, dataset, fov_deg = Path(out), Dataset.open(dataset), check_fov(fov_deg)
    rows = dataset.usable_rows()
    labels = {each: pog_labels(hide_truth(rows), dataset.screen, each, fov_deg, literal) for each in Forward}
    chosen = labels[Forward(forward)]
    predictors = {f"pog {each}": found.table for each, found in labels.items()} | {"median": median_predictions(rows)}
    metrics = score_each("predictor", predictors, rows)
    sources = chosen.table["angle_source"].replace("", "none").value_counts().to_dict()
    origin = {name: round(value, 1) for name, value in chosen.origin._asdict().items()}
    both = paired(chosen.table, rows)
    correlation = {axis: round(float(both[axis].corr(both[f"{axis}_true"])), 3) for axis in POINT if len(both) > 1}
    accuracy = _object_accuracies(rows, labels, objects, dataset.screen)
    with claim_folder(out, _RECORD):
        record = {"forward": forward, "literal": literal, "origin": origin, "origin_fitted": chosen.fitted}
        write_record(
            out / _RECORD, 1, record | {"mirrored": chosen.mirrored, "angles": sources, "correlation": correlation}
        )
        write_table(out / "pog_labels.csv", chosen.table)
        write_table(out / "pog_metrics.csv", metrics)
        if len(accuracy):
            write_table(out / "object_accuracy.csv", spreadsheet_safe(accuracy))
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
    if len(accuracy):
        say(f"Fixated objects (equation 3.5):\n{markdown(accuracy)}")
    say(f"Labels{' of SYNTHETIC data' if dataset.synthetic else ''}: {out / 'pog_labels.csv'}")
    return metrics


def _object_accuracies(
    rows: pd.DataFrame, labels: Mapping[Forward, PogLabels], path: PathLike | None, screen: Screen
) -> pd.DataFrame:
    """Equation 3.5 in both settings, from the user's objects or else from DGAZE's own boxes."""
    rows = rows.assign(road_frame=rows.get("road_frame", rows["frame"]))
    if path:
        objects = read_objects(Path(path), screen)
    else:
        objects = dgaze_objects(rows.assign(frame=rows["road_frame"])).drop_duplicates()
    if objects.empty:
        return pd.DataFrame()
    if objects["clip"].isna().all():
        if rows["clip"].nunique() > 1:
            raise UserError(f"The data set has several clips, so {path} needs a clip column, or a clip for each image.")
        objects = objects.assign(clip=rows["clip"].iloc[0])

    def classes(points: pd.DataFrame) -> pd.Series:
        clips = rows[["road_frame"]].join(points[POINT]).groupby(rows["clip"])
        return pd.concat(fixated_classes(part, objects[objects["clip"] == clip]) for clip, part in clips)

    true = rows["object"] if "object" in rows else classes(rows)
    tables = [object_accuracy(classes(found.table), true).assign(forward=str(each)) for each, found in labels.items()]
    return pd.concat(tables)[["forward", "class", "n", "accuracy"]].round(4)
