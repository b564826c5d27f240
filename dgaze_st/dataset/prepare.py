"""`prepare`: from videos or images to a data set."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from dgaze_st.core.choices import AngleTool, Faces, Seat, SplitBy
from dgaze_st.core.console import say
from dgaze_st.core.datasets import FORMAT_VERSION, MANIFEST, RECORD, Dataset
from dgaze_st.core.errors import UserError, check_choice, check_optional_choice, check_seed
from dgaze_st.core.files import PathLike, atomic, write_record
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.screen import DGAZE_SCREEN, Screen
from dgaze_st.core.studies import Study
from dgaze_st.core.tables import OK, SPLITS, has_label, write_table
from dgaze_st.core.workers import Workers
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.contact_sheet import write_contact_sheet
from dgaze_st.dataset.extraction import AngleEstimator, ClipMedia, Extractor, choose_face_model, clip_key
from dgaze_st.dataset.gathering import gather
from dgaze_st.dataset.rerun import EarlierDataset, clip_name, clip_names, study_of
from dgaze_st.dataset.sources import read_sources
from dgaze_st.dataset.splits import assign_splits, check_unseen
from dgaze_st.dataset.thinning import check_kept_rate
from dgaze_st.dataset.trip_sources import RecordingOptions
from dgaze_st.vision.observation import NO_FACE
from dgaze_st.vision.recording import Recording, RecordingLike


def prepare(
    source: RecordingLike | Sequence[RecordingLike],
    out: PathLike,
    *,
    screen: str | tuple[int, int] = DGAZE_SCREEN,
    unseen: str | Sequence[str] | None = None,
    split_by: str = SplitBy.FRAME,
    seed: int = 0,
    keep_fps: float | str | None = None,
    faces: str | None = None,
    models: PathLike | None = None,
    landmarks: bool = True,
    seat: str | None = None,
    angles_from: str = AngleTool.DEGREES,
    estimator: AngleEstimator | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **recording: Unpack[RecordingOptions],
) -> Dataset:
    """Turn videos or images into a data set: find the faces, and write their crops and `manifest.csv` to `out`.

    Run again, it goes on where it stopped, and redoes only clips whose files have changed. A video that cannot be
    read is left out, and is raised as an error once the data set of the others is written.

    Args:
        source: DGAZE's or Columbia's folder, a table of images or trips, or a recording; or a list of these.
        out: The folder to write: new, empty, or this study's own data set.
        screen: The size of the road image that the labels refer to, as `"1920x1080"` or `(1920, 1080)`.
        unseen: The drivers to keep out of training, as a list or `"a,b"`. By default, 3 in 20.
        split_by: What stays together in one of Sets 1 to 3: `"frame"`, `"clip"`, `"time"` or `"driver"`.
        seed: Fixes the splits.
        keep_fps: How many of a trip's unlabelled frames to keep for each second, or `"all"`. By default 2, or more
            where that would leave a trip under 100; a data set that is there already keeps its own rate. Labelled
            frames, DGAZE and images are never thinned.
        faces: The face model: `"mesh"` or `"dlib"`. By default `dlib` for DGAZE, as in the thesis, and else `mesh`;
            a data set that is there already keeps its own.
        models: A folder with the face models' files, for a machine that cannot download them.
        landmarks: Without them there are face crops, but no eyes or angles.
        seat: Where the driver is in the picture, if others are in it too: `"left"`, `"right"` or `"largest"`.
        angles_from: The tool that measured any angles in the source: `"degrees"`, `"openface"` or `"l2cs"`.
        estimator: An `L2csEstimator`, to measure angles with L2CS-Net in place of the landmarks.
        workers: How many processes share the work, even on one video. By default, the cores.
        scheduler: A Dask scheduler's address, to share it over a cluster.
        **recording: How to read a recording: `track`, `region`, `turn`, `mirror` and `fps`.

    Raises:
        UserError: For a mistake in the files or options, or too little room on the disk. An earlier data set in
            `out` then stays as it was.
    """
    out, screen, pool = Path(out), Screen.of(screen), Workers(workers, scheduler)
    split_by, seed = check_choice("--split-by", split_by, SplitBy), check_seed(seed)
    seat = check_optional_choice("--seat", seat, Seat)
    angles_from = check_choice("--angles-from", angles_from, AngleTool)
    unseen, faces = _driver_names(unseen), check_optional_choice("--faces", faces, Faces)
    kept_rate = check_kept_rate(keep_fps)
    paths = [source] if isinstance(source, str | os.PathLike | Recording) else list(source)
    if not paths:
        raise UserError("There is no source to prepare.")
    sources = read_sources(paths, screen, angles_from, **recording)
    clips = [clip for each in sources for clip in each]
    check_unseen(unseen or [], [clip.driver for clip in clips])
    settings: dict[str, Any] = {
        "screen": screen,
        "unseen": unseen and sorted(unseen),
        "split_by": split_by,
        "seed": seed,
        "seat": seat,
        "angles": "l2cs" if estimator else "landmarks",
        "angles_from": angles_from,
    }
    with claim_folder(out, RECORD):
        study, earlier = study_of(out, paths, clips), EarlierDataset.find(out)
        name = faces or (earlier.face_model_name if earlier and landmarks else None)
        model = choose_face_model(clips, name, models, landmarks, needs_angles=estimator is None)
        settings |= {"landmarks": bool(model and model.landmarks), "faces": model and model.record}
        settings["keep_fps"] = kept_rate = kept_rate or (earlier.kept_rate if earlier else None)
        if earlier:
            earlier.refuse_other_work(study, clips, settings)
        of_version_1 = bool(earlier and earlier.is_from_version_1)
        if earlier and of_version_1:
            media = [ClipMedia.of(clip, seat) for clip in clips]
            settings |= earlier.continue_version_1(media, Extractor(out.absolute(), model, estimator))
        record = _record(clips, settings)
        if not earlier:
            write_record(out / RECORD, FORMAT_VERSION, record)
        found = gather(sources, out, screen, model, seat, estimator, pool, of_version_1, kept_rate, say_size=True)
        manifest, unreadable = found.manifest, " ".join(found.unreadable.values())
        if earlier and earlier.names & set(map(clip_name, found.unreadable)):
            raise UserError(f"{out} is left as it was, since a clip in it can no longer be read. {unreadable}")
        _refuse_unusable(manifest["status"])
        manifest["split"] = assign_splits(manifest, unseen, split_by, seed)
        dataset = _write(manifest, record, study, earlier)
        sheet = write_contact_sheet(dataset)
    say("\n".join([*(f"Warning: {each}" for each in found.warnings), summarise(dataset), f"Look at {sheet}"]))
    if unreadable:
        raise UserError(f"{out} has all but {len(found.unreadable)} clip(s), which could not be read. {unreadable}")
    return dataset


def _driver_names(unseen: str | Sequence[str] | None) -> list[str] | None:
    if isinstance(unseen, str):
        return [name.strip() for name in unseen.split(",") if name.strip()]
    return None if unseen is None else list(map(str, unseen))


def _refuse_unusable(status: pd.Series) -> None:
    if (status == NO_FACE).all():
        raise UserError(f"No face was found in any of the {len(status):,} frames.")
    if not (status == OK).any():
        counts = ", ".join(f"{count:,} {name}" for name, count in status.value_counts().items())
        raise UserError(f"No frame has a face whose eyes can be read, so there is nothing to train on: {counts}.")


def _record(clips: Sequence[Clip], settings: Mapping[str, Any]) -> dict[str, Any]:
    roads = {clip_key(clip): Recording.of(clip.road_video).absolute().to_json() for clip in clips if clip.road_video}
    return {"synthetic": any(clip.synthetic for clip in clips), "settings": settings, "road_videos": roads}


def _write(manifest: pd.DataFrame, record: dict[str, Any], study: Study, earlier: EarlierDataset | None) -> Dataset:
    """The new manifest is whole on the disk before the record changes."""
    record = record | {"columns": list(manifest), "study": study.record(set(clip_names(manifest)))}
    if earlier:
        manifest = manifest.join(earlier.users_columns(manifest, record["study"]))
    with atomic(study.out / MANIFEST) as partial:
        write_table(partial, manifest)
        write_record(study.out / RECORD, FORMAT_VERSION, record)
    return Dataset.open(study.out)


def summarise(dataset: Dataset) -> str:
    manifest = dataset.manifest
    usable = manifest[manifest["status"] == OK]
    misses = manifest["status"][manifest["status"] != OK].value_counts()
    labelled = has_label(usable).sum()
    splits = usable["split"].value_counts()
    unseen = manifest["driver"][manifest["split"] == "unseen"].unique()
    return "\n".join(
        [
            f"{dataset.folder}: {len(manifest):,} frames of {manifest['driver'].nunique()} driver(s)"
            + (", SYNTHETIC" if dataset.synthetic else ""),
            f"  usable faces: {len(usable):,}, of which {labelled:,} have a label",
            f"  misses: {', '.join(f'{count:,} {status}' for status, count in misses.items()) or 0}",
            f"  labels clamped to the screen: {manifest['clamped'].sum():,}",
            f"  splits: {', '.join(f'{name} {splits.get(name, 0):,}' for name in SPLITS)}",
            f"  unseen drivers: {', '.join(unseen) or 'none, so no new person will be tested'}",
        ]
    )
