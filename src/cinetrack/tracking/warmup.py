"""Compiling the tracker's kernels before they are needed."""

import numpy as np

from cinetrack.cine import Cine
from cinetrack.compiled import is_compiled
from cinetrack.tracking.packs import draw
from cinetrack.tracking.tracker import track


def needs_compiling() -> bool:
    """Whether the next run has to compile, which takes some seconds, once."""
    # The last kernel that a run calls.
    return not is_compiled(draw)


def warm_up() -> None:
    """Compile the cardiac preset's kernels, or load them from the cache."""
    images = np.zeros((3, 1, 16, 16), np.uint8)
    images[:, :, 5:11, 5:11] = 1
    track(
        Cine(images), images * np.array([1, 0, 0])[:, None, None, None], preset="cardiac", threads=1
    )
