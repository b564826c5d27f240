"""A training run on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json

FORMAT_VERSION = 1
RECORD = "recipe.json"


@dataclass(frozen=True)
class Iteration:
    """The files of one round, in the order in which they are written."""

    number: int
    folder: Path

    @property
    def train(self) -> Path:
        return self.folder / "train.csv"

    @property
    def checkpoint(self) -> Path:
        """The state after the latest epoch. It goes when the round is done."""
        return self.folder / "checkpoint.npz"

    @property
    def history(self) -> Path:
        return self.folder / "history.csv"

    @property
    def model(self) -> Path:
        return self.folder / "model.keras"

    @property
    def predictions(self) -> Path:
        """The model's point for every face. Scores come from here, so editing the pseudo-labels bends none."""
        return self.folder / "predictions.csv"

    @property
    def validation(self) -> Path:
        """Only from a recipe that stops by validation."""
        return self.folder / "validation.json"

    @property
    def final(self) -> bool:
        """Validation has ended the run with this round."""
        return self.done and self.validation.exists() and json.loads(self.validation.read_bytes())["final"]

    @property
    def pseudo_labels(self) -> Path:
        return self.folder / "pseudo_labels.csv"

    @property
    def done(self) -> bool:
        return self.pseudo_labels.is_file()


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        if not (Path(folder) / RECORD).is_file():
            raise UserError(f"{folder} is not a run: it has no {RECORD}. Make one with 'dgaze-st train'.")
        return cls(Path(folder))

    def record(self) -> dict[str, Any]:
        return read_versioned_json(self.folder / RECORD, FORMAT_VERSION)

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.csv"

    @property
    def references(self) -> Path:
        """The errors of the median predictor and of PoG on the same rows."""
        return self.folder / "references.csv"

    @property
    def pog_agreement(self) -> Path:
        """Stands in for the metrics where the data has no truth at all."""
        return self.folder / "pog_agreement.csv"

    @property
    def breakdown(self) -> Path:
        """The last iteration's errors by driver and by region of the screen."""
        return self.folder / "breakdown.csv"

    @property
    def direction_metrics(self) -> Path:
        return self.folder / "direction_metrics.csv"

    @property
    def zone_metrics(self) -> Path:
        return self.folder / "zone_metrics.csv"

    @property
    def confusion(self) -> Path:
        return self.folder / "confusion.csv"

    @property
    def pretraining(self) -> Path:
        """The folder of an MTGLS run's own encoder."""
        return self.folder / "pretraining"

    def iteration(self, number: int) -> Iteration:
        return Iteration(number, self.folder / f"iteration_{number:02d}")

    def final_iteration(self) -> Iteration:
        """The iteration whose model the run stands for."""
        finished = self.finished_iterations()
        if not finished:
            raise UserError(f"{self.folder} has no finished iteration yet.")
        return finished[-1]

    def finished_iterations(self) -> list[Iteration]:
        finished: list[Iteration] = []
        while (following := self.iteration(len(finished) + 1)).done:
            finished.append(following)
        return finished
