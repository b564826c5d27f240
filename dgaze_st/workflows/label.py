"""`label`: the labelling page for a folder of `apply`, or its suggestions as a table."""

import os
import sys
import webbrowser
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from dgaze_st.core.console import say
from dgaze_st.core.errors import UserError, check_count
from dgaze_st.core.files import PathLike
from dgaze_st.core.tables import ZONE
from dgaze_st.core.user_tables import has_column
from dgaze_st.dataset.codings import COLUMNS, read_coding, read_own_coding
from dgaze_st.trips.folder import Analysis
from dgaze_st.trips.page.refreshing import refreshing
from dgaze_st.trips.page.server import serve
from dgaze_st.trips.page.session import Session
from dgaze_st.trips.report import REPORT
from dgaze_st.trips.results import MeasuredTrip
from dgaze_st.trips.suggestions import MOST_SUGGESTIONS, advice, suggest
from dgaze_st.trips.trip import measure_trip
from dgaze_st.trips.zone_cues import Features, study_features, trip_cues
from dgaze_st.trips.zone_labels import PAGE_LABELS, gather_labels, with_page_labels, write_labels
from dgaze_st.trips.zones import label_study

SUGGESTIONS = "suggestions.csv"


def label(folder: PathLike, *, port: int = 0, browser: bool = True) -> None:
    """Serve the labelling page on this machine until Ctrl-C. Each answer is saved to `labels.csv` in the folder.

    Args:
        folder: An output folder of `apply`. Its tables and reports follow the labels.
        port: By default, a free one.
        browser: Open the page, if there is a desktop.
    """
    check_count("--port", port, 0, 65_535)
    analysis = Analysis.open(folder)

    def announce(address: str, port: int) -> None:
        say(f"Open {address}\nFrom another computer, first run there: ssh -L {port}:127.0.0.1:{port} THIS_MACHINE")
        say(f"Answers are saved at once to {Path(folder, PAGE_LABELS)}. Press Ctrl-C to finish.")
        sys.stdout.flush()
        if browser and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
            webbrowser.open(address)

    try:
        lock = FileLock(analysis.folder / ".label.lock").acquire(timeout=0)
    except Timeout as error:
        raise UserError(f"Another 'dgaze-st label' is open on {folder}. Use its page, or end it first.") from error
    with lock, refreshing(analysis.folder) as on_change:
        serve(open_session(analysis, on_change), port, announce)
    say(f"Report: {Path(folder, REPORT)}")


def suggest_labels(folder: PathLike, count: int) -> pd.DataFrame:
    """Choose the moments that are most worth labelling next, and write them to `suggestions.csv` in the folder.

    Args:
        folder: An output folder of `apply`. The labels that it has already are taken into account.
        count: How many, over all its drivers.

    Returns:
        `trip`, `frame` and `time_s`, the most useful first. With a column `zone` it serves as `apply`'s labels.
    """
    check_count("--suggest", count, 1, MOST_SUGGESTIONS)
    analysis, path = Analysis.open(folder), Path(folder, SUGGESTIONS)
    features = _measured(analysis)[1]
    if path.is_file() and has_column(path, ZONE):
        _keep_answers(path, analysis, features)
    study = label_study(features, gather_labels(analysis.folder, analysis.all_trips))
    suggestions = suggest(study, count)
    write_labels(path, suggestions)
    for driver in dict.fromkeys(trip.driver for trip in analysis.trips):
        if (said := advice(study, driver))[1]:
            say(said[0])
    say(f"Wrote {len(suggestions)} moments to {path}. Add a column zone, and give the table to apply --labels.")
    return suggestions


def open_session(analysis: Analysis, on_change: Callable[[], None]) -> Session:
    return Session(analysis.folder, *_measured(analysis), _given(analysis), analysis.request, on_change)


def _measured(analysis: Analysis) -> tuple[list[MeasuredTrip], list[Features]]:
    places = zip(analysis.trips, analysis.folders, strict=True)
    trips = [measure_trip(trip, folder, analysis.request) for trip, folder in places]
    cues = [trip_cues(each, folder, analysis.request) for each, folder in zip(trips, analysis.folders, strict=True)]
    return trips, study_features(cues, analysis.thresholds.smoothing_s)


def _keep_answers(path: Path, analysis: Analysis, features: list[Features]) -> None:
    """A user may well answer in the table of suggestions itself, which is about to be replaced."""
    page, answers = path.with_name(PAGE_LABELS), read_coding(path, [trip.name for trip in analysis.all_trips])
    if answers[ZONE].isna().all():
        return
    earlier = [read_own_coding(page)] if page.is_file() else []
    rows = pd.concat([*earlier, answers[COLUMNS].dropna(subset=ZONE)], ignore_index=True).drop_duplicates(COLUMNS)
    label_study(features, with_page_labels(_given(analysis), rows, page))  # It refuses labels that cannot be used.
    write_labels(page, rows)
    say(f"Your answers in {path} were moved to {page}, where they go on counting.")


def _given(analysis: Analysis) -> pd.DataFrame:
    return gather_labels(analysis.folder, analysis.all_trips).query("origin != 'page'")
