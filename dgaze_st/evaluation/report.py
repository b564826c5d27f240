"""`report`: the thesis's tables and figures, from the runs' CSV files."""

from collections.abc import Sequence
from pathlib import Path

from dgaze_st.core.console import say
from dgaze_st.core.files import PathLike, claim_folder, write_text
from dgaze_st.evaluation.figures import loss_by_epoch, loss_by_iteration, mae_by_iteration, save_figure
from dgaze_st.evaluation.results import Results
from dgaze_st.evaluation.tables import error_table, markdown, wide_table, write_tables

_INDEX = "report.md"
_SPLITS = {
    "set3": ("table_5_1", "figure_5_2a", "Table 5.1: Set 3, the thesis's test set, which was used in training"),
    "unseen": ("table_5_2", "figure_5_2b", "Table 5.2: unseen drivers"),
    "set1": ("table_set1", "figure_set1", "Set 1: known drivers, against truth that training never saw"),
    "set2": ("table_set2", "figure_set2", "Set 2: known drivers, against truth that training never saw"),
}
_KEY = (
    "Pixels. MAE is the mean over x and y; equation 4.3 is their sum; ± is the standard deviation over seeds. "
    "Published figures are the thesis's best iteration on DGAZE at 50 epochs, and were not measured here."
)


def report(runs: Sequence[PathLike], out: PathLike) -> Results:
    """Write every table and figure that the runs allow to `out`, with `report.md`, which shows them all."""
    out, results = Path(out), Results.load(runs)
    data = "SYNTHETIC data (drawn drivers, not DGAZE)" if results.synthetic else f"the data set `{results.data_name}`"
    notes = [f"Measured on {data}."]
    if "unseen" not in set(results.metrics["split"]):
        notes.append("No new person was tested: the data has no labelled unseen driver.")
    figures = {"figure_5_1a": loss_by_epoch(results), "figure_5_1b": loss_by_iteration(results)}
    sections = []
    with claim_folder(out, _INDEX):
        write_text(out / _INDEX, "This report is unfinished. Run it again.\n")
        for split, (table_name, figure_name, title) in _SPLITS.items():
            for name in (f"{table_name}.csv", f"{table_name}.md", f"{figure_name}.png", f"{figure_name}.pdf"):
                (out / name).unlink(missing_ok=True)  # Another run's, which this report might not replace.
            if split in set(results.metrics["split"]):
                table = error_table(results, split)
                sections.append(f"## {title} ({table['n'].iloc[0]:,} faces)\n\n{markdown(wide_table(table))}")
                write_tables(out / table_name, table, f"{sections[-1]}\n\n{notes[0]} {_KEY}\n")
                figures[figure_name] = mae_by_iteration(results, split)
        if not results.pog_agreement.empty:
            agreement = markdown(results.pog_agreement.round(1))
            sections.append(f"## Agreement with PoG: the data has no labels, so these are not errors\n\n{agreement}")
        for name, figure in figures.items():
            save_figure(figure, out / name)
        pictures = [f"![{name}]({name}.png)" for name in figures]
        write_text(
            out / _INDEX, "\n\n".join(["# Results", " ".join(notes), _KEY, *sections, "## Figures", *pictures]) + "\n"
        )
    say("\n\n".join([*sections[:2], " ".join(notes), f"Tables and figures: {out / _INDEX}"]))
    return results
