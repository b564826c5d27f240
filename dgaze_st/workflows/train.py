"""`train`: a method's iterations, each scored as it ends."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path

import pandas as pd

from dgaze_st import __version__
from dgaze_st.core.console import load_keras, say
from dgaze_st.core.datasets import Dataset, crops_prefix
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, file_digest, write_record
from dgaze_st.core.folders import claim_folder, refuse_other_settings
from dgaze_st.core.runs import FORMAT_VERSION, RECORD, Run
from dgaze_st.core.tables import read_table
from dgaze_st.evaluation.scoring import score_run
from dgaze_st.gaze.angles import gaze_angles
from dgaze_st.gaze.camera import describe_camera
from dgaze_st.labels.training_table import hide_truth
from dgaze_st.networks.encoder_file import locate_encoder
from dgaze_st.networks.pretrained import RESNET_18
from dgaze_st.training.job import Job
from dgaze_st.training.settings import Recipe

_LIBRARIES = {"keras", "tensorflow", "jax", "numpy", "pandas", "scipy", "opencv-python-headless", "opencv-python"}


def train(
    recipe: Recipe,
    dataset: Dataset | PathLike,
    out: PathLike,
    *,
    seed: int = 0,
    iteration: int | None = None,
    keep_models: int | None = None,
    weights: PathLike | None = None,
    encoder: PathLike | None = None,
) -> Run:
    """Run the recipe's iterations that `out` does not have yet, or only the one numbered `iteration`.

    An MTGLS recipe pre-trains first, unless it is given an `encoder`.
    """
    if encoder and not (recipe.pretraining and not recipe.without):
        raise UserError(
            "--encoder goes with an MTGLS recipe that leaves nothing out. st-gp-plus takes one as --weights."
        )
    dataset = Dataset.open(dataset)
    run, rows = Run(Path(out)), dataset.usable_rows()
    job = Job(
        recipe,
        hide_truth(rows),
        dataset.screen,
        crops_prefix(dataset.folder),
        run,
        seed,
        keep_models,
        RESNET_18.locate(weights) if weights else None,
        locate_encoder(Path(encoder))[0] if encoder else None,
    )
    angle_sources = sorted(set(gaze_angles(job.rows)["angle_source"].dropna()) - {""})
    job.check()
    pog = job.pog if angle_sources else None
    with claim_folder(run.folder, RECORD):
        numbers = _iterations_to_run(run, recipe, iteration)
        _record(job, dataset, angle_sources, max(numbers, default=0))
        if not numbers:
            say(f"{run.folder} is finished up to iteration {len(run.finished_iterations())}; nothing is left to do.")
            score_run(run, rows, pog, dataset.screen, recipe.calibration_frames)
        for number in numbers:
            load_keras()  # Late, so that a refusal need not wait for it.
            from dgaze_st.training.loop import run_iteration

            run_iteration(job, number, numbers[-1] if number == numbers[0] else None)
            score_run(run, rows, pog, dataset.screen, recipe.calibration_frames)
            say("\n".join(_result_lines(run, number)))
            if run.iteration(number).final:
                break
    return run


def _iterations_to_run(run: Run, recipe: Recipe, only: int | None) -> list[int]:
    done = len(run.finished_iterations())
    if run.iteration(done + 2).train.exists():
        raise UserError(
            f"{run.iteration(done + 1).pseudo_labels} is missing, but later iterations were made from it. "
            "Put it back, or delete the later iterations' folders."
        )
    if done and run.iteration(done).final:
        return []
    if only is None:
        return list(range(done + 1, recipe.iterations + 1))
    if only > 1 and not recipe.later:
        raise UserError(f"{recipe.name} has a single iteration, so there is no iteration {only}.")
    if only > done + 1:
        raise UserError(
            f"Iteration {only} reads {run.iteration(only - 1).pseudo_labels}, which is not there yet. "
            f"Run iteration {done + 1} first."
        )
    return [only] if only > done else []


def _record(job: Job, dataset: Dataset, angle_sources: list[str], last: int) -> None:
    """Write `recipe.json`, unless the folder holds work with other settings. Only the iterations may grow."""
    run = job.run
    settings = asdict(job.recipe) | {
        name: file_digest(path) for name in ("encoder", "weights") if (path := getattr(job, name))
    }
    iterations = max(settings.pop("iterations"), last, len(run.finished_iterations()))
    if any(run.folder.glob("*/history.csv")) or run.iteration(1).done:
        stored = run.record()
        if stored["data_hash"] != dataset.data_hash:
            raise UserError(
                f"{run.folder} was trained on other data than {dataset.folder} holds. Choose another --out."
            )
        wanted = {"encoder": None, **settings, "seed": job.seed}
        # A setting that the run does not record is newer than the run, which then had its default.
        defaults = json.loads(json.dumps(asdict(Recipe("", ""))))
        refuse_other_settings(run.folder, defaults | stored["settings"] | {"seed": stored["seed"]}, wanted)
        settings = stored["settings"] | settings  # Only the first round needs --weights.
    libraries = {each.name: each.version for each in distributions() if each.name in _LIBRARIES}
    record = {
        "settings": settings | {"iterations": iterations},
        "seed": job.seed,
        "data_hash": dataset.data_hash,
        "data": {
            "name": dataset.folder.resolve().name,
            "screen": dataset.screen,
            "synthetic": dataset.synthetic,
            "folder": str(dataset.folder.resolve()),
            "landmarks": dataset.landmarks or bool(job.rows["left_eye"].notna().any()),
            "angle_sources": angle_sources,
            "zones": job.zones,
            "camera": describe_camera(job.rows[job.rows["split"] != "unseen"]),
        },
        "versions": {"dgaze_st": __version__, "python": sys.version.split()[0], **dict(sorted(libraries.items()))},
    }
    write_record(run.folder / RECORD, FORMAT_VERSION, record)


def _result_lines(run: Run, number: int) -> Iterator[str]:
    metrics, references = read_table(run.metrics), read_table(run.references)
    if metrics.empty:
        yield f"  No true points to score against; {run.pog_agreement} has the agreement with PoG."
    else:
        median: pd.Series = references[references["predictor"] == "median"].set_index("split")["mae_px"]
        scores = [
            f"{row.split} {row.mae_px:.1f}" + (f" (median {median[row.split]:.0f})" if row.split in median else "")
            for row in metrics[metrics["iteration"] == number].itertuples()
        ]
        yield f"  MAE in px: {', '.join(scores)}"
    for path, title, column, form in (
        (run.direction_metrics, "Direction error in degrees", "error_deg", ".2f"),
        (run.zone_metrics, "Zone accuracy", "accuracy", ".1%"),
    ):
        if path.exists():
            by_split = read_table(path).set_index("split")[column]
            yield f"  {title}: {', '.join(f'{split} {value:{form}}' for split, value in by_split.items())}"
