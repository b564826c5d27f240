"""`train`: a method's iterations, each scored as it ends."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgaze_st import __version__
from dgaze_st.core.choices import ROAD_CAMERA_FOV_DEG
from dgaze_st.core.console import say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.errors import MissingInputError, UserError, check_count, check_seed
from dgaze_st.core.files import PathLike, write_record
from dgaze_st.core.folders import claim_folder, refuse_other_settings
from dgaze_st.core.identity import fingerprint
from dgaze_st.core.runs import FORMAT_VERSION, RECORD, IterationFiles, Run
from dgaze_st.core.tables import POINT
from dgaze_st.evaluation.report import report
from dgaze_st.evaluation.scoring import score_lines, score_run
from dgaze_st.gaze.angles import gaze_angles
from dgaze_st.gaze.camera import describe_camera, describe_ranges, describe_road_camera
from dgaze_st.gaze.pog_labels import pog_labels
from dgaze_st.methods import choose_recipe
from dgaze_st.methods.mtgls.encoder_file import EncoderCard, locate_encoder
from dgaze_st.training.fitting import start_afresh
from dgaze_st.training.hardware import training_scope
from dgaze_st.training.inputs import hide_truth
from dgaze_st.training.iteration import Iteration
from dgaze_st.training.leaks import clip_fingerprints, refuse_unseen
from dgaze_st.training.pretrained import RESNET_18
from dgaze_st.training.pseudo_labels import refuse_edited_input
from dgaze_st.training.recipe import Recipe
from dgaze_st.training.trained_model import TrainedModel

_LIBRARIES = ("jax", "keras", "numpy", "opencv-python", "opencv-python-headless", "pandas", "scipy", "tensorflow")


def train(recipe: Recipe | str, dataset: Dataset | PathLike, out: PathLike, **options: Any) -> Run:
    """Train one method on a data set, into the folder `out`. Run again, it goes on where it stopped.

        run = train("st-gp", "data/dgaze", "runs/st-gp", preset="quick", iterations=5)

    The options are those of `dgaze-st train`, and any field of `Recipe`.
    """
    return _train(recipe, dataset, Path(out), None, options)


def _train(
    recipe: Recipe | str, dataset: Dataset | PathLike, out: Path, shared: IterationFiles | None, options: Any
) -> Run:
    for iteration in iterations(recipe, dataset, out, **options):
        if shared and shared.number == iteration.number and shared.done and shared.model.exists():
            iteration.copy_model(shared)
        else:
            iteration.save_and_predict(iteration.recipe.learn(iteration))
        iteration.write_pseudo_labels(iteration.recipe.pseudo_label(iteration))
    return Run(out)


def iterations(
    recipe: Recipe | str,
    dataset: Dataset | PathLike,
    out: PathLike,
    *,
    preset: str | None = None,
    seed: int = 0,
    iteration: int | None = None,
    keep_models: int | None = None,
    weights: PathLike | None = None,
    encoder: PathLike | None = None,
    init: PathLike | None = None,
    **settings: Any,
) -> Iterator[Iteration]:
    """For a loop of your own: each `Iteration` that `out` does not have yet, or only the one numbered `iteration`.

    It takes the arguments of `train`. The folder is locked while the loop runs, each iteration is seeded before it is
    yielded, and it is scored when the loop asks for the next.
    """
    if isinstance(recipe, str):
        recipe = choose_recipe(recipe, preset, **settings)
    elif preset or settings:
        recipe = recipe.at(preset, **settings) if preset else recipe.changed(recipe.name, **settings)
    for option, count in (("--iteration", iteration), ("--keep-models", keep_models)):
        check_count(option, 1 if count is None else count)
    dataset, recipe = Dataset.open(dataset), _as_begun(recipe, Run(Path(out)))
    first = _first_iteration(recipe, dataset, Run(Path(out)), check_seed(seed), keep_models, weights, encoder, init)
    run, truth = first.run, dataset.usable_rows()
    with claim_folder(run.folder, RECORD):
        numbers = _numbers_to_run(run, recipe, iteration)
        _record(first, dataset, max(numbers, default=0))
        if not numbers:
            say(f"{run.folder} is finished up to iteration {len(run.finished_iterations())}; nothing is left to do.")
            score_run(run, truth, first.pog, dataset.screen, recipe.calibration_frames)
        for number in numbers:
            start_afresh(seed, number)
            with training_scope(recipe.precision, recipe.batch_size):
                yield replace(first, number=number, forecast_until=numbers[-1] if number == numbers[0] else None)
            files = run.iteration(number)
            if not files.done:
                raise UserError(f"Iteration {number} wrote no {files.pseudo_labels}: call its write_pseudo_labels.")
            if keep_models and (files.final or not files.validation.exists()):  # Validation may go back to a model.
                for old in run.finished_iterations()[:-keep_models]:
                    old.model.unlink(missing_ok=True)
            score_run(run, truth, first.pog, dataset.screen, recipe.calibration_frames)
            say("\n".join(score_lines(run, number)))
            if files.final:
                break
        if warning := run.warning():
            say(f"Warning: {warning}")


def train_each(recipes: Mapping[str, Recipe], dataset: Dataset | PathLike, out: Path, **options: Any) -> list[Run]:
    """Train each recipe in the folder of its name. A first iteration that several share is trained once.

    A recipe whose inputs the data lacks is left out, with a message.
    """
    dataset, left_out = Dataset.open(dataset), []
    runs: dict[Run, Recipe] = {}
    for name, recipe in recipes.items():
        shared = next((run.iteration(1) for run, other in runs.items() if recipe.starts_like(other)), None)
        try:
            runs[_train(recipe, dataset, out / name, shared, options)] = recipe
        except MissingInputError as error:
            left_out.append(error)
    if not runs:
        raise left_out[0]
    for reason in left_out:
        say(f"Left out: {reason}")
    return list(runs)


def run_study(recipes: Mapping[str, Recipe], dataset: Dataset | PathLike, out: Path, **options: Any) -> None:
    report(train_each(recipes, dataset, out, **options), out / "report")


def _as_begun(recipe: Recipe, run: Run) -> Recipe:
    """A run of format version 1 goes on with what its preset said then, where the user has not said otherwise."""
    if not run.iteration(1).history.exists() or (record := run.record())["begun_in_format"] > 1:
        return recipe
    by_preset = [
        name for name, value in recipe.presets.get(recipe.preset, {}).items() if getattr(recipe, name) == value
    ]
    begun = replace(recipe, **{name: record["settings"].get(name) for name in by_preset if name != "without"})
    return replace(begun, iterations=max(begun.iterations, recipe.iterations))  # Any run may be made longer.


def _first_iteration(
    recipe: Recipe,
    dataset: Dataset,
    run: Run,
    seed: int,
    keep_models: int | None,
    weights: PathLike | None,
    encoder: PathLike | None,
    init: PathLike | None,
) -> Iteration:
    """Checked, so that nothing is written for data that the method cannot use."""
    if encoder and not (recipe.pretraining and not recipe.without):
        raise UserError(
            "--encoder goes with an MTGLS recipe that leaves nothing out. st-gp-plus takes one as --weights."
        )
    rows, pog = hide_truth(dataset.usable_rows()), None
    starts = RESNET_18.locate(weights) if weights else None, locate_encoder(Path(encoder))[0] if encoder else None
    for path in filter(None, starts):
        if card := EncoderCard.read(path):
            refuse_unseen(path, card.clips, rows)
    if gaze_angles(rows)["yaw_deg"].notna().any():
        pog = pog_labels(rows, dataset.screen, recipe.forward, recipe.fov_deg, recipe.literal).table
    earlier = _model_to_start_from(Run.open(init), recipe, rows) if init else None
    first = Iteration(recipe, 1, rows, pog, dataset.screen, dataset.folder, run, seed, *starts, earlier, keep_models)
    first.check()
    return first


def _model_to_start_from(init: Run, recipe: Recipe, rows: pd.DataFrame) -> Path:
    record = init.record()
    if (name := record["settings"]["name"]) != recipe.name or not recipe.takes_init:
        raise UserError(f"--init goes from one run of st-gp-plus to another, not from {name} to {recipe.name}.")
    refuse_unseen(init.folder, record["data"].get("clips", []), rows)
    return TrainedModel.open(init).path


def _numbers_to_run(run: Run, recipe: Recipe, only: int | None) -> list[int]:
    done = len(run.finished_iterations())
    if run.iteration(done + 2).train.exists():
        raise UserError(
            f"{run.iteration(done + 1).pseudo_labels} is missing, but later iterations were made from it. "
            "Put it back, or delete the later iterations' folders."
        )
    for number in range(2, min(done, only or done) + 1):
        refuse_edited_input(run, number)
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


def _record(first: Iteration, dataset: Dataset, last: int) -> None:
    """Write `recipe.json`, unless the folder holds work with other settings. Only the iterations may grow."""
    run, rows = first.run, first.rows
    starts = {name: fingerprint(path) for name in ("encoder", "weights", "init") if (path := getattr(first, name))}
    settings = first.recipe.settings() | starts
    count, begun_in = max(settings.pop("iterations"), last, len(run.finished_iterations())), FORMAT_VERSION
    if any(run.folder.glob("*/history.csv")) or run.iteration(1).done:
        stored = run.record()
        if not dataset.matches(stored["data_hash"]):
            raise UserError(
                f"{run.folder} was trained on other data than {dataset.folder} holds. Choose another --out."
            )
        wanted = {"encoder": None, "init": None, **settings, "seed": first.seed}
        refuse_other_settings(run.folder, stored["settings"] | {"seed": stored["seed"]}, wanted)
        begun_in = stored["begun_in_format"]
        settings = stored["settings"] | settings  # Only the first round needs --weights.
    libraries = {name: each.version for name in _LIBRARIES for each in distributions(name=name)}
    angle_sources = pd.Series() if first.pog is None else first.pog["angle_source"].dropna()
    record = {
        "settings": settings | {"iterations": count},
        "seed": first.seed,
        "begun_in_format": begun_in,
        "data_hash": dataset.data_hash,
        "data": {
            "name": dataset.folder.resolve().name,
            "screen": dataset.screen,
            "synthetic": dataset.synthetic,
            "folder": str(dataset.folder.resolve()),
            "landmarks": dataset.landmarks or bool(rows["left_eye"].notna().any()),
            "faces": dataset.faces,
            "angle_sources": sorted(set(angle_sources) - {""}),
            "zones": first.zones,
            **_describe_training(first),
        },
        "versions": {"dgaze_st": __version__, "python": sys.version.split()[0], **libraries},
    }
    write_record(run.folder / RECORD, FORMAT_VERSION, record)


def _describe_training(first: Iteration) -> dict[str, Any]:
    """What a user of the model must know of its cameras and people."""
    rows, fov_deg = (
        first.rows.assign(yaw_deg=np.nan if first.pog is None else first.pog["yaw_deg"]),
        first.recipe.fov_deg,
    )
    if not first.has_truth and first.pog is not None:
        rows[POINT], fov_deg = first.pog[POINT], fov_deg or ROAD_CAMERA_FOV_DEG
    rows = rows[rows["split"] != "unseen"]
    road_camera = describe_road_camera(rows, first.screen, fov_deg)
    return {
        "camera": describe_camera(rows),
        "road_camera": road_camera,
        "ranges": describe_ranges(rows, road_camera),
        "clips": sorted(clip_fingerprints(rows.drop_duplicates("driver"))),
    }
