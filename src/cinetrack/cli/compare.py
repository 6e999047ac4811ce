"""`cinetrack compare`."""

from pathlib import Path

import cinetrack
from cinetrack import CinetrackError, TrackParams
from cinetrack.cli import console, options
from cinetrack.io.cases import read_seed
from cinetrack.io.tables import write_csv
from cinetrack.tracking.params import Along, Preset


def compare(
    cine: Path,
    seed: Path | None = None,
    /,
    *,
    truth: Path | None = None,
    out: options.OptionalOut = None,
    preset: Preset | None = None,
    along: Along | None = None,
    params: options.ParamsFile = None,
    frame: options.Frame = None,
    series: options.Series = None,
    axes: options.Axes = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Track with SRS and with SRS+DP, and say how they differ and which is closer to a truth.

    Parameters
    ----------
    cine
        The images: a file, or a folder of DICOM files or pictures.
    seed
        The outlines to start from, as for `cinetrack track`. With none, the heart is found.
    truth
        The true labels, on the cine's grid, drawn on all frames or only on some.
    out
        A CSV file for the scores of each method, label and frame. It takes a truth.
    preset
        As for `cinetrack track`.
    along
        As for `cinetrack track`.
    """
    if out is not None:
        if truth is None:
            raise CinetrackError("There are no scores to write without a truth. Add --truth.")
        options.check_output(out, overwrite, inputs=[cine, seed, truth])
    images = cinetrack.read(cine, series=series, axes=axes)
    console.tell(images.notes)
    case = read_seed(seed, images, frame) if seed else cinetrack.Case.automatic(images, frame)
    true_labels = truth and cinetrack.read_case(truth, like=images)
    file = cinetrack.read_params(params, TrackParams) if params else None
    settings = case.settings(None, preset, file, along)
    del settings["method"]
    console.announce_compiling()
    with console.progress_bar("Comparing") as progress:
        both = cinetrack.compare(
            images, case, true_labels, **settings, threads=threads, progress=progress
        )
    console.tell(note for scores in both.scores.values() for note in scores.notes)
    print(both)
    if out is not None:
        write_csv(out, *both.frame_table(), overwrite=overwrite)
        print(f"Wrote {out}")
