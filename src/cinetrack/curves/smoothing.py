"""Gaussian smoothing of values along curves, open or closed."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.sampling import ONE, f32, f64, zeros

#: How the values go on past a curve's ends: round again, mirrored, or with their slope kept.
CLOSED, MIRRORED, SLOPED = range(3)
#: The Gaussian is cut off after this many standard deviations.
REACH = f32(2.5)


def smoothed(
    values: Array,
    sigma: float,
    starts: Array | None = None,
    *,
    closed: bool | Array,
    keep_slope: bool = False,
) -> Array:
    """`values` (points,) or (points, k) averaged along their curves, as float32.

    Parameters
    ----------
    sigma
        The Gaussian's standard deviation, in points.
    starts
        Each curve's first point, and then the number of points. Unset, there is one curve.
    closed
        Whether a curve's last point leads to its first: for all curves, or for each.
    keep_slope
        Keeps the ends of an open curve in place, where smoothing its positions would draw them in.
    """
    starts = np.array([0, len(values)] if starts is None else starts, np.int64)
    ends = np.full(len(starts) - 1, np.where(closed, CLOSED, SLOPED if keep_slope else MIRRORED))
    rows = np.array(values.T, f32, order="C", ndmin=2)
    _smooth_rows(rows, starts, f32(sigma), ends)
    return np.ascontiguousarray(rows.T).reshape(values.shape)


@kernel
def _smooth_rows(rows: Array, starts: Array, sigma: np.float32, ends: Array) -> None:
    for row in range(len(rows)):
        result = smooth(rows[row], starts, sigma, ends)
        for i in range(len(result)):
            rows[row, i] = result[i]


@subroutine
def smooth(values: Array, starts: Array, sigma: np.float32, ends: Array | None = None) -> Array:
    """`smoothed` for kernels. `ends` says how each curve ends; without it, all are closed."""
    result = zeros(len(values))
    reach = int(REACH * sigma + ONE)
    ratio = f32(math.exp(-0.5 / max(f64(sigma) * sigma, 0.01)))
    padded = np.empty(len(values) + 2 * reach, f32)
    for curve in range(len(starts) - 1):
        source, out = values[starts[curve] : starts[curve + 1]], result[starts[curve] :]
        count = len(source)
        for i in range(count):
            padded[reach + i] = out[i] = source[i]
        for i in range(reach):
            padded[reach + count + i] = padded[reach + i]
            padded[reach - 1 - i] = padded[reach + count - 1 - i]
        if ends is not None and ends[curve] != CLOSED and count:
            _pad_open(source, ends[curve] == SLOPED, reach, padded)
        # Each weight of the Gaussian follows from the last, which spares the exponentials.
        weight, factor, total = ONE, ratio, ONE
        for offset in range(1, reach + 1):
            weight, factor = weight * factor, factor * ratio * ratio
            total += weight + weight
            behind, ahead = padded[reach - offset :], padded[reach + offset :]
            for i in range(count):
                out[i] += weight * (behind[i] + ahead[i])
        for i in range(count):
            out[i] /= total
    return result


@subroutine
def _pad_open(source: Array, keep_slope: bool, reach: int, padded: Array) -> None:
    last = len(source) - 1
    for i in range(1, reach + 1):
        before, after = source[min(i, last)], source[max(last - i, 0)]
        padded[reach - i] = 2 * source[0] - before if keep_slope else before
        padded[reach + last + i] = 2 * source[last] - after if keep_slope else after
