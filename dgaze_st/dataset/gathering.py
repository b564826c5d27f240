"""Running the face pipeline over all the clips, on any number of workers, and joining what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.console import progress
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.workers import NETWORK_WORKER_BYTES, WORKER_BYTES, Workers
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.extraction import AngleEstimator, ClipMedia, Extractor
from dgaze_st.dataset.manifest import clip_rows, join_clips
from dgaze_st.vision.eye_states import judge_eyes
from dgaze_st.vision.face_models import FaceModel
from dgaze_st.vision.observation import NO_FACE
from dgaze_st.vision.seats import WhoDrivesError


@dataclass(frozen=True, eq=False)
class Gathered:
    manifest: pd.DataFrame
    """Without its splits."""
    warnings: list[str]
    unreadable: dict[Clip, str]
    """The videos that are not in it, and why."""


def gather(
    sources: Sequence[Sequence[Clip]],
    out: Path,
    screen: Screen,
    faces: FaceModel | None,
    seat: Seat | None,
    estimator: AngleEstimator | None,
    workers: Workers,
    crop_as_picture: bool = False,
) -> Gathered:
    """A clip that fails stops no other. A bad image or label is raised once they are all done."""
    clips = [clip for each in sources for clip in each]
    clip_media = [ClipMedia.of(clip, seat) for clip in clips]
    work = Extractor(out.absolute(), faces, estimator, crop_as_picture)
    each_bytes = NETWORK_WORKER_BYTES if estimator else WORKER_BYTES
    results: dict[Clip, Detections | UserError] = {}
    with progress("Finding faces", len(clips), "clip") as bar:
        for place, result in workers.run(work, clip_media, [each.seconds() for each in clip_media], each_bytes):
            results[clips[place]] = result
            bar.update()

    seen = {clip: result for clip in clips if isinstance(result := results[clip], Detections)}
    unreadable = {clip: f"{clip.driver}, {clip.name}: {results[clip]}" for clip in clips if clip not in seen}
    if questions := [why for clip, why in unreadable.items() if isinstance(results[clip], WhoDrivesError)]:
        raise WhoDrivesError(questions[0] + (f" So too in {len(questions) - 1} more clip(s)." if questions[1:] else ""))
    if fatal := [why for clip, why in unreadable.items() if not seen or isinstance(clip.media, pd.DataFrame)]:
        raise UserError(fatal[0])
    rows = [[clip_rows(clip, seen[clip]) for clip in each if clip in seen] for each in sources]
    warnings = dict.fromkeys(warning for clip, each in seen.items() for warning in _warnings(clip, each))
    manifest = join_clips(list(filter(None, rows)), screen)
    return Gathered(manifest.assign(status=judge_eyes(manifest)), list(warnings), unreadable)


def _warnings(clip: Clip, seen: Detections) -> list[str]:
    found = [seen.damage] if seen.damage else []
    if (seen.frames["status"] == NO_FACE).all():
        found.append(f"no face was found in the clip {clip.name} of {clip.driver}.")
    if seen.saw_others:
        found.append(f"someone else is in view with {clip.driver}. Check the contact sheet; --seat picks the driver.")
    return found
