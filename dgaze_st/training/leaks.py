"""Keeping a driver unseen when training starts from weights that were made on another data set."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import digest


def clip_fingerprints(rows: pd.DataFrame) -> dict[str, str]:
    """The driver of each clip, by a mark that is the same in any data set that holds the clip."""
    first = rows.drop_duplicates(["driver", "clip"])[["driver", "clip", "pupil_dx", "eye_openness", "face_x"]]
    return {digest(*row): row[0] for row in first.round(3).itertuples(index=False, name=None)}


def refuse_unseen(weights: Path, trained_on: Iterable[str], rows: pd.DataFrame) -> None:
    unseen = clip_fingerprints(rows[rows["split"] == "unseen"])
    if seen := unseen.keys() & trained_on:
        driver = min(unseen[mark] for mark in seen)
        raise UserError(f"{weights} was pre-trained on the driver {driver!r}, who is unseen in this data set.")
