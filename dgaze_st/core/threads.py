"""Keeping a second core busy. Decoders, OpenCV and TensorFlow all let go of Python's lock while they work."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import TypeVar

from loky import cpu_count

T = TypeVar("T")
_MOST_THREADS = 16


def prefetch(items: Iterable[T], at_once: int) -> Generator[T, None, None]:
    """The same items, made on another thread while the caller works on those before."""
    source = iter(items)
    with ThreadPoolExecutor(1) as thread:
        coming: deque[Future[list[T]]] = deque()
        try:
            while True:
                while len(coming) < 2:
                    coming.append(thread.submit(list, islice(source, at_once)))
                if not (ready := coming.popleft().result()):
                    return
                yield from ready
        finally:
            thread.shutdown(cancel_futures=True)


def on_all_cores(work: Callable[[int], object], count: int) -> None:
    """Call `work` with each number below `count`, in no fixed order."""
    threads, pool = _pool()

    def share(first: int) -> None:
        for number in range(first, count, threads):
            work(number)

    list(pool.map(share, range(threads)))


@cache
def _pool() -> tuple[int, ThreadPoolExecutor]:
    threads = min(cpu_count(), _MOST_THREADS)
    return threads, ThreadPoolExecutor(threads)
