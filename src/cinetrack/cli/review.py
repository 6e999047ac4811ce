"""`cinetrack review`."""

from pathlib import Path

from cinetrack import CinetrackError, CohortReview
from cinetrack.cli import screen


def review(results: Path, /, *, cases: Path | None = None) -> None:
    """Go through a cohort's results in napari, the worst first: accept, reject or correct each.

    All is saved in place and in the table, cohort.csv. It opens at the first case with no verdict.

    Parameters
    ----------
    results
        The folder that `cinetrack batch` wrote.
    cases
        The folder or the list that the batch was run on. It is needed only if the images have
        moved, or if another user ran the batch.
    """
    # A wrong folder is refused before the window's slow start.
    folder = CohortReview(results, cases).folder
    if not screen.can_open_window():
        raise CinetrackError(f"{screen.NO_WINDOW} In Python, cinetrack.CohortReview needs none.")
    from cinetrack.plugin.windows import show_review

    show_review(folder, cases)
