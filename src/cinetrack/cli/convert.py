"""`cinetrack convert`."""

from pathlib import Path

from cinetrack import CinetrackError, io
from cinetrack.cli import console, options
from cinetrack.io.masks import looks_like_labels, read_label_file, whole_labels
from cinetrack.io.record import has_record
from cinetrack.io.writing import NEED_THE_CINE


def convert(
    source: Path,
    /,
    *,
    out: options.Out,
    like: Path | None = None,
    frame: options.Frame = None,
    series: options.Series = None,
    axes: options.Axes = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Save labels in another format, or as outlines or a movie. A cine is saved as images.

    Parameters
    ----------
    source
        Labels, with their record if they have one; or a cine.
    out
        Ends in .nii.gz, .nii, .nrrd, .seq.nrrd or .tif ({frame} in the name gives a file a frame),
        .dcm (DICOM SEG), .csv (outlines), .mp4 or .gif.
    like
        The cine that the labels belong to. They are laid on its grid. DICOM SEG and a movie
        need it.
    """
    options.check_output(out, overwrite, inputs=[source, like])
    io.check_output(out, overwrite=overwrite)
    cine = io.read(like or source, series=series, axes=axes)
    console.tell(cine.notes)
    is_case = has_record(source)
    if like is None and not is_case and not looks_like_labels(cine):
        written = io.write(out, cine, overwrite=overwrite)
    elif like is None and out.name.lower().endswith(NEED_THE_CINE):
        raise CinetrackError(f"{out} needs the cine that {source} belongs to: add --like CINE.")
    elif is_case:
        case = io.read_case(source, like=cine if like else None, axes=None if like else axes)
        console.tell(case.notes)
        written = io.write(out, case, overwrite=overwrite)
    elif like:
        labels, _, names, _ = read_label_file(source, cine, frame)
        written = io.write(out, labels, like=cine, overwrite=overwrite, label_names=names)
    else:
        written = io.write(
            out, whole_labels(cine.data, str(source)), like=cine, overwrite=overwrite
        )
    print(f"Wrote {out}" + (f" ({len(written)} files)" if written[1:] else ""))
