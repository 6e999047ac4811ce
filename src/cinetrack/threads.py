"""Sharing work among threads. The kernels release the GIL, so they run side by side."""

import math
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from cinetrack.progress import Progress, ProgressCallback, silent

Item = TypeVar("Item")
Result = TypeVar("Result")
#: Is told what share of a piece of work has just been done.
ShareCallback = Callable[[float], object]


@dataclass(frozen=True)
class SpareThreads:
    """Threads that have no work of their own, and so take on parts of another's."""

    pool: ThreadPoolExecutor | None = None
    count: int = 0

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self.pool is None or len(items) < 2:
            return [function(item) for item in items]
        futures = [self.pool.submit(function, item) for item in items[:0:-1]][::-1]
        # The caller does what no other thread has started, so calls may nest without a deadlock.
        results = [function(items[0])]
        for item, future in zip(items[1:], futures, strict=True):
            results.append(function(item) if future.cancel() else future.result())
        return results

    def in_parts(self, function: Callable[[int, int], Result], count: int) -> list[Result]:
        """Call `function` with the start and end of each thread's part of `range(count)`."""
        parts = min(self.count + 1, count)
        ends = [part * count // parts for part in range(parts + 1)]
        return self.map(lambda span: function(*span), list(pairwise(ends)))


NO_SPARE = SpareThreads()


def run_all(
    works: Sequence[Callable[[SpareThreads, ShareCallback], None]],
    threads: int,
    report: ShareCallback,
) -> None:
    """Run `works`, and pass what they report to `report` on the caller's thread.

    An exception that it raises stops each work at its next report.
    """
    if threads == 1 or not works:
        for work in works:
            work(NO_SPARE, report)
        return
    if len(works) == 1:
        with ThreadPoolExecutor(threads - 1) as pool:
            works[0](SpareThreads(pool, threads - 1), report)
        return
    shares: queue.SimpleQueue[float | None] = queue.SimpleQueue()
    stopped = threading.Event()

    def relay(share: float) -> None:
        if stopped.is_set():
            raise CancelledError
        shares.put(share)

    # The last round has too few works for the threads, so those that are left over are spare.
    last_round = len(works) % threads
    with ThreadPoolExecutor(threads) as pool:
        spare = SpareThreads(pool, math.ceil(threads / max(last_round, 1)) - 1)
        futures = [
            pool.submit(work, spare if index >= len(works) - last_round else NO_SPARE, relay)
            for index, work in enumerate(works)
        ]
        try:
            for future in futures:
                future.add_done_callback(lambda _: shares.put(None))
            for _ in futures:
                for share in iter(shares.get, None):
                    report(share)
        finally:
            running = [future for future in futures if not future.cancel()]
            stopped.set()
            wait(running)
    for future in futures:
        future.result()


def as_progress(
    progress: ProgressCallback | None, works: int, ticks: int, message: str
) -> ShareCallback:
    """Start a bar of `ticks` for each of several `works`; their shares then add up on it."""
    done, total, show = 0.0, max(works, 1) * ticks, progress or silent

    def report(share: float) -> None:
        nonlocal done
        done += share * ticks
        show(Progress(min(round(done), total), total, message))

    report(0)
    return report
