"""`cinetrack ridges`."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import cinetrack
from cinetrack import CinetrackError, RidgeParams, io
from cinetrack.cli import console, options
from cinetrack.io.ridge_record import has_ridge_record
from cinetrack.io.tables import write_csv
from cinetrack.ridges.params import Followed, RidgeMethod, resolve_ridge_params
from cinetrack.validation import values_set


def ridges(
    stack: Path,
    /,
    seed: Path | None = None,
    *,
    out: options.Out,
    curves: Path | None = None,
    probability: Path | None = None,
    identities: bool = False,
    method: RidgeMethod = "multiframe",
    along: Literal["time", "slices", "rows", "columns"] | None = None,
    at: int | None = None,
    frame: options.Frame = None,
    ravines: bool = False,
    follow: Followed | None = None,
    width: float | None = None,
    params: options.ParamsFile = None,
    series: options.Series = None,
    axes: options.Axes = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Follow thin bright or dark lines through slices or through time.

    Parameters
    ----------
    stack
        The images: a file, or a folder of DICOM files or pictures.
    seed
        Labels on the same grid, with strokes along the wanted ridges on any frames. Without it,
        every ridge that lasts is followed. Or a saved run, which is followed again with the frames
        that were edited since as corrections.
    out
        The label file to write: 1 where a ridge is horizontal, 2 where it is vertical. The run is
        saved beside it. A name that ends in .csv gets the curves instead.
    curves
        Also write the sub-pixel curves and their lengths to this CSV file.
    probability
        Also write the probabilities to this image file.
    identities
        Label each ridge with its curve's number, not its direction.
    method
        Use the neighbouring frames (multiframe), or label each frame by itself (single-frame).
    along
        The axis to follow; time if there is any, or else the slices.
    at
        In a 4D image, the slice to follow through time, or the frame to follow through space. By
        default, the one that the seed is drawn in.
    ravines
        Look for dark lines.
    follow
        Keep the drawn line as one curve, or let it branch and break as a network. By default it is
        chosen from the drawing.
    width
        The ridge's width at half its height, in pixels; estimated if not given.
    """
    outputs = [path for path in (out, curves, probability) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise CinetrackError("Each output needs a name of its own.")
    for path in outputs:
        options.check_output(path, overwrite, inputs=[stack, seed, params])
    in_file = values_set(cinetrack.read_params(params, RidgeParams)) if params else {}
    typed = options.given(polarity="ravine" if ravines else None, width_px=width, follow=follow)
    settings = resolve_ridge_params(in_file | typed)

    cine = io.read(stack, series=series, axes=axes)
    console.tell(cine.notes)
    drawn = saved = None
    if seed and method == "single-frame":
        console.tell(["Single-frame relaxation takes no contour, so the seed is not used."])
    elif seed and has_ridge_record(seed):
        if along or at is not None:
            raise CinetrackError(f"{seed} is a saved run, which keeps its own --along and --at.")
        saved = io.read_ridges(seed, like=cine).on_cine(cine.shape)
    elif seed:
        drawn = io.read_labels(seed, like=cine, frame=frame)
        if not drawn.any():
            raise CinetrackError(f"{seed} has no contour.")
    table = out if out.suffix.lower() == ".csv" else None
    for path in filter(None, [None if table else out, probability]):
        io.check_output(path, overwrite=overwrite, like=cine)
    with console.progress_bar("Following ridges") as progress:
        more: dict[str, Any] = {"params": settings, "threads": threads, "progress": progress}
        if saved:
            result = cinetrack.correct_ridges(saved, cine, **more)
        else:
            result = cinetrack.track_ridges(cine, drawn, None, method, along=along, at=at, **more)

    if not table:
        labels = result.identities if identities else result.labels
        io.write(out, labels, like=cine, overwrite=overwrite, ridges=result)
    for path in filter(None, [table, curves]):
        write_csv(path, *result.table(), overwrite=overwrite)
    if probability:
        io.write(probability, replace(cine, data=result.probability), overwrite=overwrite)
    print(result.summary())
    print(f"Wrote {', '.join(map(str, outputs))}")
