"""Gaze angles that another tool has measured, turned into this project's signs and units."""

from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.tables import ANGLES
from dgaze_st.core.user_tables import has_column, read_user_table, refuse_rows, require_filled, require_together

ANGLE_COLUMNS = {
    AngleTool.DEGREES: ANGLES,
    AngleTool.OPENFACE: ["gaze_angle_y", "gaze_angle_x"],
    AngleTool.L2CS: ["yaw", "pitch"],  # L2CS-Net's own pipeline has these two names the wrong way round.
}
"""Each tool's columns for the true pitch and the true yaw."""
_DEGREES_PER_UNIT = {AngleTool.DEGREES: 1, AngleTool.OPENFACE: -180 / np.pi, AngleTool.L2CS: 180 / np.pi}
"""OpenFace counts towards the image's right and down, which are the driver's left and down."""
_FIRST_FRAME = {AngleTool.OPENFACE: 1}


def read_frame_angles(path: Path, tool: AngleTool) -> pd.DataFrame:
    """`pitch_deg`, `yaw_deg` and `angle_source`, indexed by the driver video's frames."""
    columns = ["frame", *ANGLE_COLUMNS[tool]]
    check_tool(path, tool)
    table = read_user_table(path, columns, numbers=[*columns, "success"])
    require_filled(path, table, ["frame"])
    refuse_rows(path, table["frame"].duplicated(), "this frame has a row already; keep only the driver's")
    return convert_angles(path, table, tool).set_axis(table["frame"].astype(int) - _FIRST_FRAME.get(tool, 0))


def match_frames(angles: pd.DataFrame, frames: int, name: object) -> pd.DataFrame:
    """A row for each frame of the video. A table may skip frames, but one that overshoots counts in another way."""
    if angles.index.min() < 0 or angles.index.max() >= frames:
        raise UserError(
            f"{name} has {len(angles):,} rows of angles, for frames {angles.index.min()} to {angles.index.max()}, but "
            f"its video has {frames:,} frames, counted from 0."
        )
    return angles.reindex(range(frames))


def check_tool(path: Path, tool: AngleTool) -> None:
    """Signs and units are never guessed, and angles are never passed over in silence."""
    if not has_column(path, ANGLE_COLUMNS[tool][0]):
        for other, (column, _) in ANGLE_COLUMNS.items():
            if has_column(path, column):
                raise UserError(
                    f"{path} has the column {column!r}. If its angles are in the form of {other}, say so with "
                    f"--angles-from {other}; else name them pitch_deg and yaw_deg."
                )


def convert_angles(path: Path, table: pd.DataFrame, tool: AngleTool) -> pd.DataFrame:
    require_together(path, table, *ANGLE_COLUMNS[tool])
    angles = table.reindex(columns=ANGLE_COLUMNS[tool]).set_axis(ANGLES, axis=1) * _DEGREES_PER_UNIT[tool]
    if tool == AngleTool.OPENFACE and "success" in table:  # It writes zeros where it found no face.
        angles.loc[table["success"] == 0] = np.nan
    unit = "degrees" if tool == AngleTool.DEGREES else "radians"
    refuse_rows(path, (angles.abs() > 180).any(axis=1), f"an angle is over half a turn, but {unit} were expected")
    source = "table" if tool == AngleTool.DEGREES else f"table_{tool}"
    return angles.round(4).assign(angle_source=pd.Series(source, table.index).where(angles["yaw_deg"].notna()))
