"""`cinetrack measure`."""

from pathlib import Path

import cinetrack
from cinetrack import CinetrackError, Measurements, MeasureOptions, Regional
from cinetrack.cli import console, options
from cinetrack.io.tables import measurement_paths, write_measurements
from cinetrack.wording import listed

Choices = options.options_of(MeasureOptions, one_heartbeat=options.Cyclic)


def measure(
    labels: Path,
    /,
    *,
    cine: Path | None = None,
    out: options.OptionalOut = None,
    report: Path | None = None,
    choices: Choices = None,  # type: ignore[valid-type]
    spacing_mm: tuple[float, float, float] | None = None,
    frame_interval_ms: float | None = None,
    series: options.Series = None,
    axes: options.Axes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Measure volumes, function and strain from labels, tracked or drawn on some frames.

    Parameters
    ----------
    labels
        The label file. The choices that were saved with it hold unless an option is given.
    cine
        The images, for the intensities, the strain, the report's pictures, spacing and timing.
    out
        A CSV file for the figures. The curves, regions, segments and beats go beside it.
    report
        A report to write: .pdf, .png or .svg.
    spacing_mm
        The slice step, row spacing and column spacing, in place of the file's.
    frame_interval_ms
        The time between frames, in place of the file's.
    """
    for path in measurement_paths(out, optional=True) if out else ():
        options.check_output(path, overwrite, inputs=[labels, cine])
    if report is not None:
        from cinetrack.figures.report import check_report_path, write_report

        check_report_path(report)
        options.check_output(report, overwrite, inputs=[labels, cine])

    images = None if cine is None else cinetrack.read(cine, series=series, axes=axes)
    console.tell(images.notes if images else ())
    case = cinetrack.read_case(labels, like=images, axes=None if images else axes)
    typed = cinetrack.Cine(case.labels, spacing_mm, frame_interval_ms).geometry
    case = case.with_choices(choices, cinetrack.Calibration.of(typed).model_dump(exclude_none=True))
    try:
        with console.progress_bar("Measuring") as progress:
            found = cinetrack.measure(case, images, progress=progress)
    except CinetrackError as error:
        raise CinetrackError(f"{labels}: {error}") from error
    console.tell(note for note in case.notes if note not in found.warnings)

    written = write_measurements(out, found, overwrite) if out else []
    if report is not None:
        write_report(report, found, case, images, overwrite=overwrite)
        written.append(report)
    print_measurements(found)
    for path in written:
        print(f"Wrote {path}")


def print_measurements(found: Measurements, view: str | None = None) -> None:
    """`view` names the one of several that the frames belong to."""
    width = max((len(figure.title) for figure in found.figures.values()), default=0)
    for figure in found.figures.values():
        print(f"{figure.title:{width}}  {figure.number:>7} {figure.unit}")
    if not found.figures:
        measured = listed("label", found.curves)
        print(f"Measured {measured}; -o saves areas, centroids and intensities.")
    if found.regional:
        _show_segments(found.regional)
    if found.beats:
        starts = ", ".join(str(beat.frames[0]) for beat in found.beats)
        print(f"\nThe beats start on frames {starts}; -o saves each one's figures.")
    doubtful = found.doubtful_frames
    of_view = f" of the {view} view" if view else ""
    doubts = [f"Doubtful: {listed('frame', doubtful)}{of_view}."] if doubtful else []
    for heading, remarks in (
        ("Warnings", (*found.cautions, *doubts)),
        ("Not reported", found.withheld),
        ("Conventions", found.conventions),
    ):
        if remarks:
            print(f"\n{heading}", *remarks, sep="\n- ")


def _show_segments(wall: Regional) -> None:
    quantities = wall.main_quantities()
    width = max(len(segment.title) for segment in wall.segments)
    print(
        f"\n{'Segment':{width}}",
        *(f"{short} {each.unit}".rjust(15) for short, each in quantities.items()),
    )
    for segment in wall.segments:
        values = (wall.values[each.key][segment.key] for each in quantities.values())
        remark = ["unreliable"] * (segment.key in wall.unreliable)
        print(
            f"{segment.title:{width}}",
            *(f"{it:15.1f}".replace("nan", "  -") for it in values),
            *remark,
        )
    if wall.weakest:
        print(f"Least shortening: {wall.weakest.title}")
