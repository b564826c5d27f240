"""The MTGLS paper's studies."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.console import say
from dgaze_st.core.datasets import Dataset
from dgaze_st.core.files import write_page
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import read_table, spreadsheet_safe, write_table
from dgaze_st.dataset.splits import person_folds, with_all_labels
from dgaze_st.evaluation.figures import save_figure
from dgaze_st.evaluation.mtgls_figures import calibration_figure
from dgaze_st.evaluation.published import MTGLS_ABLATION_DEG, MTGLS_DEG
from dgaze_st.evaluation.report import report
from dgaze_st.evaluation.tables import markdown
from dgaze_st.training.recipes import MTGLS, choose_pretraining, choose_recipe
from dgaze_st.training.settings import AUXILIARY_TASKS
from dgaze_st.workflows.pretrain import pretrain
from dgaze_st.workflows.probe_view import ProbeView
from dgaze_st.workflows.train import train

_INDEX = "mtgls.md"
_ABLATION_FOLDS = 4
_PARTS = (*AUXILIARY_TASKS, "nll")
ABLATION = [*(each for count in (1, 2, 3) for each in combinations(AUXILIARY_TASKS, count)), _PARTS]
"""The parts that each of Table 4's eight rows keeps."""
_PUBLISHED = "published_cave_deg"


@dataclass(frozen=True, eq=False)
class Study:
    """Run again, any part goes on where it stopped."""

    dataset: Dataset
    out: Path
    preset: str | None = None
    seed: int = 0
    folds: int = 1
    """With 1, the data's own unseen drivers are scored, and the ablation holds out a quarter of the others."""
    all_labels: bool = False
    pretraining: dict[str, Any] = field(default_factory=dict)
    """Overrides, as for `choose_pretraining`."""
    sizes: dict[str, Any] = field(default_factory=dict)
    """Overrides, as for `choose_recipe`."""

    def comparison(self) -> tuple[pd.DataFrame, list[ProbeView]]:
        """Tables 1 and 3: the three recipes, and the probe on a random backbone. Also each fold's probe."""
        rows, probes = [], []
        for folder, data in self._folds(held_out=self.folds > 1):
            runs = {each.title: self._train(each.name, data, folder, _PARTS) for each in MTGLS}
            runs["Probe on a random backbone"] = self._train(MTGLS[0].name, data, folder, ())
            rows += [{"method": title, **_scores(run), _PUBLISHED: MTGLS_DEG.get(title)} for title, run in runs.items()]
            probes.append(ProbeView.of(runs[MTGLS[0].title], data))
            report([run.folder for run in runs.values()], folder / self._labels / "report")
        return _mean_over_folds(rows, ["method"]), probes

    def ablation(self) -> pd.DataFrame:
        """Table 4, by the probe. It never looks at the unseen drivers."""
        rows = [
            {part: "yes" if part in kept else "" for part in _PARTS}
            | _scores(self._train(MTGLS[0].name, data, folder, kept))
            | {_PUBLISHED: MTGLS_ABLATION_DEG[kept]}
            for folder, data in self._folds(held_out=True)
            for kept in ABLATION
        ]
        return _mean_over_folds(rows, list(_PARTS))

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

    def _train(self, name: str, data: Dataset, folder: Path, kept: Sequence[str]) -> Run:
        """With nothing kept, the backbone stays random."""
        variant, encoder = "+".join(kept) or "random", None
        if kept:
            without = tuple(part for part in _PARTS if part not in kept)
            settings = choose_pretraining(self.preset, without=without, **self.pretraining)
            encoder = pretrain(settings, data, folder / "encoders" / variant, seed=self.seed)
        recipe = choose_recipe(name, self.preset, without=() if kept else ("pretraining",), **self.sizes)
        data = with_all_labels(data) if self.all_labels else data
        return train(recipe, data, folder / self._labels / f"{name}-{variant}", seed=self.seed, encoder=encoder)


def run_mtgls(study: Study, comparison: bool = True, ablation: bool = True) -> Path:
    """Write the tables and figures, and the page that shows them."""
    out = study.out
    with claim_folder(out, _INDEX):
        write_page(out / _INDEX, "This report is unfinished. Run it again.")
        tables, figures = _compare(study) if comparison else ({}, {})
        if ablation:
            tables["table_4"] = ("Table 4: the probe on people held out from Sets 1 to 3", study.ablation())
        for name, figure in figures.items():
            save_figure(figure, out / name)
        origin = (
            "SYNTHETIC data" if study.dataset.synthetic else f"the data set `{study.dataset.folder.resolve().name}`"
        )
        page = [
            f"# MTGLS\n\nMeasured on {origin}. Published figures are the paper's, on Columbia, by its own protocol."
        ]
        for name, (title, table) in tables.items():
            write_table(out / f"{name}.csv", spreadsheet_safe(table))
            page.append(f"## {title}\n\n{markdown(table)}")
        say("\n\n".join(page))
        write_page(out / _INDEX, "\n\n".join([*page, *(f"![{name}]({name}.png)" for name in figures)]))
    say(f"Tables and figures: {out / _INDEX}")
    return out / _INDEX


def _compare(study: Study) -> tuple[dict[str, tuple[str, pd.DataFrame]], dict[str, Figure]]:
    """Tables with their titles, and figures, by the names of their files."""
    comparison, probes = study.comparison()
    tables = {"comparison": ("Tables 1 and 3: probe, fine-tuning and k-NN", comparison)}
    figures = {"figure_4_features": probes[0].embedding(), "figure_4_arrows": probes[0].arrows()}
    if len(curve := pd.concat(each.calibration() for each in probes)):
        means = curve.pivot_table("error", "samples", "setting", sort=False).round(2).reset_index()
        tables["calibration"] = (f"Figure 3: error in {probes[0].unit} by calibration samples", means)
        figures["figure_3"] = calibration_figure(curve, probes[0].unit)
    return tables, figures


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
