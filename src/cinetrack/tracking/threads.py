"""Sharing work among threads. The kernels release the GIL, so they run side by side."""

import queue
import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Generator[float, None, None]


@dataclass(frozen=True)
class Helpers:
    """Threads that have no slice of their own, and so help with parts of another."""

    pool: ThreadPoolExecutor | None = None
    count: int = 0

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self.pool is None or len(items) < 2:
            return [function(item) for item in items]
        futures = [self.pool.submit(function, item) for item in items[:0:-1]][::-1]
        # The caller does what no helper has started, so calls may nest without a deadlock.
        first = function(items[0])
        rest = zip(items[1:], futures, strict=True)
        return [
            first,
            *(function(item) if future.cancel() else future.result() for item, future in rest),
        ]


NO_HELPERS = Helpers()

#: Held through stages of many small NumPy calls. Each call lets go of the GIL, so two threads in
#: such stages would wake each other dozens of times, which costs more than taking turns.
SMALL_CALLS = threading.Lock()


def run_all(works: Sequence[Callable[[Helpers], Work]], threads: int) -> Work:
    """Run `works` and pass on what they yield. Closing this stops each at its next yield."""
    if threads == 1 or not works:
        for work in works:
            yield from work(NO_HELPERS)
        return
    news: queue.SimpleQueue[float | None] = queue.SimpleQueue()
    stopped = threading.Event()

    def run(work: Work) -> None:
        try:
            while not stopped.is_set() and (share := next(work, None)) is not None:
                news.put(share)
        finally:
            news.put(None)

    # The last round has too few works for the threads, so those that are left over help.
    last_round = len(works) % threads
    with ThreadPoolExecutor(threads) as pool:
        helpers = Helpers(pool, -(-threads // max(last_round, 1)) - 1)
        futures = [
            pool.submit(run, work(helpers if index >= len(works) - last_round else NO_HELPERS))
            for index, work in enumerate(works)
        ]
        try:
            for _ in futures:
                yield from iter(news.get, None)
        finally:
            stopped.set()
            wait(futures)
    for future in futures:
        future.result()
