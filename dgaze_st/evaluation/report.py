"""`report`: what the runs show, with the thesis's tables and figures, from the runs' CSV files."""

import os
import re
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
from dgaze_st.core.headers import column_name
from dgaze_st.core.plots import save_figure
from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.evaluation.comparison import (
    FEWEST_DRIVERS,
    comparison_table,
    comparison_text,
    errors_by_column,
    mean_over_seeds,
)
from dgaze_st.evaluation.conclusions import conclusions
from dgaze_st.evaluation.errors import zone_scores
from dgaze_st.evaluation.figures import confusion_figure, loss_by_epoch, loss_by_iteration, mae_by_iteration
from dgaze_st.evaluation.qualitative import qualitative_figure
from dgaze_st.evaluation.results import Results, fairest_split
from dgaze_st.evaluation.tables import (
    PUBLISHED,
    coverage_table,
    error_table,
    fit_table,
    latex,
    markdown,
    markdown_text,
    wide_table,
)

_INDEX = "report.md"
_SPLITS = {
    "unseen": ("5_2", "5_2b", "the unseen drivers"),
    "set3": ("5_1", "5_2a", "Set 3, the thesis's test set, which was used in training"),
    "set1": ("set1", "set1", "Set 1: known drivers, against truth that training never saw"),
    "set2": ("set2", "set2", "Set 2: known drivers, against truth that training never saw"),
}
"""The number of each split's table and of its figure, and what it is."""
_UNITS = "In pixels. MAE is the mean over x and y, and equation 4.3 their sum; ± is the standard deviation over seeds."
_PUBLISHED = (
    " Published figures are on DGAZE, and were not measured here; the thesis's own are the best of ten iterations."
)
_LISTED = "<!-- files: "


@dataclass(frozen=True, eq=False)
class Report:
    """What `report` found. Tables and figures go by their files' names. In a notebook it shows its conclusions."""

    conclusions: list[str]
    tables: dict[str, pd.DataFrame]
    """As the page shows them. `numbers` has the same as in the CSV files."""
    numbers: dict[str, pd.DataFrame]
    figures: dict[str, Figure]
    captions: dict[str, str]

    def _repr_markdown_(self) -> str:
        return "\n".join(f"- {markdown_text(sentence)}" for sentence in self.conclusions)


def report(
    runs: PathLike | Sequence[PathLike],
    out: PathLike | None = None,
    by: str | Sequence[str] = (),
    dataset: PathLike | None = None,
    format: str = "markdown",
) -> Report:
    """Conclusions, tables and figures from one run or several. With `out`, they are also written there.

    Figure 5.3 and the errors `by` a column need the data set. It is looked for where it was, unless it is named.
    The `format` "latex" adds a .tex file for each table.
    """
    if format not in ("markdown", "latex"):
        raise UserError(f"--format must be markdown or latex, not {format!r}.")
    results = Results.load([runs] if isinstance(runs, str | os.PathLike) else runs)
    data = _open_dataset(results, dataset, needed=bool(by))
    tables = list(_tables(results, data, [by] if isinstance(by, str) else by))
    figures = list(_figures(results, data))
    found = Report(
        [*_origin(results), *conclusions(results)],
        {name: text for name, _, _, text in tables},
        {name: numbers for name, _, numbers, _ in tables},
        {name: figure for name, _, figure in figures},
        dict(each[:2] for each in tables) | dict(each[:2] for each in figures),
    )
    if out is not None:
        missing = [] if data else ["Figure 5.3 needs the data set, which has moved or changed: name it with --dataset."]
        _write(found, Path(out), format == "latex", missing)
        name, table = next(iter(found.tables.items()))
        say("\n\n".join([markdown(table), found.captions[name], "\n".join(found.conclusions)]))
        say(f"\nTables and figures: {Path(out) / _INDEX}")
    return found


def _write(found: Report, out: Path, with_latex: bool, notes: list[str]) -> None:
    captions = {name: markdown_text(caption) for name, caption in found.captions.items()}
    tables = {name: f"{captions[name]}\n\n{markdown(table)}" for name, table in found.tables.items()}
    pictures = {name: f"![{name}]({name}.png)\n\n{captions[name]}" for name in found.figures}
    leading = [name for name in pictures if name.startswith("figure_5_2")]
    listing, origin = f"{_LISTED}{' '.join(found.captions)} -->", found.conclusions[0]
    with claim_folder(out, _INDEX):
        _remove_earlier_report(out)
        write_page(out / _INDEX, f"This report is unfinished. Run it again.\n{listing}")
        for name, numbers in found.numbers.items():
            write_table(out / f"{name}.csv", spreadsheet_safe(numbers))
            write_text(out / f"{name}.md", f"{tables[name]}\n\n{markdown_text(origin)}\n")
            if with_latex:
                caption = f"{re.sub(r'^Table [0-9.]+ ', '', found.captions[name])} {origin}"  # LaTeX numbers it.
                write_text(out / f"{name}.tex", latex(found.tables[name], caption, name))
        for name, figure in found.figures.items():
            save_figure(figure, out / name)
        page = ["# Results", found._repr_markdown_(), *map(pictures.pop, leading), "## Tables", *tables.values()]
        write_page(out / _INDEX, "\n\n".join([*page, "## More figures", *pictures.values(), *notes, listing]))


def _origin(results: Results) -> Iterator[str]:
    data = "SYNTHETIC data (drawn drivers, not DGAZE)" if results.synthetic else f"the data set {results.data_name}"
    yield f"Measured on {data}."
    scored = (results.metrics, results.directions, results.confusion)
    if not any("unseen" in set(each.get("split", ())) for each in scored):
        yield "No new person was tested: the data has no labelled unseen driver."


