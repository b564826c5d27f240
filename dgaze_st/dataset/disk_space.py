"""How large a data set will be, worked out before any of it is made."""

import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.identity import cached_notes
from dgaze_st.core.tables import CROPS
from dgaze_st.dataset.extraction import ClipMedia, Extractor

_CROP_BYTES = {"face": 20_000, "left_eye": 4096, "right_eye": 4096}
"""On a disk, which stores files in whole blocks."""
_BLOCK_BYTES = 4096
_ROW_BYTES = 500
"""Of a table. A frame has a row in its chunk's until those are joined, in its clip's, and perhaps in the manifest."""


def check_space(clips: Sequence[ClipMedia], extractor: Extractor) -> str | None:
    """Refuse work that the disk cannot hold. Returns a line on its size, unless it is all done."""
    sizes = np.zeros(4, int)
    for clip in clips:
        with suppress(UserError):  # It is for the pass to complain of.
            sizes += _still_to_write(clip, extractor)
    frames, kept, files, size_bytes = sizes.tolist()
    if not frames:
        return None
    thinned = f"{kept:,} of {frames:,} frames (see --keep-fps)" if kept < frames else f"{frames:,} frames"
    size = f"Cutting {thinned} takes up to {files:,} files and about {_size_text(size_bytes)}"
    advice = "Make room, choose another --out, or keep fewer frames of trips with --keep-fps."
    if size_bytes > (free_bytes := shutil.disk_usage(extractor.folder).free):
        raise UserError(f"{size}, but the disk of {extractor.folder} has only {_size_text(free_bytes)} free. {advice}")
    if hasattr(os, "statvfs") and (disk := os.statvfs(extractor.folder)).f_files and files > disk.f_favail:
        raise UserError(f"{size}, but the disk of {extractor.folder} takes only {disk.f_favail:,} more files. {advice}")
    return f"{size}."


def _still_to_write(clip: ClipMedia, extractor: Extractor) -> tuple[int, int, int, int]:
    """The frames, those of them that are kept, the files and the bytes. Crops from a stopped run are allowed for."""
    if cached_notes(*extractor.part(clip)) is not None:
        return 0, 0, 0, 0
    kept = clip.frames if clip.kept is None else len(clip.kept)
    files = size_bytes = 0
    for name in CROPS:
        copied = clip.media[name].dropna() if isinstance(clip.media, pd.DataFrame) else ()
        cut = kept - len(copied) if extractor.faces and (name == "face" or extractor.faces.landmarks) else 0
        files += cut + len(copied)
        blocks = sum(-(-path.stat().st_size // _BLOCK_BYTES) for path in map(Path, copied) if path.is_file())
        size_bytes += cut * _CROP_BYTES[name] + blocks * _BLOCK_BYTES
    folder = extractor.folder / extractor.crops_folder(clip)
    missing = max(files - sum(1 for _ in folder.iterdir()), 0) if folder.is_dir() else files
    return clip.frames, kept, missing, size_bytes * missing // max(files, 1) + (2 * clip.frames + kept) * _ROW_BYTES


def _size_text(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:,.1f} MB"
