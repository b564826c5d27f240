"""`pseudo_labels.csv`, the file between two iterations. The user may change, empty, add, reorder or delete its rows."""

import json

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import write_json
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.runs import IterationFiles, Run
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import POINT, read_table, write_table
from dgaze_st.core.user_tables import read_user_table, refuse_rows, require_filled, require_together

SOURCE = "label_source"
EDITED = "edited"
_SAME_PX = 0.006
"""Points are written with two decimals."""


def write(files: IterationFiles, labels: pd.DataFrame) -> None:
    for path in (files.labels_as_written, files.pseudo_labels):
        write_table(path, labels.round(2))


def read_edited(files: IterationFiles, rows: pd.DataFrame, screen: Screen) -> pd.DataFrame:
    """`sample_id, x, y, label_source` of each row that has a point. A changed or added row's source is `edited`.

    They come in the order in which they were written, so that sorting the file changes no result.
    """
    path, table = files.pseudo_labels, _read(files)
    splits = table["sample_id"].map(rows.set_index("sample_id")["split"])
    refuse_rows(path, splits.isna(), "the data set has no usable face with this sample_id")
    refuse_rows(path, splits == "unseen", "this sample is of an unseen driver, who is never trained on")
    written = read_table(files.labels_as_written).reset_index(names="order").set_index("sample_id")
    written = written.reindex(table["sample_id"]).set_axis(table.index)
    table[SOURCE] = written[SOURCE].astype(object).where(_same_points(table, written), EDITED)
    far = screen.far_off(table[POINT].to_numpy(float))
    refuse_rows(
        path, far & (table[SOURCE] == EDITED), f"this point lies far off the {screen.width}x{screen.height} screen"
    )
    return table.join(written["order"]).sort_values(["order", "sample_id"]).drop(columns="order").dropna(subset="x")


def record_input(files: IterationFiles, labels: pd.DataFrame) -> None:
    write_json(files.input, {"pseudo_labels": _digest(labels)})


def refuse_edited_input(run: Run, number: int) -> None:
    """A finished iteration does not follow a later edit of the labels that it read."""
    files, before = run.iteration(number), run.iteration(number - 1)
    if files.input.exists() and json.loads(files.input.read_bytes())["pseudo_labels"] != _digest(_read(before)):
        raise UserError(
            f"{before.pseudo_labels} has been edited since iteration {number} was trained on it. To train on the "
            f"edits, delete {files.folder} and any later iteration's folder, and run this again."
        )


def migrate_version_1(files: IterationFiles, labels: pd.DataFrame) -> None:
    """Format version 1 held the model's points for all of Sets 1 and 2, whatever the next iteration took of them.

    The file becomes `labels`, the next iteration's own rows, with the user's deletions and changes.
    """
    old = _read(files).set_index("sample_id")
    changed = old[~_same_points(old, read_table(files.predictions).set_index("sample_id").reindex(old.index))]
    kept = labels[labels["sample_id"].isin(old.index.difference(changed.index))]
    write_table(files.labels_as_written, labels.round(2))
    write_table(files.pseudo_labels, pd.concat([kept, changed.assign(**{SOURCE: EDITED}).reset_index()]).round(2))


def _read(files: IterationFiles) -> pd.DataFrame:
    path = files.pseudo_labels
    table = read_user_table(path, ["sample_id", *POINT], numbers=POINT, others=False, allow_empty=True)
    require_filled(path, table, ["sample_id"])
    require_together(path, table, *POINT)
    refuse_rows(path, table["sample_id"].duplicated(), "this sample has a row already")
    return table[["sample_id", *POINT]]


def _same_points(first: pd.DataFrame, second: pd.DataFrame) -> np.ndarray:
    return (abs(first[POINT].to_numpy(float) - second[POINT].to_numpy(float)) < _SAME_PX).all(axis=1)


def _digest(labels: pd.DataFrame) -> str:
    points = labels.dropna(subset="x").sort_values("sample_id")
    return fingerprint(list(points["sample_id"]), points[POINT].to_numpy(float).round(2).tolist())
