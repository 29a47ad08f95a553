"""Parallel maps: on local processes or an existing Dask cluster, and on threads."""

from __future__ import annotations

from collections import deque
from concurrent.futures import BrokenExecutor, Executor, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count, islice
from typing import Callable, Iterable, Iterator, NamedTuple, Sequence, TypeVar

from mime_collect.errors import MimeError
from mime_collect.runtime.progress import progress

T = TypeVar("T")
R = TypeVar("R")
_DISK_THREADS = 4
_MIN_PARALLEL_ITEMS = 4  # starting processes takes longer than this many items usually do


class Workers(NamedTuple):
    jobs: int = 0  # local processes; 0 for one a core
    scheduler: str | None = None  # a Dask scheduler, whose workers must see the same paths

    def map(
        self, work: Callable[[T], R], items: Sequence[T], label: str, unit: str = "demo"
    ) -> Iterator[R]:
        """`work(item)` for each item, in order, with a progress bar."""
        yield from progress(self._results(work, items), label, len(items), unit)

    def _results(self, work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
        if not self.scheduler and (self.jobs == 1 or len(items) < _MIN_PARALLEL_ITEMS):
            yield from map(work, items)
            return
        with self._pool() as (pool, workers):
            try:
                yield from _in_order(pool, workers, work, items)
            except BrokenExecutor:
                raise MimeError(
                    "a worker process died, perhaps for want of memory; try --jobs 1"
                ) from None

    @contextmanager
    def _pool(self) -> Iterator[tuple[Executor, int]]:
        if self.scheduler:
            from distributed import Client

            try:
                client = Client(self.scheduler, timeout=10, set_as_default=False)
            except (OSError, ValueError) as error:
                raise MimeError(f"no Dask scheduler answers at {self.scheduler}: {error}") from None
            with client:
                yield client.get_executor(pure=False), max(sum(client.nthreads().values()), 1)
        else:
            import loky

            workers = self.jobs or loky.cpu_count()
            threads = str(max(loky.cpu_count() // workers, 1))
            limits = dict.fromkeys(
                ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), threads
            )
            # Or glibc gives each image's memory back, and the next one's has to be faulted in.
            limits.update(MALLOC_TOP_PAD_=str(2**25), MALLOC_MMAP_THRESHOLD_=str(2**24))
            # The time-out also ends workers whose parent was killed.
            with loky.ProcessPoolExecutor(workers, timeout=20, env=limits) as pool:
                yield pool, workers


LOCAL = Workers()


def on_threads(
    work: Callable[[T], R], items: Sequence[T], label: str, unit: str = "demo"
) -> list[R]:
    """For work that mostly waits for the disk. Nothing of it is still running when this ends."""
    with ThreadPoolExecutor(_DISK_THREADS) as pool:
        results = _in_order(pool, _DISK_THREADS, work, items)
        return list(progress(results, label, len(items), unit))


def prefetched(items: Iterator[T]) -> Iterator[T]:
    """The same items, none of which may be None, made a few ahead on a thread of their own."""
    with ThreadPoolExecutor(1) as pool:
        for item in _in_order(pool, 1, lambda _: next(items, None), count()):
            if item is None:
                return
            yield item


def _in_order(
    pool: Executor, workers: int, work: Callable[[T], R], items: Iterable[T]
) -> Iterator[R]:
    waiting = iter(items)
    # Only a few are under way at once, so that results do not pile up in memory.
    running = deque(pool.submit(work, item) for item in islice(waiting, 4 * workers))
    try:
        while running:
            result = running.popleft().result()
            running.extend(pool.submit(work, item) for item in islice(waiting, 1))
            yield result
    finally:
        for future in running:
            future.cancel()
