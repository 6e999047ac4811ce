"""Where cases run: a `concurrent.futures` executor over local processes or a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

from cinetrack.cohort.work import Outcome, failure
from cinetrack.errors import CinetrackError

_CONNECT_TIMEOUT_S = 10
#: Cases handed out for each worker: one to work on and one to take next.
_IN_FLIGHT = 2
_POLL_S = 1.0
#: Python's pools can wait on no more processes there.
_MOST_ON_WINDOWS = 61
#: How many threads NumPy's matrix products take: with OpenBLAS or MKL, and on macOS.
_THREAD_COUNTS = ("OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")

#: An executor, and a way to ask how many cases it can work on at once just now.
Workers = tuple[futures.Executor, Callable[[], int]]


def worker_count(asked: int | None, cases: int) -> int:
    """How many local processes to start: as `asked`, or one for each core that we may use."""
    # Dask also knows a container's share of the cores.
    from dask.system import cpu_count

    count = min(asked or cpu_count(), cases)
    return min(count, _MOST_ON_WINDOWS) if sys.platform == "win32" else count


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Processes that end with the block, or with this process, however that ends."""
    # Forking is not safe once threads have run, and does not exist on Windows.
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    executor = futures.ProcessPoolExecutor(count, context, _follow_parent, (lifeline,))
    with _one_thread_each(), lifeline, our_end, executor:
        try:
            yield executor, lambda: count
        except BaseException:
            our_end.close()
            raise


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """For new processes. Workers fill the cores, so their own threads would only spin and wait.

    NumPy reads this as it is imported, which is before a worker runs any code of ours.
    """
    unset = [name for name in _THREAD_COUNTS if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "1"))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


def _follow_parent(lifeline: Any) -> None:
    """In a new worker: leave Ctrl-C to the parent, and exit when the parent closes `lifeline`."""

    def stop_when_cut() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=stop_when_cut, daemon=True).start()


@contextmanager
def cluster_workers(address: str) -> Iterator[Workers]:
    """The workers of the Dask scheduler at `address`, which hands a lost worker's cases on."""
    try:
        import distributed
    except ImportError as error:
        raise CinetrackError(
            "A cluster needs Dask: pip install 'napari-cinetrack[cluster]'."
        ) from error
    dask: Any = distributed
    try:
        client = dask.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CinetrackError(f"Cannot reach a Dask scheduler at {address}: {error}.") from error

    def capacity() -> int:
        if client.status == "running":
            with suppress(OSError):
                return sum(client.nthreads().values())
        raise CinetrackError(
            f"Lost the Dask scheduler at {address}. Run again to resume; nothing is lost."
        )

    with client:
        yield client.get_executor(pure=False), capacity


def unprofiled(work: Callable[[Any], Outcome], case: Any) -> Outcome:
    """Do the work on another thread than the task's.

    Dask samples the call stacks of a task's thread and keeps them. Ours are deep and varied, and
    would add 10 MB a minute to each worker.
    """
    with futures.ThreadPoolExecutor(1) as aside:
        return aside.submit(work, case).result()


def outcomes_of(
    cases: Sequence[Any],
    work: Callable[[Any], Outcome],
    start: Callable[[], AbstractContextManager[Workers]],
    while_waiting: Callable[[str | None], None],
) -> Generator[tuple[int, Outcome]]:
    """Each case's place and outcome as it finishes. `while_waiting` is told any cause of a delay.

    A local worker that dies takes the whole pool with it. The cases that were in the pool are then
    run one at a time, so that only the one that kills its worker fails.
    """
    waiting, suspects = deque(range(len(cases))), deque[int]()
    while waiting or suspects:
        running: dict[futures.Future[Outcome], int] = {}
        alone = False
        try:
            with start() as (executor, capacity):
                while waiting or suspects or running:
                    free = capacity()
                    alone = bool(suspects) or (alone and bool(running))
                    queue = suspects if alone else waiting
                    while queue and len(running) < (1 if alone else _IN_FLIGHT * max(free, 1)):
                        running[executor.submit(work, cases[queue[0]])] = queue[0]
                        queue.popleft()
                    done, _ = futures.wait(running, _POLL_S, futures.FIRST_COMPLETED)
                    if not done:
                        while_waiting(None if free else "Waiting for a worker to join the cluster")
                    for future in done:
                        outcome = _outcome_of(future, capacity)
                        yield running.pop(future), outcome
        except futures.BrokenExecutor:
            if alone and running:
                reason = "Its worker process died, perhaps for lack of memory."
                yield running.popitem()[1], failure(reason)
            suspects.extend(running.values())


def _outcome_of(future: futures.Future[Outcome], capacity: Callable[[], int]) -> Outcome:
    try:
        return future.result()
    except futures.BrokenExecutor:
        raise
    except Exception as error:
        # This raises if it is the scheduler that is gone, which is no fault of the case.
        capacity()
        return failure(f"The cluster could not run it. {type(error).__name__}: {error}")
