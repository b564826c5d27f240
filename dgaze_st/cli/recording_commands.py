"""The commands for a user's own recordings."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from dgaze_st.cli import options
from dgaze_st.cli import recording_options as reading
from dgaze_st.core.choices import OBJECT_DETECTOR, AngleTool, Estimator, Faces, Recentre, Thresholds


def apply(
    context: Context,
    source: Annotated[
        Path,
        Argument(
            help="The driver's video, a folder of one drive's videos or frames, a quoted pattern such as "
            "'card/*_I.mp4', or a table of trips."
        ),
    ],
    out: options.Out,
    road: options.Road = None,
    model: Annotated[Path | None, Option(metavar="RUN", help="A trained run.  [default: the PoG algorithm]")] = None,
    overlay: Annotated[bool, Option("--overlay", help="Also write a video of both views with the gaze point.")] = False,
    offset: Annotated[float, Option(help="Seconds by which the road video started before the driver video.")] = 0.0,
    areas: Annotated[Path | None, Option(help="A table of your own areas of interest.")] = None,
    labels: Annotated[
        Path | None, Option(help="A table of moments or intervals with their zones, to learn your own zones from.")
    ] = None,
    segments: Annotated[Path | None, Option(help="A table of named stretches, each to get all the measures.")] = None,
    seat: options.DriverSeat = None,
    fov: options.FieldOfView = None,
    recentre: Annotated[
        Recentre, Option(help="Re-centre a model; auto does where the camera differs.")
    ] = Recentre.AUTO,
    road_centre_deg: Annotated[float, Option(help="The radius of the road centre.")] = Thresholds.road_centre_deg,
    long_glance_s: Annotated[float, Option(help="A longer glance is long.")] = Thresholds.long_glance_s,
    shortest_glance_s: Annotated[float, Option(help="A briefer one is noise.")] = Thresholds.shortest_glance_s,
    objects: options.Objects = None,
    angles_file: Annotated[Path | None, Option(help="A table of gaze angles by frame, from another tool.")] = None,
    angles: options.Angles = Estimator.LANDMARKS,
    angles_from: options.AnglesFrom = AngleTool.DEGREES,
    weights: options.Weights = None,
    smoothing_s: Annotated[float, Option(help="The running median's window.")] = Thresholds.smoothing_s,
    track: reading.Track = None,
    region: reading.Region = None,
    turn: reading.Turn = 0,
    mirror: reading.Mirror = False,
    fps: reading.Fps = None,
    road_track: reading.RoadTrack = None,
    road_region: reading.RoadRegion = None,
    road_turn: reading.RoadTurn = 0,
    road_mirror: reading.RoadMirror = False,
    road_fps: reading.RoadFps = None,
    faces: Annotated[Faces, Option(help="The model that finds faces and their landmarks.")] = Faces.MESH,
    models: options.Models = None,
    landmarks: Annotated[bool, Option(help="Without landmarks no model file is needed, but --angles-file is.")] = True,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Find gaze, glances and driving measures in your own recordings."""
    from dgaze_st.workflows.apply import apply

    apply(
        source,
        out,
        road=road,
        model=model,
        overlay=overlay,
        offset_s=offset,
        areas=areas,
        labels=labels,
        segments=segments,
        thresholds=Thresholds(road_centre_deg, long_glance_s, shortest_glance_s, smoothing_s),
        seat=seat,
        fov_deg=fov,
        recentre=recentre,
        objects=objects,
        angles_file=angles_file,
        angles_from=angles_from,
        estimator=options.estimator(angles, weights),
        faces=faces,
        models=models,
        landmarks=landmarks,
        workers=workers,
        scheduler=scheduler,
        **reading.chosen(context),
    )


def calibrate(
    context: Context,
    source: Annotated[
        Path, Argument(help="One driver's labelled frames: an image table, a table of trips or a video.")
    ],
    model: options.Model,
    out: options.Out,
    labels: Annotated[Path | None, Option(help="For a video, its labelled moments: a table of time_s, x, y.")] = None,
    road: options.Road = None,
    driver: Annotated[str | None, Option(help="Which driver, if the source has several.")] = None,
    seat: options.DriverSeat = None,
    track: reading.Track = None,
    region: reading.Region = None,
    turn: reading.Turn = 0,
    mirror: reading.Mirror = False,
    fps: reading.Fps = None,
    road_track: reading.RoadTrack = None,
    road_region: reading.RoadRegion = None,
    road_turn: reading.RoadTurn = 0,
    road_mirror: reading.RoadMirror = False,
    road_fps: reading.RoadFps = None,
    models: options.Models = None,
) -> None:
    """Fit a run to one driver, from one labelled frame or more."""
    from dgaze_st.workflows.calibrate import calibrate

    calibrate(
        source, model, out, labels=labels, road=road, driver=driver, models=models, seat=seat, **reading.chosen(context)
    )


def predict(
    table: Annotated[Path, Argument(help="An image table.")],
    model: options.Model,
    out: Annotated[Path, Option(help="The CSV file to write, or a folder for predictions.csv.")],
    seat: options.DriverSeat = None,
    models: options.Models = None,
) -> None:
    """Give a model's point for every row of an image table."""
    from dgaze_st.workflows.predict import predict

    predict(table, model, out, models=models, seat=seat)


def objects(
    context: Context,
    road_video: Annotated[Path, Argument(help="The road video, or a folder or quoted pattern of its files.")],
    out: Annotated[Path, Option(help="The CSV file to write.")] = Path("objects.csv"),
    detector: Annotated[str, Option(help="A model on the Hugging Face hub, or its folder.")] = OBJECT_DETECTOR,
    every_s: Annotated[float, Option(help="Seconds between the frames that are looked at.")] = 0.2,
    min_score: Annotated[float, Option(help="Weaker detections are dropped.")] = 0.7,
    track: reading.Track = None,
    region: reading.Region = None,
    turn: reading.Turn = 0,
    mirror: reading.Mirror = False,
    fps: reading.Fps = None,
) -> None:
    """Find objects in a road video, for apply --objects. Needs the extra 'objects'."""
    from dgaze_st.workflows.objects import detect_objects

    detect_objects(road_video, out, detector, every_s, min_score, **reading.chosen(context))
