"""`calibrate`: fit any run to one driver."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path
from typing import Unpack

import numpy as np

from dgaze_st.core.choices import AngleTool, Seat
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError, check_optional_choice
from dgaze_st.core.files import PathLike, atomic, write_record
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.tables import OK, POINT
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.rerun import source_path
from dgaze_st.dataset.sources import read_sources
from dgaze_st.dataset.trip_sources import RecordingOptions, is_table
from dgaze_st.gaze.calibration import HEAD_TURN, Calibration, head_turn_deg
from dgaze_st.gaze.camera import camera_differences, describe_camera
from dgaze_st.training.trained_model import (
    CALIBRATED_MODEL,
    CALIBRATION_FORMAT_VERSION,
    CALIBRATION_RECORD,
    TrainedModel,
)
from dgaze_st.vision.recording import RecordingLike
from dgaze_st.workflows.faces import faces_of


def calibrate(
    source: RecordingLike,
    model: PathLike,
    out: PathLike,
    *,
    labels: PathLike | None = None,
    road: RecordingLike | None = None,
    driver: str | None = None,
    models: PathLike | None = None,
    seat: str | None = None,
    **recording: Unpack[RecordingOptions],
) -> Calibration:
    """Fit a run to one driver, from one labelled frame or more. `out` then serves wherever a run does as a model.

    Args:
        source: Whatever `prepare` takes: a table of images or trips, a data set's folder, or a recording.
        model: A folder from `train`, or from `calibrate`, whose own fit is then replaced.
        out: The folder to write, new or empty.
        labels: For a recording, a table of its labelled moments: `time_s`, `x` and `y`.
        road: For a recording, the road video on which those points were read.
        driver: Which driver, if the source has several.
        models: A folder with the face models' files, for a machine that cannot download them.
        seat: Where the driver is in the picture, if others are in it too: `"left"`, `"right"` or `"largest"`.
        **recording: How to read a recording, as for `apply`.

    Returns:
        The gain, the offset and the slope on the head's turn, for each axis.

    Raises:
        UserError: For a mistake in the files or options.
    """
    out, seat = Path(out), check_optional_choice("--seat", seat, Seat)
    trained = replace(TrainedModel.open(model), calibration=None)
    if labels is None and not is_table(source) and source_path(source).is_file():
        raise UserError(f"Give the labelled moments of {source} with --labels: a table of time_s, x and y.")
    (clips,) = read_sources([source], trained.screen, AngleTool.DEGREES, road=road, labels=labels, **recording)
    clips = _of_one_driver(clips, driver)
    with claim_folder(out, CALIBRATION_RECORD):
        if (out / CALIBRATED_MODEL).exists():
            raise UserError(f"{out} holds a calibration already. Delete it, or choose another --out.")
        with faces_of(clips, trained, models, seat) as rows:
            labelled = rows[(rows["status"] == OK) & rows["x"].notna()]
            predicted = trained.predict(labelled).dropna(subset=POINT) if len(labelled) else labelled
        if predicted.empty:
            hint = "" if labels or is_table(source) else " A recording's labelled moments go in --labels."
            raise UserError(f"{source} has no frame with both a label and a face that {trained.name} can read.{hint}")
        before, truth = predicted[POINT].to_numpy(), labelled.loc[predicted.index, POINT].to_numpy()
        head_deg, faces = head_turn_deg(labelled.loc[predicted.index]), rows[rows["status"] == OK]
        other_camera = bool(trained.data.get("other_camera") or camera_differences(trained.data, faces))
        calibration = Calibration.fit(before, truth, trained.screen, trained.usual_mae_px, head_deg, other_camera)
        # The ranges of gaze that the model has seen are in degrees that the calibration may have just shown wrong.
        ranges = {name: each for name, each in trained.data.get("ranges", {}).items() if name in HEAD_TURN}
        # Calibration frames should turn the head, so their usual pose says nothing of the camera.
        camera = {name: each for name, each in describe_camera(faces).items() if "head" not in name}
        own = {"camera": camera, "ranges": ranges, "other_camera": other_camera}
        record = {
            "name": f"{trained.name}, calibrated on {len(truth)} frame(s) of {clips[0].driver}",
            "calibration": asdict(calibration),
            "forward_px": trained.forward_px,
            "usual_mae_px": trained.usual_mae_px,
            "data": trained.data | own | {"calibrated": True},
            "warning": trained.warning,
        }
        write_record(out / CALIBRATION_RECORD, CALIBRATION_FORMAT_VERSION, record)
        with atomic(out / CALIBRATED_MODEL) as partial:
            shutil.copyfile(trained.path, partial)
    errors = [np.abs(points - truth).mean() for points in (before, calibration(before, head_deg))]
    say(
        f"Calibrated on {len(truth)} of {rows['x'].notna().sum()} labelled frames. MAE on those same frames: "
        f"{errors[0]:.0f} px before, {errors[1]:.0f} px after. Use it with --model {out}"
    )
    return calibration


def _of_one_driver(clips: list[Clip], driver: str | None) -> list[Clip]:
    drivers = list(dict.fromkeys(clip.driver for clip in clips))
    if driver not in drivers and (driver is not None or len(drivers) > 1):
        raise UserError(f"A calibration is for one driver. Choose with --driver from: {', '.join(drivers)}.")
    return [clip for clip in clips if driver in (None, clip.driver)]
