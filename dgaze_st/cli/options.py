"""Options that several commands and scripts share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from dgaze_st.core.choices import AngleTool, Estimator, Forward, Precision, Seat

if TYPE_CHECKING:
    from dgaze_st.training.l2cs import L2csEstimator

Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write: new, empty, or this command's own.")]
OptionalOut = Annotated[Path | None, Option("--out", metavar="DIR", help="The folder to write.  [default: in runs/]")]
OptionalDataset = Annotated[Path | None, Argument(help="A folder from 'dgaze-st prepare'.  [default: synthetic data]")]
Runs = Annotated[
    list[Path], Argument(help="Folders from 'dgaze-st train'. Runs that differ only by seed are averaged.")
]
Preset = Annotated[
    str | None, Option(help="Sizes: quick, demo, or the default: thesis (for st-gp-plus, full; for MTGLS, paper).")
]
Iteration = Annotated[int | None, Option(min=1, help="Run only this round, from the CSV that the round before wrote.")]
Iterations = Annotated[int | None, Option(min=1, help="How many rounds in all.  [default: the preset's]")]
Epochs = Annotated[int | None, Option(min=1, help="Epochs in each round.  [default: the preset's]")]
Steps = Annotated[int | None, Option(min=1, help="Batches in each epoch.  [default: the preset's]")]
Seed = Annotated[int, Option(min=0, help="Fixes every random choice.")]
KeepModels = Annotated[int | None, Option(min=1, help="Keep only this many of the latest models.  [default: all]")]
ForwardAngle = Annotated[Forward, Option(help="PoG's forward angle: one per driver, or one for all.")]
Models = Annotated[Path | None, Option(help="The folder that holds model files, such as dlib's landmark model.")]
DriverSeat = Annotated[Seat, Option(help="Which face in the picture is the driver's.")]
FieldOfView = Annotated[float, Option(min=10, max=170, help="The road camera's horizontal field of view, in degrees.")]
Model = Annotated[Path, Option(metavar="RUN", help="A folder from 'dgaze-st train' or 'dgaze-st calibrate'.")]
Weights = Annotated[Path | None, Option(help="A safetensors file, or its folder, in place of the hub's weights.")]
Without = Annotated[
    list[str] | None, Option(help="A part of st-gp-plus or MTGLS to leave out; 'pretraining' needs no download.")
]
PreparedDataset = Annotated[Path, Argument(help="A folder from 'dgaze-st prepare'.")]
PretrainingEpochs = Annotated[int | None, Option(min=1, help="Epochs of MTGLS's pre-training.  [default: as --epochs]")]
Encoder = Annotated[
    Path | None, Option(help="For MTGLS, a folder from 'dgaze-st pretrain'.  [default: pre-train first]")
]
Arithmetic = Annotated[Precision, Option(help="mixed computes in bfloat16 where the hardware has it.")]
Workers = Annotated[int | None, Option(min=1, help="Processes that share the clips.  [default: the cores]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, to share the clips over a cluster.")
]
Inputs = Annotated[list[str] | None, Option(help="An input for i-dgaze, in place of its own. Give it once for each.")]
Angles = Annotated[Estimator, Option(help="What measures the gaze angles that you do not bring.")]
AnglesFrom = Annotated[AngleTool, Option(help="The tool that measured the angles that you bring.")]
Objects = Annotated[Path | None, Option(help="Objects on the road image: a CSV of boxes, COCO JSON or DGAZE's labels.")]
Road = Annotated[Path | None, Option(help="The road video. Points are pixels on it; without it, on 1920x1080.")]


def estimator(angles: Estimator, weights: Path | None) -> "L2csEstimator | None":
    from dgaze_st.training.l2cs import L2csEstimator

    return L2csEstimator(weights) if angles == Estimator.L2CS else None
