"""Running the face pipeline over all the clips, on any number of workers, and joining what it finds."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import Seat
from dgaze_st.core.console import progress, say
from dgaze_st.core.errors import UserError
from dgaze_st.core.screen import Screen
from dgaze_st.core.workers import NETWORK_WORKER_BYTES, WORKER_BYTES, Workers
from dgaze_st.dataset.clips import Clip, Detections
from dgaze_st.dataset.disk_space import check_space
from dgaze_st.dataset.extraction import AngleEstimator, ClipMedia, Extractor
from dgaze_st.dataset.manifest import clip_rows, join_clips
from dgaze_st.dataset.thinning import KeptRate
from dgaze_st.vision.chunks import KEPT, run_passes
from dgaze_st.vision.eye_states import judge_eyes
from dgaze_st.vision.face_models import FaceModel
from dgaze_st.vision.observation import NO_FACE
from dgaze_st.vision.recording import Recording
from dgaze_st.vision.seats import WhoDrivesError

_JUDGED = "status among all frames"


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
    kept_rate: KeptRate = None,
    say_size: bool = False,
) -> Gathered:
    """A clip that fails stops no other. A bad image or label is raised once they are all done."""
    media = {clip: ClipMedia.of(clip, seat, kept_rate) for each in sources for clip in each}
    extractor = Extractor(out.absolute(), faces, estimator, crop_as_picture)
    if (size := check_space(list(media.values()), extractor)) and say_size:
        say(size)
    errors = _extract(media, extractor, workers)
    unreadable = {clip: f"{clip.driver}, {clip.name}: {errors[clip]}" for clip in media if clip in errors}
    if questions := [why for clip, why in unreadable.items() if isinstance(errors[clip], WhoDrivesError)]:
        raise WhoDrivesError(questions[0] + (f" So too in {len(questions) - 1} more clip(s)." if questions[1:] else ""))
    none_read = len(unreadable) == len(media)
    if fatal := [why for clip, why in unreadable.items() if none_read or isinstance(clip.media, pd.DataFrame)]:
        raise UserError(fatal[0])

    warnings: list[str] = []

    def rows_of(clip: Clip) -> pd.DataFrame:
        """Blinks show only among all the frames, so a thinned clip's eyes are judged before it loses any."""
        warnings.extend(_warnings(clip, seen := extractor.detections(media[clip])))
        rows = clip_rows(clip, seen)
        if media[clip].kept is None:
            return rows
        return rows.assign(**{_JUDGED: judge_eyes(rows)})[rows[KEPT] == 1].drop(columns=KEPT)

    rows = [[rows_of(clip) for clip in each if clip not in errors] for each in sources]
    manifest = join_clips(list(filter(None, rows)), screen)
    judged = manifest.pop(_JUDGED) if _JUDGED in manifest else pd.Series(None, manifest.index, "str")
    manifest["status"] = judged.fillna(judge_eyes(manifest))
    return Gathered(manifest, list(dict.fromkeys(warnings)), unreadable)


def _extract(media: Mapping[Clip, ClipMedia], extractor: Extractor, workers: Workers) -> dict[Clip, UserError]:
    """Videos are shared by chunks, and images by batches. Returns the errors."""
    passes = {extractor.video_pass(each): clip for clip, each in media.items() if isinstance(each.media, Recording)}
    with_network = extractor.estimator is not None
    errors = {passes[each]: error for each, error in run_passes(list(passes), workers, with_network).items()}
    images = {clip: each for clip, each in media.items() if isinstance(each.media, pd.DataFrame)}
    return errors | _extract_images(images, extractor, workers)


def _extract_images(media: Mapping[Clip, ClipMedia], extractor: Extractor, workers: Workers) -> dict[Clip, UserError]:
    """Each clip is kept as soon as its batches are all done. Its error is that of its first bad image."""
    batches = {clip: extractor.image_batches(each) for clip, each in media.items()}
    todo = [(clip, batch) for clip, own in batches.items() for batch in own]
    done: defaultdict[Clip, dict[int, pd.DataFrame | UserError]] = defaultdict(dict)
    errors, each_bytes = {}, NETWORK_WORKER_BYTES if extractor.estimator else WORKER_BYTES
    work, seconds = [batch for _, batch in todo], [batch.seconds() for _, batch in todo]
    with progress("Finding faces", sum(len(batch.images) for batch in work), "image") as bar:
        for place, outcome in workers.run(extractor.extract_images, work, seconds, each_bytes, in_order=True):
            clip, batch = todo[place]
            done[clip][place] = outcome
            bar.update(len(batch.images))
            if len(done[clip]) == len(batches[clip]):
                try:
                    extractor.keep_images(media[clip], [_table_of(each) for _, each in sorted(done.pop(clip).items())])
                except UserError as error:
                    errors[clip] = error
    return errors


def _table_of(outcome: pd.DataFrame | UserError) -> pd.DataFrame:
    if isinstance(outcome, UserError):
        raise outcome
    return outcome


def _warnings(clip: Clip, seen: Detections) -> list[str]:
    found = [seen.damage] if seen.damage else []
    if (seen.frames["status"] == NO_FACE).all():
        found.append(f"no face was found in the clip {clip.name} of {clip.driver}.")
    if seen.saw_others:
        found.append(f"someone else is in view with {clip.driver}. Check the contact sheet; --seat picks the driver.")
    return found
