"""A training run on disk."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json
from dgaze_st.core.tables import read_table

FORMAT_VERSION = 2
RECORD = "recipe.json"
_SETTINGS_SINCE_VERSION_2 = {"fov_deg": None, "literal": False}
"""As every run of version 1 had them."""


@dataclass(frozen=True)
class IterationFiles:
    """The files of one round, in the order in which they are written."""

    number: int
    folder: Path

    @property
    def input(self) -> Path:
        """A digest of the pseudo-labels that this round read."""
        return self.folder / "input.json"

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
        """The model's point for every face. Scores come from here, so edits to the pseudo-labels change no score."""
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
    def labels_as_written(self) -> Path:
        """The pseudo-labels before any edit, which tells the edited rows from the others."""
        return self.folder / "labels_as_written.csv"

    @property
    def pseudo_labels(self) -> Path:
        return self.folder / "pseudo_labels.csv"

    @property
    def done(self) -> bool:
        return self.pseudo_labels.is_file()


@dataclass(frozen=True)
class Run:
    """A folder that `train` wrote. In a notebook it shows its scores."""

    folder: Path

    @classmethod
    def open(cls, folder: PathLike) -> Self:
        """The run in this folder, which may be unfinished."""
        if not (Path(folder) / RECORD).is_file():
            raise UserError(f"{folder} is not a run: it has no {RECORD}. Make one with 'dgaze-st train'.")
        return cls(Path(folder))

    def record(self) -> dict[str, Any]:
        """The content of `recipe.json`, in the newest format: the settings, the seed, and facts about the data."""
        record = read_versioned_json(self.folder / RECORD, FORMAT_VERSION)
        if record["format_version"] == 1:
            record["settings"] = _SETTINGS_SINCE_VERSION_2 | migrated_settings(record["settings"])
        return {"begun_in_format": record["format_version"]} | record

    def scores(self) -> pd.DataFrame:
        """The errors in pixels, with a row for each iteration and split: `metrics.csv`."""
        return read_table(self.metrics)

    def predictions(self, iteration: int | None = None) -> pd.DataFrame:
        """`sample_id, x, y` for every face, from the last iteration or from the one of this number."""
        files = self.iteration(iteration) if iteration else self.final_iteration()
        if not files.done:
            raise UserError(f"{self.folder} has no finished iteration {iteration}.")
        return read_table(files.predictions)

    def warning(self) -> str | None:
        """A sentence if the model is no better than answering the median, on labels that it has not trained on."""
        last, medians = self.final_iteration(), read_table(self.references).query("predictor == 'median'")
        scores = self.scores().merge(medians, on="split", suffixes=("", "_median"))
        scores = scores[(scores["iteration"] == last.number) & (scores["split"] != "set3")]
        if len(scores):
            own_px, median_px = np.average(scores[["mae_px", "mae_px_median"]], axis=0, weights=scores["n"])
        else:
            paths = (each.validation for each in self.finished_iterations() if not each.final)
            records = [json.loads(path.read_bytes()) for path in paths if path.exists()]
            own_px, median_px = min(
                ((each["mae_px"], each.get("median_mae_px", np.inf)) for each in records), default=(0, np.inf)
            )
        if own_px < median_px:
            return None
        return (
            f"This model is no better than one that always answers the median point ({own_px:.0f} px against "
            f"{median_px:.0f}), so do not rely on it. Train it for longer, or on more labels."
        )

    def _repr_html_(self) -> str | None:
        return self.scores().to_html(index=False) if self.metrics.exists() else None

    def __fspath__(self) -> str:
        return str(self.folder)

    @property
    def metrics(self) -> Path:
        return self.folder / "metrics.csv"

    @property
    def references(self) -> Path:
        """The errors of the median predictor and of PoG on the same rows."""
        return self.folder / "references.csv"

    @property
    def driver_metrics(self) -> Path:
        """Each iteration's errors by driver, from which a report tells a difference from noise."""
        return self.folder / "driver_metrics.csv"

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
        """The folder of the run's own pre-training."""
        return self.folder / "pretraining"

    def iteration(self, number: int) -> IterationFiles:
        return IterationFiles(number, self.folder / f"iteration_{number:02d}")

    def final_iteration(self) -> IterationFiles:
        """The iteration whose model the run stands for."""
        finished = self.finished_iterations()
        if not finished:
            raise UserError(f"{self.folder} has no finished iteration yet.")
        return finished[-1]

    def finished_iterations(self) -> list[IterationFiles]:
        finished: list[IterationFiles] = []
        while (following := self.iteration(len(finished) + 1)).done:
            finished.append(following)
        return finished


def migrated_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Version 1 also listed a method's network and its possible ablations, and left `without` in any order."""
    kept = {name: value for name, value in settings.items() if name not in ("network", "parts")}
    stages = {name: migrated_settings(value) for name, value in kept.items() if isinstance(value, dict)}
    if settings.get("name") == "st-gp-plus":  # It had no use for this setting, and its eyes were that wide.
        kept["image_px"] = 48
    return kept | stages | {"without": sorted(set(settings["without"]))}
