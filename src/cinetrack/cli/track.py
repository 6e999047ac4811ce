"""`cinetrack track`."""

from pathlib import Path

from cinetrack import io
from cinetrack.cli import console, options
from cinetrack.io.cases import read_heart, read_seed


def track(
    cine: Path,
    seed: Path | None = None,
    /,
    *,
    out: options.Out,
    tracker: options.TrackerOptions = options.TRACKER_UNSET,
    frame: options.Frame = None,
    whole_frames: bool = False,
    cyclic: options.Cyclic = None,
    series: options.Series = None,
    axes: options.Axes = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Carry outlines to every frame of a cine, or to every slice of a volume.

    Parameters
    ----------
    cine
        The images: a file, or a folder of DICOM files or pictures.
    seed
        Labels on the cine's grid: one volume, or 4D with outlines on any frames. A saved case
        also brings its settings, label names and choices, which hold unless an option is given.
        With no seed, the heart is found and outlined, at end diastole or on --frame.
    out
        The label file to write; its suffix chooses the format.
    whole_frames
        Take each frame of the seed that has any label as complete: what is not drawn is absent.
    """
    options.check_output(out, overwrite, inputs=[cine])
    settings = tracker.keywords(cyclic=cyclic)
    if seed is None:
        images, case = read_heart(cine, series, axes, frame)
        console.tell(images.notes)
    else:
        images = io.read(cine, series=series, axes=axes)
        console.tell(images.notes)
        case = read_seed(seed, images, frame)
    io.check_output(out, overwrite=overwrite, like=images)
    case = case.with_whole_frames(tracker.along) if whole_frames else case
    told = [note for note in case.notes if note.kind == "misfit"]  # by `read_seed`
    console.announce_compiling()
    with console.progress_bar("Tracking") as progress:
        case = case.track(images, **settings, threads=threads, progress=progress)
    io.write(out, case, overwrite=overwrite)
    console.tell(note for note in case.notes if note not in told)
    if seed is None:
        print(f"Outlined the heart automatically on frame {case.anchors.frames[0]}. Check it.")
    print(f"Tracked {case.how}.")
    print(f"Wrote {out}")
