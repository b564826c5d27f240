"""The commands that run the thesis's experiments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dgaze_st.cli import options
from dgaze_st.core.choices import (
    AngleTool,
    Estimator,
    Forward,
    Precision,
    Seat,
    SplitBy,
)


def demo(
    out: options.Out = Path("runs/demo"), iterations: options.Iterations = None, epochs: options.Epochs = None
) -> None:
    """Run the thesis's three methods and ST-GP+ on synthetic drivers. Downloads nothing."""
    from dgaze_st.workflows.demo import demo

    demo(out, iterations, epochs)


def prepare(
    source: Annotated[
        list[Path], Argument(help="DGAZE's or Columbia's folder, a table of images or trips, or a video.")
    ],
    out: options.Out,
    screen: Annotated[str, Option(help="The size of the road image that the labels refer to.")] = "1920x1080",
    unseen: Annotated[
        str | None, Option(metavar="A,B,C", help="Drivers to keep out of training; '' for none.  [default: 3 in 20]")
    ] = None,
    split_by: Annotated[SplitBy, Option(help="What stays together in one of Sets 1 to 3.")] = SplitBy.FRAME,
    seed: options.Seed = 0,
    seat: options.DriverSeat = Seat.LARGEST,
    angles: options.Angles = Estimator.LANDMARKS,
    angles_from: options.AnglesFrom = AngleTool.DEGREES,
    weights: options.Weights = None,
    models: options.Models = None,
    landmarks: Annotated[bool, Option(help="Without landmarks there are face crops, but no eyes or angles.")] = True,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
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
        angles_from=angles_from,
        estimator=options.estimator(angles, weights),
        workers=workers,
        scheduler=scheduler,
    )


def train(
    recipe: Annotated[
        str,
        Argument(
            help="st-gp-plus, st-gp, st-gp-ns, ws-gp, mtgls-probe, mtgls-finetune, mtgls-knn, turkergaze, mpiigaze, "
            "itracker or i-dgaze."
        ),
    ],
    dataset: options.PreparedDataset,
    out: options.Out,
    preset: options.Preset = None,
    iteration: options.Iteration = None,
    iterations: options.Iterations = None,
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    forward: options.ForwardAngle = Forward.CUSTOMIZED,
    keep_models: options.KeepModels = None,
    without: options.Without = None,
    inputs: options.Inputs = None,
    weights: options.Weights = None,
    encoder: options.Encoder = None,
    pretraining_epochs: options.PretrainingEpochs = None,
    precision: options.Arithmetic = Precision.FLOAT32,
) -> None:
    """Train one method. Run again, it goes on where it stopped."""
    from dgaze_st.training.recipes import choose_recipe
    from dgaze_st.workflows.train import train

    sizes = {"iterations": iterations, "epochs": epochs, "steps_per_epoch": steps}
    parts = {name: tuple(given) for name, given in (("without", without), ("inputs", inputs)) if given}
    chosen = choose_recipe(recipe, preset, pretraining_epochs, forward=forward, precision=precision, **sizes, **parts)
    train(
        chosen, dataset, out, seed=seed, iteration=iteration, keep_models=keep_models, weights=weights, encoder=encoder
    )


def pretrain(
    dataset: options.PreparedDataset,
    out: options.Out,
    preset: Annotated[str, Option(help="Sizes: paper, quick or demo.")] = "paper",
    epochs: options.Epochs = None,
    steps: options.Steps = None,
    seed: options.Seed = 0,
    without: Annotated[
        list[str] | None, Option(help="pseudo_gaze, head_pose, eye_side, nll, refinement or imagenet.")
    ] = None,
    weights: Annotated[Path | None, Option(help="A ResNet's safetensors file to start from.")] = None,
    precision: options.Arithmetic = Precision.FLOAT32,
) -> None:
    """Learn MTGLS's eye encoder, with no gaze labels."""
    from dgaze_st.training.recipes import choose_pretraining
    from dgaze_st.workflows.pretrain import pretrain

    settings = choose_pretraining(preset, epochs=epochs, steps_per_epoch=steps, without=tuple(without or ()))
    pretrain(settings, dataset, out, seed=seed, precision=precision, weights=weights)


def report(
    runs: options.Runs,
    out: options.Out,
    by: Annotated[list[str] | None, Option(help="Also give the error by this column, such as glasses.")] = None,
    dataset: Annotated[Path | None, Option(help="The runs' data set, if it has moved.")] = None,
) -> None:
    """Draw the thesis's tables and figures from runs."""
    from dgaze_st.evaluation.report import report

    report(runs, out, by or (), dataset)
