"""`cinetrack study`."""

from pathlib import Path

import cinetrack
from cinetrack import CinetrackError, Study
from cinetrack.cli import console, options
from cinetrack.cli.measure import print_measurements
from cinetrack.io.placing import place_case
from cinetrack.io.studies import INDEX, check_study_output, view_paths


def study(
    *views: Path,
    cine: Path | None = None,
    out: options.OptionalOut = None,
    report: Path | None = None,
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
    report
        A report to write, with the stack's pictures and all the figures: .pdf, .png or .svg.
    """
    if report is not None:
        from cinetrack.figures.report import check_report_path, write_report

        check_report_path(report)
        options.check_output(report, overwrite, inputs=[cine])
    if out is not None:
        check_study_output(out, overwrite=overwrite)
    paths = [
        one for path in views for one in (view_paths(path) if (path / INDEX).exists() else [path])
    ]
    whole = Study.of(*map(cinetrack.read_case, paths))
    images = None
    if (stack := whole.short_axis) is not None and cine is not None:
        images = cinetrack.read(cine, series=series)
        console.tell(images.notes)
        whole = Study.of(place_case(stack, images, name="The stack"), *whole.long_axes)
        console.announce_compiling()
        with console.progress_bar("Tracking") as progress:
            whole = whole.cut(images, progress=progress)
    elif stack is not None and not stack.given_shares:
        raise CinetrackError("To cut the stack at the valves, give its images with --cine.")
    found = cinetrack.measure_study(whole)
    first = whole.short_axis or whole.long_axes[0]
    shown = found.laid_over(found.short_axis or cinetrack.measure(first))
    print_measurements(shown)
    if out is not None:
        cinetrack.write_study(out, whole, overwrite=overwrite)
        print(f"Wrote {out}")
    if report is not None:
        write_report(report, shown, first.labels, images, title=report.stem, overwrite=overwrite)
        print(f"Wrote {report}")
