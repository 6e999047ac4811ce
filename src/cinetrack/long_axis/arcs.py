"""A chamber as an arc: (n, 2) points from one hinge round to the other. The valve closes it."""

import numpy as np
from scipy import ndimage
from skimage.draw import polygon2mask
from skimage.measure import find_contours

from cinetrack.cine import Array

POINTS, DISCS = 65, 20
#: An outline this near the valve is the valve's own line, or has lagged behind it.
_VALVE_MARGIN_MM = 4.0
#: In points: enough to take out the steps of pixels.
_SMOOTHING = 1.0
#: In points: how much of an arc moves with its tip.
_TIP_REACH = 6.0


def valve_axes(valve: Array, inside: Array) -> Array:
    """Unit vectors along the (2, 2) valve and square to it, toward `inside`, as rows."""
    along = (valve[1] - valve[0]) / max(float(np.linalg.norm(valve[1] - valve[0])), 1e-9)
    square = np.array([along[1], -along[0]])
    return np.array([along, square * np.copysign(1, (inside - valve[0]) @ square)])


def arc_of(mask: Array, scale: Array, valve: Array, inside: Array) -> Array | None:
    """The arc of `mask` on the side of `valve` where `inside` lies; None if it has none there.

    Where the mask reaches past the valve it is cut, and where it falls short it is joined to the
    hinges. Points are in the units of `scale`, a pixel's size.
    """
    loops = find_contours(np.pad(mask, 1), 0.5)  # type: ignore[no-untyped-call]
    if not loops:
        return None
    loop = (max(loops, key=len)[:-1] - 1) * scale
    depths = (loop - valve[0]) @ valve_axes(valve, inside)[1]
    clear = depths > _VALVE_MARGIN_MM
    if clear.sum() < 3:
        return None
    loop, depths = loop[clear], depths[clear]
    # From the tip, each side runs as far as its point that is nearest to a hinge.
    loop = np.roll(loop, -depths.argmax(), axis=0)
    first, second = (int(np.linalg.norm(loop - hinge, axis=1).argmin()) for hinge in valve)
    wall = np.vstack([loop[max(first, second) :], loop[: min(first, second) + 1]])
    return smoothed(np.vstack([valve[0], wall if first > second else wall[::-1], valve[1]]))


def smoothed(arc: Array) -> Array:
    """`POINTS` evenly spaced points, with the same ends."""
    way = np.r_[0, np.linalg.norm(np.diff(arc, axis=0), axis=1).cumsum()]
    even = np.column_stack([np.interp(np.linspace(0, way[-1], POINTS), way, c) for c in arc.T])
    blurred = ndimage.gaussian_filter1d(even, _SMOOTHING, axis=0, mode="nearest")
    # Blurring shrinks a curve, so what it took away is blurred and put back.
    blurred += ndimage.gaussian_filter1d(even - blurred, _SMOOTHING, axis=0, mode="nearest")
    return np.vstack([arc[0], blurred[1:-1], arc[-1]])


def through(arc: Array, tip: Array) -> Array:
    """`arc`, bent near its tip to pass through `tip`."""
    nearest = np.linalg.norm(arc - tip, axis=1).argmin()
    pull = np.exp(-0.5 * ((np.arange(len(arc)) - nearest) / _TIP_REACH) ** 2)
    pull[[0, -1]] = 0
    return np.asarray(arc + pull[:, None] * (tip - arc[nearest]))


def filled(arc: Array, scale: Array, shape: tuple[int, ...]) -> Array:
    return np.asarray(polygon2mask(shape, arc / scale))  # type: ignore[no-untyped-call]


def length(arc: Array) -> float:
    return float(np.linalg.norm(np.diff(arc, axis=0), axis=1).sum())


def discs(arc: Array) -> tuple[float, Array]:
    """Its height over the valve, and its widths along the valve at `DISCS` even levels."""
    along, height = valve_axes(arc[[0, -1]], arc.mean(axis=0)) @ (arc - arc[0]).T
    levels = (np.arange(DISCS)[:, None] + 0.5) / DISCS * height.max()
    above = height > levels
    # Each crossing of a level adds its place on the way down, and takes it off on the way up.
    crossings = np.diff(above.astype(int), axis=1)
    rise = np.diff(height)
    places = along[:-1] + np.diff(along) * (levels - height[:-1]) / np.where(rise, rise, 1)
    return float(height.max()), abs((crossings * places).sum(axis=1))
