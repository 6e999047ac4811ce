"""From what the user drew to thin contours."""

from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.ridges import grid
from cinetrack.ridges.chains import COLUMNS, POSITION, Chains
from cinetrack.ridges.persistence import Search

# A blob whose area is under this many squares of its thickness is a filled region, not a stroke.
_LEAST_ELONGATION = 3.0
_THICKEST_DAB_PX = 4.0
_LEAST_SLACK_PX = 2.0
_REGION_SLACK_PX = 3.0


class Drawing(NamedTuple):
    """The contours drawn on a frame, and how far from them the ridge may lie."""

    chains: Chains
    search: Search


def read_drawing(mask: Array) -> Drawing:
    """The centre line of each stroke in `mask` (y, x), and the edge of each filled region."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    lines = np.zeros(mask.shape, bool)
    slack = _LEAST_SLACK_PX
    blobs, _ = ndimage.label(mask, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(blobs), 1):
        blob = _without_pinholes(np.pad(blobs[box] == number, 1))
        depth = float(ndimage.distance_transform_edt(blob).max())
        if depth > _THICKEST_DAB_PX and blob.sum() < _LEAST_ELONGATION * (2 * depth) ** 2:
            line = blob & ~ndimage.binary_erosion(blob)
            # Where the image cuts a region off, it has no edge.
            whole = np.zeros(mask.shape, bool)
            whole[box] = line[1:-1, 1:-1]
            lines[1:-1, 1:-1] |= whole[1:-1, 1:-1]
            slack = max(slack, _REGION_SLACK_PX)
        else:
            lines[box] |= skeletonize(blob)[1:-1, 1:-1]  # type: ignore[no-untyped-call]
            slack = max(slack, depth / 2)
    points = np.zeros((lines.sum(), COLUMNS), np.float32)
    points[:, POSITION] = np.argwhere(lines)
    size = mask.shape[0], mask.shape[1]
    chains, _ = grid.trace(grid.thin(points, size), size)
    return Drawing(chains, Search.for_motion((slack, slack)))


def _without_pinholes(blob: Array) -> Array:
    """Fill the holes that a brush leaves by accident: those far smaller than the paint."""
    from scipy import ndimage

    holes, _ = ndimage.label(~blob)
    is_small = np.bincount(holes.ravel()) < 0.05 * blob.sum()
    is_small[holes[0, 0]] = False
    return np.asarray(blob | is_small[holes])
