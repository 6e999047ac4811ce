"""Global strain of the left ventricle, from the length of its endocardial outline."""

from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.polynomial import chebyshev

from cinetrack.analysis.planes import box_round, label_frame
from cinetrack.analysis.roles import Pixel, next_to
from cinetrack.cine import Array
from cinetrack.progress import Progress, Steps

# A staircase of pixels is 5% longer than the curve that it stands for, so outlines are smoothed
# first. A fixed number of terms smooths large and small outlines alike, and shrinks neither.
_HARMONICS = 6
_DEGREE = 10
_SAMPLES = 128


def outline_length(cavity: Array, pixel: Pixel = (1.0, 1.0), wall: Array | None = None) -> float:
    """The length of the outer outline of a (y, x) mask's largest piece.

    Given a `wall`, the stretch where it is open (the valve) is left out; the length is NaN if the
    wall is not beside the outline at all.
    """
    box = box_round(cavity, margin=2)
    points = _outer_outline(cavity[box])
    if wall is not None:
        walled = next_to(wall[box])[*np.maximum(points, 0).astype(int).T]
        if not walled.all():
            return _open_length(points, np.flatnonzero(walled), wall[box], pixel)
    spectrum = np.fft.rfft(_evenly_spaced(np.vstack([points, points[:1]]) * pixel)[:-1], axis=0)
    smooth = np.fft.irfft(spectrum[: _HARMONICS + 1], _SAMPLES, axis=0)
    return _length(np.vstack([smooth, smooth[:1]]))


def lengths_steps(
    labels: Any, planes: Array, cavity: int, wall: int | None, pixel: Pixel
) -> Steps[Array]:
    """The `outline_length` of label `cavity`, summed over the chosen (t, z) `planes` of each frame.

    A frame with no chosen plane is NaN.
    """
    lengths = np.full(len(planes), np.nan)
    for frame in np.flatnonzero(planes.any(axis=1)).tolist():
        yield Progress(frame, len(planes), "Measuring strain")
        lengths[frame] = sum(
            outline_length(plane == cavity, pixel, None if wall is None else plane == wall)
            for plane in label_frame(labels, frame)[planes[frame]]
        )
    return lengths


def _outer_outline(mask: Array) -> Array:
    """Points (y, x) on the pixels' sides, once round."""
    padded = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2))
    padded[1:-1, 1:-1] = mask
    outlines = contour_generator(z=padded, line_type="Separate").lines(0.5)
    outer: Array = max(map(np.asarray, outlines), key=lambda line: np.ptp(line, axis=0).prod())
    return outer[:-1, ::-1] - 1


def _open_length(points: Array, walled: Array, wall: Array, pixel: Pixel) -> float:
    if len(walled) < 2:
        return np.nan
    valve = np.argmax(np.diff(walled, append=walled[0] + len(points)))
    first, last = walled[(valve + 1) % len(walled)], walled[valve]
    stretch = np.roll(points, -first, axis=0)[: (last - first) % len(points) + 1]
    # Nearness to the wall reaches round the corners into the valve, so end where they touch.
    padded = np.pad(wall, 1)
    sides = (np.floor(stretch).astype(int) + 1, np.ceil(stretch).astype(int) + 1)
    touching = np.flatnonzero(padded[*sides[0].T] | padded[*sides[1].T])
    if len(touching) > 0.8 * len(stretch):
        stretch = stretch[touching[0] : touching[-1] + 1]
    along = np.linspace(-1, 1, _SAMPLES + 1)
    fit = chebyshev.chebfit(along, _evenly_spaced(stretch * pixel), _DEGREE)
    return _length(chebyshev.chebval(along, fit).T)


def _evenly_spaced(points: Array) -> Array:
    travelled = np.concatenate([[0], np.hypot(*np.diff(points, axis=0).T).cumsum()])
    stops = np.linspace(0, travelled[-1], _SAMPLES + 1)
    return np.column_stack([np.interp(stops, travelled, axis) for axis in points.T])


def _length(points: Array) -> float:
    return float(np.hypot(*np.diff(points, axis=0).T).sum())
