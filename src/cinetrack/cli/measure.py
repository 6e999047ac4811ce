"""`cinetrack measure`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from cinetrack.analysis.measuring.options import View, resolve_options
from cinetrack.cli import shared
from cinetrack.errors import CinetrackError

if TYPE_CHECKING:
    from cinetrack.analysis.measuring.measurements import Measurements


def measure(
    labels: Path,
    /,
    *,
    cine: Path | None = None,
    out: Annotated[Path | None, Parameter(alias="-o")] = None,
    report: Path | None = None,
    height_cm: float | None = None,
    weight_kg: float | None = None,
    lv_label: int | None = None,
    wall_label: int | None = None,
    rv_label: int | None = None,
    end_diastole: int | None = None,
    end_systole: int | None = None,
    view: View | None = None,
    cyclic: shared.Cyclic = None,
    spacing_mm: tuple[float, float, float] | None = None,
    frame_interval_ms: float | None = None,
    series: shared.Series = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Measure volumes and function from labels, tracked or drawn on some frames.

    Parameters
    ----------
    labels
        The label file.
    cine
        The images, for the intensities, the report's pictures, the spacing and the timing.
    out
        A CSV file for the figures. The curves and the regions go beside it.
    report
        A one-page report to write: .pdf, .png or .svg.
    height_cm
        With the weight, it indexes volumes and mass to body surface area.
    weight_kg
        With the height, it indexes volumes and mass to body surface area.
    lv_label
        The left ventricle's label, or 0 for none; worked out from the shapes if not given.
    wall_label
        The myocardium's label, likewise.
    rv_label
        The right ventricle's label, likewise.
    end_diastole
        Its frame, from 0; where the left ventricle is largest if not given.
    end_systole
        Its frame, from 0; where the left ventricle is smallest if not given.
    view
        Decides between circumferential and longitudinal strain; worked out if not given.
    spacing_mm
        The slice step, row spacing and column spacing, in place of the file's.
    frame_interval_ms
        The time between frames, in place of the file's.
    """
    from cinetrack import io
    from cinetrack.analysis.measuring import measure
    from cinetrack.cine import Cine
    from cinetrack.io.tables import measurement_paths, write_measurements

    options = resolve_options(
        {
            "lv_label": lv_label,
            "wall_label": wall_label,
            "rv_label": rv_label,
            "end_diastole": end_diastole,
            "end_systole": end_systole,
            "one_heartbeat": cyclic,
            "view": view,
            "height_cm": height_cm,
            "weight_kg": weight_kg,
        }
    )
    inputs = [labels, cine or labels]
    for path in measurement_paths(out) if out else ():
        shared.check_output(path, overwrite, inputs)
    if report is not None:
        from cinetrack.figures.report import check_report_path, write_report

        check_report_path(report)
        shared.check_output(report, overwrite, inputs)

    images = None if cine is None else io.read(cine, series=series)
    shared.tell(images.notes if images else ())
    saved = io.read_case(labels, like=images)
    shared.tell(saved.notes)
    known = images or saved.geometry
    typed = Cine(saved.labels, spacing_mm, frame_interval_ms)
    known = replace(
        known,
        spacing_mm=typed.spacing_mm or known.spacing_mm,
        frame_interval_ms=typed.frame_interval_ms or known.frame_interval_ms,
    )
    try:
        with shared.progress_bar("Measuring") as progress:
            found = measure(saved, known, options, progress=progress)
    except CinetrackError as error:
        raise CinetrackError(f"{labels}: {error}") from error

    written = write_measurements(out, found, overwrite) if out else []
    if report is not None:
        write_report(report, found, saved.labels, images, title=report.stem, overwrite=overwrite)
        written.append(report)
    _show(found)
    for path in written:
        print(f"Wrote {path}")


def _show(found: "Measurements") -> None:
    from cinetrack.wording import listed

    width = max((len(figure.title) for figure in found.figures.values()), default=0)
    for figure in found.figures.values():
        print(f"{figure.title:{width}}  {figure.number:>7} {figure.unit}")
    if not found.figures:
        print(
            f"Measured {listed('label', found.curves)}; -o saves areas, centroids and intensities."
        )
    doubts = (
        [f"Doubtful: {listed('frame', found.doubtful_frames)}."] if found.doubtful_frames else []
    )
    for heading, remarks in (
        ("Warnings", (*found.warnings, *doubts)),
        ("Not reported", found.withheld),
        ("Conventions", found.conventions),
    ):
        if remarks:
            print(f"\n{heading}", *remarks, sep="\n- ")
