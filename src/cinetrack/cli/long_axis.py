"""`cinetrack long-axis`."""

from pathlib import Path

import cinetrack
from cinetrack import io
from cinetrack.cli import console, options
from cinetrack.cli.measure import print_measurements
from cinetrack.long_axis.landmarks import Point, ViewName


def long_axis(
    cine: Path,
    earlier: Path | None = None,
    /,
    *,
    out: options.Out,
    view: ViewName | None = None,
    hinge: list[Point] | None = None,
    apex: Point | None = None,
    tricuspid: Point | None = None,
    left_atrium: Point | None = None,
    right_atrium: Point | None = None,
    frame: int = 0,
    series: options.Series = None,
    axes: options.Axes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Outline and track a long axis. A point is its row and its column, counted from 0.

    Parameters
    ----------
    cine
        The images of one view.
    earlier
        A saved long axis, to add to or correct.
    out
        The label file to write. Its record has the hinges.
    view
        Which view it is.
    hinge
        A hinge of the mitral valve. Give it twice, or once to correct the nearest.
    apex
        The tip of the left ventricle's cavity.
    tricuspid
        The hinge on the right ventricle's free wall.
    left_atrium
        A point in its blood.
    right_atrium
        A point in its blood. It needs the tricuspid hinge.
    frame
        The frame that the points are on.
    """
    options.check_output(out, overwrite, inputs=[cine])
    images = io.read(cine, series=series, axes=axes)
    console.tell(images.notes)
    io.check_output(out, overwrite=overwrite, like=images)
    console.announce_compiling()
    with console.progress_bar("Tracking") as progress:
        case = cinetrack.outline_long_axis(
            images,
            cinetrack.read_case(earlier, images) if earlier else None,
            view=view,
            frame=frame,
            hinges=hinge,
            apex=apex,
            tricuspid=tricuspid,
            left_atrium=left_atrium,
            right_atrium=right_atrium,
            progress=progress,
        )
    io.write(out, case, like=images, overwrite=overwrite)
    console.tell(case.notes)
    print_measurements(cinetrack.measure(case, images))
    print(f"Wrote {out}")
