"""From what the user drew to thin contours."""

from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.ridges import grid
from cinetrack.ridges.chains import COLUMNS, POSITION, Chains
from cinetrack.ridges.persistence import Search

# A blob whose area is under this many squares of its thickness is a filled region, not a stroke.
_LEAST_ELONGATION = 3.0
_THINNEST_REGION_PX = 4.0
_WIDEST_DAB_PX = 12
_LEAST_SLACK_PX = 2.0
_REGION_SLACK_PX = 3.0


class Drawing(NamedTuple):
    """The contours drawn on a frame, the dabs too small to show one, and how far to look."""

    chains: Chains
    dabs: Array
    search: Search


def read_drawing(mask: Array) -> Drawing:
    """The centre line of each stroke in `mask` (y, x), and the edge of each filled region."""
    from scipy import ndimage
    from skimage.morphology import skeletonize

    lines, edges = np.zeros((2, *mask.shape), bool)
    slack, dabs = _LEAST_SLACK_PX, []
    blobs, _ = ndimage.label(mask, np.ones((3, 3)))
    for number, box in enumerate(ndimage.find_objects(blobs), 1):
        if max(side.stop - side.start for side in box) <= min(_WIDEST_DAB_PX, max(mask.shape) - 1):
            dabs.append([(side.start + side.stop - 1) / 2 for side in box])
            continue
        blob = _without_pinholes(np.pad(blobs[box] == number, 1))
        depth = float(ndimage.distance_transform_edt(blob).max())
        if depth > _THINNEST_REGION_PX and blob.sum() < _LEAST_ELONGATION * (2 * depth) ** 2:
            edges[box] |= (blob & ~ndimage.binary_erosion(blob))[1:-1, 1:-1]
            slack = max(slack, _REGION_SLACK_PX)
        else:
            lines[box] |= skeletonize(blob)[1:-1, 1:-1]  # type: ignore[no-untyped-call]
            slack = max(slack, depth / 2)
    # Where the image cuts a region off, it has no edge.
    lines[1:-1, 1:-1] |= edges[1:-1, 1:-1]
    size = mask.shape[0], mask.shape[1]
    chains, _ = grid.trace(grid.thin(_points_at(np.argwhere(lines)), size), size)
    return Drawing(chains, _points_at(dabs), Search.for_motion((slack, slack)))


def _points_at(positions: Array | list[list[float]]) -> Array:
    points = np.zeros((len(positions), COLUMNS), np.float32)
    points[:, POSITION] = np.reshape(positions, (-1, 2))
    return points


def _without_pinholes(blob: Array) -> Array:
    """Fill the holes that a brush leaves by accident: those far smaller than the paint."""
    from scipy import ndimage

    holes, _ = ndimage.label(~blob)
    is_small = np.bincount(holes.ravel()) < 0.05 * blob.sum()
    is_small[holes[0, 0]] = False
    return np.asarray(blob | is_small[holes])
