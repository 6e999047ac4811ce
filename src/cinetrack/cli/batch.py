"""`cinetrack batch`."""

import sys
import time
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cinetrack
from cinetrack import Progress
from cinetrack.cli import console, options
from cinetrack.progress import ProgressCallback

_LOG_EVERY_S = 5


def batch(
    cases: Path,
    /,
    *,
    out: options.Out,
    tracker: options.TrackerOptions = options.TRACKER_UNSET,
    whole_frames: Annotated[bool, Parameter(negative="--no-whole-frames")] = True,
    axes: options.Axes = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Track and measure a whole cohort. Run it again to resume, or to measure corrected cases.

    The exit status is 1 if any case failed; the others are finished all the same.

    Parameters
    ----------
    cases
        A folder with a subfolder for each case, or a CSV list with the columns case, cine, seed.
        In a case with no seed, the heart is outlined automatically.
    out
        The folder for the table, cohort.csv, and for each case's labels and contact sheet.
    whole_frames
        Take each drawn frame of a seed as complete, so that it comes back voxel for voxel.
    workers
        How many local processes to use; one a core if not given.
    scheduler
        The address of a Dask scheduler to run on instead. Its workers must see the same files.
    """
    settings = tracker.keywords()
    settings |= {"whole_frames": whole_frames, "workers": workers, "scheduler": scheduler}
    with console.progress_bar("Starting") as bar:
        show = bar if sys.stderr.isatty() else _logger()
        report = cinetrack.run_batch(cases, out, **settings, axes=axes, progress=show)

    counts = report.counts
    console.tell(report.notes)
    for failure in report.failures:
        print(f"failed: {failure}", file=sys.stderr)
    print(
        f"Cases: {counts['tracked']} tracked, {counts['measured']} measured again, "
        f"{counts['kept']} already done, {counts['failed']} failed. Doubtful: {report.doubtful}."
    )
    print("To go through them, the worst first, give the output folder to `cinetrack review`.")
    print(f"Wrote {report.table}")
    return int(counts["failed"] > 0)


def _logger() -> ProgressCallback:
    """Progress as a line now and then, since a long run often writes to a log."""
    last_time, last_message = -float("inf"), ""

    def log(report: Progress) -> None:
        nonlocal last_time, last_message
        due = time.monotonic() - last_time > _LOG_EVERY_S or report.done == report.total
        if due and report.message != last_message:
            print(report.message, file=sys.stderr)
            last_time, last_message = time.monotonic(), report.message

    return log
