"""`cinetrack study`."""

from pathlib import Path
from typing import Any

import cinetrack
from cinetrack import Cine, CinetrackError, Study
from cinetrack.cli import console, options
from cinetrack.cli.measure import print_measurements
from cinetrack.io.cases import read_heart, read_seed
from cinetrack.io.studies import INDEX, check_study_output, view_paths
from cinetrack.io.whereabouts import find_images
from cinetrack.study.planes import SHORT_AXIS, view_name


def study(
    *views: Path,
    cine: Path | None = None,
    out: options.OptionalOut = None,
    report: Path | None = None,
    subject_code: str | None = None,
    height_cm: float | None = None,
    weight_kg: float | None = None,
    series: options.Series = None,
    axes: options.Axes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure the views of one heart together, and cut its short-axis stack at the valves.

    Parameters
    ----------
    views
        Label files from `cinetrack long-axis` and of at most one stack, or a saved study's folder.
    cine
        The stack's images, which are needed to cut it. If no view is of the stack, its heart is
        outlined automatically.
    out
        A folder for the study: each view's labels, the figures and the curves.
    report
        A report to write, with all the figures and every view's pictures: .pdf, .png or .svg.
    subject_code
        What to call the subject in the report, in place of any code that was saved with the views.
    height_cm
        With the weight, it gives the volumes per m² of body surface.
    weight_kg
        The subject's weight.
    """
    if report is not None:
        from cinetrack.figures.report import check_report_path, write_study_report

        check_report_path(report)
        options.check_output(report, overwrite, inputs=[cine])
    if out is not None:
        check_study_output(out, overwrite=overwrite)
    paths = [
        one for path in views for one in (view_paths(path) if (path / INDEX).exists() else [path])
    ]
    cases = {path: cinetrack.read_case(path) for path in paths}
    cines: dict[str, Cine] = {}
    for path, case in cases.items() if report else ():
        if (case.landmarks or cine is None) and (
            own := find_images(path, case, filter(None, [cine]))
        ):
            cines[view_name(case)], cases[path] = own
    stacks = [path for path, case in cases.items() if case.landmarks is None]
    if cine is None:
        whole = Study.of(*cases.values())
        if whole.short_axis is not None and not whole.short_axis.given_shares:
            raise CinetrackError("To cut the stack at the valves, give its images with --cine.")
    else:
        long_axes = Study.of(*(case for case in cases.values() if case.landmarks)).long_axes
        if stacks:
            images = cinetrack.read(cine, series=series, axes=axes)
            seeds = [read_seed(path, images) for path in stacks]
        else:
            images, *seeds = read_heart(cine, series, axes)
        cines[SHORT_AXIS] = images
        console.tell(images.notes)
        console.announce_compiling()
        with console.progress_bar("Tracking") as progress:
            whole = Study.of(*seeds, *long_axes).cut(images, progress=progress)
    subject: dict[str, Any] = {
        "subject_code": subject_code,
        "height_cm": height_cm,
        "weight_kg": weight_kg,
    }
    subject = whole.choices(*subject) | options.given(**subject)
    whole = Study({name: view.with_choices(subject) for name, view in whole.views.items()})
    found = cinetrack.measure_study(whole)
    first = whole.short_axis or whole.long_axes[0]
    of_first = found.laid_over(found.short_axis or cinetrack.measure(first))
    print_measurements(of_first, view_name(first))
    if out is not None:
        cinetrack.write_study(out, whole, overwrite=overwrite)
        print(f"Wrote {out}")
    if report is not None:
        write_study_report(report, whole, cines, overwrite=overwrite)
        unseen = (name for name in whole.views if name not in cines)
        console.tell(
            f"The report lacks the {name} images, which were not found." for name in unseen
        )
        print(f"Wrote {report}")
