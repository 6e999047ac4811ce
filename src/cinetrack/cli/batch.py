"""`cinetrack batch`."""

import sys
import time
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from cinetrack.cli import shared
from cinetrack.progress import Progress, ProgressCallback, finish
from cinetrack.tracking.params import Method, Preset, TrackParams, resolve_params

_LOG_EVERY_S = 5


def batch(
    cases: Path,
    /,
    *,
    out: Annotated[Path, Parameter(alias="-o")],
    method: Method = "srs-dp",
    preset: Preset = "cardiac",
    params: shared.ParamsFile = None,
    whole_frames: Annotated[bool, Parameter(negative="--no-whole-frames")] = True,
    workers: int | None = None,
    scheduler: str | None = None,
) -> int:
    """Track and measure a whole cohort. Run it again to resume, or to measure corrected cases.

    The exit status is 1 if any case failed; the others are finished all the same.

    Parameters
    ----------
    cases
        A folder with a subfolder for each case, or a CSV list with the columns case, cine, seed.
    out
        The folder for the table, cohort.csv, and for each case's labels and contact sheet.
    method
        With the dynamic prior (srs-dp) or without (srs).
    preset
        As for `cinetrack track`.
    whole_frames
        Take each drawn frame of a seed as complete, so that it comes back voxel for voxel.
    workers
        How many local processes to use; one a core if not given.
    scheduler
        The address of a Dask scheduler to run on instead. Its workers must see the same files.
    """
    from cinetrack.cohort.batch import batch_steps
    from cinetrack.cohort.case import Settings
    from cinetrack.io.parameter_files import read_params

    overrides = read_params(params, TrackParams) if params else None
    settings = Settings(method, preset, resolve_params(preset, overrides), whole_frames)
    steps = batch_steps(cases, out, settings, workers, scheduler)
    with shared.progress_bar("Starting") as bar:
        report = finish(steps, bar if sys.stderr.isatty() else _logger())

    counts = report.counts
    shared.tell(report.notes)
    for failure in report.failures:
        print(f"failed: {failure}", file=sys.stderr)
    print(
        f"Cases: {counts['tracked']} tracked, {counts['measured']} measured again, "
        f"{counts['kept']} already done, {counts['failed']} failed. Doubtful: {report.doubtful}."
    )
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
