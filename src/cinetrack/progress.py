"""Long work is a generator that yields its progress and returns its result.

Closing the generator cancels the work.
"""

import os
from collections.abc import Callable, Generator
from contextlib import closing
from typing import NamedTuple, TypeVar

from cinetrack.errors import CinetrackError

Result = TypeVar("Result")

_TICKS_A_STAGE = 100


class Progress(NamedTuple):
    """How much of a job is done, and what it is doing now."""

    done: int
    total: int
    message: str = ""


Steps = Generator[Progress, None, Result]
ProgressCallback = Callable[[Progress], object]


def finish(steps: Steps[Result], progress: ProgressCallback | None = None) -> Result:
    """Run `steps` to the end. An exception raised by `progress` cancels the work."""
    with closing(steps):
        while True:
            try:
                report = next(steps)
            except StopIteration as end:
                result: Result = end.value
                return result
            if progress is not None:
                progress(report)


def thread_count(threads: int | None) -> int:
    """The number of threads to use: as asked, or one a core."""
    if threads is None:
        return os.cpu_count() or 1
    if threads < 1:
        raise CinetrackError(f"The number of threads must be 1 or more, not {threads}.")
    return threads


def silent(_: Progress) -> None:
    """The callback of one who does not watch."""


def stage(progress: ProgressCallback | None, done: int, total: int, title: str) -> ProgressCallback:
    """The callback for the part that follows `done` of `total`, on a bar that never goes back."""

    def report(part: Progress) -> None:
        ticks = _TICKS_A_STAGE * done + _TICKS_A_STAGE * part.done // max(part.total, 1)
        (progress or silent)(Progress(ticks, _TICKS_A_STAGE * total, f"{title}: {part.message}"))

    return report
