"""A prepared data set on disk."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any, Self

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, digest, read_versioned_json
from dgaze_st.core.identity import Files, fingerprint
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import ANGLES, CROPS, OK, OTHER_TARGETS, SPLITS, TARGETS
from dgaze_st.core.user_tables import read_edited_table, refuse_rows

FORMAT_VERSION = 2
RECORD = "dataset.json"
MANIFEST = "manifest.csv"
_REQUIRED = ["sample_id", "status", "split", "x", "y", "yaw_deg", "head_yaw_deg", "face_x", "eye_openness"]
_WORDS = ["sample_id", "driver", "clip", "trip", "status", "split", "zone", "angle_source"]
_READ_BY_TRAINING = (
    rf"^({'|'.join(_WORDS)}|frame|time_s|x|y|((head|camera|gaze)_)?(pitch|yaw|roll)_deg"
    r"|face_(x|y|side)|image_(width|height)|(nose|(left|right)_(pupil|eye))_[xy]|pupil_d[xy]|eye_openness|lid_gap"
    r"|(iris|eyes_apart)_d[xy]|eye_(px|detail|shade|glare))$"
)


@dataclass(frozen=True, eq=False)
class Dataset:
    """A folder from `prepare`. `Dataset.open(folder)` reads one; `manifest` has a row for each frame or image."""

    folder: Path
    manifest: pd.DataFrame
    screen: Screen
    synthetic: bool
    """Some of its faces were drawn by the synthetic cabin."""
    landmarks: bool
    """Its faces were boxed by their landmarks, not by the detector alone."""
    faces: dict[str, str] | None
    """The `name` and `digest` of the face model that cut its crops. None where they came ready-cut."""
    road_videos: dict[str, Any]
    """By the start of a `sample_id`, where the clip's road video was when it was prepared."""
    labels_hash: str
    """Of the rows, labels and splits. It is all that a run of format version 1 knows of its data."""

    @classmethod
    def open(cls, folder: PathLike | Dataset) -> Dataset:
        if isinstance(folder, Dataset):
            return folder
        folder = Path(folder)
        if not (folder / RECORD).is_file():
            raise UserError(f"{folder} is not a data set: it has no {RECORD}. Make one with 'dgaze-st prepare'.")
        record = read_versioned_json(folder / RECORD, FORMAT_VERSION)
        if not (folder / MANIFEST).is_file():
            raise UserError(f"{folder} has no {MANIFEST} yet. Run the same 'dgaze-st prepare' again to finish it.")
        settings, manifest = record["settings"], read_edited_table(folder / MANIFEST)
        _check_manifest(folder / MANIFEST, manifest)
        labels = manifest.filter(_REQUIRED + OTHER_TARGETS).round(1).to_csv(index=False, lineterminator="\n")
        return cls(
            folder,
            manifest,
            Screen(*settings["screen"]),
            record["synthetic"],
            settings["landmarks"],
            settings.get("faces", {"name": "dlib"}),  # Format version 1 had no other.
            record["road_videos"],
            digest(labels),
        )

    def usable_rows(self) -> pd.DataFrame:
        """The rows that have a face, with crop paths that open from any working directory."""
        return with_crop_paths(self.manifest[self.manifest["status"] == OK].reset_index(drop=True), self.folder)

    def with_splits(self, rows: pd.DataFrame) -> Self:
        """The data set of these rows of the manifest, which are split in another way, as a fold is."""
        return replace(self, manifest=rows, labels_hash=digest(self.labels_hash, list(rows["split"])))

    @cached_property
    def data_hash(self) -> str:
        """Of all that training reads: rows, drivers, labels, angles, features, the screen and the crops' bytes.

        A column that the user adds, such as `glasses`, leaves it as it is, and so does moving the folder.
        """
        read = self.manifest.filter(regex=_READ_BY_TRAINING).dropna(axis=1, how="all").sort_index(axis=1)
        read = read.round(dict.fromkeys([*TARGETS, *ANGLES], 2))  # A spreadsheet saves ten digits or so.
        folder = crops_prefix(self.folder)
        crops = Files(folder + path for name in CROPS for path in self.manifest[name].dropna().tolist())
        return self.labels_hash + fingerprint(read, self.screen, crops)

    def matches(self, stored_hash: str) -> bool:
        """Whether a run or encoder that stored this data hash, in any format version, was made from this data."""
        return stored_hash == self.labels_hash or (
            stored_hash.startswith(self.labels_hash) and stored_hash == self.data_hash
        )


def same_data(first_hash: str, second_hash: str) -> bool:
    """Whether two runs' stored data hashes agree. One of format version 1 is the first half of today's."""
    return first_hash.startswith(second_hash) or second_hash.startswith(first_hash)


def crops_prefix(folder: Path) -> str:
    return f"{folder.absolute().as_posix()}/"


def with_crop_paths(rows: pd.DataFrame, folder: Path) -> pd.DataFrame:
    return rows.assign(**{name: crops_prefix(folder) + rows[name].astype("str") for name in CROPS})


def _check_manifest(path: Path, manifest: pd.DataFrame) -> None:
    """Users edit it."""
    if missing := [name for name in ("driver", *_REQUIRED, *CROPS) if name not in manifest]:
        raise UserError(f"{path} has no column {missing[0]!r}. Put it back, or prepare the data again.")
    problems = {
        f"{name} is not a number": manifest[name].notna() & pd.to_numeric(manifest[name], errors="coerce").isna()
        for name in manifest.filter(regex=_READ_BY_TRAINING).select_dtypes(exclude="number")
        if name not in _WORDS
    }
    problems |= {
        "sample_id is empty, or repeats an earlier row's": manifest["sample_id"].isna()
        | manifest["sample_id"].duplicated(),
        f"split must be one of {', '.join(SPLITS)}": ~manifest["split"].isin(SPLITS) & manifest["split"].notna(),
        "driver is empty": manifest["driver"].isna(),
        "the status is ok, but face is empty": manifest["face"].isna() & (manifest["status"] == OK),
    }
    for problem, wrong in problems.items():
        refuse_rows(path, wrong.set_axis(wrong.index + 2), problem)
    _refuse_outside_crops(path, manifest)


def _refuse_outside_crops(path: Path, manifest: pd.DataFrame) -> None:
    """A data set may come from someone else, and name any file on the machine."""
    folder, checked = path.parent.resolve(), dict[str, set[str] | None]()
    for name in CROPS:
        crops = manifest[name].dropna()
        for row, crop in zip(crops.index, crops.tolist(), strict=True):
            parent, _, file = crop.rpartition("/")
            if parent not in checked:
                checked[parent] = _links_out(folder, parent)
            if (links := checked[parent]) is None or file in links or "\\" in file or crop.startswith("/"):
                raise UserError(
                    f"{path}, line {row + 2}: the {name} {crop!r} is not inside {path.parent}. "
                    "A data set's crops lie in its own folder; bring other images with 'dgaze-st prepare'."
                )


def _links_out(folder: Path, subfolder: str) -> set[str] | None:
    """The names in a subfolder that lead out of `folder`, or None if the subfolder itself does."""
    written = PureWindowsPath(subfolder)
    if written.anchor or ".." in written.parts or not (inner := (folder / subfolder).resolve()).is_relative_to(folder):
        return None
    if not inner.is_dir():
        return set()
    with os.scandir(inner) as entries:
        links = [Path(entry) for entry in entries if entry.is_symlink()]
    return {"..", *(link.name for link in links if not link.resolve().is_relative_to(folder))}
