"""Long work tells a callback of its progress; an exception that the callback raises cancels it."""

import os
from collections.abc import Callable
from typing import NamedTuple

from cinetrack.errors import CinetrackError

_TICKS_A_STAGE = 100


class Progress(NamedTuple):
    """How much of a job is done, and what it is doing now."""

    done: int
    total: int
    message: str = ""


ProgressCallback = Callable[[Progress], object]


def thread_count(threads: int | None) -> int:
    """The number of threads to use: as asked, or one for each core that this process may use."""
    if threads is None:
        # A job on a shared computer is given only some of its cores.
        is_limited = hasattr(os, "sched_getaffinity")
        return len(os.sched_getaffinity(0)) if is_limited else os.cpu_count() or 1
    if threads < 1:
        raise CinetrackError(f"The number of threads must be 1 or more, not {threads}.")
    return threads


def silent(_: Progress) -> None:
    """A callback that does nothing."""


def stage(progress: ProgressCallback | None, done: int, total: int, title: str) -> ProgressCallback:
    """The callback for the part that follows `done` of `total`, on a bar that never goes back."""

    def report(part: Progress) -> None:
        ticks = _TICKS_A_STAGE * done + _TICKS_A_STAGE * part.done // max(part.total, 1)
        (progress or silent)(Progress(ticks, _TICKS_A_STAGE * total, f"{title}: {part.message}"))

    return report
