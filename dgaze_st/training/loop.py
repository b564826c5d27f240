"""One iteration of any method. It takes its state from disk and its seed from (seed, iteration)."""

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import atomic, write_json
from dgaze_st.core.runs import Iteration
from dgaze_st.core.tables import POINT, write_table
from dgaze_st.labels.refinement import align_drivers
from dgaze_st.labels.training_table import Labeller, read_pseudo_labels, training_table
from dgaze_st.networks.twins import fold_batch_norms
from dgaze_st.training.fitting import seed_everything
from dgaze_st.training.hardware import training_scope
from dgaze_st.training.inputs import has_inputs
from dgaze_st.training.job import Job
from dgaze_st.training.learners import baselines, mtgls, plus, thesis
from dgaze_st.training.lesson import Lesson
from dgaze_st.training.prediction import predict_rows
from dgaze_st.training.pretraining import pretrain_encoder
from dgaze_st.training.validation import Step

_LEARNERS = {
    "thesis_cnn": thesis.learn_thesis_cnn,
    "eye_net": plus.learn_eye_net,
    "turkergaze": baselines.learn_turkergaze,
    "mpiigaze": baselines.learn_mpiigaze,
    "itracker": baselines.learn_itracker,
    "i_dgaze": baselines.learn_i_dgaze,
    "mtgls_probe": mtgls.learn_probe,
    "mtgls_finetune": mtgls.learn_finetune,
    "mtgls_knn": mtgls.learn_knn,
}
_TRAIN_COLUMNS = ["sample_id", "split", *POINT, "label_source", "labeled", "weight", "face"]


def run_iteration(job: Job, number: int, forecast_until: int | None = None) -> None:
    """Build the table, train a network on it, and label Sets 1 and 2 for the next round."""
    recipe, iteration, step = job.recipe, job.run.iteration(number), job.step(number)
    if recipe.pretraining and recipe.has("pretraining") and job.encoder is None:
        pretrain_encoder(job.rows, recipe.pretraining, job.run.pretraining, job.seed, recipe.precision, job.weights)
    table = _build_table(job, iteration, step)
    counts = ", ".join(f"{count:,} by {name}" for name, count in table["label_source"].value_counts().items())
    last = f", the last, from iteration {step.teacher.number}" if step.final and step.teacher else ""
    say(f"{recipe.title}, iteration {number}{last}: training on {len(table):,} faces ({counts})")
    keras.backend.clear_session()
    seed_everything(job.seed, number)
    with training_scope(recipe.precision, recipe.batch_size):
        network = _LEARNERS[recipe.network](Lesson(job, iteration, step, table, forecast_until))
    keras.backend.clear_session()  # Frees the optimizer, which is twice the network's size, before saving needs room.
    _write_results(job, iteration, step, network)
    if job.keep_models and (step.final or not recipe.validation_share):  # Until then, validation may go back to one.
        for old in job.run.finished_iterations()[: -job.keep_models]:
            old.model.unlink(missing_ok=True)


def _build_table(job: Job, iteration: Iteration, step: Step) -> pd.DataFrame:
    def labels(labeller: Labeller) -> pd.DataFrame:
        if labeller == "model" and step.teacher is not None:
            return read_pseudo_labels(step.teacher.pseudo_labels, job.rows["sample_id"])
        return job.rows if labeller == "truth" else job.pog

    recipe, rng = job.recipe, np.random.default_rng([job.seed, iteration.number])
    self_train = (
        step.self_train and "unlabelled" not in recipe.without and job.rows["split"].isin(["set1", "set2"]).any()
    )
    parts = [part for part in job.parts(iteration.number) if self_train or part.labeller != "model"]
    rows = job.rows[has_inputs(job.rows, recipe.inputs) & (step.final | ~job.held_out)]
    table = training_table(rows, parts, labels, rng, job.other_targets)
    table = align_drivers(table) if recipe.has("alignment") else table
    table["weight"] = np.where(table["labeled"], recipe.labeled_weight, recipe.unlabeled_weight)
    before = iteration.train.read_bytes() if iteration.train.exists() else None
    write_table(iteration.train, _portable(job, table[_TRAIN_COLUMNS + job.other_targets]))
    if iteration.train.read_bytes() != before:  # The labels were edited after this iteration had begun.
        iteration.checkpoint.unlink(missing_ok=True)
    return table


def _write_results(job: Job, iteration: Iteration, step: Step, network: keras.Model) -> None:
    predictions = predict_rows(fold_batch_norms(network), job.rows, job.zones)
    if not np.isfinite(predictions.loc[has_inputs(job.rows, job.recipe.inputs), POINT].to_numpy()).all():
        raise UserError(f"Training diverged in iteration {iteration.number}: some predictions are not numbers.")
    with atomic(iteration.model) as partial:
        network.save(partial)
    write_table(iteration.predictions, predictions)
    if job.recipe.validation_share:
        _write_validation(job, iteration, step, predictions)
    unlabelled = job.rows["split"].isin(["set1", "set2"])
    write_table(iteration.pseudo_labels, _portable(job, predictions.join(job.rows["face"])[unlabelled]))
    iteration.checkpoint.unlink(missing_ok=True)


def _write_validation(job: Job, iteration: Iteration, step: Step, predictions: pd.DataFrame) -> None:
    rows = job.validation_rows()
    record: dict[str, object] = {"final": step.final, "teacher": step.teacher and step.teacher.number}
    if not step.final:
        error_px = float(abs(predictions.loc[rows.index, POINT] - rows[POINT]).mean(axis=None))
        whole_people = not job.rows.loc[~job.held_out, "driver"].isin(rows["driver"]).any()
        held = "people" if whole_people else "blocks of time"
        record |= {"mae_px": round(error_px, 3), "n": len(rows), "people": rows["driver"].nunique(), "held_out": held}
        say(f"  Validation MAE on {len(rows):,} labels of held-out {held}: {error_px:.1f} px")
    write_json(iteration.validation, record)


def _portable(job: Job, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(face=table["face"].str.removeprefix(job.crops_prefix))
