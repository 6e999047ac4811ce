"""Notes and progress. They go to standard error, which keeps standard output for results."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cinetrack import Progress
from cinetrack.progress import ProgressCallback, silent


@contextmanager
def progress_bar(title: str) -> Iterator[ProgressCallback]:
    """A callback that moves a bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress as Bar

    with Bar(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)

        def show(report: Progress) -> None:
            message = escape(report.message or title)
            bar.update(task, completed=report.done, total=report.total, description=message)

        yield show


def tell(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        print(f"note: {note}", file=sys.stderr)


def announce_compiling() -> None:
    """Say so if the tracker has yet to be compiled, since the wait would look like a hang."""
    from cinetrack.tracking.warmup import needs_compiling

    if needs_compiling():
        tell(["Compiling the tracker for this computer. This happens once; later runs are quick."])
