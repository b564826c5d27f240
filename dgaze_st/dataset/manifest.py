"""Joining what was seen in the clips with what their sources know, into the manifest."""

from collections.abc import Sequence

import pandas as pd

from dgaze_st.core.screen import Screen, check_labels
from dgaze_st.core.tables import ANGLES, CROPS, HEAD_POSE, POINT
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.extraction import clip_key
from dgaze_st.vision.observation import FEATURES

COLUMNS = [
    *("sample_id", "driver", "clip", "frame", "status", "split", *POINT),
    *(*CROPS, "trip", "time_s", "clamped", *ANGLES, "angle_source", *FEATURES),
]
_SOURCE_MAY_SET = {"frame", "split", "trip", *POINT, *ANGLES, "angle_source", *HEAD_POSE}


def clip_rows(clip: Clip, seen: Detections) -> pd.DataFrame:
    """A source's own angles and head pose win. Its other columns are kept, renamed only where we use the name."""
    known = clip.annotate(seen).rename(columns={name: f"source_{name}" for name in set(COLUMNS) - _SOURCE_MAY_SET})
    found = seen.frames
    if "angle_source" in known and known["angle_source"].notna().any():  # Two tools' angles never mix.
        found = found.drop(columns=[*ANGLES, "angle_source"], errors="ignore")
    rows = known.merge(found, on="frame", suffixes=("", "_seen"))
    for name in set(known) & set(found) - {"frame"}:
        rows[name] = rows[name].combine_first(rows.pop(f"{name}_seen"))
    key = clip_key(clip)
    return rows.assign(sample_id=[f"{key}/{frame:06d}" for frame in rows["frame"]], driver=clip.driver, clip=clip.name)


def join_clips(sources: Sequence[Sequence[pd.DataFrame]], screen: Screen) -> pd.DataFrame:
    """One table, in the sources' own order, with labels clamped to the screen as DGAZE's authors clamp them."""
    tables = [pd.concat(clips) for clips in sources]
    rows = pd.concat([table.sort_values("source_line") if "source_line" in table else table for table in tables])
    rows = rows.reset_index(drop=True).reindex(columns=COLUMNS + [name for name in rows if name not in COLUMNS])
    check_labels(rows, screen, "the data")
    points = rows[POINT].to_numpy(float)
    rows[POINT] = clamped = screen.clamp(points)
    return rows.assign(clamped=(abs(clamped - points) > 0).any(axis=1))
