"""`cinetrack register`."""

from collections import Counter
from pathlib import Path

import cinetrack
from cinetrack import io
from cinetrack.cine import Cine
from cinetrack.cli import console, options
from cinetrack.errors import CinetrackError
from cinetrack.io.formats import numbered
from cinetrack.io.writing import check_cine_output, check_motion_output


def register(
    cine: Path,
    /,
    labels: Path | None = None,
    *,
    out: options.Out,
    reference: int | None = None,
    stilled: Path | None = None,
    series: options.Series = None,
    axes: options.Axes = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Save the motion of every pixel, as displacements that ITK can apply.

    Parameters
    ----------
    cine
        The images: a file, or a folder of DICOM files or pictures.
    labels
        Outlines on these images, as `cinetrack track` saves them, for the motion to agree with.
    out
        The vector NIfTI to write, .nii.gz or .nii; {frame} in the name gives a file a frame.
    reference
        The frame to measure from, counted from 0; the first drawn frame, or 0, if not given.
    stilled
        Also write the images with the motion taken out: NIfTI, NRRD, TIFF or a movie.
    """
    check_motion_output(out, overwrite)
    images = io.read(cine, series=series, axes=axes)
    console.tell(images.notes)
    inputs = [file for name in (cine, labels) if name for file in _files_of(name, images)]
    outputs = [file for name in (out, stilled) if name for file in _files_of(name, images)]
    for output in outputs:
        options.check_output(output, overwrite, inputs)
    output, times = Counter(outputs).most_common(1)[0]
    if times > 1:
        raise CinetrackError(f"{output} is named twice. Give each output a name of its own.")
    if stilled:
        check_cine_output(stilled, images, overwrite)
    case = io.read_case(labels, images) if labels else None
    with console.progress_bar("Registering") as progress:
        motion = cinetrack.register(images, case, reference, threads=threads, progress=progress)
    console.tell(motion.notes)
    io.write(out, motion, overwrite=overwrite)
    print(f"Wrote {out}, the motion from frame {motion.reference}")
    if stilled:
        io.write(stilled, motion.stilled(), overwrite=overwrite)
        print(f"Wrote {stilled}")


def _files_of(name: Path, cine: Cine) -> set[Path]:
    """All that `name` stands for: with {frame} in it, a file a frame and any others that fit."""
    if numbered.FRAME not in name.name:
        return {name.resolve()}
    files = [*numbered.frame_paths(name, cine.shape[0]), *numbered.matching(name).values()]
    return {file.resolve() for file in files}
