"""`cinetrack register`."""

from pathlib import Path

import cinetrack
from cinetrack import io
from cinetrack.cli import console, options
from cinetrack.errors import CinetrackError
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
    outputs = [out, stilled] if stilled else [out]
    for output in outputs:
        options.check_output(output, overwrite, inputs=[cine, labels])
    named = [path.resolve() for path in (*outputs, cine, labels) if path]
    if twice := [output for output in outputs if named.count(output.resolve()) > 1]:
        raise CinetrackError(f"{twice[0]} is named twice. Give each output a name of its own.")
    check_motion_output(out, overwrite)
    images = io.read(cine, series=series)
    console.tell(images.notes)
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
