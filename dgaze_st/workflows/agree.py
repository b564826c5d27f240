"""`agree`: how well a folder's glances agree with a person's coding."""

import re
from pathlib import Path

import pandas as pd

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError
from dgaze_st.core.files import PathLike, read_versioned_json, safe_name, write_record
from dgaze_st.core.folders import claim_folder, publish, staging_folder
from dgaze_st.core.plots import save_figure
from dgaze_st.core.studies import describe_place
from dgaze_st.core.tables import spreadsheet_safe, write_table
from dgaze_st.dataset.codings import read_coding
from dgaze_st.trips.agreement import (
    Comparison,
    agreement_table,
    compare_study,
    confusion_matrix,
    doubts,
    read_coded_frames,
    zones_table,
)
from dgaze_st.trips.agreement_figure import agreement_figure
from dgaze_st.trips.elan import keep_edited_eafs, write_eaf
from dgaze_st.trips.folder import Analysis
from dgaze_st.trips.report import REPORT, render_page
from dgaze_st.trips.zone_labels import labels_are_newer

_RECORD = "agree.json"
_FORMAT_VERSION = 1
_AGREEMENT = "agreement.csv"


def agree(folder: PathLike, coding: PathLike, out: PathLike, *, uncoded: str | None = None) -> pd.DataFrame:
    """Compare the glances that `apply` found with a person's coding, and write tables, a figure and a report.

    Args:
        folder: An output folder of `apply`. The frames that were given to it as labels are left out of the score.
        coding: A table of zones, BORIS's aggregated events, or ELAN's tab-delimited export or `.eaf`.
        out: The folder to write: new, empty, or this comparison's own.
        uncoded: The zone of all time that the person left uncoded. By default, that time is left out.

    Returns:
        Cohen's `kappa` and the other scores: a row for all trips together, and then one for each.
    """
    analysis, coding, out = Analysis.open(folder), Path(coding), Path(out)
    theirs = read_coding(coding, [trip.name for trip in analysis.all_trips])
    ours = {
        trip.name: read_coded_frames(place / "frames.csv")
        for trip, place in zip(analysis.trips, analysis.folders, strict=True)
        if (theirs["trip"] == trip.name).any()
    }
    found = compare_study(ours, theirs, analysis.thresholds, uncoded) if ours else None
    if found is None or found.frames.empty:
        raise UserError(f"{coding} gives no zone to any frame of {folder}.")
    if found.scored.empty:
        raise UserError(f"All that {coding} codes was given to apply as labels, so nothing is left to check.")
    notes = [*doubts(found), *(f"{name} has no results." for name in analysis.errors if name in set(theirs["trip"]))]
    if labels_are_newer(analysis.folder):
        notes.append(f"The labels in {folder} are newer than its results. Run apply again to include them.")
    agreement = agreement_table(found)
    with claim_folder(out, _RECORD), staging_folder(out) as staging:
        _start_record(out, analysis.folder, coding)
        headline = _write_results(staging, found, agreement, notes)
        for trip in (trip for trip in analysis.trips if trip.name in ours):
            write_eaf(staging / f"{safe_name(trip.name)}.eaf", trip, found.tiers[trip.name])
        keep_edited_eafs(staging, out)
        publish(staging, out, _AGREEMENT)
    say("\n".join([headline, *notes, f"Report: {out / REPORT}"]))
    return agreement


def _start_record(out: Path, results: Path, coding: Path) -> None:
    """The same results may be compared again. The comparison of another study is not replaced."""
    place = describe_place(results, out)
    if (out / _AGREEMENT).exists():
        stored = read_versioned_json(out / _RECORD, _FORMAT_VERSION)["results"]
        if not any(stored[way] == place[way] for way in place):
            raise UserError(f"{out} holds the comparison of another folder, {stored['path']}. Choose another --out.")
    write_record(out / _RECORD, _FORMAT_VERSION, {"results": place, "coding": describe_place(coding, out)})


def _write_results(folder: Path, found: Comparison, agreement: pd.DataFrame, notes: list[str]) -> str:
    whole, zones = agreement.iloc[0], zones_table(found)
    tables = {
        "agreement": agreement,
        "zones": zones,
        "confusion": confusion_matrix(found).reset_index(allow_duplicates=True),
        "matched_glances": found.glances,
        "measures": found.measures,
    }
    for name, table in tables.items():
        write_table(folder / f"{name}.csv", spreadsheet_safe(table.round(4)))
    headline = f"Kappa {whole.kappa:.2f}; {whole.share_right:.1%} of {whole.frames:,} frames agree."
    if len(found.glances):
        headline += (
            f" Glances: {whole.glances_matched} matched, {whole.glances_missed} missed, "
            f"{whole.glances_invented} invented."
        )
    figure = agreement_figure(found, whole.kappa)
    save_figure(figure, folder / "agreement")
    render_page(
        folder / REPORT,
        "agreement.html",
        title="Agreement with a person's coding",
        headline=headline,
        notes=notes,
        figure=figure,
        **{name: _titled(tables[name]) for name in ("agreement", "zones", "measures")},
    )
    return headline


def _titled(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns="kappa_where_known", errors="ignore").rename(
        columns=lambda name: (
            re.sub("_s$", " (s)", name).removeprefix("glances_").replace("_", " ").replace("dgaze st", "dgaze_st")
        )
    )
