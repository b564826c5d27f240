"""The `dgaze-st` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from dgaze_st import __version__
from dgaze_st.cli import options
from dgaze_st.cli.running import new_app, run_app
from dgaze_st.core.choices import ROAD_CAMERA_FOV_DEG, Forward, Recentre, Seat, SplitBy, Thresholds

app = new_app("Where on the road image a driver looks, from a video of their face, with few labels or none.")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"dgaze-st {__version__}")
        raise Exit


@app.callback(no_args_is_help=True)
def _common(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


@app.command()
def demo(
    out: options.Out = Path("runs/demo"), iterations: options.Iterations = None, epochs: options.Epochs = None
) -> None:
    """Run the thesis's three methods on synthetic drivers. Downloads nothing."""
    from dgaze_st.workflows.demo import demo

    demo(out, iterations, epochs)


@app.command()
def prepare(
    source: Annotated[list[Path], Argument(help="A DGAZE folder, a table of images or trips, or a video. Or several.")],
    out: options.Out,
    screen: Annotated[str, Option(help="The size of the road image that the labels refer to.")] = "1920x1080",
    unseen: Annotated[
        str | None, Option(metavar="A,B,C", help="Drivers to keep out of training; '' for none.  [default: 3 in 20]")
    ] = None,
    split_by: Annotated[SplitBy, Option(help="What stays together in one of Sets 1 to 3.")] = SplitBy.FRAME,
    seed: options.Seed = 0,
    seat: options.DriverSeat = Seat.LARGEST,
    models: options.Models = None,
    landmarks: Annotated[bool, Option(help="Without landmarks there are face crops, but no eyes or angles.")] = True,
) -> None:
    """Turn videos or images into a data set: crops, labels and splits."""
    from dgaze_st.core.screen import Screen
    from dgaze_st.dataset.prepare import prepare

    prepare(
        source,
        out,
        screen=Screen.parse(screen),
        unseen=None if unseen is None else [name.strip() for name in unseen.split(",") if name.strip()],
        split_by=split_by,
        seed=seed,
        models=models,
        landmarks=landmarks,
        seat=seat,
    )


@app.command()
def train(
    recipe: Annotated[str, Argument(help="st-gp, st-gp-ns or ws-gp.")],
    dataset: Annotated[Path, Argument(help="A folder from 'dgaze-st prepare'.")],
    out: options.Out,
    preset: options.Preset = None,
    iteration: options.Iteration = None,
    iterations: options.Iterations = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    forward: options.ForwardAngle = Forward.CUSTOMIZED,
    keep_models: options.KeepModels = None,
) -> None:
    """Train one method. Run again, it goes on where it stopped."""
    from dgaze_st.training.recipes import choose_recipe
    from dgaze_st.workflows.train import train

    chosen = choose_recipe(recipe, preset, iterations=iterations, epochs=epochs, steps_per_epoch=steps, forward=forward)
    train(chosen, dataset, out, seed=seed, iteration=iteration, keep_models=keep_models)


@app.command()
def report(runs: options.Runs, out: options.Out) -> None:
    """Draw the thesis's tables and figures from runs."""
    from dgaze_st.evaluation.report import report

    report(runs, out)


@app.command()
def apply(
    source: Annotated[Path, Argument(help="A video of the driver's face, or a CSV table of trips.")],
    out: options.Out,
    road: Annotated[
        Path | None, Option(help="The road video. Points are pixels on it; without it, on 1920x1080.")
    ] = None,
    model: Annotated[Path | None, Option(metavar="RUN", help="A trained run.  [default: the PoG algorithm]")] = None,
    overlay: Annotated[bool, Option("--overlay", help="Also write a video of both views with the gaze point.")] = False,
    offset: Annotated[float, Option(help="Seconds by which the road video started before the driver video.")] = 0.0,
    areas: Annotated[Path | None, Option(help="A CSV table of your own areas of interest.")] = None,
    seat: options.DriverSeat = Seat.LARGEST,
    fov: options.FieldOfView = ROAD_CAMERA_FOV_DEG,
    recentre: Annotated[
        Recentre, Option(help="Re-centre a model; auto does where the camera differs.")
    ] = Recentre.AUTO,
    road_centre_deg: Annotated[
        float, Option(min=1, help="The radius of the road centre.")
    ] = Thresholds.road_centre_deg,
    long_glance_s: Annotated[float, Option(min=0, help="A longer glance is long.")] = Thresholds.long_glance_s,
    shortest_glance_s: Annotated[float, Option(min=0, help="A briefer one is noise.")] = Thresholds.shortest_glance_s,
    smoothing_s: Annotated[float, Option(min=0, help="The running median's window.")] = Thresholds.smoothing_s,
    models: options.Models = None,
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
        thresholds=Thresholds(road_centre_deg, long_glance_s, shortest_glance_s, smoothing_s),
        seat=seat,
        fov_deg=fov,
        recentre=recentre,
        models=models,
    )


def main() -> None:
    run_app(app)
