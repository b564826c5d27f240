"""`predict`: a model's point for every row of an image table."""

from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import AngleTool, Seat
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError, check_optional_choice
from dgaze_st.core.files import PathLike
from dgaze_st.core.folders import refuse_to_replace
from dgaze_st.core.tables import OK, POINT, RADIUS, spreadsheet_safe, write_table
from dgaze_st.dataset.image_table import image_table_clips
from dgaze_st.evaluation.errors import point_errors
from dgaze_st.gaze.camera import camera_differences
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.vision.observation import UNRELIABLE
from dgaze_st.workflows.faces import faces_of


def predict(
    table: PathLike, model: PathLike, out: PathLike, *, models: PathLike | None = None, seat: str | None = None
) -> pd.DataFrame:
    """Give a model's point for every row of an image table. Where the table has labels, the error is printed.

    Args:
        table: An image table, as `prepare` takes it.
        model: A folder from `train` or `calibrate`.
        out: The CSV file to write, or a folder for `predictions.csv`. A file that exists is never replaced.
        models: A folder with the face models' files, for a machine that cannot download them.
        seat: Where the driver is in the picture, if others are in it too: `"left"`, `"right"` or `"largest"`.

    Returns:
        What is written: a row for each of the table's, in its order, with its `status`, `x` and `y`.

    Raises:
        UserError: For a mistake in the files or options.
    """
    seat = check_optional_choice("--seat", seat, Seat)
    out = Path(out) if Path(out).suffix.lower() == ".csv" else Path(out) / "predictions.csv"
    refuse_to_replace(out)
    trained = TrainedModel.open(model)
    if trained.warning:
        say(f"Warning: {trained.warning}")
    with faces_of(image_table_clips(Path(table), AngleTool.DEGREES), trained, models, seat) as rows:
        faces = rows[rows["status"] == OK]
        points = trained.predict(faces).reindex(rows.index)
    if points["x"].isna().all():
        raise UserError(f"No row of {table} has a face with all the inputs of {trained.name}.")
    if (differences := camera_differences(trained.data, faces)) and RADIUS in points:
        points[RADIUS] = np.nan
    status = rows["status"].mask((rows["status"] == OK) & points["x"].isna(), UNRELIABLE)
    result = pd.concat(
        [rows[["sample_id", "driver", "source"]].rename(columns={"source": "image"}), status, points], axis=1
    )
    scored = rows["x"].notna() & points["x"].notna()
    if scored.any():
        result = result.join(rows[POINT].add_suffix("_true"))
        errors = point_errors(points.loc[scored, POINT].to_numpy(), rows.loc[scored, POINT].to_numpy())
        say(f"MAE on the {scored.sum():,} labelled rows: {errors['mae_px']:.1f} px")
    write_table(out, spreadsheet_safe(result))
    if differences:
        say(f"The camera differs from the training data's ({'; '.join(differences)}). Consider 'dgaze-st calibrate'.")
    say(f"{points['x'].notna().sum():,} of {len(rows):,} rows have a point: {out}")
    return result
