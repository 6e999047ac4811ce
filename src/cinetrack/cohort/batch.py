"""Track and measure every case of a cohort."""

import unicodedata
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cinetrack.cohort.case import TABLE_NAME, Case, Settings
from cinetrack.cohort.folders import cases_in
from cinetrack.cohort.lists import cases_listed
from cinetrack.cohort.summary import Summary
from cinetrack.cohort.work import Action, Outcome, failure, run_case
from cinetrack.cohort.workers import Workers, cluster_workers, local_workers
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike
from cinetrack.io.refusals import reading
from cinetrack.progress import Progress, ProgressCallback, Steps, finish, thread_count
from cinetrack.tracking.params import Method, Overrides, Preset, resolve_params
from cinetrack.tracking.warmup import needs_compiling, warm_up
from cinetrack.validation import check_choice

#: Cases handed out for each worker: one to work on and one to take next.
_IN_FLIGHT = 2
_POLL_S = 1.0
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
    method: Method = "srs-dp",
    preset: Preset = "cardiac",
    params: Overrides = None,
    whole_frames: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: ProgressCallback | None = None,
) -> BatchReport:
    """Track and measure the cases of a folder or a CSV list, into the folder `out`.

    Run again, it does only what is missing or has changed, and never overwrites corrected labels.
    A script must call it under `if __name__ == "__main__":`, since it starts processes.

    Parameters
    ----------
    method, preset, params
        As for `cinetrack.track`.
    whole_frames
        Take each drawn frame of a seed as complete, so that it comes back voxel for voxel.
    workers
        How many local processes to use; one a core if not given.
    scheduler
        The address of a Dask scheduler to use instead. Its workers must see the same files.
    """
    check_choice("method", method, Method)
    settings = Settings(method, preset, resolve_params(preset, params), whole_frames)
    return finish(batch_steps(source, out, settings, workers, scheduler), progress)


def batch_steps(
    source: PathLike,
    out: PathLike,
    settings: Settings,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Steps[BatchReport]:
    """`run_batch`, a case at a time."""
    table = Path(out).expanduser() / TABLE_NAME
    out = table.parent.resolve()
    cases, notes = find_cases(Path(source).expanduser(), out)
    if workers is not None and (scheduler or workers < 1):
        raise CinetrackError("Give either a number of workers, from 1, or a scheduler.")
    counts: Counter[Action] = Counter()
    doubtful, failures = 0, list[str]()
    with closing(Summary(table)) as summary:
        if scheduler:
            start = partial(cluster_workers, scheduler)
        else:
            start = partial(local_workers, min(thread_count(workers), len(cases)))
            if needs_compiling():
                yield Progress(0, len(cases), "Compiling the tracker, once for all workers")
                warm_up()
        message = "Starting"
        work = partial(run_case, settings=settings, out=out)
        with closing(_outcomes(cases, work, start)) as outcomes:
            for event in outcomes:
                if isinstance(event, str):
                    yield Progress(counts.total(), len(cases), event or message)
                    continue
                place, (action, row) = event
                case = cases[place]
                folder = None if action == "failed" else case.folder_name
                summary.add(place, {"case": case.name, **row, "folder": folder})
                counts[action] += 1
                doubtful += row["status"] == "doubtful"
                if action == "failed" and len(failures) < _FAILURES_KEPT:
                    failures.append(f"{case.name}: {row['reason']}")
                message = f"{counts.total()} of {len(cases)} cases, {counts['failed']} failed"
                yield Progress(counts.total(), len(cases), message)
        summary.write()
    return BatchReport(table, counts, doubtful, tuple(failures), tuple(notes))


def find_cases(source: Path, out: Path) -> tuple[list[Case], list[str]]:
    """The cases of a folder or a list, with paths that hold on any worker, and notes on them."""
    if source.resolve() in (out, out / TABLE_NAME):
        raise CinetrackError(f"{source} would be written over. Choose another output folder.")
    with reading(source):
        if source.is_dir():
            cases, notes = list(cases_in(source.resolve(), out)), list[str]()
        else:
            cases, notes = cases_listed(source.absolute())
    if not cases:
        raise CinetrackError(f"{source} holds no cases. Each needs a cine and a seed.")
    return list(_with_own_folders(cases)), notes


def _with_own_folders(cases: list[Case]) -> Iterator[Case]:
    taken = set()
    for case in cases:
        # Windows and macOS do not tell upper from lower case, nor macOS an accent's two forms.
        folder = unicodedata.normalize("NFC", case.folder_name).casefold()
        if folder in taken:
            yield Case(case.name, fault="An earlier case has this name. Give each its own.")
        else:
            taken.add(folder)
            yield case


def _outcomes(
    cases: list[Case],
    work: Callable[[Case], Outcome],
    start: Callable[[], AbstractContextManager[Workers]],
) -> Generator[tuple[int, Outcome] | str]:
    """Each case's place and outcome as it finishes and, while none does, what the wait is for.

    A local worker that dies takes the whole pool with it. The cases that were in the pool are then
    run one at a time, so that only the one that kills its worker fails.
    """
    waiting, suspects = deque(range(len(cases))), deque[int]()
    while waiting or suspects:
        running: dict[Future[Outcome], int] = {}
        alone = False
        try:
            with start() as (executor, count):
                while waiting or suspects or running:
                    free = count()
                    alone = bool(suspects) or (alone and bool(running))
                    queue = suspects if alone else waiting
                    while queue and len(running) < (1 if alone else _IN_FLIGHT * max(free, 1)):
                        running[executor.submit(work, cases[queue[0]])] = queue[0]
                        queue.popleft()
                    done, _ = wait(running, _POLL_S, FIRST_COMPLETED)
                    if not done:
                        yield "" if free else "Waiting for a worker to join the cluster"
                    for future in done:
                        outcome = _outcome_of(future, count)
                        yield running.pop(future), outcome
        except BrokenExecutor:
            if alone and running:
                reason = "Its worker process died, perhaps for lack of memory."
                yield running.popitem()[1], failure(reason)
            suspects.extend(running.values())


def _outcome_of(future: Future[Outcome], count: Callable[[], int]) -> Outcome:
    try:
        return future.result()
    except BrokenExecutor:
        raise
    except Exception as error:
        # This raises if it is the scheduler that is gone, which is no fault of the case.
        count()
        return failure(f"The cluster could not run it. {type(error).__name__}: {error}")
