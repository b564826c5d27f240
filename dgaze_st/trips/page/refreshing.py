"""Keeping a folder's tables and reports up to date with the page's labels."""

import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dgaze_st.core.console import say
from dgaze_st.core.workers import Workers
from dgaze_st.trips.analysis import analyse
from dgaze_st.trips.folder import Analysis
from dgaze_st.trips.zone_labels import labels_are_newer

_PAUSE_S = 3


@contextmanager
def refreshing(folder: Path) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each edit. The results are written again at every pause, and at the end.

    While the page is open that happens in a process of its own, so that no answer waits for a figure.
    """
    stale, stirred, closing = (threading.Event() for _ in range(3))

    def on_change() -> None:
        stale.set()
        stirred.set()

    def watch() -> None:
        while stirred.wait() and not closing.is_set():
            stirred.clear()
            if not closing.wait(_PAUSE_S) and not stirred.is_set():
                stale.clear()
                command = [sys.executable, "-m", __name__, str(folder)]
                if subprocess.run(command, capture_output=True, start_new_session=True).returncode:
                    stale.set()  # It is tried again at the end, where a reason can be shown.

    if labels_are_newer(folder):
        on_change()
    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield on_change
    finally:
        closing.set()
        stirred.set()
    thread.join()
    if stale.is_set():
        say("Writing the tables and the report.")
        _write_results(folder)


def _write_results(folder: Path) -> None:
    analyse(Analysis.open(folder), Workers(1))


if __name__ == "__main__":
    _write_results(Path(sys.argv[1]))
