"""The options that say how to read a recording. `apply`, `prepare`, `calibrate` and `objects` share them."""

from typing import Annotated, Any

from typer import Context, Option

_SETTINGS = ("track", "region", "turn", "mirror", "fps")
_REGION = "X,Y,W,H"

Track = Annotated[int | None, Option(metavar="N", help="The video track to read, from 1, if the file has several.")]
Region = Annotated[
    str | None,
    Option(
        metavar=_REGION,
        help="Read only this part of the picture as a player shows it: in pixels, or left, right, top, bottom, "
        "top-left and so on.",
    ),
]
Turn = Annotated[int, Option(metavar="DEGREES", help="Turn the picture 90, 180 or 270 clockwise, to stand it upright.")]
Mirror = Annotated[bool, Option("--mirror", help="The picture is a mirror image, as a selfie may be: flip it back.")]
Fps = Annotated[
    float | None,
    Option(
        metavar="RATE",
        help="Frames a second, for a folder of frames or a stream that states none. For one recording, it also "
        "replaces the file's own times.",
    ),
]

RoadTrack = Annotated[int | None, Option(metavar="N", help="The road's track. Without --road, of the driver's file.")]
RoadRegion = Annotated[
    str | None, Option(metavar=_REGION, help="The road's part of the picture. Without --road, of the driver's file.")
]
RoadTurn = Annotated[int, Option(metavar="DEGREES", help="As --turn, for the road.")]
RoadMirror = Annotated[bool, Option("--road-mirror", help="As --mirror, for the road.")]
RoadFps = Annotated[
    float | None, Option(metavar="RATE", help="As --fps, for the road.  [default: its own rate, or else --fps]")
]


def chosen(context: Context) -> dict[str, Any]:
    """Those of the options above that the command has, as keyword arguments for its workflow."""
    return {name: value for name, value in context.params.items() if name.removeprefix("road_") in _SETTINGS}
