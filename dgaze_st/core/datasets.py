"""A prepared data set on disk."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, digest, read_versioned_json
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import CROPS, OK, OTHER_TARGETS, read_table

FORMAT_VERSION = 1
RECORD = "dataset.json"
MANIFEST = "manifest.csv"
_IDENTITY = ["sample_id", "status", "split", "x", "y", "yaw_deg", "head_yaw_deg", "face_x", "eye_openness"]
"""What the data hash covers. A column that the user adds, such as `glasses`, leaves it as it is."""


@dataclass(frozen=True, eq=False)
class Dataset:
    folder: Path
    manifest: pd.DataFrame
    screen: Screen
    synthetic: bool
    """Some of its faces were drawn by the synthetic cabin."""
    landmarks: bool
    """Its faces were boxed by their landmarks, not by the detector alone."""
    data_hash: str
    road_videos: dict[str, str]
    """By the start of a `sample_id`, where the clip's road video was when it was prepared."""

    @classmethod
    def open(cls, folder: "PathLike | Dataset") -> "Dataset":
        if isinstance(folder, Dataset):
            return folder
        folder = Path(folder)
        if not (folder / RECORD).is_file():
            raise UserError(f"{folder} is not a data set: it has no {RECORD}. Make one with 'dgaze-st prepare'.")
        record = read_versioned_json(folder / RECORD, FORMAT_VERSION)
        if not (folder / MANIFEST).is_file():
            raise UserError(f"{folder} has no {MANIFEST} yet. Run the same 'dgaze-st prepare' again to finish it.")
        settings, manifest = record["settings"], read_table(folder / MANIFEST)
        if missing := [name for name in _IDENTITY if name not in manifest]:
            raise UserError(f"{folder / MANIFEST} has no column {missing[0]!r}. Save it with commas between its cells.")
        data_hash = digest(manifest.filter(_IDENTITY + OTHER_TARGETS).round(1).to_csv(index=False, lineterminator="\n"))
        screen = Screen(*settings["screen"])
        return cls(
            folder, manifest, screen, record["synthetic"], settings["landmarks"], data_hash, record["road_videos"]
        )

    def usable_rows(self) -> pd.DataFrame:
        """The rows that have a face, with crop paths that open from any working directory."""
        return with_crop_paths(self.manifest[self.manifest["status"] == OK].reset_index(drop=True), self.folder)


def crops_prefix(folder: Path) -> str:
    return f"{folder.absolute().as_posix()}/"


def with_crop_paths(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    return rows.assign(**{name: crops_prefix(folder) + rows[name].astype("str") for name in CROPS})
