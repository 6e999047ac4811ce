"""`cinetrack tune`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import cinetrack
from cinetrack.cli import console, options
from cinetrack.cohort.finding import find_cases
from cinetrack.cohort.inputs import Faulty
from cinetrack.io.cases import read_seed
from cinetrack.tracking.params import WEIGHTS


def tune(
    *cases: Annotated[Path, Parameter(required=True)],
    out: options.Out,
    tracker: options.TrackerOptions = options.TRACKER_UNSET,
    axes: options.Axes = None,
    trials: int = 100,
    held_out: float = 0.33,
    random_seed: int = 0,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit the tracker's weights to outlined sequences, and score them on held-out ones.

    Parameters
    ----------
    cases
        Folders or CSV lists of cases, as for `cinetrack batch`. Each case's labels are drawn on two
        frames or more: the first is tracked from, and the others are scored.
    out
        The parameter file to write, such as tuned.json.
    trials
        How many sets of weights to try. Each tracks every fitted case once.
    held_out
        The share of the cases that the fit never sees.
    random_seed
        Chooses the held-out cases and the trials.
    """
    from cinetrack.analysis.tuning import Example

    options.check_output(out, overwrite, inputs=cases)
    settings = tracker.keywords()
    examples = []
    for source in cases:
        found, notes = find_cases(source, out, axes)
        console.tell(notes)
        for case in found:
            if isinstance(case, Faulty):
                console.tell([f"{case.name} is left out. {case.reason}"])
                continue
            if case.seed is None:
                console.tell([f"{case.name} is left out. It has no seed."])
                continue
            cine = cinetrack.read(case.cine, series=case.series, axes=case.axes)
            console.tell(f"{case.name}: {note}" for note in cine.notes)
            examples.append(Example(cine, read_seed(case.seed, cine, case.frame).labels, case.name))
    console.announce_compiling()
    with console.progress_bar("Tuning") as progress:
        settings |= {"trials": trials, "held_out": held_out, "random_seed": random_seed}
        tuning = cinetrack.tune(examples, **settings, threads=threads, progress=progress)
    cinetrack.write_params(out, tuning.params, overwrite=overwrite)
    _report(tuning)
    print(f"Wrote {out}. Give it to --params, or load it in the Track widget's expert settings.")


def _report(tuning: "cinetrack.Tuning") -> None:
    print(f"{f'{tuning.preset} preset':24}{'start':>10}{'fit':>10}")
    for name in WEIGHTS:
        print(f"{name:24}{getattr(tuning.start, name):10g}{getattr(tuning.best_fit, name):10g}")
    for title, change in (("fitted", tuning.fitted), ("held out", tuning.held_out)):
        print(f"{f'Dice, {len(change.names)} {title}':24}{change.before:10.4f}{change.after:10.4f}")
    print(f"Held out: {', '.join(tuning.held_out.names)}")
    if tuning.params != tuning.best_fit:
        print("The fit is worse on the held-out cases, so the file keeps the starting weights.")
