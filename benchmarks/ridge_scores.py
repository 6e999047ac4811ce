"""How well ridges match a reference."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array


class RidgeScore(NamedTuple):
    """Agreement within a distance, pooled over frames; `pieces` lie on the reference, a frame."""

    f: float
    precision: float
    recall: float
    pieces: float


def score_ridges(labels: Array, reference: Array, within_px: float = 1.5) -> RidgeScore:
    """Score one-pixel lines against others, both (frames, y, x)."""
    within_frame = np.zeros((3, 3, 3), bool)
    within_frame[1] = True
    found, true = labels > 0, reference > 0
    hits = found & near(true, within_px)
    precision = hits.sum() / max(found.sum(), 1)
    recall = (true & near(found, within_px)).sum() / max(true.sum(), 1)
    pieces = np.unique(ndimage.label(found, within_frame)[0][hits]).size / len(found)
    f = 2 * precision * recall / (precision + recall) if precision else 0.0
    return RidgeScore(float(f), float(precision), float(recall), pieces)


def near(lines: Array, within_px: float) -> Array:
    """The pixels within a distance of `lines` (frames, y, x), in their own frame."""
    reach = int(within_px)
    frame, y, x = np.nonzero(lines)
    padded = np.zeros(np.add(lines.shape, (0, 2 * reach, 2 * reach)), bool)
    disc = np.hypot(*np.ogrid[-reach : reach + 1, -reach : reach + 1]) <= within_px
    for dy, dx in np.argwhere(disc):
        padded[frame, y + dy, x + dx] = True
    return padded[:, reach:-reach, reach:-reach]
