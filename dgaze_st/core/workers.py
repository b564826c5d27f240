"""Spreading work over threads, this machine's cores or a Dask cluster. Results never depend on which."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import TypeVar

import loky
import psutil

from dgaze_st.core.console import NO_BARS
from dgaze_st.core.errors import UserError, check_count
from dgaze_st.core.limits import memory_limit_bytes

T = TypeVar("T")
R = TypeVar("R")
WORKER_BYTES, NETWORK_WORKER_BYTES = 1e9, 4e9
"""The memory to allow for a worker, without a network and with one."""
_WORTH_PROCESSES_S = 3.0
"""A process takes about two seconds to start."""
_CONNECT_S = 20
_MOST_THREADS = 16


@dataclass(frozen=True)
class Workers:
    count: int | None = None
    """Local processes. By default, as many as the cores, the memory and the amount of work justify."""
    scheduler: str | None = None
    """A Dask scheduler's address. Its workers must see the same files at the same paths."""

    def __post_init__(self) -> None:
        if self.count is not None:
            check_count("--workers", self.count)

    def run(
        self, work: Callable[[T], R], items: Sequence[T], seconds: Sequence[float], bytes_each: float
    ) -> Iterator[tuple[int, R | UserError]]:
        """Each item's place and its result, or its error, as they finish. `seconds` is a guess at each one's work."""
        attempt = partial(_attempt, work)
        longest_first = dict(sorted(enumerate(items), key=lambda each: -seconds[each[0]]))
        if self.scheduler:
            return _on_cluster(attempt, longest_first, self.scheduler)
        usual = min(loky.cpu_count(), int(memory_limit_bytes() // bytes_each))
        worthwhile = sum(seconds) - max(seconds, default=0) > _WORTH_PROCESSES_S
        if (count := min(self.count or (usual if worthwhile else 1), len(items))) > 1:
            return _in_processes(attempt, longest_first, count)
        return enumerate(map(attempt, items))


def _attempt(work: Callable[[T], R], item: T) -> R | UserError:
    try:
        return work(item)
    except UserError as error:
        return error


def _in_processes(work: Callable[[T], R], items: dict[int, T], count: int) -> Iterator[tuple[int, R]]:
    """Unlike the standard library's, loky's workers do not run the user's script again."""
    quiet = {NO_BARS: "1", "TF_FORCE_GPU_ALLOW_GROWTH": "true", "OPENBLAS_NUM_THREADS": "1"}
    pool = loky.ProcessPoolExecutor(count, initializer=_end_with, initargs=(os.getpid(),), env=quiet)
    try:
        futures = {pool.submit(work, item): place for place, item in items.items()}
        for future in as_completed(futures):
            yield futures.pop(future), future.result()
    except BrokenExecutor as error:
        raise UserError(
            "A worker was killed, perhaps for lack of memory. Finished clips are kept: run the same command again, "
            "with fewer --workers."
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _end_with(parent_id: int) -> None:
    """A worker that outlived a killed command would go on writing into its folder."""
    parent = psutil.Process(parent_id)

    def watch() -> None:
        try:
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(work: Callable[[T], R], items: dict[int, T], address: str) -> Iterator[tuple[int, R | UserError]]:
    """Dask gives a dead worker's clip to another, and gives up on a clip that kills several."""
    try:
        import distributed
    except ImportError as error:
        raise UserError("--scheduler needs an extra. In the project's folder: pip install '.[cluster]'") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        places = {client.submit(partial(work, item), pure=False): place for place, item in items.items()}
        for future in distributed.as_completed(places, loop=client.loop):
            try:
                yield places[future], future.result()
            except distributed.KilledWorker:
                yield places[future], UserError("It ended each worker that tried it, perhaps for lack of memory.")
            except distributed.client.FutureCancelledError as error:
                raise UserError(
                    f"The scheduler at {address} was lost. Finished clips are kept: run this again."
                ) from error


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
    threads = min(loky.cpu_count(), _MOST_THREADS)
    return threads, ThreadPoolExecutor(threads)
