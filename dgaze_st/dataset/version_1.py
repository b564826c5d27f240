"""Going on with a data set of format version 1, which knew its files only by their names, sizes and dates."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.files import digest, write_json
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.tables import CROPS, read_table
from dgaze_st.dataset.extraction import ClipMedia, Extractor
from dgaze_st.vision.recording import Recording

_SIZE_FOLLOWS_CONTENT = {".jpeg", ".jpg", ".mkv", ".mov", ".mp4", ".png", ".webm"}


def made_from(rows: pd.DataFrame, clip: ClipMedia, settings: Mapping[str, Any]) -> bool:
    """Whether a clip's rows of the manifest came from these files. Images may have been added after them."""
    if isinstance(clip.media, pd.DataFrame):
        clip = replace(clip, media=clip.media[clip.media["frame"] <= rows["frame"].max()])
    stamps = [(path.name, path.stat().st_size) for path in clip.files]
    crops_folder = digest(stamps, (settings["landmarks"], str(clip.seat or Seat.LARGEST)))[:6]
    return bool(rows["face"].dropna().astype("str").str.contains(f"/{crops_folder}/", regex=False).any())


def keep_parts(clips: Sequence[ClipMedia], extractor: Extractor, settings: Mapping[str, Any]) -> None:
    """Give today's fingerprint to what was found in the clips that have not changed.

    Else today's tracker would find their faces again, and the runs on them would be of other data. L2CS-Net's
    angles are never kept, as nothing says which weights measured them.
    """
    for clip in clips if extractor.estimator is None else ():
        part, wanted = extractor.part(clip)
        if part.exists() and (notes := part.with_suffix(".json")).exists():
            stored = json.loads(notes.read_bytes())
            if _is_unchanged(clip, read_table(part), stored["fingerprint"], extractor.folder, settings):
                write_json(notes, stored | {"fingerprint": wanted})


def _is_unchanged(clip: ClipMedia, part: pd.DataFrame, stored: str, folder: Path, settings: Mapping[str, Any]) -> bool:
    """A copy may have another date, so the date counts only where nothing else shows a change."""
    media = clip.media
    other_reading = media.settings if isinstance(media, Recording) else len(media) != len(part)
    if other_reading or not made_from(part, clip, settings):
        return False
    if isinstance(media, pd.DataFrame) and media["face"].notna().all():  # Ready-cut crops were copied whole.
        pairs = [pair for name in CROPS for pair in zip(media[name], part[name], strict=True) if pd.notna(pair[0])]
        return fingerprint([Path(given) for given, _ in pairs]) == fingerprint([folder / copy for _, copy in pairs])
    stamps = [(path.name, (stat := path.stat()).st_size, stat.st_mtime_ns) for path in clip.files]
    same_dates = stored == digest(stamps, (settings["landmarks"], str(clip.seat or Seat.LARGEST)), False)
    return same_dates or all(path.suffix.lower() in _SIZE_FOLLOWS_CONTENT for path in clip.files)
