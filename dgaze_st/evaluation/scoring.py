"""Scoring a run against the truth that its training never saw."""

from collections.abc import Mapping

import pandas as pd

from dgaze_st.core.runs import Run
from dgaze_st.core.tables import read_table, write_table
from dgaze_st.evaluation.errors import ERRORS, errors_by_split, median_predictions


def score_run(run: Run, rows: pd.DataFrame, pog: pd.DataFrame | None) -> None:
    """Write `metrics.csv` anew from the finished iterations' predictions, with the references beside it."""
    predictions = {each.number: read_table(each.predictions) for each in run.finished_iterations()}
    write_table(run.metrics, score_each("iteration", predictions, rows))
    references = {"median": median_predictions(rows)} | ({} if pog is None else {"pog": pog})
    write_table(run.references, score_each("predictor", references, rows))
    if pog is not None and rows["x"].isna().all():
        write_table(run.pog_agreement, score_each("iteration", predictions, pog.join(rows["split"])))


def score_each(key: str, predictions: Mapping, truth: pd.DataFrame) -> pd.DataFrame:
    scores = [errors_by_split(table, truth).assign(**{key: name}) for name, table in predictions.items()]
    columns = [key, "split", "n", *ERRORS]
    return pd.concat(scores)[columns] if scores else pd.DataFrame(columns=columns)
