"""Options that several commands and scripts share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dgaze_st.core.choices import AngleTool, Estimator, Seat
from dgaze_st.core.errors import UserError

if TYPE_CHECKING:
    from dgaze_st.training.l2cs import L2csEstimator

Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write: new, empty, or this command's own.")]
Seed = Annotated[int, Option(help="Fixes every random choice.")]
Models = Annotated[
    Path | None, Option(help="A folder with the face models' files, for a machine that cannot download them.")
]
DriverSeat = Annotated[Seat | None, Option(help="Which face in the picture is the driver's, if there are several.")]
FieldOfView = Annotated[
    float | None,
    Option(help="The road camera's horizontal field of view, in degrees.  [default: 65, or a trained model's]"),
]
Model = Annotated[Path, Option(metavar="RUN", help="A folder from 'dgaze-st train' or 'dgaze-st calibrate'.")]
Weights = Annotated[Path | None, Option(help="A safetensors file, or its folder, in place of the hub's weights.")]
Workers = Annotated[int | None, Option(help="Processes that share the work.  [default: the cores]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler, to share the work over a cluster.")]
Angles = Annotated[Estimator, Option(help="What measures the gaze angles that you do not bring.")]
AnglesFrom = Annotated[AngleTool, Option(help="The tool that measured the angles that you bring.")]
Objects = Annotated[
    Path | None, Option(help="Objects on the road image: a table of boxes, COCO JSON or DGAZE's labels.")
]
Road = Annotated[
    Path | None, Option(help="The road video, folder or pattern. Points are pixels on it; without it, on 1920x1080.")
]


def estimator(angles: Estimator, weights: Path | None) -> L2csEstimator | None:
    from dgaze_st.training.l2cs import L2csEstimator

    if weights and angles != Estimator.L2CS:
        raise UserError("--weights is for L2CS-Net, and goes with --angles l2cs. A trained run goes in --model.")
    return L2csEstimator(weights) if angles == Estimator.L2CS else None
