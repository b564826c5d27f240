"""The page of the MTGLS paper's tables and figures."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from dgaze_st.core.console import say
from dgaze_st.core.files import write_page
from dgaze_st.core.folders import claim_folder
from dgaze_st.core.plots import save_figure
from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.evaluation.report import report
from dgaze_st.evaluation.tables import markdown
from dgaze_st.methods.mtgls.figures import calibration_figure
from dgaze_st.methods.mtgls.study import Study

_INDEX = "mtgls.md"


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
    comparison, probes, folds = study.comparison()
    for runs in folds:
        report(runs, runs[0].folder.with_name("report"))
    tables = {"comparison": ("Tables 1 and 3: probe, fine-tuning and k-NN", comparison)}
    figures = {"figure_4_features": probes[0].embedding(), "figure_4_arrows": probes[0].arrows()}
    if len(curve := pd.concat(each.calibration() for each in probes)):
        means = curve.pivot_table("error", "samples", "setting", sort=False).round(2).reset_index()
        tables["calibration"] = (f"Figure 3: error in {probes[0].unit} by calibration samples", means)
        figures["figure_3"] = calibration_figure(curve, probes[0].unit)
    return tables, figures
