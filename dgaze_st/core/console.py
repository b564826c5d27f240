"""What the terminal shows: messages and progress bars, and none of TensorFlow's start-up chatter."""

import importlib
import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

from tqdm import tqdm

from dgaze_st.core.allocator import keep_freed_memory, lasting_objects
from dgaze_st.core.errors import refuse_small_address_space

NO_BARS = "DGAZE_ST_NO_BARS"
"""An environment variable. It is set for workers, which share their terminal."""


class _Bar(tqdm):
    _lock = threading.RLock()  # tqdm's own is a semaphore, whose leak a stopped worker would complain of.


def say(message: str) -> None:
    """Print a line without tearing a progress bar."""
    _Bar.write(message)


def progress(description: str, total: int | None, unit: str, delay_s: float = 0) -> tqdm:
    """A progress bar that shows on a terminal and stays out of log files."""
    return _Bar(
        desc=description, total=total, unit=unit, delay=delay_s, disable=NO_BARS in os.environ or None, leave=False
    )


def duration_text(seconds: float) -> str:
    """A duration in the largest unit that gives at least two of it."""
    for unit, length_s in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length_s:
            return f"{seconds / length_s:.0f} {unit}"
    return f"{seconds:.0f} s"


@contextmanager
def quiet_stderr() -> Iterator[None]:
    """Some libraries write straight to the file descriptor, before any log level applies."""
    original = os.dup(2)
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 2)
    try:
        yield
    finally:
        os.dup2(original, 2)
        os.close(original)
        os.close(quiet)


@cache
def load_keras() -> ModuleType:
    """Import Keras, without TensorFlow's start-up messages."""
    refuse_small_address_space(2.8, "TensorFlow")
    keep_freed_memory()
    with quiet_stderr(), lasting_objects():
        keras = importlib.import_module("keras")
        keras.ops.zeros(1)  # The first operation looks for a GPU, aloud.
    logging.getLogger("tensorflow").setLevel(logging.ERROR)  # It mistakes each round's new network for waste.
    return keras
