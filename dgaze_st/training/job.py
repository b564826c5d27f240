"""A recipe together with its data and its run folder."""

import math
import os
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

import pandas as pd

from dgaze_st.core.errors import MissingInputError, UserError
from dgaze_st.core.runs import Run
from dgaze_st.core.screen import Screen
from dgaze_st.core.tables import CROPS, OTHER_TARGETS, ZONE
from dgaze_st.gaze.pog_labels import pog_labels
from dgaze_st.labels.training_table import Rows
from dgaze_st.networks.encoder_file import EncoderCard
from dgaze_st.training.inputs import has_inputs, needed_columns
from dgaze_st.training.settings import Recipe
from dgaze_st.training.validation import Step, hold_out, next_step
from dgaze_st.vision.images import read_image


@dataclass(frozen=True, eq=False)
class Job:
    """All that training is told."""

    recipe: Recipe
    rows: pd.DataFrame
    """The usable rows, after `hide_truth`."""
    screen: Screen
    crops_prefix: str
    """Taken off the images' paths in the files that are written, so that they hold inside the data set."""
    run: Run
    seed: int
    keep_models: int | None = None
    weights: Path | None = None
    """Pretrained weights that the user names, in place of the hub's."""
    encoder: Path | None = None
    """An MTGLS encoder that is pre-trained already."""

    @cached_property
    def other_targets(self) -> list[str]:
        """The labels beside the point that the recipe learns and Set 3 has."""
        return [name for name in OTHER_TARGETS if self.recipe.pretraining and self.rows[name].notna().any()]

    @cached_property
    def zones(self) -> list[str]:
        return sorted(self.rows[ZONE].dropna().unique()) if ZONE in self.other_targets else []

    @cached_property
    def pog(self) -> pd.DataFrame:
        return pog_labels(self.rows, self.screen, self.recipe.forward).table

    @cached_property
    def held_out(self) -> pd.Series:
        share = self.recipe.validation_share
        return hold_out(self.rows, share, self.seed) if share else pd.Series(False, self.rows.index)

    def validation_rows(self) -> pd.DataFrame:
        return self.rows[self.held_out & self.rows["x"].notna()]

    def step(self, number: int) -> Step:
        if self.recipe.validation_share:
            return next_step(self.run, number, self.recipe.iterations)
        return Step(self.run.iteration(number - 1) if number > 1 else None)

    def parts(self, number: int) -> tuple[Rows, ...]:
        """With no labels at all, PoG's points stand in for the truth: the thesis's seed labels."""
        parts = self.recipe.first if number == 1 else self.recipe.later
        if self.rows["x"].notna().any():
            return parts
        return tuple(replace(part, labeller="pog") if part.labeller == "truth" else part for part in parts)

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
        for path in filter(None, (self.encoder, self.weights)):
            if path.is_file() and (card := EncoderCard.read(path)):
                card.refuse_unseen(path, rows)
        if "clip_code" in recipe.inputs and len(rows[rows["split"] == "set3"].drop_duplicates(["driver", "clip"])) < 2:
            raise MissingInputError(
                f"{recipe.name} takes no neighbour from a face's own clip, so Set 3 needs two clips or drivers. "
                "An image table can have a clip column."
            )
        parts = self.parts(1) + (self.parts(2) if recipe.iterations > 1 else ())
        self.validation_rows()
        if any(part.labeller == "pog" for part in parts):
            _ = self.pog
        if recipe.iterations > 1 and not any(rows["split"].isin(part.splits).any() for part in self.parts(2)):
            raise UserError("Sets 1 and 2 hold no faces to self-train on. Add some, or give --iterations 1.")

    def target_size(self) -> tuple[int, int]:
        height, width = read_image(self.rows["face"].iloc[0]).shape[:2] if self.recipe.keep_aspect else (1, 1)
        scale = self.recipe.image_px / math.sqrt(width * height)
        return max(8, round(width * scale)), max(8, round(height * scale))
