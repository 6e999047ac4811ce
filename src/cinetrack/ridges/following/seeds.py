"""From what the user drew to thin contours."""

from typing import Any, NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.labels import rim
from cinetrack.ridges.following import grid
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.points import UPRIGHT, points_at
from cinetrack.ridges.relaxation.evidence import Search
from cinetrack.ridges.stack import Stack

# A blob whose area is under this many squares of its thickness is a filled region, not a stroke.
_LEAST_ELONGATION = 3.0
_THINNEST_REGION_PX = 4.0
# A hole under this share of the paint round it was left by accident.
_PINHOLE = 0.05
_WIDEST_DAB_PX = 12
_LEAST_SLACK_PX = 2.0
_REGION_SLACK_PX = 3.0
# A line that is thicker than one pixel for less than this share of its length needs no thinning.
_THICK_SHARE = 0.01
# Paint no deeper than this says where the line is, and not only which line.
_FINE_DEPTH_PX = 2.3

#: For some frames, the flat indices of the pixels that are painted there.
Strokes = dict[int, Array]


class Drawing(NamedTuple):
    """The contours drawn on a frame, the dabs too small to show one, and how far to look."""

    chains: Chains
    dabs: Array
    search: Search
    #: Whether it was drawn with a thin pen.
    is_fine: bool
    #: Whether it is a correction: all that there is on its frame, and exactly in place.
    is_exact: bool = False


Drawings = dict[int, Drawing]


def strokes_in(seed: Any, frames: Stack) -> Strokes:
    """What is painted on each frame of `seed`, which is shaped like `frames` or None."""
    if seed is None:
        return {}
    if np.shape(seed) != frames.shape:
        raise CinetrackError(
            f"The seed must be shaped like the stack, {frames.shape}, not {np.shape(seed)}."
        )
    drawn, strokes = Stack(seed, frames.axis, "seed"), {}
    for frame in range(len(drawn)):
        labels = drawn[frame]
        if labels.any():
            if not np.isfinite(labels).all():
                raise CinetrackError(f"The seed holds NaN or infinite values on frame {frame}.")
            strokes[frame] = np.flatnonzero(labels)
    return strokes


def read_drawings(seed: Strokes, size: grid.Size) -> Drawings:
    """The drawing on each frame of a seed."""
    drawings = {frame: _read_drawing(_mask(pixels, size)) for frame, pixels in seed.items()}
    for frame, drawing in drawings.items():
        if not len(drawing.chains) + len(drawing.dabs):
            raise CinetrackError(
                f"The seed fills the whole of frame {frame}, so it shows no contour. "
                "Draw a stroke along the ridge."
            )
    return drawings


def read_corrections(corrections: Strokes, size: grid.Size) -> Drawings:
    return {frame: _read_correction(_mask(pixels, size)) for frame, pixels in corrections.items()}


def _mask(pixels: Array, size: grid.Size) -> Array:
    mask = np.zeros(size, bool)
    mask.flat[pixels] = True
    return mask


def _read_correction(mask: Array) -> Drawing:
    """Thin lines stay as they are, and thick paint gives its centre line."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    is_thick = ndimage.binary_dilation(ndimage.binary_opening(mask, np.ones((2, 2))))
    lines = np.where(is_thick, skeletonize(mask), mask)  # type: ignore[no-untyped-call]
    chains = grid.trace(points_at(np.argwhere(lines)), (mask.shape[0], mask.shape[1]))
    chains.points[:, UPRIGHT] = chains.uprightness()
    return Drawing(
        chains, points_at([]), Search.for_motion((_LEAST_SLACK_PX,) * 2), True, is_exact=True
    )


def _read_drawing(mask: Array) -> Drawing:
    """The centre line of each stroke in `mask` (y, x), and the edge of each filled region."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    lines, edges = np.zeros((2, *mask.shape), bool)
    slack, dabs, deepest = _LEAST_SLACK_PX, [], 0.0
    blobs, _ = ndimage.label(mask, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(blobs), 1):
        if max(side.stop - side.start for side in box) <= min(_WIDEST_DAB_PX, max(mask.shape) - 1):
            dabs.append([(side.start + side.stop - 1) / 2 for side in box])
            continue
        blob = np.pad(blobs[box] == number, 1)
        squares = blob[1:, 1:] & blob[1:, :-1] & blob[:-1, 1:] & blob[:-1, :-1]
        if squares.sum() < _THICK_SHARE * blob.sum():
            lines[box] |= blob[1:-1, 1:-1]
            continue
        holes, _ = ndimage.label(~blob)
        is_pinhole = np.bincount(holes.ravel()) < _PINHOLE * blob.sum()
        blob |= is_pinhole[holes] & (holes != holes[0, 0])
        depth = float(ndimage.distance_transform_edt(blob).max())
        deepest = max(deepest, depth)
        if depth > _THINNEST_REGION_PX and blob.sum() < _LEAST_ELONGATION * (2 * depth) ** 2:
            edges[box] |= rim(blob[1:-1, 1:-1])
            slack = max(slack, _REGION_SLACK_PX)
        else:
            lines[box] |= skeletonize(blob)[1:-1, 1:-1]  # type: ignore[no-untyped-call]
            slack = max(slack, depth / 2)
    # Where the image cuts a region off, it has no edge.
    lines[1:-1, 1:-1] |= edges[1:-1, 1:-1]
    size = mask.shape[0], mask.shape[1]
    chains = grid.trace(grid.thin(points_at(np.argwhere(lines)), size), size)
    search = Search.for_motion((slack, slack))
    return Drawing(chains, points_at(dabs), search, deepest <= _FINE_DEPTH_PX)
