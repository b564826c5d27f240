"""What the speed benchmarks share."""

import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil


class Row(NamedTuple):
    work: str
    ours: str
    beside: str = ""
    theirs: str = ""
    ratio: str = ""

    @classmethod
    def of_rates(cls, work: str, ours: float, beside: str, theirs: float, unit: str) -> Row:
        return cls(work, f"{ours:,.1f} {unit}/s", beside, f"{theirs:,.1f} {unit}/s", f"{ours / theirs:.1f}x")


class Finished(NamedTuple):
    seconds: float
    peak_gb: float
    last_line: str


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def run(*arguments: object, python: object = sys.executable) -> Finished:
    """A Python process from start to end. The peak is of its own memory, without its workers'."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(list(map(str, (python, *arguments))), stdout=subprocess.PIPE, text=True) as child:
        while True:
            try:
                output = child.communicate(timeout=0.05)[0]
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, psutil.Process(child.pid).memory_info().rss)
    if child.returncode:
        sys.exit(f"{arguments} failed.")
    return Finished(time.perf_counter() - start, peak / 1e9, output.strip().rpartition("\n")[2])


def command(*arguments: object) -> Finished:
    return run("-m", "dgaze_st", *arguments)
