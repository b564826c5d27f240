"""Scoring a run against the truth that its training never saw."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from dgaze_st.core.runs import Run
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import GAZE_DIRECTION, POINT, TARGETS, ZONE, read_table, write_table
from dgaze_st.evaluation.errors import (
    ERRORS,
    confusion,
    direction_scores,
    errors_by,
    errors_by_split,
    median_predictions,
    paired,
    paired_targets,
    zone_scores,
)
from dgaze_st.gaze.calibration import HEAD_TURN, Calibration, head_turn_deg, usual_mae_px

CALIBRATED = "driver, calibrated"
_REGIONS = np.array(
    [[f"{row} {column}" for column in ("left", "centre", "right")] for row in ("top", "middle", "bottom")]
)


def score_run(run: Run, rows: pd.DataFrame, pog: pd.DataFrame | None, screen: Screen, calibration_frames: int) -> None:
    """Write `metrics.csv` anew from the finished iterations' predictions, with the references beside it."""
    rows = rows.filter(["sample_id", "driver", "split", *TARGETS, *HEAD_TURN])
    predictions = {each.number: read_table(each.predictions) for each in run.finished_iterations()}
    references = {"median": median_predictions(rows)} | ({} if pog is None else {"pog": pog})
    write_table(run.references, score_each("predictor", references, rows))
    if pog is not None and rows["x"].isna().all():
        write_table(run.pog_agreement, score_each("iteration", predictions, pog.join(rows["split"])))
    write_table(run.breakdown, _breakdown(paired(predictions[max(predictions)], rows), screen, calibration_frames))
    _score_other_targets(run, predictions[max(predictions)], rows)
    by_driver = [errors_by(paired(table, rows), "driver").assign(iteration=n) for n, table in predictions.items()]
    write_table(
        run.driver_metrics,
        pd.concat(by_driver)[["iteration", "split", "group", "n", *ERRORS]].rename(columns={"group": "driver"}),
    )
    write_table(run.metrics, score_each("iteration", predictions, rows))


def score_lines(run: Run, number: int) -> Iterator[str]:
    """An iteration's scores, for the terminal."""
    metrics, references = run.scores(), read_table(run.references)
    if metrics.empty:
        yield f"  No true points to score against; {run.pog_agreement} has the agreement with PoG."
    else:
        median: pd.Series = references[references["predictor"] == "median"].set_index("split")["mae_px"]
        scores = [
            f"{row.split} {row.mae_px:.1f}" + (f" (median {median[row.split]:.0f})" if row.split in median else "")
            for row in metrics[metrics["iteration"] == number].itertuples()
        ]
        yield f"  MAE in px: {', '.join(scores)}"
    for path, title, column, form in (
        (run.direction_metrics, "Direction error in degrees", "error_deg", ".2f"),
        (run.zone_metrics, "Zone accuracy", "accuracy", ".1%"),
    ):
        if path.exists():
            by_split = read_table(path).set_index("split")[column]
            yield f"  {title}: {', '.join(f'{split} {value:{form}}' for split, value in by_split.items())}"


def score_each(key: str, predictions: Mapping, truth: pd.DataFrame) -> pd.DataFrame:
    scores = pd.concat(errors_by_split(table, truth).assign(**{key: name}) for name, table in predictions.items())
    return scores[[key, *scores.columns.drop(key)]]


def calibrate_drivers(both: pd.DataFrame, screen: Screen, frames: int, usual_px: float, seed: int = 0) -> pd.DataFrame:
    """Fit each driver on some of their frames, drawn at random, and return the others with calibrated points."""
    rest, rng = [both[:0]], np.random.default_rng(seed)
    for _, own in both.groupby("driver"):
        own = own.sample(frac=1, random_state=rng)
        if len(own) > frames:
            predicted, truth = own[:frames][POINT].to_numpy(), own[:frames][["x_true", "y_true"]].to_numpy()
            fitted = Calibration.fit(predicted, truth, screen, usual_px, head_turn_deg(own[:frames]))
            rest.append(fitted.correct(own[frames:], own[frames:]))
    return pd.concat(rest)


def _score_other_targets(run: Run, predictions: pd.DataFrame, rows: pd.DataFrame) -> None:
    both = paired_targets(predictions, rows)
    if GAZE_DIRECTION[0] in predictions:
        write_table(run.direction_metrics, direction_scores(both))
    if ZONE in predictions:
        counts = confusion(both)
        write_table(run.confusion, counts)
        write_table(run.zone_metrics, zone_scores(counts, ["split"]))


def _breakdown(both: pd.DataFrame, screen: Screen, calibration_frames: int) -> pd.DataFrame:
    column, row = np.minimum(3 * both[["x_true", "y_true"]].to_numpy(float) // screen, 2).astype(int).T
    tables = {
        "driver": errors_by(both, "driver"),
        "region": errors_by(both.assign(region=_REGIONS[row, column]), "region"),
    }
    if calibration_frames:
        usual_px = usual_mae_px(errors_by(both, "split"), screen)
        untrained = [rows for split, rows in both.groupby("split") if split != "set3"]
        calibrated = [calibrate_drivers(rows, screen, calibration_frames, usual_px) for rows in untrained]
        tables[CALIBRATED] = errors_by(pd.concat([both[:0], *calibrated]), "driver")
    return pd.concat(table.assign(by=name) for name, table in tables.items())[["by", "split", "group", "n", *ERRORS]]
