"""`cinetrack ridges`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from cinetrack.cli import shared
from cinetrack.errors import CinetrackError


def ridges(
    stack: Path,
    /,
    seed: Path | None = None,
    *,
    out: Annotated[Path, Parameter(alias="-o")],
    curves: Path | None = None,
    probability: Path | None = None,
    identities: bool = False,
    method: Literal["multiframe", "single-frame"] = "multiframe",
    along: Literal["time", "slices", "rows", "columns"] | None = None,
    at: int | None = None,
    frame: int | None = None,
    ravines: bool = False,
    width: float | None = None,
    params: shared.ParamsFile = None,
    series: shared.Series = None,
    threads: shared.Threads = None,
    overwrite: shared.Overwrite = False,
) -> None:
    """Follow thin bright or dark lines through slices or through time.

    Parameters
    ----------
    stack
        The images: a file, or a folder of DICOM files or pictures.
    seed
        Labels on the same grid, with strokes along the wanted ridges on any frames. Without it,
        every ridge that lasts is followed.
    out
        The label file to write: 1 where a ridge is horizontal, 2 where it is vertical. A name that
        ends in .csv gets the curves instead.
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
    frame
        The frame, counted from 0, that a seed of one volume was drawn on.
    ravines
        Look for dark lines.
    width
        The ridge's width at half its height, in pixels; estimated if not given.
    """
    from cinetrack import io
    from cinetrack.io.parameter_files import read_params
    from cinetrack.io.tables import write_csv
    from cinetrack.ridges.params import RidgeParams, resolve_ridge_params
    from cinetrack.ridges.tracker import track_ridges

    outputs = [path for path in (out, curves, probability) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise CinetrackError("Each output needs a name of its own.")
    for path in outputs:
        shared.check_output(path, overwrite, inputs=filter(None, [stack, seed, params]))
    overrides = dict(read_params(params, RidgeParams)) if params else {}
    if ravines:
        overrides["polarity"] = "ravine"
    if width is not None:
        overrides["width_px"] = width
    settings = resolve_ridge_params(overrides)

    cine = io.read(stack, series=series)
    shared.tell(cine.notes)
    drawn = None
    if seed and method == "single-frame":
        shared.tell(["Single-frame relaxation takes no contour, so the seed is not used."])
    elif seed:
        drawn = io.read_labels(seed, like=cine, frame=frame)
        if not drawn.any():
            raise CinetrackError(f"{seed} has no contour.")
    if out.suffix.lower() != ".csv":
        io.check_output(out, overwrite=overwrite, like=cine)
    if probability:
        io.check_output(probability, overwrite=overwrite, like=cine)
    with shared.progress_bar("Following ridges") as progress:
        result = track_ridges(
            cine, drawn, None, method, settings, threads, along=along, at=at, progress=progress
        )

    if out.suffix.lower() == ".csv":
        write_csv(out, *result.table(), overwrite=overwrite)
    else:
        labels = result.identities if identities else result.labels
        io.write(out, labels, like=cine, overwrite=overwrite)
    if curves:
        write_csv(curves, *result.table(), overwrite=overwrite)
    if probability:
        image = replace(cine, data=result.probability)
        io.write(probability, image, overwrite=overwrite)
    print(result.summary())
    print(f"Wrote {', '.join(map(str, outputs))}")
