"""Where cases run: a `concurrent.futures` executor over local processes or a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from cinetrack.errors import CinetrackError

_CONNECT_TIMEOUT_S = 10


class Workers(NamedTuple):
    """An executor, and a way to ask how many cases it can work on at once just now."""

    executor: Executor
    capacity: Callable[[], int]


@contextmanager
def local_workers(count: int) -> Iterator[Workers]:
    """Processes that end with the block, or with this process, however that ends."""
    # Forking is not safe once threads have run, and does not exist on Windows.
    context = multiprocessing.get_context("spawn")
    lifeline, our_end = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, context, _hold_on, (lifeline,))
    with lifeline, our_end, executor:
        try:
            yield Workers(executor, lambda: count)
        except BaseException:
            our_end.close()
            raise


def _hold_on(lifeline: Any) -> None:
    """In a new worker: leave Ctrl-C to the parent, and stop when the parent lets go."""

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

    def count() -> int:
        if client.status == "running":
            with suppress(OSError):
                return sum(client.nthreads().values())
        raise CinetrackError(
            f"Lost the Dask scheduler at {address}. Run again to resume; nothing is lost."
        )

    with client:
        yield Workers(client.get_executor(pure=False), count)
