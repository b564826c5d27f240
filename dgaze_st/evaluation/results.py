"""Several runs' CSV files, gathered into long tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from dgaze_st.core.datasets import same_data
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike
from dgaze_st.core.runs import Run
from dgaze_st.core.tables import POINT, read_table
from dgaze_st.evaluation.errors import fit_to_labels
from dgaze_st.evaluation.published import THESIS_PX, has_other_inputs


@dataclass(frozen=True, eq=False)
class Results:
    """Each table has `method` and `seed` beside its file's columns. Runs that differ only by seed are one method."""

    methods: dict[str, dict[str, Any]]
    """The settings of each method."""
    runs: list[tuple[str, Run]]
    metrics: pd.DataFrame
    breakdown: pd.DataFrame
    by_driver: pd.DataFrame
    """Of every iteration. A run of format version 1 has none until `train` is run on it again."""
    history: pd.DataFrame
    fits: pd.DataFrame
    """How closely each iteration's model repeats its own labels."""
    references: pd.DataFrame
    pog_agreement: pd.DataFrame
    directions: pd.DataFrame
    confusion: pd.DataFrame
    data_name: str
    synthetic: bool

    @classmethod
    def load(cls, folders: Sequence[PathLike]) -> Self:
        if not folders:
            raise UserError("A report needs at least one run.")
        runs = [Run.open(folder) for folder in dict.fromkeys(Path(folder).resolve() for folder in folders)]
        records = [run.record() for run in runs]
        names = _method_names([record["settings"] for record in records])
        _check_comparable(runs, records, names)

        lengths = pd.Series([len(run.finished_iterations()) for run in runs], runs)
        longest = lengths.groupby(np.array(names)).transform("max").to_dict()

        def gather(read: Callable[[Run], pd.DataFrame]) -> pd.DataFrame:
            keys = [(name, record["seed"]) for name, record in zip(names, records, strict=True)]
            return (
                pd.concat(map(read, runs), keys=keys, names=["method", "seed"])
                .reset_index([0, 1])
                .reset_index(drop=True)
            )

        return cls(
            {name: record["settings"] for name, record in zip(names, records, strict=True)},
            list(zip(names, runs, strict=True)),
            gather(lambda run: _to_the_end(run, run.scores(), longest[run])),
            gather(lambda run: read_table(run.breakdown)),
            gather(lambda run: _to_the_end(run, _if_there(run.driver_metrics), longest[run])),
            gather(_history),
            gather(_fits),
            gather(lambda run: read_table(run.references)),
            gather(lambda run: _if_there(run.pog_agreement)),
            gather(lambda run: _if_there(run.direction_metrics)),
            gather(lambda run: _if_there(run.confusion)),
            records[0]["data"]["name"],
            records[0]["data"]["synthetic"],
        )

    def reference(self, predictor: str, split: str) -> pd.Series | None:
        """The errors of the median predictor or of PoG."""
        rows = self.references[(self.references["predictor"] == predictor) & (self.references["split"] == split)]
        return rows.iloc[0] if len(rows) else None

    @property
    def headline_split(self) -> str | None:
        return fairest_split(self.metrics)

    def curves(self, split: str) -> dict[str, pd.Series]:
        """Each method's MAE by iteration: the mean over its seeds, as far as all of them have come."""
        curves = {}
        for method, part in self.metrics[self.metrics["split"] == split].groupby("method", sort=False):
            by_seed = part.pivot_table("mae_px", "iteration", "seed")
            curves[method] = by_seed.dropna().mean(axis=1)
        return curves

    def final_losses(self) -> pd.DataFrame:
        """The last epoch of each iteration."""
        return self.history.drop_duplicates(["method", "seed", "iteration"], keep="last")


def fairest_split(scores: pd.DataFrame) -> str | None:
    """Of the splits that are scored, the furthest from training."""
    return next((each for each in ("unseen", "set1", "set2", "set3") if each in set(scores["split"])), None)


def _to_the_end(run: Run, metrics: pd.DataFrame, iterations: int) -> pd.DataFrame:
    """A run that validation ended early keeps its final model to the end. Else a mean would be of the lucky seeds."""
    last = run.final_iteration()
    later = range(last.number + 1, iterations + 1) if last.final and len(metrics) else ()
    return pd.concat(
        [metrics, *(metrics[metrics["iteration"] == last.number].assign(iteration=each) for each in later)]
    )


def _if_there(path: Path) -> pd.DataFrame:
    return read_table(path) if path.exists() else pd.DataFrame()


def _history(run: Run) -> pd.DataFrame:
    return pd.concat(read_table(each.history).assign(iteration=each.number) for each in run.finished_iterations())


def _fits(run: Run) -> pd.DataFrame:
    points = partial(read_table, usecols=["sample_id", *POINT])
    return pd.DataFrame(
        {"iteration": each.number, **fit_to_labels(points(each.predictions), points(each.train))}
        for each in run.finished_iterations()
    )


def _method_names(settings: Sequence[dict[str, Any]]) -> list[str]:
    """The thesis's names, such as "ST-GP (NS 50)", and any other setting that tells two runs of one name apart."""
    short = list(map(_short_name, settings))
    names = []
    for name, own in zip(short, settings, strict=True):
        rivals = [other for other_name, other in zip(short, settings, strict=True) if other_name == name]
        differing = [
            key
            for key in dict.fromkeys(chain(*rivals))
            if key != "iterations" and any(own.get(key) != other.get(key) for other in rivals)
        ]
        differing = ["preset"] if len({other["preset"] for other in rivals}) == len(rivals) > 1 else differing
        names.append(", ".join([name, *(f"{key} {own.get(key)}" for key in differing)]))
    return names


def _short_name(settings: dict[str, Any]) -> str:
    title = settings["title"]
    if settings["name"] in THESIS_PX:
        return f"{title[:-1]} {settings['epochs']})" if title.endswith(")") else f"{title} ({settings['epochs']})"
    if settings["without"]:
        return f"{title} without {' or '.join(settings['without'])}"
    return f"{title} on {' + '.join(settings['inputs'])}" if has_other_inputs(settings) else title


def _check_comparable(runs: Sequence[Run], records: Sequence[dict[str, Any]], names: Sequence[str]) -> None:
    seen: dict[tuple[str, int], Run] = {}
    for run, record, name in zip(runs, records, names, strict=True):
        if not (run.finished_iterations() and run.metrics.exists() and run.breakdown.exists()):
            raise UserError(f"{run.folder} has no finished iteration to report yet.")
        if not same_data(record["data_hash"], records[0]["data_hash"]):
            raise UserError(
                f"{runs[0].folder} and {run.folder} were trained on different data. Report them separately."
            )
        if (twin := seen.setdefault((name, record["seed"]), run)) != run:
            raise UserError(f"{twin.folder} and {run.folder} have the same settings and seed. Give only one of them.")
