"""Glances as an ELAN document, to be played beside the video and corrected there."""

from collections.abc import Mapping
from itertools import count
from pathlib import Path

import pandas as pd
from pympi import Eaf

from dgaze_st.core.console import say
from dgaze_st.core.files import atomic
from dgaze_st.core.identity import fingerprint
from dgaze_st.dataset.trips import Trip
from dgaze_st.vision.recording import Recording

_AS_WRITTEN = "dgaze_st_fingerprint"


def write_eaf(path: Path, trip: Trip, tiers: Mapping[str, pd.DataFrame]) -> None:
    """Each tier is a table of glances: `area`, `start_s`, `end_s`. The video is linked if it is one file."""
    document = Eaf(author="dgaze_st")
    document.adocument["DATE"] = "1970-01-01T00:00:00+00:00"  # The same glances give the same file.
    document.remove_tier("default")
    if len(files := Recording.of(trip.driver_video).files) == 1 and files[0].is_file():
        kind = "video/mp4" if files[0].suffix.lower() == ".mp4" else "video/*"
        document.add_linked_file(files[0].absolute().as_uri(), f"./{files[0].name}", kind)
    for tier, glances in tiers.items():
        document.add_tier(tier, part=trip.driver)
        for glance in glances.itertuples():
            start_ms = round(glance.start_s * 1000)
            document.add_annotation(tier, start_ms, max(round(glance.end_s * 1000), start_ms + 1), glance.area)
    document.add_property(_AS_WRITTEN, _annotations_fingerprint(document))
    with atomic(path) as partial:
        partial.unlink(missing_ok=True)  # Else the library would keep it as a backup.
        document.to_file(partial)


def keep_edited_eafs(staging: Path, folder: Path) -> None:
    """ELAN saves in place. So a document that a staged one would replace is renamed first, if it has been edited."""
    for staged in staging.rglob("*.eaf"):
        if (path := folder / staged.relative_to(staging)).is_file() and _is_edited(path):
            names = (path.with_stem(f"{path.stem}_edited_{number}") for number in count(1))
            kept = path.rename(next(name for name in names if not name.exists()))
            say(f"{path} had been edited, and is kept as {kept.name}.")


def _is_edited(path: Path) -> bool:
    try:
        document = Eaf(str(path), suppress_version_warning=True)
        return dict(document.get_properties()).get(_AS_WRITTEN) != _annotations_fingerprint(document)
    except Exception:  # The library raises no narrower kind.
        return True


def _annotations_fingerprint(document: Eaf) -> str:
    return fingerprint(repr([document.get_annotation_data_for_tier(tier) for tier in document.get_tier_names()]))
