"""`apply`: from one trip or a table of trips to gaze, glances and a report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import pandas as pd

from dgaze_st.core.choices import AngleTool, Faces, Recentre, Thresholds
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.screen import DGAZE_SCREEN
from dgaze_st.core.workers import Workers
from dgaze_st.dataset.rerun import source_path
from dgaze_st.dataset.trip_sources import RecordingOptions, trips_from
from dgaze_st.training.l2cs import L2csEstimator
from dgaze_st.training.trained_model import TrainedModel
from dgaze_st.trips.analysis import analyse
from dgaze_st.trips.folder import Analysis
from dgaze_st.trips.report import REPORT
from dgaze_st.trips.settings import Settings
from dgaze_st.trips.study import SUMMARY
from dgaze_st.vision.recording import RecordingLike


def apply(
    source: RecordingLike,
    out: PathLike,
    *,
    road: RecordingLike | None = None,
    model: PathLike | None = None,
    overlay: bool = False,
    offset_s: float = 0.0,
    areas: PathLike | None = None,
    labels: PathLike | None = None,
    segments: PathLike | None = None,
    thresholds: Thresholds | Mapping[str, float] | None = None,
    seat: str | None = None,
    fov_deg: float | None = None,
    recentre: str = Recentre.AUTO,
    screen: str | tuple[int, int] = DGAZE_SCREEN,
    faces: str = Faces.MESH,
    models: PathLike | None = None,
    landmarks: bool = True,
    objects: PathLike | None = None,
    angles_file: PathLike | None = None,
    angles_from: str = AngleTool.DEGREES,
    estimator: L2csEstimator | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **recording: Unpack[RecordingOptions],
) -> pd.DataFrame:
    """Find gaze, glances and driving measures in recordings, and write tables and a report to `out`.

    Run again, it makes no second pass over a video that it has measured, so other thresholds, areas, labels or
    segments take seconds.

    Args:
        source: A recording of the driver's face (a video, or a folder of videos or frames), or a table of trips.
        out: The folder to write: new, empty, or this study's own.
        road: The road video. Points are pixels on it; without it, on `screen`.
        model: A folder from `train` or `calibrate`. By default, the PoG algorithm gives the points.
        overlay: Also write a video that shows the gaze.
        offset_s: Seconds by which the road video started before the driver video.
        areas: A table of your own areas of interest.
        labels: A table of moments or intervals, each with its zone. The zones are learned from it.
        segments: A table of named stretches, each of which gets all the measures.
        thresholds: What counts as a glance: `Thresholds`, or some of its fields, as `{"long_glance_s": 1.6}`.
        seat: Where the driver is in the picture, if others are in it too: `"left"`, `"right"` or `"largest"`.
        fov_deg: The road camera's horizontal field of view. By default that of the model's road camera, or 65.
        recentre: When a model's points are re-centred: `"auto"` (where the camera differs), `"always"` or `"never"`.
        screen: The size of the road image where there is no road video, as `"1920x1080"` or `(1920, 1080)`.
        faces: The face model: `"mesh"` or `"dlib"`. A trained model is always fed as it was trained.
        models: A folder with the face models' files, for a machine that cannot download them.
        landmarks: Without them no model file is needed, but each trip must bring its own angles.
        objects: Objects on the road image: a table of boxes, COCO JSON or DGAZE's labels.
        angles_file: A table of gaze angles by frame, from another tool.
        angles_from: That tool: `"degrees"`, `"openface"` or `"l2cs"`.
        estimator: An `L2csEstimator`, to measure angles with L2CS-Net in place of the landmarks.
        workers: How many processes share the work, even on one video. By default, the cores.
        scheduler: A Dask scheduler's address, to share it over a cluster.
        **recording: How to read a recording: `track`, `region`, `turn`, `mirror` and `fps`, and the
            same for the road as `road_track` and so on.

    Returns:
        The summary, with a row for each trip.

    Raises:
        UserError: For a mistake in the files or options; earlier results then stay whole. A trip that fails stops
            no other, and is raised at the end.
    """
    settings = Settings.of(
        thresholds=thresholds,
        fov_deg=fov_deg,
        recentre=recentre,
        seat=seat,
        screen=screen,
        angles_from=angles_from,
        faces=faces,
        landmarks=landmarks,
        overlay=overlay,
        model=model,
        areas=areas,
        segments=segments,
        models=models,
        l2cs_weights=estimator and estimator.path,
    )
    if settings.model and (warning := TrainedModel.open(settings.model).warning):
        say(f"Warning: {warning}")
    pool = Workers(workers, scheduler)
    trips = trips_from(source, road=road, offset_s=offset_s, angles=angles_file, objects=objects, **recording)
    analysis = Analysis(Path(out).absolute(), source_path(source), trips, settings)
    analysis, summary = analyse(analysis, pool, Path(labels) if labels else None)
    if errors := list(analysis.errors.values()):
        count = f"{len(errors)} of {len(trips)} trips failed, and {Path(out, SUMMARY)} says why. The first: "
        raise UserError((count if len(trips) > 1 else "") + errors[0])
    say(f"Report: {Path(out, REPORT)}" + ("" if summary["complete"].all() else " (INCOMPLETE: a video is damaged)"))
    return summary
