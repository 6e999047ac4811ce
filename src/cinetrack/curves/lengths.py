"""The length of the smooth curve that a staircase of pixels stands for, which is 5% shorter.

A fit of a few terms smooths large and small curves alike, and shrinks neither. A Gaussian does
shrink them, unevenly enough to spoil a strain.
"""

import numpy as np
from numpy.polynomial import chebyshev

from cinetrack.cine import Array

_HARMONICS = 6
_DEGREE = 10
_SAMPLES = 128


def smooth_length(points: Array, *, closed: bool) -> float:
    """Of the curve through `points` (n, 2); if it is `closed`, the last leads to the first."""
    if closed:
        points = np.vstack([points, points[:1]])
    travelled = np.concatenate([[0], _steps(points).cumsum()])
    stops = np.linspace(0, travelled[-1], _SAMPLES + 1)
    even = np.column_stack([np.interp(stops, travelled, axis) for axis in points.T])
    if closed:
        lap = np.fft.irfft(np.fft.rfft(even[:-1], axis=0)[: _HARMONICS + 1], _SAMPLES, axis=0)
        fitted: Array = np.vstack([lap, lap[:1]])
    else:
        along = np.linspace(-1, 1, _SAMPLES + 1)
        fitted = chebyshev.chebval(along, chebyshev.chebfit(along, even, _DEGREE)).T
    return float(_steps(fitted).sum())


def _steps(points: Array) -> Array:
    return np.asarray(np.hypot(*np.diff(points, axis=0).T))
