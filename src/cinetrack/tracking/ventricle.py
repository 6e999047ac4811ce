"""Whether an outline looks like a left ventricle in short axis, on one frame alone."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.curves.outlines import largest, outlines_of
from cinetrack.labels import box_round

#: The wall and what lies beyond it are read up to these distances from the centre, in radii.
WALL_RADII, BEYOND_RADII = 1.3, 2.5
#: Of York's and ACDC's walls, none is brighter than this share of the blood.
DARKER = 0.85
#: At least this share beyond the wall is nearer the blood's level: the other ventricle, and fat.
NEIGHBOURS = 0.1


def shows_ventricle(image: Array, labels: Array) -> bool:
    """Whether a label is round and bright, in a darker wall with something bright beyond it.

    Both are (y, x). A bright cell or bead on an even background has nothing beyond.
    """
    return any(_is_cavity(image, labels == label) for label in np.unique(labels[labels > 0]))


def _is_cavity(image: Array, mask: Array) -> bool:
    outline = largest(outlines_of(mask))
    if not outline.is_round:
        return False
    radius = math.sqrt(outline.area / math.pi)
    box = box_round(mask, math.ceil((BEYOND_RADII - 1) * radius))
    (y, x), (centre_y, centre_x) = np.ogrid[box], outline.points.mean(axis=1)
    levels, inside = image[box].astype(float), mask[box]
    radii = np.where(np.isfinite(levels), np.hypot(y - centre_y, x - centre_x) / radius, np.inf)
    zones = np.where(inside, 0, np.digitize(radii, [0, WALL_RADII, BEYOND_RADII]))
    blood, wall, beyond = (levels[(zones == zone) & (radii < np.inf)] for zone in range(3))
    if not (blood.size and wall.size and beyond.size):
        return False
    black, bright, dark = beyond.min(), np.median(blood), np.median(wall)
    has_neighbours = np.mean(beyond > (bright + dark) / 2) > NEIGHBOURS
    return bool(dark - black < DARKER * (bright - black) and has_neighbours)
