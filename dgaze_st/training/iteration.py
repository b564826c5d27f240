"""One iteration of any method, step by step. It takes its state from disk and its seed from (seed, iteration)."""

import gc
import math
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse, islice
from pathlib import Path

import keras
import numpy as np
import pandas as pd

from dgaze_st.core.console import say
from dgaze_st.core.datasets import crops_prefix
from dgaze_st.core.errors import MissingInputError, UserError
from dgaze_st.core.files import atomic
from dgaze_st.core.runs import IterationFiles, Run
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import CROPS, POINT, ZONE, read_table, write_table
from dgaze_st.gaze.pog_labels import NO_ANGLES
from dgaze_st.training import pseudo_labels
from dgaze_st.training.fitting import fit_epochs, reestimate_batch_norms, seed_batches
from dgaze_st.training.forecast import Progress, check_resources
from dgaze_st.training.fusion import fold_batch_norms
from dgaze_st.training.hardware import for_this_hardware
from dgaze_st.training.inputs import has_inputs, needed_columns
from dgaze_st.training.prediction import predict_points
from dgaze_st.training.pseudo_labels import SOURCE
from dgaze_st.training.recipe import Labeller, Recipe, Rows, refuse_unknown
from dgaze_st.vision.images import read_image

_PREDICTION_COST = 0.25
"""Of a training step."""
_SETTLING_STEPS = 50
"""After fewer, the batch norms still hold their first statistics, and a deep network's points are absurd."""
_MOST_FAR_OFF = 0.05
"""Of the points. A few may come from crops that show no eye."""


