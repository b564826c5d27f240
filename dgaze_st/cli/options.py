"""Options that several commands and scripts share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dgaze_st.core.choices import Forward, Seat

Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write: new, empty, or this command's own.")]
OptionalOut = Annotated[Path | None, Option("--out", metavar="DIR", help="The folder to write.  [default: in runs/]")]
OptionalDataset = Annotated[Path | None, Argument(help="A folder from 'dgaze-st prepare'.  [default: synthetic data]")]
Runs = Annotated[
    list[Path], Argument(help="Folders from 'dgaze-st train'. Runs that differ only by seed are averaged.")
]
Preset = Annotated[str | None, Option(help="Sizes: thesis (the default, to the letter), quick or demo.")]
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