def _tables(
    results: Results, data: Dataset | None, by: Sequence[str]
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    """Each one's name, caption, numbers, and the same as the page shows them. The first is the headline."""
    for split, (number, _, what) in _SPLITS.items():
        if split in set(results.metrics["split"]):
            table = error_table(results, split)
            caption = (
                f"{_numbered('Table', number)}The error of each iteration on {what} ({table['n'].iloc[0]:,} faces). "
            )
            yield (
                f"table_{number}",
                caption + _UNITS + _PUBLISHED * bool(table[PUBLISHED].notna().any()),
                table,
                wide_table(table),
            )
    if len(results.directions):
        columns = ["n", "error_deg", "error_sd_deg"]
        table = results.directions.groupby(["method", "split"], sort=False, as_index=False)[columns].mean()
        table = table.astype({"n": int}).round(2)
        yield "table_direction", "Gaze direction: the mean angle to the truth, and its SD over faces.", table, table
    if len(results.confusion):
        table = zone_scores(results.confusion, ["method", "split"])
        yield "table_zone", "Gaze zone: the share that is right.", table, table
    if results.metrics.empty:
        table = results.pog_agreement.round(1)
        yield "pog_agreement", "Agreement with PoG, in pixels. With no labels, these are not errors.", table, table
    else:
        table = comparison_table(results)
        caption = (
            f"Table 5.3. Each method's final model. {_UNITS} An interval comes from resampling the unseen drivers, "
            f"and needs {FEWEST_DRIVERS} of them."
        )
        yield (
            "table_5_3",
            caption + _PUBLISHED * bool(table.filter(like="published").notna().any(axis=None)),
            table,
            comparison_text(table),
        )
    caption = (
        "How closely each model fits the labels that it trained on. A slope of 1 follows their whole range; a lower "
        "one pulls points towards the middle, which is a sign of too little training, or of noisy labels. "
        "A shift is the points' mean less the labels'. In self-training, both add up from one iteration to the next."
    )
    headings = [
        "Method",
        "Iteration",
        "Labels",
        "MAE to its labels (px)",
        "Slope in x",
        "Slope in y",
        "Shift in x (px)",
        "Shift in y (px)",
    ]
    yield "table_fit", caption, (table := fit_table(results)), table.set_axis(headings, axis=1)
    if len(table := coverage_table(results)):
        yield "table_coverage", "The share of true points inside the final model's 90% error radius.", table, table
    if not results.metrics.empty:
        yield from _breakdowns(results, data, by)


def _breakdowns(
    results: Results, data: Dataset | None, by: Sequence[str]
) -> Iterator[tuple[str, str, pd.DataFrame, pd.DataFrame]]:
    breakdowns = {name: results.breakdown[results.breakdown["by"] == name] for name in ("driver", "region")}
    for column in by:
        assert data is not None
        breakdowns[column] = errors_by_column(results, data, column if column in data.manifest else column_name(column))
    for name, breakdown in breakdowns.items():
        table, split = (
            mean_over_seeds(breakdown, name if name not in ("split", "n") else "group"),
            results.headline_split,
        )
        caption = f"The final models' MAE in pixels by {name}, on {_SPLITS[str(split)][2]}."
        yield f"error_by_{safe_name(name)}", caption, table, table[table["split"] == split].drop(columns="split")


def _figures(results: Results, data: Dataset | None) -> Iterator[tuple[str, str, Figure]]:
    """Each one's name, caption and figure."""
    for split, (_, number, what) in _SPLITS.items():
        if split in set(results.metrics["split"]):
            yield (
                f"figure_{number}",
                f"{_numbered('Figure', number)}The MAE of each iteration on {what}.",
                mae_by_iteration(results, split),
            )
    caption = "Figure 5.1a. The training loss by epoch, in the fourth iteration, or in a method's last if it has fewer."
    yield "figure_5_1a", caption, loss_by_epoch(results)
    caption = (
        "Figure 5.1b. The training loss at each iteration's end. It includes the rows' weights, so WS-GP's is low."
    )
    yield "figure_5_1b", caption, loss_by_iteration(results)
    for method, counts in results.confusion.groupby("method", sort=False):
        fairest = fairest_split(counts)
        title = f"{method}, on the split {fairest}" + (" (synthetic data)" if results.synthetic else "")
        figure = confusion_figure(counts[counts["split"] == fairest], title)
        yield f"confusion_{safe_name(column_name(method))}", f"True and predicted zones: {title}.", figure
    if data is not None and (qualitative := qualitative_figure(results, data)):
        caption = "Figure 5.3. Each method's point for some faces, chosen for varied targets and not by their errors."
        yield "figure_5_3", caption, qualitative


def _numbered(kind: str, number: str) -> str:
    return f"{kind} {number.replace('_', '.')}. " if number[0].isdigit() else ""


def _open_dataset(results: Results, named: PathLike | None, needed: bool) -> Dataset | None:
    record = results.runs[0][1].record()
    folder = Path(named or record["data"]["folder"])
    data = Dataset.open(folder) if named or (folder / MANIFEST).is_file() else None
    if data is not None and data.matches(record["data_hash"]):
        return data
    if named or needed:
        raise UserError(f"{folder} does not hold the data that these runs were trained on. Name it with --dataset.")
    return None


def _remove_earlier_report(out: Path) -> None:
    """Its files might pass for this report's. Only those that it listed are removed."""
    if (out / _INDEX).exists():
        listing = (out / _INDEX).read_text(encoding="utf-8").rpartition(_LISTED)[2]
        for path in out.iterdir():
            if path.stem in listing.split() and path.suffix in (".csv", ".md", ".tex", ".png", ".pdf"):
                path.unlink()
