"""From what the user drew to thin contours, and to the width of the ridges that are meant."""

from typing import Any, NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.ridges import filters
from cinetrack.ridges.following import grid
from cinetrack.ridges.following.carrying import carry
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.params import RidgeParams
from cinetrack.ridges.points import COLUMNS, POSITION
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
# The width is estimated on this many frames.
_WIDTH_FRAMES = 3


class Drawing(NamedTuple):
    """The contours drawn on a frame, the dabs too small to show one, and how far to look."""

    chains: Chains
    dabs: Array
    search: Search


Drawings = dict[int, Drawing]


def read_seed(seed: Any, frames: Stack) -> Drawings:
    """What is drawn on each frame of `seed`, which is shaped like `frames` or None."""
    if seed is None:
        return {}
    if np.shape(seed) != frames.shape:
        raise CinetrackError(
            f"The seed must be shaped like the stack, {frames.shape}, not {np.shape(seed)}."
        )
    drawn = Stack(seed, frames.axis, "seed")
    drawings = {}
    for frame in range(len(drawn)):
        labels = drawn[frame]
        if labels.any():
            if not np.isfinite(labels).all():
                raise CinetrackError(f"The seed holds NaN or infinite values on frame {frame}.")
            drawings[frame] = _read_drawing(labels != 0)
            if not len(drawings[frame].chains) + len(drawings[frame].dabs):
                raise CinetrackError(
                    f"The seed fills the whole of frame {frame}, so it shows no contour. "
                    "Draw a stroke along the ridge."
                )
    return drawings


def ridge_width(frames: Stack, drawings: Drawings, params: RidgeParams) -> float:
    """The width in pixels of the ridges under the drawings, or else of the clearest ones."""
    spread = np.linspace(0, len(frames), 2 * _WIDTH_FRAMES + 1)[1::2].astype(int)
    samples = []
    for frame in list(drawings)[:_WIDTH_FRAMES] or sorted(set(spread.tolist())):
        pixels = filters.normalise(frames[frame], params.polarity)
        if frame in drawings and len(drawings[frame].chains):
            sigma = filters.filter_scale(filters.USUAL_WIDTH_PX)
            chains, _, search = drawings[frame]
            filtered = filters.filter_frame(pixels, sigma, np.inf)
            points = carry(chains, filtered, sigma, search).points
            points = points[grid.is_inside(points, frames.size)]
        else:
            points = filters.clearest_crests(pixels)
        samples.append((pixels, grid.pixels_of(points)))
    return filters.estimate_width(samples)


def _read_drawing(mask: Array) -> Drawing:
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
        blob = np.pad(blobs[box] == number, 1)
        holes, _ = ndimage.label(~blob)
        is_pinhole = np.bincount(holes.ravel()) < _PINHOLE * blob.sum()
        blob |= is_pinhole[holes] & (holes != holes[0, 0])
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
