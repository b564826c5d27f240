"""Spreading work over threads, this machine's cores or a Dask cluster. Results never depend on which."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from queue import SimpleQueue

import loky
import psutil

from dgaze_st.core.console import NO_BARS
from dgaze_st.core.errors import UserError, check_count
from dgaze_st.core.limits import memory_limit_bytes

WORKER_BYTES, NETWORK_WORKER_BYTES = 1e9, 4e9
"""The memory to allow for a worker, without a network and with one."""
_WORTH_A_PROCESS_S = 2.5
"""Work that another process must find left for it. It takes over a second to start."""
_CONNECT_S = 20
_MOST_THREADS = 16


@dataclass(frozen=True)
class Workers:
    count: int | None = None
    """Local processes, this one among them. By default, as many as the cores, the memory and the work justify."""
    scheduler: str | None = None
    """A Dask scheduler's address. Its workers must see the same files at the same paths."""

    def __post_init__(self) -> None:
        if self.count is not None:
            check_count("--workers", self.count)

    def run[T, R](
        self,
        work: Callable[[T], R],
        items: Sequence[T],
        seconds: Sequence[float],
        bytes_each: float,
        in_order: bool = False,
    ) -> Iterator[tuple[int, R | UserError]]:
        """Each item's place and its result, or its error, as they finish.

        `seconds` is a guess at each one's work. The longest start first, unless they are to start `in_order`.
        """
        todo = deque(sorted(enumerate(items), key=lambda each: 0 if in_order else -seconds[each[0]]))
        for (place, _), result in self.work_off(lambda each: work(each[1]), todo, seconds, bytes_each):
            yield place, result

    def work_off[T, R](
        self, work: Callable[[T], R], todo: deque[T], seconds: Sequence[float], bytes_each: float
    ) -> Iterator[tuple[T, R | UserError]]:
        """Each item and its result, or its error, as they finish. Meanwhile the caller may add and remove items."""
        attempt = partial(_attempt, work)
        if self.scheduler and todo:
            return _on_cluster(attempt, todo, self.scheduler)
        worthwhile = 1 + (sum(seconds) - max(seconds, default=0)) / _WORTH_A_PROCESS_S
        usual = int(min(loky.cpu_count(), memory_limit_bytes() // bytes_each, worthwhile))
        if (count := min(self.count or usual, len(todo))) > 1:
            return _in_processes(attempt, todo, count - 1)
        return ((item, attempt(item)) for item in _taken_from(todo))


def _taken_from[T](todo: deque[T]) -> Iterator[T]:
    """Other threads may take from it too."""
    while True:
        try:
            item = todo.popleft()
        except IndexError:
            return
        yield item


def _attempt[T, R](work: Callable[[T], R], item: T) -> R | UserError:
    try:
        return work(item)
    except UserError as error:
        return error


def _in_processes[T, R](work: Callable[[T], R], todo: deque[T], others: int) -> Iterator[tuple[T, R]]:
    """This process works too, and so loses no time while the others start. A thread feeds each of those.

    Unlike the standard library's, loky's workers do not run the user's script again.
    """
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # They share a GPU.
    quiet = {NO_BARS: "1", "OPENBLAS_NUM_THREADS": "1"}
    pool = loky.ProcessPoolExecutor(others, initializer=_end_with, initargs=(os.getpid(),), env=quiet)
    threads, feeding = ThreadPoolExecutor(others), 0
    news: SimpleQueue[tuple[T, R] | Future[None]] = SimpleQueue()

    def feed(first: T) -> None:
        for item in chain([first], _taken_from(todo)):
            news.put((item, pool.submit(work, item).result()))

    try:
        while todo or feeding:
            if news.empty() and (own := list(islice(_taken_from(todo), 1))):
                for item in islice(_taken_from(todo), others - feeding):
                    threads.submit(feed, item).add_done_callback(news.put)
                    feeding += 1
                yield own[0], work(own[0])
            elif isinstance(latest := news.get(), Future):  # That thread has found no more to do, or has failed.
                feeding -= 1
                latest.result()
            else:
                yield latest
    except BrokenExecutor as error:
        raise UserError(
            "A worker was killed, perhaps for lack of memory. Finished work is kept: run the same command again, "
            "with fewer --workers."
        ) from error
    finally:
        todo.clear()
        pool.shutdown(kill_workers=True)
        threads.shutdown(wait=False)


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


def _on_cluster[T, R](work: Callable[[T], R], todo: deque[T], address: str) -> Iterator[tuple[T, R | UserError]]:
    """Dask gives a dead worker's item to another, and gives up on one that kills several."""
    try:
        import distributed
    except ImportError as error:
        raise UserError("--scheduler needs an extra. In the project's folder: pip install '.[cluster]'") from error
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        sent: dict[distributed.Future, T] = {}
        finished = distributed.as_completed(loop=client.loop)
        while todo or sent:
            try:
                room = 2 * max(sum(client.nthreads().values()), 1) - len(sent)
                for item in islice(_taken_from(todo), max(room, 0)):
                    sent[future := client.submit(partial(work, item), pure=False)] = item
                    finished.add(future)
                item = sent.pop(future := next(finished))
                result: R | UserError = future.result()
            except distributed.KilledWorker:
                result = UserError("It ended each worker that tried it, perhaps for lack of memory.")
            except (distributed.client.FutureCancelledError, distributed.comm.CommClosedError) as error:
                raise UserError(
                    f"The scheduler at {address} was lost. Finished work is kept: run this again."
                ) from error
            yield item, result


def prefetch[T](items: Iterable[T], at_once: int) -> Generator[T]:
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
