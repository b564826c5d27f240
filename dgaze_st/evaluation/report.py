"""`report`: the thesis's tables and figures, from the runs' CSV files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.console import say
from dgaze_st.core.datasets import MANIFEST, Dataset
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, safe_name, write_page, write_text
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.core.user_tables import column_name
from dgaze_st.evaluation.comparison import comparison_table, comparison_text, errors_by_column, mean_over_seeds
from dgaze_st.evaluation.figures import loss_by_epoch, loss_by_iteration, mae_by_iteration, save_figure
from dgaze_st.evaluation.mtgls_figures import confusion_figure
from dgaze_st.evaluation.other_targets import zone_scores
from dgaze_st.evaluation.qualitative import qualitative_figure
from dgaze_st.evaluation.results import Results
from dgaze_st.evaluation.tables import error_table, markdown, wide_table

_INDEX = "report.md"
_SPLITS = {
    "set3": ("table_5_1", "figure_5_2a", "Table 5.1: Set 3, the thesis's test set, which was used in training"),
    "unseen": ("table_5_2", "figure_5_2b", "Table 5.2: unseen drivers"),
    "set1": ("table_set1", "figure_set1", "Set 1: known drivers, against truth that training never saw"),
    "set2": ("table_set2", "figure_set2", "Set 2: known drivers, against truth that training never saw"),
}
_KEY = (
    "Pixels. MAE is the mean over x and y; equation 4.3 is their sum; ± is the standard deviation over seeds; an "
    "interval comes from resampling drivers. Published figures are the thesis's, on DGAZE, and were not measured here."
)
_LISTED = "<!-- files: "


@dataclass(frozen=True, eq=False)
class _Table:
    name: str
    title: str
    numbers: pd.DataFrame
    text: pd.DataFrame


def report(runs: Sequence[PathLike], out: PathLike, by: Sequence[str] = (), dataset: PathLike | None = None) -> Results:
    """Write every table and figure that the runs allow to `out`, with `report.md`, which shows them all.

    Figure 5.3 and the errors `by` a column need the data set. It is looked for where it was, unless it is named.
    """
    out, results = Path(out), Results.load(runs)
    data = _open_dataset(results, dataset, needed=bool(by))
    origin = "SYNTHETIC data (drawn drivers, not DGAZE)" if results.synthetic else f"the data set `{results.data_name}`"
    notes = [f"Measured on {origin}."]
    if not any(
        "unseen" in set(each.get("split", ())) for each in (results.metrics, results.directions, results.confusion)
    ):
        notes.append("No new person was tested: the data has no labelled unseen driver.")
    if data is None:
        notes.append("Figure 5.3 needs the data set, which has moved or changed: name it with --dataset.")
    tables, figures = list(_tables(results, data, by)), _figures(results, data)
    sections = {table.name: f"## {table.title}\n\n{markdown(table.text)}" for table in tables}
    with claim_folder(out, _INDEX):
        _remove_earlier_report(out)
        listing = f"{_LISTED}{' '.join([*sections, *figures])} -->"
        write_page(out / _INDEX, f"This report is unfinished. Run it again.\n{listing}")
        for table in tables:
            write_table(out / f"{table.name}.csv", spreadsheet_safe(table.numbers))
            write_text(out / f"{table.name}.md", f"{sections[table.name]}\n\n{notes[0]} {_KEY}\n")
        for name, figure in figures.items():
            save_figure(figure, out / name)
        pictures = [f"![{name}]({name}.png)" for name in figures]
        page = ["# Results", " ".join(notes), _KEY, *sections.values(), "## Figures", *pictures, listing]
        write_page(out / _INDEX, "\n\n".join(page))
    headline = next(sections[name] for name in ("table_5_2", "table_set1", *sections) if name in sections)
    say("\n\n".join([headline, " ".join(notes), f"Tables and figures: {out / _INDEX}"]))
    return results


def _tables(results: Results, data: Dataset | None, by: Sequence[str]) -> Iterator[_Table]:
    if len(results.directions):
        table = results.directions.groupby(["method", "split"], sort=False, as_index=False)[
            ["n", "error_deg", "error_sd_deg"]
        ].mean()
        table = table.astype({"n": int}).round(2)
        yield _Table(
            "table_direction", "Gaze direction: the mean angle to the truth, and its SD over faces", table, table
        )
    if len(results.confusion):
        table = zone_scores(results.confusion, ["method", "split"])
        yield _Table("table_zone", "Gaze zone: the share that is right", table, table)
    if results.metrics.empty:
        agreement = results.pog_agreement.round(1)
        yield _Table("pog_agreement", "Agreement with PoG: with no labels, these are not errors", agreement, agreement)
        return
    for split, (name, _, title) in _SPLITS.items():
        if split in set(results.metrics["split"]):
            table = error_table(results, split)
            yield _Table(name, f"{title} ({table['n'].iloc[0]:,} faces)", table, wide_table(table))
    comparison = comparison_table(results)
    yield _Table("table_5_3", "Table 5.3: each method's final model", comparison, comparison_text(comparison))
    breakdowns = {name: results.breakdown[results.breakdown["by"] == name] for name in ("driver", "region")}
    for column in by:
        assert data is not None
        breakdowns[column] = errors_by_column(results, data, column if column in data.manifest else column_name(column))
    for name, breakdown in breakdowns.items():
        table = mean_over_seeds(breakdown, name if name not in ("split", "n") else "group")
        shown = "unseen" if "unseen" in set(table["split"]) else table["split"].iloc[0]
        text = table[table["split"] == shown].drop(columns="split")
        yield _Table(f"error_by_{safe_name(name)}", f"MAE by {name}, on the split {shown}", table, text)


def _figures(results: Results, data: Dataset | None) -> dict[str, Figure]:
    figures = {"figure_5_1a": loss_by_epoch(results), "figure_5_1b": loss_by_iteration(results)}
    for split, (_, name, _) in _SPLITS.items():
        if split in set(results.metrics["split"]):
            figures[name] = mae_by_iteration(results, split)
    for method, counts in results.confusion.groupby("method", sort=False):
        split = next(each for each in ("unseen", "set1", "set2", "set3") if each in set(counts["split"]))
        title = f"{method}, on the split {split}" + (" (synthetic data)" if results.synthetic else "")
        figures[f"confusion_{safe_name(column_name(method))}"] = confusion_figure(
            counts[counts["split"] == split], title
        )
    if data is not None and (qualitative := qualitative_figure(results, data)):
        figures["figure_5_3"] = qualitative
    return figures


def _open_dataset(results: Results, named: PathLike | None, needed: bool) -> Dataset | None:
    record = results.runs[0][1].record()
    folder = Path(named or record["data"]["folder"])
    data = Dataset.open(folder) if named or (folder / MANIFEST).is_file() else None
    if data is not None and data.data_hash == record["data_hash"]:
        return data
    if named or needed:
        raise UserError(f"{folder} does not hold the data that these runs were trained on. Name it with --dataset.")
    return None


def _remove_earlier_report(out: Path) -> None:
    """Its files might pass for this report's. Only those that it listed are removed."""
    if (out / _INDEX).exists():
        listing = (out / _INDEX).read_text(encoding="utf-8").rpartition(_LISTED)[2]
        for path in out.iterdir():
            if path.stem in listing.split() and path.suffix in (".csv", ".md", ".png", ".pdf"):
                path.unlink()
