"""What the subcommands have in common: options, progress, notes and the check of an output."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cinetrack.errors import CinetrackError
from cinetrack.progress import Progress, ProgressCallback, silent

Overwrite = Annotated[bool, Parameter(help="Replace output that exists.")]
Threads = Annotated[int | None, Parameter(help="How many threads to use; one a core if not given.")]
Series = Annotated[
    str | None,
    Parameter(help="Which of several cines to read, as `cinetrack info` lists them."),
]
ParamsFile = Annotated[
    Path | None, Parameter(help="A parameter file, typed by hand or saved by `cinetrack tune`.")
]
Cyclic = Annotated[
    bool | None,
    Parameter(
        negative="--no-cyclic",
        help="Whether the sequence is one heartbeat; judged from timing and images if not given.",
    ),
]


@contextmanager
def progress_bar(title: str) -> Iterator[ProgressCallback]:
    """A callback that moves a bar, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield silent
        return

    from rich.console import Console
    from rich.progress import BarColumn, TaskProgressColumn, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bar

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    with Bar(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)

        def show(report: Progress) -> None:
            message = report.message or title
            bar.update(task, completed=report.done, total=report.total, description=message)

        yield show


def tell(notes: Iterable[str]) -> None:
    """Print notes on standard error, which keeps standard output for results."""
    for note in notes:
        print(f"note: {note}", file=sys.stderr)


def announce_compiling() -> None:
    """Say so if the tracker has yet to be compiled, since the wait would look like a hang."""
    from cinetrack.tracking.warmup import needs_compiling

    if needs_compiling():
        tell(["Compiling the tracker for this computer. This happens once; later runs are quick."])


def check_output(path: Path, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, an output that cannot or must not be written."""
    from cinetrack.io.atomic import check_writable

    if path.is_file():
        if any(source.exists() and path.samefile(source) for source in inputs):
            raise CinetrackError(f"{path} is also an input. Give the output another name.")
        if not overwrite:
            raise CinetrackError(f"{path} exists. Give another name, or add --overwrite.")
    # A DICOM SEG is a folder of files, which `io.check_output` looks into.
    if not (path.is_dir() and path.suffix.lower() == ".dcm"):
        check_writable(path, overwrite=overwrite)