@dataclass(frozen=True, eq=False)
class Iteration:
    """All that one round of training is told. Its steps, in their order:

    `labels` or `read_pseudo_labels`, `training_table`, `fit`, `save_and_predict`, and `write_pseudo_labels`.
    """

    recipe: Recipe
    number: int
    rows: pd.DataFrame
    """The data set's usable rows, with no truth outside Set 3."""
    pog: pd.DataFrame | None
    """The PoG algorithm's point for each row, if the data has gaze angles."""
    screen: Screen
    dataset_folder: Path
    run: Run
    seed: int
    weights: Path | None = None
    """Pretrained weights that the user names, in place of the hub's."""
    encoder: Path | None = None
    """The result of the recipe's pre-training, where that was done beforehand."""
    init: Path | None = None
    """The model of an earlier run, from which the first iteration starts."""
    keep_models: int | None = None
    forecast_until: int | None = None
    """Say what the iterations from this one to that one will cost."""

    @property
    def files(self) -> IterationFiles:
        return self.run.iteration(self.number)

    @property
    def has_truth(self) -> bool:
        return bool(self.rows["x"].notna().any())

    @property
    def other_targets(self) -> list[str]:
        """The labels beside the point that the recipe learns and Set 3 has."""
        return [name for name in self.recipe.other_targets if self.rows[name].notna().any()]

    @property
    def zones(self) -> list[str]:
        return sorted(self.rows[ZONE].dropna().unique()) if ZONE in self.other_targets else []

    @property
    def target_size(self) -> tuple[int, int]:
        """The (width, height) at which a network sees the face."""
        height, width = read_image(self.rows["face"].iloc[0]).shape[:2] if self.recipe.keep_aspect else (1, 1)
        scale = self.recipe.image_px / math.sqrt(width * height)
        return max(8, round(width * scale)), max(8, round(height * scale))

    def labels(self, *splits: str, by: Labeller, share: float = 1.0) -> pd.DataFrame:
        """`sample_id, x, y, label_source` for some sets, or for a share of them that is drawn anew each iteration.

        `by` is "truth", "pog", or "model", which is this iteration's once it has predicted. If the data has no true
        points at all, PoG's stand in for them: the thesis's seed labels.
        """
        refuse_unknown("by", [by], ["truth", "pog", "model"], "labels")
        by = "pog" if by == "truth" and not self.has_truth else by
        if by == "model":
            points = read_table(self.files.predictions)
        elif (points := self.rows if by == "truth" else self.pog) is not None:
            points = points[["sample_id", *POINT]]
        else:
            raise UserError(NO_ANGLES)
        usable = self.rows["split"].isin(splits) & has_inputs(self.rows, self.recipe.inputs)
        pool = points[usable & (points["x"].notna() | self.rows[self.other_targets].notna().any(axis=1))]
        if share != 1:
            pool = pool.sample(frac=share, random_state=np.random.default_rng([self.seed, self.number + 1]))
        return pool.assign(**{SOURCE: by})

    def labels_of(self, part: Rows) -> pd.DataFrame:
        return self.labels(*part.splits, by=part.labeller, share=part.share)

    def read_pseudo_labels(self) -> pd.DataFrame:
        """The rows of the iteration before's `pseudo_labels.csv`, as they are now: the user may have edited them."""
        previous = replace(self, number=self.number - 1)
        if not previous.files.labels_as_written.exists():
            pseudo_labels.migrate_version_1(previous.files, previous._with_faces(self.recipe.pseudo_label(previous)))
        labels = pseudo_labels.read_edited(previous.files, self.rows, self.screen)
        pseudo_labels.record_input(self.files, labels)
        return labels

    def recipe_labels(self) -> pd.DataFrame:
        """What the recipe trains on now: its first rows; or later any truth that it keeps, and the pseudo-labels."""
        if self.number == 1:
            return pd.concat(map(self.labels_of, self.recipe.first))
        truth = [self.labels_of(part) for part in self.recipe.later if part.labeller == "truth"]
        return pd.concat([*truth, self.read_pseudo_labels()])

    def training_table(
        self,
        *labels: pd.DataFrame,
        weights: tuple[float, float] | None = None,
        by_source: Mapping[str, float] | None = None,
    ) -> pd.DataFrame:
        """The labels beside their faces, with the flag `labeled` and a `weight`. It is also written to `train.csv`.

        `weights` is that of the true labels and that of the others; by default, the recipe's. `by_source` overrides
        it for some values of `label_source`.
        """
        recipe, chosen = self.recipe, pd.concat(labels)[["sample_id", *POINT, SOURCE]]
        table = chosen.merge(self.rows[has_inputs(self.rows, recipe.inputs)].drop(columns=POINT), on="sample_id")
        if table.empty:
            cause = "Set 3 has no labelled face" if self.number == 1 else "the last pseudo_labels.csv has no points"
            raise UserError(f"Iteration {self.number} of {self.run.folder} has nothing to train on: {cause}.")
        table["labeled"] = table[SOURCE] == "truth"
        table["weight"] = np.where(table["labeled"], *(weights or (recipe.labeled_weight, recipe.unlabeled_weight)))
        table["weight"] = table[SOURCE].map(by_source or {}).fillna(table["weight"]).astype(float)
        path = self.files.train
        before = path.read_bytes() if path.exists() else None
        columns = ["sample_id", "split", *POINT, SOURCE, "labeled", "weight", "face", *self.other_targets]
        write_table(path, self._with_faces(table[columns]))
        if path.read_bytes() != before:  # The labels were edited after this iteration had begun.
            self.files.checkpoint.unlink(missing_ok=True)
        counts = ", ".join(f"{name} {count:,}" for name, count in table[SOURCE].value_counts().items())
        say(f"{recipe.title}, iteration {self.number}: training on {len(table):,} faces (labels: {counts})")
        return table

    def fit(
        self,
        model: keras.Model,
        table: pd.DataFrame,
        batches: Callable[[], Iterator],
        callbacks: Sequence[keras.callbacks.Callback] = (),
    ) -> None:
        """Keras's `fit` on a compiled model, for the recipe's epochs, with checkpoints between them.

        `batches` makes a new generator for each epoch. Afterwards the optimizer, twice the network's size, is let go.
        """
        recipe, later_steps = self.recipe, None
        if self.forecast_until is not None:
            later = self.forecast_until - self.number
            check_resources(self.run.folder, model, recipe.batch_size, later + 1, self.keep_models)
            later_steps = self._later_steps(later)
        steps = recipe.steps(len(table))
        watcher = Progress(f"Iteration {self.number}", recipe.epochs, steps, later_steps)
        with watcher.bar:
            fitted = for_this_hardware(model, recipe.batch_size)
            fit_epochs(fitted, batches, recipe.epochs, steps, [*callbacks, watcher], self.files, self.seed)
        unsettled = recipe.settles_trial_runs and recipe.epochs * steps < _SETTLING_STEPS
        if recipe.reestimate_batch_norms or unsettled:
            seed_batches(self.seed, self.number, recipe.epochs + 1)
            reestimate_batch_norms(model, batches() if recipe.reestimate_batch_norms else islice(batches(), 4))
        model.compile(optimizer=None)
        model.compiled = False

    def save_and_predict(self, model: keras.Model) -> pd.DataFrame:
        """Write `model.keras`, and `predictions.csv`: the model's point for every face, from which it is scored."""
        gc.collect()  # Frees what training held, before saving needs room.
        predictions = self.rows[["sample_id"]].join(predict_points(fold_batch_norms(model), self.rows, self.zones))
        self._refuse_diverged(predictions.loc[has_inputs(self.rows, self.recipe.inputs), POINT].to_numpy())
        with atomic(self.files.model) as partial:
            model.save(partial)
        write_table(self.files.predictions, predictions)
        return predictions

    def copy_model(self, source: IterationFiles) -> None:
        """In place of training: take the model and predictions of another run's iteration that was the same."""
        say(f"{self.recipe.title}, iteration {self.number}: the same as {source.folder}, and copied from there")
        for path in (source.train, source.history, source.model, source.predictions):
            with atomic(self.files.folder / path.name) as partial:
                shutil.copyfile(path, partial)

    def write_pseudo_labels(self, *labels: pd.DataFrame) -> None:
        """Write `pseudo_labels.csv`, which ends this iteration. The next one trains on exactly what it says."""
        pseudo_labels.write(self.files, self._with_faces(pd.concat(labels)))
        self.files.checkpoint.unlink(missing_ok=True)

    def check(self) -> None:
        """Refuse now what would otherwise fail after hours of training."""
        recipe, rows = self.recipe, self.rows
        if not has_inputs(rows, recipe.inputs).any():
            lacking = [name for name in needed_columns(recipe.inputs) if rows[name].isna().all()]
            raise MissingInputError(
                f"{recipe.name} needs {' and '.join(recipe.inputs)}, but this data set has no {', '.join(lacking)}. "
                "Whole photos or videos, prepared with landmarks, have them all."
            )
        if missing := next(filterfalse(os.path.isfile, rows[CROPS].stack().dropna()), None):
            raise UserError(f"The image {missing} is missing from the data set. Prepare it again, in a new folder.")
        recipe.check(self)
        later = recipe.later if recipe.iterations > 1 else ()
        for part in (*recipe.first, *later):
            if part.labeller != "model":
                self.labels_of(part)
        if later and not any(rows["split"].isin(part.splits).any() for part in later):
            raise UserError("Sets 1 and 2 hold no faces to self-train on. Add some, or give --iterations 1.")

    def _refuse_diverged(self, points_px: np.ndarray) -> None:
        far = self.screen.far_off(points_px).mean()
        if (broken := not np.isfinite(points_px).all()) or far > _MOST_FAR_OFF:
            cause = "some predictions are not numbers" if broken else f"{far:.0%} of its points lie far off the screen"
            raise UserError(
                f"Training diverged in iteration {self.number}: {cause}. No labels were written. Look for absurd "
                "labels in the data, or train for more steps."
            )

    def _with_faces(self, table: pd.DataFrame) -> pd.DataFrame:
        """With `face`, a path inside the data set, so that the file still holds when that is moved."""
        faces = table["sample_id"].map(self.rows.set_index("sample_id")["face"]).astype("str")
        return table.assign(face=faces.str.removeprefix(crops_prefix(self.dataset_folder)))

    def _later_steps(self, iterations: int) -> float:
        recipe, splits = self.recipe, self.rows["split"]
        rows = sum(part.share * splits.isin(part.splits).sum() for part in recipe.later)
        predicting = _PREDICTION_COST * len(splits) / recipe.batch_size
        return iterations * (recipe.epochs * recipe.steps(rows) + predicting) + predicting
