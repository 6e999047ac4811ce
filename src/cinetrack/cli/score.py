"""`cinetrack score`."""

import math
from pathlib import Path

import cinetrack
from cinetrack import CinetrackError
from cinetrack.analysis.scores import SCORE_TITLES
from cinetrack.cli import console, options
from cinetrack.io.tables import write_csv


def score(
    labels: Path,
    truth: Path,
    /,
    *,
    frame: options.Frame = None,
    axes: options.Axes = None,
    pixels: bool = False,
    out: options.OptionalOut = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Score labels against true ones: Dice and distances for each label, per frame and overall.

    Parameters
    ----------
    labels
        The labels to score. Those that tracking started from stay out of the overall scores.
    truth
        The true labels, on the same grid, drawn on all frames or only on some; see --frame.
    pixels
        Give distances in pixels even if there is a spacing.
    out
        A CSV file to write the table to.
    """
    if out is not None:
        options.check_output(out, overwrite, inputs=[labels, truth])
    case = cinetrack.read_case(labels, axes=axes)
    console.tell(() if case.tracked else case.notes)
    true_labels = cinetrack.read_case(truth, like=case.geometry, frame=frame)
    try:
        with console.progress_bar("Scoring") as progress:
            scores = cinetrack.score(case, true_labels, in_pixels=pixels, progress=progress)
    except CinetrackError as error:
        raise CinetrackError(f"Cannot score {labels} against {truth}. {error}") from error
    table = scores.table()
    if out is not None:
        write_csv(out, *table, overwrite=overwrite)

    f, *distances = SCORE_TITLES.values()
    distances = [f"{name} ({scores.unit})" for name in distances]
    titles = "label", "frame", f, *distances, "Volume Dice"
    widths = [max(len(title), 7) for title in titles]
    for row in (titles, *table.rows):
        line = "  ".join(_cell(cell).rjust(width) for cell, width in zip(row, widths, strict=False))
        print(f"{line}  drawn" if row[-1] == "yes" else line)
    console.tell(scores.notes)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.3f}"
    return str(value)
