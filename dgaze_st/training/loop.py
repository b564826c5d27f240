"""One iteration of Algorithms 1, 2 and 3. It takes its state from disk and its seed from (seed, iteration)."""

from functools import partial

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import atomic
from dgaze_st.core.runs import Iteration
from dgaze_st.core.tables import POINT, write_table
from dgaze_st.labels.training_table import Labeller, read_pseudo_labels, training_table
from dgaze_st.networks.thesis_cnn import build_thesis_cnn, start_from_labels
from dgaze_st.training.fitting import fit_epochs, seed_everything
from dgaze_st.training.forecast import Progress, say_disk_need
from dgaze_st.training.generator import SampleWeightHolder, custom_generator
from dgaze_st.training.job import Job
from dgaze_st.training.losses import mae_sum_px, weighted_mae_loss_wrapper
from dgaze_st.training.prediction import predict_rows
from dgaze_st.training.schedules import step_decay

_TRAIN_COLUMNS = ["sample_id", "split", *POINT, "label_source", "labeled", "weight", "face"]
_PREDICTION_COST = 0.25
"""Of a training step."""


def run_iteration(job: Job, number: int, forecast_until: int | None = None, keep_models: int | None = None) -> None:
    """Build the table, train a fresh network on it, and label Sets 1 and 2 for the next round.

    With `forecast_until`, say what the iterations from this one to that one will cost.
    """
    recipe, iteration = job.recipe, job.run.iteration(number)
    table = _build_table(job, iteration)
    counts = ", ".join(f"{count:,} by {name}" for name, count in table["label_source"].value_counts().items())
    say(f"{recipe.title}, iteration {number}: training on {len(table):,} faces ({counts})")

    keras.backend.clear_session()
    seed_everything(job.seed, number)
    size = job.target_size()
    network = build_thesis_cnn(size)
    start_from_labels(network, table.loc[table["weight"] > 0, POINT].to_numpy())
    holder = SampleWeightHolder()
    model = keras.Sequential([network])  # Compiled in the network's place, which is then saved with no optimizer.
    model.compile(keras.optimizers.Adam(recipe.learning_rate), weighted_mae_loss_wrapper(holder), metrics=[mae_sum_px])
    weights = (recipe.labeled_weight, recipe.unlabeled_weight)
    batches = partial(custom_generator, table, None, *weights, holder, recipe.batch_size, size)
    schedule = keras.callbacks.LearningRateScheduler(partial(step_decay, initial_rate=recipe.learning_rate))

    later_steps = None
    if forecast_until is not None:
        say_disk_need(job.run.folder, network.count_params(), forecast_until - number + 1, keep_models)
        later_steps = _steps_after(job, number, forecast_until)
    steps = job.recipe.steps(len(table))
    watcher = Progress(f"Iteration {number}", recipe.epochs, steps, later_steps)
    with watcher.bar:
        fit_epochs(model, batches, recipe.epochs, steps, [schedule, watcher], iteration, job.seed)
    _write_results(job, iteration, network)
    for old in job.run.finished_iterations()[:-keep_models] if keep_models else []:
        old.model.unlink(missing_ok=True)


def _build_table(job: Job, iteration: Iteration) -> pd.DataFrame:
    def labels(labeller: Labeller) -> pd.DataFrame:
        if labeller == "model":
            return read_pseudo_labels(job.run.iteration(iteration.number - 1).pseudo_labels, job.rows["sample_id"])
        return job.rows if labeller == "truth" else job.pog

    rng = np.random.default_rng([job.seed, iteration.number])
    table = training_table(job.rows, job.parts(iteration.number), labels, rng)
    table["weight"] = np.where(table["labeled"], job.recipe.labeled_weight, job.recipe.unlabeled_weight)
    before = iteration.train.read_bytes() if iteration.train.exists() else None
    write_table(iteration.train, _portable(job, table[_TRAIN_COLUMNS]))
    if iteration.train.read_bytes() != before:  # The labels were edited after this iteration had begun.
        iteration.checkpoint.unlink(missing_ok=True)
    return table


def _write_results(job: Job, iteration: Iteration, network: keras.Model) -> None:
    predictions = predict_rows(network, job.rows)
    if not np.isfinite(predictions[POINT].to_numpy()).all():
        raise UserError(f"Training diverged in iteration {iteration.number}: some predictions are not numbers.")
    with atomic(iteration.model) as partial_model:
        network.save(partial_model)
    write_table(iteration.predictions, predictions)
    unlabelled = job.rows["split"].isin(["set1", "set2"])
    write_table(iteration.pseudo_labels, _portable(job, predictions.join(job.rows["face"])[unlabelled]))
    iteration.checkpoint.unlink(missing_ok=True)


def _portable(job: Job, table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(face=table["face"].str.removeprefix(job.crops_prefix))


def _steps_after(job: Job, number: int, last: int) -> float:
    rows = sum(part.share * job.rows["split"].isin(part.splits).sum() for part in job.recipe.later)
    predicting = _PREDICTION_COST * len(job.rows) / job.recipe.batch_size
    return (last - number) * (job.recipe.epochs * job.recipe.steps(rows) + predicting) + predicting
