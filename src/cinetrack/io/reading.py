"""Opening a file or folder as a cine."""

from pathlib import Path

from cinetrack.cine import Cine
from cinetrack.io import nifti
from cinetrack.io.atomic import PathLike
from cinetrack.io.refusals import reading


def read(path: PathLike, series: int | str | None = None) -> Cine:
    """Open a cine."""
    with reading(Path(path)):
        return nifti.read(Path(path))
