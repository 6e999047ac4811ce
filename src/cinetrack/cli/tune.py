"""`cinetrack tune`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from cinetrack.cli import shared
from cinetrack.tracking.params import WEIGHTS, Method, Preset, TrackParams

if TYPE_CHECKING:
    from cinetrack.analysis.tuning import Example, Tuning


def tune(
    *cases: Annotated[Path, Parameter(required=True)],
    out: Annotated[Path, Parameter(alias="-o")],
    method: Method = "srs-dp",
    preset: Preset = "cardiac",
    params: shared.ParamsFile = None,
    trials: int = 100,
    held_out: float = 0.33,
    random_seed: int = 0,
    threads: shared.Threads = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Fit the tracker's six weights to outlined sequences, and score them on held-out ones.

    Parameters
    ----------
    cases
        Folders or CSV lists of cases, as for `cinetrack batch`. Each case's labels are drawn on two
        frames or more: the first is tracked from, and the others are scored.
    out
        The parameter file to write, such as tuned.json.
    method
        With the dynamic prior (srs-dp) or without (srs).
    preset
        The preset to start from.
    trials
        How many sets of weights to try. Each tracks every fitted case once.
    held_out
        The share of the cases that the fit never sees.
    random_seed
        Chooses the held-out cases and the trials.
    """
    from cinetrack.analysis.tuning import tune
    from cinetrack.io.parameter_files import read_params, write_params

    shared.check_output(out, overwrite, inputs=cases)
    start = read_params(params, TrackParams) if params else None
    examples = [example for source in cases for example in _examples_in(source, out)]
    shared.announce_compiling()
    with shared.progress_bar("Tuning") as progress:
        search = {"trials": trials, "held_out": held_out, "random_seed": random_seed}
        tuning = tune(examples, method, preset, start, threads, **search, progress=progress)  # type: ignore[arg-type]
    write_params(out, tuning.params, overwrite=overwrite)
    _report(tuning)
    print(f"Wrote {out}. Give it to --params, or load it in the Track widget's expert settings.")


def _examples_in(source: Path, out: Path) -> Iterator["Example"]:
    from cinetrack import io
    from cinetrack.analysis.tuning import Example
    from cinetrack.cohort.batch import find_cases

    cases, notes = find_cases(source, out)
    shared.tell(notes)
    for case in cases:
        if case.fault or case.cine is None or case.seed is None:
            shared.tell([f"{case.name} is left out. {case.fault}"])
            continue
        cine = io.read(case.cine, series=case.series)
        yield Example(cine, io.read_labels(case.seed, like=cine, frame=case.frame), case.name)


def _report(tuning: "Tuning") -> None:
    print(f"{'':24}{'start':>10}{'fit':>10}")
    for name in WEIGHTS:
        print(f"{name:24}{getattr(tuning.start, name):10g}{getattr(tuning.best_fit, name):10g}")
    for title, change in (("fitted", tuning.fitted), ("held out", tuning.held_out)):
        print(f"{f'F, {len(change.names)} {title}':24}{change.before:10.4f}{change.after:10.4f}")
    print(f"Held out: {', '.join(tuning.held_out.names)}")
    if tuning.params != tuning.best_fit:
        print("The fit is worse on the held-out cases, so the file keeps the starting weights.")
