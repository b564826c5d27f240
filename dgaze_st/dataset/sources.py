"""Telling the kinds of source apart."""

from collections.abc import Sequence
from pathlib import Path

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.user_tables import has_column, refuse_two_spellings
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.columbia import columbia_clips
from dgaze_st.dataset.dgaze import dgaze_clips
from dgaze_st.dataset.image_table import image_table_clips
from dgaze_st.dataset.trip_clips import trip_clips
from dgaze_st.dataset.trips import DRIVER_VIDEO, Trip, is_table, read_trips


def read_sources(sources: Sequence[Path], screen: Screen, tool: AngleTool) -> list[list[Clip]]:
    """The clips of each source."""
    found = [_clips_of(source, screen, tool) for source in sources]
    owners: dict[tuple[str, str], int] = {}
    for place, source in enumerate(sources):
        for clip in found[place]:
            if (owner := owners.setdefault((clip.driver, clip.name), place)) != place:
                raise UserError(
                    f"{sources[owner]} and {source} both have a clip {clip.name!r} of the driver {clip.driver!r}. "
                    "Give one of them another name, in its table's clip column."
                )
    refuse_two_spellings((driver for driver, _ in owners), "drivers")  # Else one could be trained on and unseen.
    return found


def _clips_of(source: Path, screen: Screen, tool: AngleTool) -> list[Clip]:
    if not source.exists():
        raise UserError(f"{source} does not exist.")
    if source.is_dir():
        return columbia_clips(source, screen) or dgaze_clips(source, tool)
    if not is_table(source):
        return trip_clips([Trip.of(source)], screen, tool)
    return (
        trip_clips(read_trips(source), screen, tool)
        if has_column(source, DRIVER_VIDEO)
        else image_table_clips(source, tool)
    )
