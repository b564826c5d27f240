"""Gaze angles that another tool has measured, turned into this project's signs and units."""

from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.sheets import note
from dgaze_st.core.tables import ANGLES
from dgaze_st.core.user_tables import (
    columns_among,
    read_user_table,
    refuse_radians,
    refuse_rows,
    require_counts,
    require_filled,
    require_together,
)
from dgaze_st.vision.observation import FACE_BOX

ANGLE_COLUMNS = {
    AngleTool.DEGREES: ANGLES,
    AngleTool.OPENFACE: ["gaze_angle_y", "gaze_angle_x"],
    AngleTool.L2CS: ["yaw", "pitch"],  # L2CS-Net's own pipeline has these two names the wrong way round.
}
"""Each tool's columns for the true pitch and the true yaw."""
_DEGREES_PER_UNIT = {AngleTool.DEGREES: 1, AngleTool.OPENFACE: -180 / np.pi, AngleTool.L2CS: 180 / np.pi}
"""OpenFace counts towards the image's right and down, which are the driver's left and down."""
_SOURCES = {AngleTool.DEGREES: "table", AngleTool.OPENFACE: "table_openface", AngleTool.L2CS: "table_l2cs"}
_FACE_ID, _NOSE = "face_id", ["x_30", "y_30"]
_FRAMES_LOST_AT_THE_END = 2
"""Decoders differ by this much on a sound file."""


def read_frame_angles(path: Path, tool: AngleTool, check_radians: bool = True) -> pd.DataFrame:
    """A row per frame and face, indexed by the driver video's frames. `match_frames` makes it one row per frame."""
    columns = ["frame", *ANGLE_COLUMNS[tool]]
    check_tool(path, tool)
    own = ["success", *_NOSE] if tool == AngleTool.OPENFACE else []
    table = read_user_table(path, columns, numbers=[*columns, _FACE_ID, *own], others=False, unread=r"[XY]_\d+")
    require_filled(path, table, ["frame"])
    require_counts(path, table, ["frame"])
    faces = table.reindex(columns=[_FACE_ID, *_NOSE]).fillna({_FACE_ID: 0})
    repeated = faces[[_FACE_ID]].join(table["frame"]).duplicated()
    refuse_rows(path, repeated, "this frame has a row already; keep only the driver's")
    first_frame = int(tool == AngleTool.OPENFACE)
    return (
        convert_angles(path, table, tool, check_radians).join(faces).set_axis(table["frame"].astype(int) - first_frame)
    )


def match_frames(
    angles: pd.DataFrame, frames: int, name: object, driver: pd.DataFrame | None = None, *, quiet: bool = False
) -> pd.DataFrame:
    """`pitch_deg`, `yaw_deg` and `angle_source` for each frame of the video. `attrs["notes"]` says what was left out.

    `driver` has each frame's `face_x`, `face_y` and `face_side`, by which the driver is told from other faces.
    """
    source, numbers = angles["angle_source"].iloc[0], angles.index.unique()
    counts = (
        f"{name} has {len(angles):,} rows of angles, for frames {numbers.min()} to {numbers.max()}, but its video has "
        f"{frames:,} frames, counted from 0."
    )
    if numbers.min() < 0 or numbers.max() >= frames:
        raise UserError(counts)
    # OpenFace numbers the frames that it could decode, so after a lost one every row belongs to a later frame.
    unbroken = len(angles) == len(numbers) == numbers.max() + 1
    if source == _SOURCES[AngleTool.OPENFACE] and unbroken and frames - len(numbers) > _FRAMES_LOST_AT_THE_END:
        raise UserError(
            f"{counts} OpenFace lost frames, and does not say where. Run it again on a re-encoded copy of the video. "
            "If it only stopped early, add a row for the last frame with success 0."
        )
    notes = [f"{counts} The other frames have no direction."] if len(numbers) < frames else []
    if angles[_FACE_ID].nunique() > 1:
        angles, chosen = _drivers_rows(angles, driver)
        notes.append(f"{name} has several faces. The driver was taken to be {chosen}.")
    if notes and not quiet:
        note(" ".join(notes))
    matched = angles[ANGLES].reindex(range(frames)).assign(angle_source=source)
    matched.attrs["notes"] = [each.replace(str(name), Path(str(name)).name) for each in notes]  # Reports are shared.
    return matched


def _drivers_rows(angles: pd.DataFrame, driver: pd.DataFrame | None) -> tuple[pd.DataFrame, str]:
    """A `face_id` is one of OpenFace's trackers, which may pass from one person to another. Places are surer."""
    found = angles.dropna(subset=ANGLES)
    if driver is not None:
        face = driver.reindex(columns=FACE_BOX).ffill().bfill().reindex(found.index).to_numpy()
        sides_away = np.linalg.norm(found[_NOSE].to_numpy() - face[:, :2], axis=1) / face[:, 2]
        near = found.assign(away=sides_away)[sides_away < 0.5].sort_values("away")
        if len(near):
            return near[~near.index.duplicated()], "the one at the place of the face that was followed"
    most = angles.groupby(_FACE_ID)["yaw_deg"].count().idxmax()
    return angles[angles[_FACE_ID] == most], f"face_id {most:g}, which has the most frames. If not, delete its rows"


def check_tool(path: Path, tool: AngleTool) -> None:
    """Signs and units are never guessed, and angles are never passed over in silence."""
    present = columns_among(path, [pitch for pitch, _ in ANGLE_COLUMNS.values()])
    if ANGLE_COLUMNS[tool][0] not in present:
        for other, (column, _) in ANGLE_COLUMNS.items():
            if column in present:
                raise UserError(
                    f"{path} has the column {column!r}. If its angles are in the form of {other}, say so with "
                    f"--angles-from {other}; else name them pitch_deg and yaw_deg."
                )


def convert_angles(path: Path, table: pd.DataFrame, tool: AngleTool, check_radians: bool = True) -> pd.DataFrame:
    """Rows in which the tool failed keep its name as their `angle_source`, so that no other angles fill them."""
    require_together(path, table, *ANGLE_COLUMNS[tool])
    angles = table.reindex(columns=ANGLE_COLUMNS[tool]).set_axis(ANGLES, axis=1) * _DEGREES_PER_UNIT[tool]
    source = _SOURCES[tool] if angles.notna().any(axis=None) else None
    if tool == AngleTool.DEGREES and check_radians:
        refuse_radians(path, angles)
    elif tool == AngleTool.OPENFACE and "success" in table:  # It writes zeros where it found no face.
        angles.loc[table["success"] == 0] = np.nan
    unit = "degrees" if tool == AngleTool.DEGREES else "radians"
    refuse_rows(path, (angles.abs() > 180).any(axis=1), f"an angle is over half a turn, but {unit} were expected")
    return angles.round(4).assign(angle_source=source)
