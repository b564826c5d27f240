"""When memory is freed: by Python's garbage collector, and by glibc, on the systems that have it."""

import ctypes
import gc
import platform
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3


def keep_freed_memory() -> None:
    """Else up to 40% of a training step goes to page faults. Call it before TensorFlow loads."""
    _set_megabytes({_TRIM_THRESHOLD: 256, _TOP_PAD: 64, _MMAP_THRESHOLD: 32})


@contextmanager
def returning_large_arrays() -> Iterator[None]:
    """For the tables of a long trip, whose freed columns would else stay in the process's memory."""
    _set_megabytes({_TRIM_THRESHOLD: 16, _TOP_PAD: 1, _MMAP_THRESHOLD: 3})
    try:
        yield
    finally:
        keep_freed_memory()


@contextmanager
def lasting_objects() -> Iterator[None]:
    """For a large import. Else the collector searches all its objects again and again, then and later."""
    collecting = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if collecting:
            gc.enable()


def _set_megabytes(options: dict[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, megabytes in options.items():
            libc.mallopt(option, megabytes << 20)
        libc.malloc_trim(0)
