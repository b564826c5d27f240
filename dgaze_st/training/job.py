"""A recipe together with its data and its run folder."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import filterfalse

import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.runs import Run
from dgaze_st.core.screen import Screen
from dgaze_st.labels.pog_labels import pog_labels
from dgaze_st.labels.training_table import Rows
from dgaze_st.training.recipes import Recipe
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

    @cached_property
    def pog(self) -> pd.DataFrame:
        return pog_labels(self.rows, self.screen, self.recipe.forward).table

    def parts(self, number: int) -> tuple[Rows, ...]:
        """With no labels at all, PoG's points stand in for the truth: the thesis's seed labels."""
        parts = self.recipe.first if number == 1 else self.recipe.later
        if self.rows["x"].notna().any():
            return parts
        return tuple(replace(part, labeller="pog") if part.labeller == "truth" else part for part in parts)

    def check(self) -> None:
        """Refuse now what would otherwise fail after hours of training."""
        if missing := next(filterfalse(os.path.isfile, self.rows["face"]), None):
            raise UserError(f"The image {missing} is missing from the data set. Prepare it again, in a new folder.")
        parts = self.parts(1) + (self.parts(2) if self.recipe.iterations > 1 else ())
        if any(part.labeller == "pog" for part in parts):
            _ = self.pog
        if self.recipe.iterations > 1 and not any(self.rows["split"].isin(p.splits).any() for p in self.parts(2)):
            raise UserError("Sets 1 and 2 hold no faces to self-train on. Add some, or give --iterations 1.")

    def target_size(self) -> tuple[int, int]:
        shape = read_image(self.rows["face"].iloc[0]).shape[1::-1] if self.recipe.keep_aspect else (1, 1)
        width, height = (max(8, round(self.recipe.image_px * side / max(shape))) for side in shape)
        return width, height
