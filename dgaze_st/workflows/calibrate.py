"""`calibrate`: fit any run to one driver."""

import shutil
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from dgaze_st.core.choices import AngleTool, Seat
from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, atomic, write_record
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.tables import OK, POINT
from dgaze_st.dataset.clips import Clip
from dgaze_st.dataset.sources import read_sources
from dgaze_st.dataset.trip_clips import trip_clips
from dgaze_st.dataset.trips import Trip, is_table
from dgaze_st.gaze.calibration import Calibration
from dgaze_st.gaze.camera import describe_camera
from dgaze_st.training.trained_model import (
    CALIBRATED_MODEL,
    CALIBRATION_FORMAT_VERSION,
    CALIBRATION_RECORD,
    TrainedModel,
)
from dgaze_st.workflows.faces import faces_of


def calibrate(
    source: PathLike,
    model: PathLike,
    out: PathLike,
    *,
    labels: PathLike | None = None,
    road: PathLike | None = None,
    driver: str | None = None,
    models: PathLike | None = None,
    seat: Seat = Seat.LARGEST,
) -> Calibration:
    """Fit the model to a driver's labelled frames, and write a folder that serves wherever a run does as a model.

    `source` is whatever `prepare` takes. For a single video, `labels` gives its labelled moments.
    """
    source, out = Path(source), Path(out)
    trained = replace(TrainedModel.open(model), calibration=None)
    clips = _one_drivers_clips(source, trained, labels, road, driver)
    with claim_folder(out, CALIBRATION_RECORD), faces_of(clips, trained, models, seat) as rows:
        if (out / CALIBRATED_MODEL).exists():
            raise UserError(f"{out} holds a calibration already. Delete it, or choose another --out.")
        labelled = rows[(rows["status"] == OK) & rows["x"].notna()]
        predicted = trained.predict(labelled).dropna()
        if predicted.empty:
            raise UserError(f"{source} has no frame with both a label and a face that {trained.name} can read.")
        before, truth = predicted[POINT].to_numpy(), labelled.loc[predicted.index, POINT].to_numpy()
        calibration = Calibration.fit(before, truth, trained.screen, trained.usual_mae_px)
        record = {
            "name": f"{trained.name}, calibrated on {len(truth)} frame(s) of {clips[0].driver}",
            "calibration": asdict(calibration),
            "forward_px": trained.forward_px,
            "usual_mae_px": trained.usual_mae_px,
            "data": trained.data | {"camera": describe_camera(rows[rows["status"] == OK]), "calibrated": True},
        }
        write_record(out / CALIBRATION_RECORD, CALIBRATION_FORMAT_VERSION, record)
        with atomic(out / CALIBRATED_MODEL) as partial:
            shutil.copyfile(trained.path, partial)
    errors = [np.abs(points - truth).mean() for points in (before, calibration(before))]
    say(
        f"Calibrated on {len(truth)} of {rows['x'].notna().sum()} labelled frames. MAE on those same frames: "
        f"{errors[0]:.0f} px before, {errors[1]:.0f} px after. Use it with --model {out}"
    )
    return calibration


def _one_drivers_clips(
    source: Path, model: TrainedModel, labels: PathLike | None, road: PathLike | None, driver: str | None
) -> list[Clip]:
    if source.is_dir() or is_table(source):
        if labels or road:
            raise UserError(f"--labels and --road go with a single video, but {source} brings its own.")
        (clips,) = read_sources([source], model.screen, AngleTool.DEGREES)
    elif labels is None:
        raise UserError(f"Give the labelled moments of {source} with --labels: a CSV of time_s, x and y.")
    else:
        clips = trip_clips([replace(Trip.of(source, road), labels=Path(labels))], model.screen, AngleTool.DEGREES)
    drivers = list(dict.fromkeys(clip.driver for clip in clips))
    if driver not in drivers and (driver is not None or len(drivers) > 1):
        raise UserError(f"A calibration is for one driver. Choose with --driver from: {', '.join(drivers)}.")
    return [clip for clip in clips if driver in (None, clip.driver)]
