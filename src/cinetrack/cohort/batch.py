"""Track and measure every case of a cohort."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cinetrack.analysis.measuring.regional import material
from cinetrack.cohort.finding import find_cases
from cinetrack.cohort.inputs import TABLE_NAME, folder_name
from cinetrack.cohort.lock import sole_use_of
from cinetrack.cohort.sources import Sources
from cinetrack.cohort.summary import Summary
from cinetrack.cohort.work import Action, Settings, run_case
from cinetrack.cohort.workers import (
    cluster_workers,
    local_workers,
    outcomes_of,
    unprofiled,
    worker_count,
)
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike, expanded, remove_drafts
from cinetrack.progress import Progress, ProgressCallback, silent
from cinetrack.tracking.params import Along, Method, Overrides, Preset, resolve_params
from cinetrack.tracking.warmup import needs_compiling, warm_up
from cinetrack.validation import check_choice, values_set

_FAILURES_KEPT = 10


@dataclass(frozen=True)
class BatchReport:
    """How a run went; each case's figures are in `table`.

    Attributes
    ----------
    counts
        How many cases this run "tracked", only "measured", "kept" as they were, or "failed" on.
    failures
        The first few failed cases, each with its reason.
    """

    table: Path
    counts: Mapping[Action, int]
    doubtful: int
    failures: tuple[str, ...]
    notes: tuple[str, ...]


def run_batch(
    source: PathLike,
    out: PathLike,
    *,
    method: Method | None = None,
    preset: Preset | None = None,
    params: Overrides = None,
    along: Along | None = None,
    whole_frames: bool = True,
    axes: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> BatchReport:
    """Track and measure the cases of a folder or a CSV list, into the folder `out`.

    Run again, it does only what is missing or has changed, and never overwrites corrected labels.
    A script must call it under `if __name__ == "__main__":`, since it starts processes.

    Parameters
    ----------
    method, preset, params, along
        As for `cinetrack.track`. Where a seed is a saved case, what is not given stays its own.
    whole_frames
        Take each drawn frame of a seed as complete, so that it comes back voxel for voxel.
    axes
        As for `cinetrack.read`, for every cine that the list gives none for.
    workers
        How many local processes to use; one a core if not given.
    scheduler
        The address of a Dask scheduler to use instead. Its workers must see the same files.
    progress
        Called as cases finish; an exception that it raises stops the run, which can be resumed.
    """
    # Bad settings are refused once, and not by every case.
    check_choice("method", method or "srs-dp", Method)
    check_choice("axis", along or "time", Along)
    check_choice("preset", preset or "auto", Preset)
    params = resolve_params("auto", params)
    if workers is not None and (scheduler or workers < 1):
        raise CinetrackError("Give either a number of workers, from 1, or a scheduler.")
    table = expanded(out) / TABLE_NAME
    out = table.parent.resolve()
    cases, notes = find_cases(expanded(source), out, axes)
    settings = Settings(method, preset, values_set(params), along, whole_frames)
    counts: Counter[Action] = Counter()
    doubtful, failures = 0, list[str]()

    def report(message: str | None = None) -> None:
        tally = f"{counts.total()} of {len(cases)} cases, {counts['failed']} failed"
        (progress or silent)(Progress(counts.total(), len(cases), message or tally))

    busy = f"Another batch is writing into {out}. Wait for it, or choose another folder."
    with closing(Summary(table)) as summary, sole_use_of(out, 0, busy):
        remove_drafts(out)
        Sources(out).start(expanded(source), axes)
        work = partial(run_case, settings=settings, out=out)
        if scheduler:
            start, work = partial(cluster_workers, scheduler), partial(unprofiled, work)
        else:
            start = partial(local_workers, worker_count(workers, len(cases)))
            if needs_compiling() or material.needs_compiling():
                report("Compiling the tracker, once for all workers")
                warm_up()
                material.warm_up()
        with closing(outcomes_of(cases, work, start, report)) as outcomes:
            for place, (action, row) in outcomes:
                name = cases[place].name
                folder = None if action == "failed" else folder_name(name)
                summary.add(place, {"case": name, **row, "folder": folder})
                counts[action] += 1
                doubtful += row["status"] == "doubtful"
                if action == "failed" and len(failures) < _FAILURES_KEPT:
                    failures.append(f"{name}: {row['reason']}")
                report()
        summary.write()
    return BatchReport(table, counts, doubtful, tuple(failures), tuple(notes))
