"""What a learner is given: one iteration's table, and a way to fit that can be stopped and resumed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import keras
import pandas as pd

from dgaze_st.core.runs import Iteration
from dgaze_st.training.fitting import fit_epochs
from dgaze_st.training.forecast import Progress, check_resources
from dgaze_st.training.job import Job
from dgaze_st.training.validation import Step

_PREDICTION_COST = 0.25
"""Of a training step."""


@dataclass(frozen=True, eq=False)
class Lesson:
    job: Job
    iteration: Iteration
    step: Step
    table: pd.DataFrame
    forecast_until: int | None
    """Say what the iterations from this one to that one will cost."""

    def fit(
        self, model: keras.Model, batches: Callable[[], Iterator], callbacks: Sequence[keras.callbacks.Callback] = ()
    ) -> None:
        job, recipe, number = self.job, self.job.recipe, self.iteration.number
        later_steps = None
        if self.forecast_until is not None:
            check_resources(job.run.folder, model, recipe.batch_size, self.forecast_until - number + 1, job.keep_models)
            later_steps = self._later_steps(self.forecast_until - number)
        steps = recipe.steps(len(self.table))
        watcher = Progress(f"Iteration {number}", recipe.epochs, steps, later_steps)
        with watcher.bar:
            fit_epochs(model, batches, recipe.epochs, steps, [*callbacks, watcher], self.iteration, job.seed)

    def _later_steps(self, iterations: int) -> float:
        recipe, splits = self.job.recipe, self.job.rows["split"]
        rows = sum(part.share * splits.isin(part.splits).sum() for part in recipe.later)
        predicting = _PREDICTION_COST * len(splits) / recipe.batch_size
        return iterations * (recipe.epochs * recipe.steps(rows) + predicting) + predicting
