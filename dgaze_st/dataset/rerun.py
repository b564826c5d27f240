"""`prepare` into a folder that holds a data set already: what is refused, and what is kept of it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.datasets import FORMAT_VERSION, MANIFEST, RECORD, Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import read_versioned_json
from dgaze_st.core.folders import refuse_other_settings
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.studies import Study
from dgaze_st.core.tables import CROPS, POINT
from dgaze_st.core.user_tables import read_edited_table
from dgaze_st.dataset import version_1
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.extraction import ClipMedia, Extractor
from dgaze_st.dataset.thinning import EVERY_FRAME, KeptRate
from dgaze_st.vision.recording import Recording, RecordingLike

_ROW_KEYS = (["content", "place", "driver", *POINT], ["content", "place"], ["content"], ["place"])
"""What shows a row to be an earlier one, from the surest to the last resort, which is for a corrected image."""


def clip_name(clip: Clip) -> str:
    return f"{clip.driver}/{clip.name}"


def clip_names(manifest: pd.DataFrame) -> pd.Series:
    return manifest["driver"] + "/" + manifest["clip"]


def source_path(source: RecordingLike) -> Path:
    return source.path if isinstance(source, Recording) else Path(source)


def study_of(out: Path, sources: Sequence[RecordingLike], clips: Sequence[Clip]) -> Study:
    files: dict[str, list[Path]] = defaultdict(list)
    for clip in clips:  # A long clip of images comes in parts.
        files[clip_name(clip)] += ClipMedia.of(clip, None).files
    return Study(out, list(map(source_path, sources)), files)


@dataclass(frozen=True, eq=False)
class EarlierDataset:
    dataset: Dataset
    record: dict[str, Any]

    @classmethod
    def find(cls, out: Path) -> Self | None:
        if not ((out / MANIFEST).is_file() and (out / RECORD).is_file()):
            return None
        return cls(Dataset.open(out), read_versioned_json(out / RECORD, FORMAT_VERSION))

    @property
    def names(self) -> set[str]:
        return set(clip_names(self.dataset.manifest))

    @property
    def face_model_name(self) -> str | None:
        return self.dataset.faces["name"] if self.dataset.faces else None

    @property
    def kept_rate(self) -> KeptRate:
        """Format version 1 kept every frame."""
        return self.record["settings"].get("keep_fps", EVERY_FRAME)

    @property
    def is_from_version_1(self) -> bool:
        """It was begun in that format, which noted no digest of its face model."""
        return self.dataset.faces is not None and "digest" not in self.dataset.faces

    def continue_version_1(self, clips: Sequence[ClipMedia], extractor: Extractor) -> dict[str, Any]:
        """Keep what such a data set has found. Returns the settings that it must keep too."""
        if self.record["format_version"] == 1:
            version_1.keep_parts(clips, extractor, self.record["settings"])
        return {"faces": self.dataset.faces, "landmarks": self.dataset.landmarks}

    def refuse_other_work(self, study: Study, clips: Sequence[Clip], settings: Mapping[str, Any]) -> None:
        """Clips may be added, renamed or corrected. None may go, and no other study or settings may come."""
        before = self.record["settings"] | {"faces": self.face_model_name, "keep_fps": self.kept_rate}
        wanted = dict(settings)
        wanted["faces"] = wanted["faces"] and wanted["faces"]["name"]
        if None in (before["faces"], wanted["faces"]):  # Ready-cut crops go with any face model.
            del wanted["faces"], wanted["landmarks"]
        if before["seat"] in (None, Seat.LARGEST):  # A new clip may be the first to need a seat.
            del wanted["seat"]
        refuse_other_settings(study.out, before, wanted)
        if stored := self.record.get("study"):
            missing, same_source = study.missing_recordings(stored), study.has_same_source(stored)
            if same_source and study.has_same_tables(stored):  # Then even all of its photos may have been corrected.
                missing -= {clip_name(clip) for clip in clips if isinstance(clip.media, pd.DataFrame)}
        else:
            missing, same_source = self.names - self._found_in_version_1(clips), True
        if gone := missing - set(study.recordings):
            rows = self.dataset.manifest
            driver, clip = rows.loc[clip_names(rows) == min(gone), ["driver", "clip"]].iloc[0]
            raise UserError(
                f"{study.out} holds other data, such as the clip {clip!r} of {driver!r}. Choose another --out."
            )
        study.refuse_another(missing, len(self.names), same_source)

    def _found_in_version_1(self, clips: Sequence[Clip]) -> set[str]:
        settings, manifest = self.record["settings"], self.dataset.manifest
        rows = dict(list(manifest.groupby(clip_names(manifest))))
        return {
            name
            for clip in clips
            if (name := clip_name(clip)) in rows
            and (  # One with no face holds nothing to lose.
                rows[name]["face"].isna().all()
                or version_1.made_from(rows[name], ClipMedia.of(clip, settings["seat"]), settings)
            )
        }

    def users_columns(self, manifest: pd.DataFrame, study: Mapping[str, Any]) -> pd.DataFrame:
        """The columns that the user added to the earlier manifest, as typed, on the new rows of the same pictures."""
        folder, before = self.dataset.folder, self.dataset.manifest
        if not (added := [name for name in before if name not in (*self.record.get("columns", ()), *manifest)]):
            return manifest[[]]
        typed = read_edited_table(folder / MANIFEST, text=added)[added]
        old, new = _row_keys(before, folder, self.record.get("study", study)), _row_keys(manifest, folder, study)
        found = []
        for keys in _ROW_KEYS:
            pairs = pd.merge(*(_numbered(rows, keys) for rows in (old, new)), on=[*keys, "repeat"])
            found.append(typed.loc[pairs["row_x"]].set_axis(pairs["row_y"]))
            old, new = old.drop(pairs["row_x"]), new.drop(pairs["row_y"])
        return pd.concat(found).reindex(manifest.index)


def _row_keys(manifest: pd.DataFrame, folder: Path, study: Mapping[str, Any]) -> pd.DataFrame:
    """A photo is known by its crops and its path in the source; a frame, by its video and its number there."""
    source = manifest.reindex(columns=["source"])["source"].astype(object).where(manifest["time_s"].isna())
    videos = clip_names(manifest).map({name: " ".join(each) for name, each in study["recordings"].items()})
    content = (videos.astype("str") + " " + manifest["frame"].astype("str")).astype(object).where(source.isna())
    for row, *crops in manifest.loc[source.notna(), CROPS].dropna(how="all").itertuples():
        content[row] = fingerprint([folder / path for path in crops if pd.notna(path)])
    labels = manifest[POINT].round(1)
    return labels.assign(driver=manifest["driver"], content=content, place=source.fillna(manifest["sample_id"]))


def _numbered(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Rows that are alike in `keys` pair up in their order."""
    rows = rows[keys].dropna(subset=keys[0])
    return rows.assign(repeat=rows.groupby(keys, dropna=False).cumcount(), row=rows.index)
