"""A prepared data set on disk."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import CROPS, OK, read_table

FORMAT_VERSION = 1
RECORD = "dataset.json"
MANIFEST = "manifest.csv"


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
        with (folder / MANIFEST).open("rb") as file:
            data_hash = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        settings = record["settings"]
        manifest = read_table(folder / MANIFEST)
        return cls(folder, manifest, Screen(*settings["screen"]), record["synthetic"], settings["landmarks"], data_hash)

    @property
    def crops_prefix(self) -> str:
        return f"{self.folder.absolute().as_posix()}/"

    def usable_rows(self) -> pd.DataFrame:
        """The rows that have a face, with crop paths that open from any working directory."""
        rows = self.manifest[self.manifest["status"] == OK].reset_index(drop=True)
        return rows.assign(**{name: self.crops_prefix + rows[name] for name in CROPS})
