"""The commands that run the thesis's experiments."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dgaze_st.cli import options, training_options
from dgaze_st.core.choices import Forward, Precision


def demo(
    out: options.Out = Path("runs/demo"),
    iterations: training_options.Iterations = None,
    epochs: training_options.Epochs = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
) -> None:
    """Train ST-GP+ and the thesis's three methods on drawn drivers, and code a drawn trip. Downloads nothing."""
    from dgaze_st.workflows.demo import demo

    demo(out, iterations, epochs, seed, workers)


def train(
    recipe: Annotated[
        str,
        Argument(
            help="st-gp-plus, st-gp, st-gp-ns, ws-gp, mtgls-probe, mtgls-finetune, mtgls-knn, turkergaze, mpiigaze, "
            "itracker or i-dgaze."
        ),
    ],
    dataset: training_options.PreparedDataset,
    out: options.Out,
    preset: training_options.Preset = None,
    iteration: training_options.Iteration = None,
    iterations: training_options.Iterations = None,
    epochs: training_options.Epochs = None,
    steps: training_options.Steps = None,
    image_px: training_options.ImagePx = None,
    batch_size: training_options.BatchSize = None,
    seed: options.Seed = 0,
    forward: training_options.ForwardAngle = Forward.CUSTOMIZED,
    fov: options.FieldOfView = None,
    literal: training_options.Literal = False,
    keep_models: training_options.KeepModels = None,
    without: training_options.Without = None,
    inputs: training_options.Inputs = None,
    weights: options.Weights = None,
    init: training_options.Init = None,
    encoder: training_options.Encoder = None,
    pretraining_epochs: training_options.PretrainingEpochs = None,
    precision: training_options.Arithmetic = Precision.FLOAT32,
) -> None:
    """Train one method. Run again, it goes on where it stopped."""
    given = dict(locals())
    from dgaze_st.workflows.train import train

    train(**given)


def pretrain(
    dataset: training_options.PreparedDataset,
    out: options.Out,
    preset: Annotated[str, Option(help="Sizes: paper, quick or demo.")] = "paper",
    epochs: training_options.Epochs = None,
    steps: training_options.Steps = None,
    seed: options.Seed = 0,
    without: Annotated[
        list[str] | None, Option(help="pseudo_gaze, head_pose, eye_side, nll, refinement or imagenet.")
    ] = None,
    weights: Annotated[Path | None, Option(help="A ResNet's safetensors file to start from.")] = None,
    precision: training_options.Arithmetic = Precision.FLOAT32,
) -> None:
    """Learn MTGLS's eye encoder, with no gaze labels."""
    given = dict(locals())
    from dgaze_st.methods.mtgls.pretraining import pretrain

    pretrain(**given)


def report(
    runs: training_options.Runs,
    out: options.Out,
    by: Annotated[list[str] | None, Option(help="Also give the error by this column, such as glasses.")] = None,
    dataset: Annotated[Path | None, Option(help="The runs' data set, if it has moved.")] = None,
    format: Annotated[
        str, Option(metavar="markdown|latex", help="latex also writes each table for a paper.")
    ] = "markdown",
) -> None:
    """Say what the runs show, and draw the thesis's tables and figures."""
    from dgaze_st.evaluation.report import report

    report(runs, out, by or (), dataset, format)
