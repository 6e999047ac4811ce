"""`cinetrack study`."""

from pathlib import Path

import cinetrack
from cinetrack import CinetrackError, Study, StudyMeasurements
from cinetrack.cli import console, options
from cinetrack.io.placing import place_case
from cinetrack.io.studies import INDEX, check_study_output, view_paths


def study(
    *views: Path,
    cine: Path | None = None,
    out: options.OptionalOut = None,
    series: options.Series = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure the views of one heart together, and cut its short-axis stack at the valves.

    Parameters
    ----------
    views
        Label files from `cinetrack long-axis` and of at most one stack, or a saved study's folder.
    cine
        The stack's images, which are needed to cut it.
    out
        A folder for the study: each view's labels, the figures and the curves.
    """
    if out is not None:
        check_study_output(out, overwrite=overwrite)
    paths = [
        one for path in views for one in (view_paths(path) if (path / INDEX).exists() else [path])
    ]
    whole = Study.of(*map(cinetrack.read_case, paths))
    if (stack := whole.short_axis) is not None and cine is not None:
        images = cinetrack.read(cine, series=series)
        console.tell(images.notes)
        whole = Study.of(place_case(stack, images, name="The stack"), *whole.long_axes)
        console.announce_compiling()
        with console.progress_bar("Tracking") as progress:
            whole = whole.cut(images, progress=progress)
    elif stack is not None and not stack.given_shares:
        raise CinetrackError("To cut the stack at the valves, give its images with --cine.")
    show(cinetrack.measure_study(whole))
    if out is not None:
        cinetrack.write_study(out, whole, overwrite=overwrite)
        print(f"Wrote {out}")


def show(found: StudyMeasurements) -> None:
    width = max((len(figure.title) for figure in found.figures.values()), default=0)
    for figure in found.figures.values():
        print(f"{figure.title:{width}}  {figure.number:>7} {figure.unit}")
    for heading, remarks in ("Warnings", found.warnings), ("Not reported", found.withheld):
        if remarks:
            print(f"\n{heading}", *remarks, sep="\n- ")
