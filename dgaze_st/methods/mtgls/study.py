"""The MTGLS paper's tables: its three recipes side by side, and the ablation of its loss."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from dgaze_st.core.datasets import Dataset
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import read_table
from dgaze_st.dataset.folds import person_folds, with_all_labels
from dgaze_st.methods.mtgls.pretraining import pretrain
from dgaze_st.methods.mtgls.probe_study import ProbeStudy
from dgaze_st.methods.mtgls.recipes import PROBE, RECIPES
from dgaze_st.methods.mtgls.settings import AUXILIARY_TASKS
from dgaze_st.training.recipe import Recipe

# Ghosh et al. (2022), Tables 1 and 4, as published, on the Columbia Gaze Data Set.
MTGLS_DEG = {"MTGLS probe": 3.20, "MTGLS fine-tuned": 3.14}
MTGLS_ABLATION_DEG = {
    ("pseudo_gaze",): 3.40,
    ("head_pose",): 3.52,
    ("eye_side",): 3.67,
    ("pseudo_gaze", "head_pose"): 3.30,
    ("pseudo_gaze", "eye_side"): 3.33,
    ("head_pose", "eye_side"): 3.31,
    ("pseudo_gaze", "head_pose", "eye_side"): 3.23,
    ("pseudo_gaze", "head_pose", "eye_side", "nll"): 3.00,
}
_ABLATION_FOLDS = 4
_TERMS = (*AUXILIARY_TASKS, "nll")
ABLATION = [*(each for count in (1, 2, 3) for each in combinations(AUXILIARY_TASKS, count)), _TERMS]
"""The parts that each of Table 4's eight rows keeps."""
_PUBLISHED = "published_cave_deg"


@dataclass(frozen=True, eq=False)
class Study:
    """Run again, any part goes on where it stopped."""

    dataset: Dataset
    out: Path
    train: Callable[..., Run]
    """`dgaze_st.train`, which also scores a run."""
    preset: str | None = None
    seed: int = 0
    folds: int = 1
    """With 1, the data's own unseen drivers are scored, and the ablation holds out a quarter of the others."""
    all_labels: bool = False
    pretraining: dict[str, Any] = field(default_factory=dict)
    """Overrides, as for `choose_pretraining`."""
    sizes: dict[str, Any] = field(default_factory=dict)
    """Overrides, as for `choose_recipe`."""

    def comparison(self) -> tuple[pd.DataFrame, list[ProbeStudy], list[list[Run]]]:
        """Tables 1 and 3: the three recipes, and the probe on a random backbone. Also each fold's probe and runs."""
        rows, probes, folds = [], [], []
        for folder, data in self._folds(held_out=self.folds > 1):
            runs = {each.title: self._train(each, data, folder, _TERMS) for each in RECIPES}
            runs["Probe on a random backbone"] = self._train(PROBE, data, folder, ())
            rows += [{"method": title, **_scores(run), _PUBLISHED: MTGLS_DEG.get(title)} for title, run in runs.items()]
            probes.append(ProbeStudy.of(runs[PROBE.title], data))
            folds.append(list(runs.values()))
        return _mean_over_folds(rows, ["method"]), probes, folds

    def ablation(self) -> pd.DataFrame:
        """Table 4, by the probe. It never looks at the unseen drivers."""
        rows = [
            {part: "yes" if part in kept else "" for part in _TERMS}
            | _scores(self._train(PROBE, data, folder, kept))
            | {_PUBLISHED: MTGLS_ABLATION_DEG[kept]}
            for folder, data in self._folds(held_out=True)
            for kept in ABLATION
        ]
        return _mean_over_folds(rows, list(_TERMS))

    @property
    def _labels(self) -> str:
        return "all-labels" if self.all_labels else "set3-labels"

    def _folds(self, held_out: bool) -> Iterator[tuple[Path, Dataset]]:
        if not held_out:
            yield self.out / "unseen", self.dataset
            return
        count = self.folds if self.folds > 1 else min(_ABLATION_FOLDS, max(2, self._training_drivers()))
        for number, data in enumerate(person_folds(self.dataset, count, self.seed)[: self.folds], start=1):
            yield self.out / f"fold-{number}-of-{count}", data

    def _training_drivers(self) -> int:
        return self.dataset.manifest.query("split == 'set3'")["driver"].nunique()

    def _train(self, recipe: Recipe, data: Dataset, folder: Path, kept: Sequence[str]) -> Run:
        """With nothing kept, the backbone stays random."""
        variant, encoder = "+".join(kept) or "random", None
        if kept:
            without = tuple(part for part in _TERMS if part not in kept)
            encoder = pretrain(
                data, folder / "encoders" / variant, self.preset, seed=self.seed, without=without, **self.pretraining
            )
        recipe = recipe.at(self.preset, without=() if kept else ("pretraining",), **self.sizes)
        data = with_all_labels(data) if self.all_labels else data
        return self.train(
            recipe, data, folder / self._labels / f"{recipe.name}-{variant}", seed=self.seed, encoder=encoder
        )


def _scores(run: Run) -> dict[str, Any]:
    """On the unseen drivers, or with none on Set 1."""
    scores = {}
    for path, column in ((run.metrics, "mae_px"), (run.direction_metrics, "error_deg"), (run.zone_metrics, "accuracy")):
        by_split = read_table(path).set_index("split")[column] if path.exists() else {}
        scores[column] = by_split.get("unseen", by_split.get("set1"))
    return scores


def _mean_over_folds(rows: list[dict[str, Any]], keys: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(rows).set_index(keys).astype(float).dropna(axis=1, how="all")
    return table.groupby(keys, sort=False).mean().round({"mae_px": 1, "error_deg": 2, "accuracy": 3}).reset_index()
