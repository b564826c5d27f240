"""Telling the kinds of source apart."""

from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

from dgaze_st.core.choices import AngleTool
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.screen import Screen
from dgaze_st.core.user_tables import has_column, refuse_two_spellings
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.columbia import columbia_clips
from dgaze_st.dataset.dgaze import dgaze_clips, find_dgaze
from dgaze_st.dataset.image_table import image_table_clips, refuse_shared_photos
from dgaze_st.dataset.trip_clips import trip_clips
from dgaze_st.dataset.trip_sources import DRIVER_VIDEO, RecordingOptions, given_options, is_table, trips_from
from dgaze_st.vision.recording import Recording, RecordingLike, media_in
from dgaze_st.vision.video import with_default_rate


def read_sources(
    sources: Sequence[RecordingLike],
    screen: Screen,
    tool: AngleTool,
    *,
    road: RecordingLike | None = None,
    labels: PathLike | None = None,
    **options: Unpack[RecordingOptions],
) -> list[list[Clip]]:
    """The clips of each source. The other arguments are for the sources that are recordings or tables of trips."""
    given = [name for name, value in {**given_options(options), "road": road, "labels": labels}.items() if value]
    data_sets = [None if isinstance(each, Recording) else _data_set_clips(Path(each), screen, tool) for each in sources]
    if given and all(data_sets):
        raise UserError(f"--{given[0].replace('_', '-')} goes with a recording of your own, which {sources[0]} is not.")

    def own_clips(source: RecordingLike) -> list[Clip]:
        own_options = options.copy()
        if len(sources) > 1 and not is_table(source):  # A rate for one source must not replace the times of another.
            source = with_default_rate(Recording.of(source), own_options.pop("fps", None))
        return trip_clips(trips_from(source, road=road, labels=labels, **own_options), screen, tool)

    found = [clips or own_clips(source) for source, clips in zip(sources, data_sets, strict=True)]
    owners: dict[tuple[str, str], int] = {}
    for place, source in enumerate(sources):
        for clip in found[place]:
            if (owner := owners.setdefault((clip.driver, clip.name), place)) != place:
                raise UserError(
                    f"{sources[owner]} and {source} both have a clip {clip.name!r} of the driver {clip.driver!r}. "
                    "Give one of them another name, in its table's clip column."
                )
    refuse_two_spellings((driver for driver, _ in owners), "drivers")  # Else one could be trained on and unseen.
    refuse_shared_photos([clip for clips in found for clip in clips])
    return found


def _data_set_clips(source: Path, screen: Screen, tool: AngleTool) -> list[Clip] | None:
    """Of DGAZE, Columbia or an image table. None for a recording or a table of trips."""
    if source.is_dir():
        if root := find_dgaze(source):
            return dgaze_clips(root, tool)
        if (clips := columbia_clips(source, screen)) or media_in(source):
            return clips or None
        raise UserError(
            f"{source} is not a DGAZE folder: there is no driverK/driver_view in it, in its dataset_download or in its "
            "dataset. Nor does it hold Columbia's photos, or the videos or frames of one trip. For your own images or "
            "several trips, give the path of a table."
        )
    if is_table(source) and not has_column(source, DRIVER_VIDEO):
        return image_table_clips(source, tool)
    return None
