"""How well ridges match a reference."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cinetrack.cine import Array


class RidgeScore(NamedTuple):
    """Agreement within 1.5 px, pooled over frames; `pieces` lie on the reference, a frame."""

    f: float
    precision: float
    recall: float
    pieces: float


def score_ridges(labels: Array, reference: Array) -> RidgeScore:
    """Score one-pixel lines against others, both (frames, y, x)."""
    # A pixel's eight neighbours are exactly those within 1.5 px.
    within_frame = np.zeros((3, 3, 3), bool)
    within_frame[1] = True
    found, true = labels > 0, reference > 0
    hits = found & ndimage.maximum_filter(true, (1, 3, 3))
    precision = hits.sum() / max(found.sum(), 1)
    recall = (true & ndimage.maximum_filter(found, (1, 3, 3))).sum() / max(true.sum(), 1)
    pieces = np.unique(ndimage.label(found, within_frame)[0][hits]).size / len(found)
    f = 2 * precision * recall / (precision + recall) if precision else 0.0
    return RidgeScore(float(f), float(precision), float(recall), pieces)
