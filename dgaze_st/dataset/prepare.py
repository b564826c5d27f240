"""`prepare`: from videos or images to a data set."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from dgaze_st.core.choices import AngleTool, Seat, SplitBy
from dgaze_st.core.console import say
from dgaze_st.core.datasets import FORMAT_VERSION, MANIFEST, RECORD, Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json, write_record
from dgaze_st.core.folders import claim_folder, refuse_other_settings
from dgaze_st.core.screen import DGAZE_SCREEN, Screen
from dgaze_st.core.tables import OK, POINT, SPLITS, has_label, read_table, write_table
from dgaze_st.core.workers import Workers
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.contact_sheet import write_contact_sheet
from dgaze_st.dataset.extraction import AngleEstimator, clip_key
from dgaze_st.dataset.gathering import gather
from dgaze_st.dataset.sources import read_sources
from dgaze_st.dataset.splits import assign_splits, check_unseen
from dgaze_st.vision.landmark_model import download_landmark_model, find_landmark_model

_MOST_CLAMPED_SHARE = 0.3
_FEW_LABELS = 50


def prepare(
    source: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    screen: Screen = DGAZE_SCREEN,
    unseen: Sequence[str] | None = None,
    split_by: SplitBy = SplitBy.FRAME,
    seed: int = 0,
    models: PathLike | None = None,
    landmarks: bool = True,
    seat: Seat = Seat.LARGEST,
    angles_from: AngleTool = AngleTool.DEGREES,
    estimator: AngleEstimator | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Dataset:
    """Find the faces in one source or several, write their crops and `manifest.csv` to `out`, and say what came of it.

    Run again, it goes on after the last finished clip. The options are those of `dgaze-st prepare`; `estimator`
    is an `L2csEstimator`, or None for angles from the landmarks. A video that cannot be read is left out, and
    is raised as an error once the data set of the others is written.
    """
    out, screen = Path(out), Screen(*screen)
    paths = [source] if isinstance(source, str | os.PathLike) else source
    sources = read_sources(list(map(Path, paths)), screen, angles_from)
    clips = [clip for each in sources for clip in each]
    check_unseen(unseen or [], [clip.driver for clip in clips])
    model_path = choose_landmark_model(clips if estimator is None else [], models) if landmarks else None
    settings = {
        "screen": screen,
        "unseen": None if unseen is None else sorted(unseen),
        "split_by": SplitBy(split_by),
        "seed": seed,
        "landmarks": model_path is not None,
        "seat": Seat(seat),
        "angles": "l2cs" if estimator else "landmarks",
        "angles_from": AngleTool(angles_from),
    }
    with claim_folder(out, RECORD):
        before = None
        if (out / MANIFEST).exists():
            before = read_table(out / MANIFEST)
            refuse_other_settings(out, read_versioned_json(out / RECORD, FORMAT_VERSION)["settings"], settings)
            _refuse_to_lose_clips(out, before, clips)
        synthetic = any(clip.synthetic for clip in clips)
        roads = {clip_key(clip): str(clip.road_video.absolute()) for clip in clips if clip.road_video}
        write_record(out / RECORD, FORMAT_VERSION, {"synthetic": synthetic, "settings": settings, "road_videos": roads})

        found = gather(sources, out, screen, model_path, Seat(seat), estimator, Workers(workers, scheduler))
        manifest, unreadable = found.manifest, " ".join(found.unreadable.values())
        if before is not None and _clips_in(before) & {(clip.driver, clip.name) for clip in found.unreadable}:
            raise UserError(f"{out} is left as it was, since a clip in it can no longer be read. {unreadable}")
        _refuse_unusable(manifest, screen)
        manifest["split"] = assign_splits(manifest, unseen, SplitBy(split_by), seed)
        if before is not None:  # Columns that the user has added stay.
            manifest = manifest.join(before.set_index("sample_id").drop(columns=manifest, errors="ignore"), "sample_id")
        write_table(out / MANIFEST, manifest)
        dataset = Dataset.open(out)
        sheet = write_contact_sheet(dataset)
    say("\n".join([*(f"Warning: {each}" for each in found.warnings), summarise(dataset), f"Look at {sheet}"]))
    if unreadable:
        raise UserError(f"{out} has all but {len(found.unreadable)} clip(s), which could not be read. {unreadable}")
    return dataset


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


def choose_landmark_model(clips: Sequence[Clip], named: PathLike | None) -> Path | None:
    """The model is fetched only where PoG would have no angles without it."""
    found = find_landmark_model(named)
    return download_landmark_model() if found is None and any(clip.needs_landmarks for clip in clips) else found


def _clips_in(manifest: pd.DataFrame) -> set[tuple[str, str]]:
    return set(manifest[["driver", "clip"]].drop_duplicates().itertuples(index=False, name=None))


def _refuse_to_lose_clips(out: Path, manifest: pd.DataFrame, clips: Sequence[Clip]) -> None:
    if gone := _clips_in(manifest) - {(clip.driver, clip.name) for clip in clips}:
        driver, clip = min(gone)
        raise UserError(f"{out} holds other data, such as the clip {clip!r} of {driver!r}. Choose another --out.")


def _refuse_unusable(manifest: pd.DataFrame, screen: Screen) -> None:
    if not (manifest["status"] == OK).any():
        raise UserError(f"No face was found in any of the {len(manifest):,} frames.")
    points = manifest[POINT].dropna()
    if len(points) > 1 and points.max(axis=None) <= 1 and points.max(axis=None) > 0:
        raise UserError("Every label lies between 0 and 1. x and y must be pixels on the road image.")
    if manifest["clamped"].sum() > max(_MOST_CLAMPED_SHARE * len(points), _FEW_LABELS):
        raise UserError(
            f"{manifest['clamped'].sum():,} of {len(points):,} labels lie outside the {screen.width}x{screen.height} "
            "screen. Give the size of the road image with --screen, and count x and y from its top left corner."
        )
