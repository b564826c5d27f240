"""Options that the commands and scripts for training share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dgaze_st.core.choices import Forward, Precision

OptionalDataset = Annotated[Path | None, Argument(help="A folder from 'dgaze-st prepare'.  [default: synthetic data]")]
Runs = Annotated[
    list[Path], Argument(help="Folders from 'dgaze-st train'. Runs that differ only by seed are averaged.")
]
Preset = Annotated[
    str | None, Option(help="Sizes: quick, demo, or the default: thesis (for st-gp-plus, full; for MTGLS, paper).")
]
Iteration = Annotated[int | None, Option(help="Run only this round, from the CSV that the round before wrote.")]
Iterations = Annotated[int | None, Option(help="How many rounds in all.  [default: the preset's]")]
Epochs = Annotated[int | None, Option(help="Epochs in each round.  [default: the preset's]")]
Steps = Annotated[int | None, Option(help="Batches in each epoch.  [default: the preset's]")]
KeepModels = Annotated[int | None, Option(help="Keep only this many of the latest models.  [default: all]")]
ForwardAngle = Annotated[Forward, Option(help="PoG's forward angle: one per driver, or one for all.")]
Without = Annotated[
    list[str] | None,
    Option(help="A part of st-gp-plus or MTGLS to leave out, beside the preset's; 'pretraining' needs no download."),
]
PreparedDataset = Annotated[Path, Argument(help="A folder from 'dgaze-st prepare'.")]
PretrainingEpochs = Annotated[int | None, Option(help="Epochs of MTGLS's pre-training.  [default: as --epochs]")]
Encoder = Annotated[
    Path | None, Option(help="For MTGLS, a folder from 'dgaze-st pretrain'.  [default: pre-train first]")
]
Init = Annotated[Path | None, Option(metavar="RUN", help="For st-gp-plus, an earlier run of it to start from.")]
Arithmetic = Annotated[Precision, Option(help="mixed computes in bfloat16 where the hardware has it.")]
Inputs = Annotated[list[str] | None, Option(help="An input for i-dgaze, in place of its own. Give it once for each.")]
ImagePx = Annotated[
    int | None,
    Option(help="The side of the face that the network sees; for st-gp-plus, an eye's width.  [default: the preset's]"),
]
BatchSize = Annotated[int | None, Option(help="Faces in a batch.  [default: the preset's]")]
Literal = Annotated[bool, Option(help="PoG as printed: rotate the authors' origin about the image's corner.")]
