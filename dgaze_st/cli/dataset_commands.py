"""The command that makes a data set."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from dgaze_st.cli import options
from dgaze_st.cli import recording_options as reading
from dgaze_st.core.choices import AngleTool, Estimator, Faces, SplitBy


def prepare(
    context: Context,
    source: Annotated[
        list[Path], Argument(help="DGAZE's or Columbia's folder, a table of images or trips, or a recording.")
    ],
    out: options.Out,
    screen: Annotated[str, Option(help="The size of the road image that the labels refer to.")] = "1920x1080",
    unseen: Annotated[
        str | None, Option(metavar="A,B,C", help="Drivers to keep out of training; '' for none.  [default: 3 in 20]")
    ] = None,
    split_by: Annotated[SplitBy, Option(help="What stays together in one of Sets 1 to 3.")] = SplitBy.FRAME,
    seed: options.Seed = 0,
    keep_fps: Annotated[
        str | None,
        Option(metavar="N|all", help="Unlabelled frames to keep of each second of a trip.  [default: 2]"),
    ] = None,
    seat: options.DriverSeat = None,
    angles: options.Angles = Estimator.LANDMARKS,
    angles_from: options.AnglesFrom = AngleTool.DEGREES,
    weights: options.Weights = None,
    faces: Annotated[Faces | None, Option(help="The model that finds faces.  [default: mesh; for DGAZE, dlib]")] = None,
    models: options.Models = None,
    landmarks: Annotated[bool, Option(help="Without landmarks there are face crops, but no eyes or angles.")] = True,
    track: reading.Track = None,
    region: reading.Region = None,
    turn: reading.Turn = 0,
    mirror: reading.Mirror = False,
    fps: reading.Fps = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Turn videos or images into a data set: crops, labels and splits."""
    from dgaze_st.dataset.prepare import prepare

    prepare(
        source,
        out,
        screen=screen,
        unseen=unseen,
        split_by=split_by,
        seed=seed,
        keep_fps=keep_fps,
        faces=faces,
        models=models,
        landmarks=landmarks,
        seat=seat,
        angles_from=angles_from,
        estimator=options.estimator(angles, weights),
        workers=workers,
        scheduler=scheduler,
        **reading.chosen(context),
    )
