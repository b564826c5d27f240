"""Glances as an ELAN document, to be played beside the video and corrected there."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from pympi import Eaf

from dgaze_st.core.files import atomic
from dgaze_st.dataset.trips import Trip


def write_eaf(path: Path, trip: Trip, tiers: Mapping[str, pd.DataFrame]) -> None:
    """Each tier is a table of glances: `area`, `start_s`, `end_s`."""
    document = Eaf(author="dgaze_st")
    document.remove_tier("default")
    if len(files := trip.driver_video.files) == 1 and files[0].is_file():
        kind = "video/mp4" if files[0].suffix.lower() == ".mp4" else "video/*"
        document.add_linked_file(files[0].absolute().as_uri(), f"./{files[0].name}", kind)
    for tier, glances in tiers.items():
        document.add_tier(tier, part=trip.driver)
        for glance in glances.itertuples():
            start_ms = round(glance.start_s * 1000)
            document.add_annotation(tier, start_ms, max(round(glance.end_s * 1000), start_ms + 1), glance.area)
    with atomic(path) as partial:
        partial.unlink(missing_ok=True)  # Else the library would keep it as a backup.
        document.to_file(partial)
