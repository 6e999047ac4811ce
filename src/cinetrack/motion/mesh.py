"""A displacement as it is kept: on a mesh with a node at every second pixel, bilinear between.

A mesh is (2, rows // 2 + 1, columns // 2 + 1) float32. It holds (y, x) in pixels: the reference
frame's pixel p lies at p + d.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel, subroutine
from cinetrack.curves.sampling import HALF, ONE, TWO, f32, u64, warped

QUARTER = f32(0.25)
#: No corner of a cell is squeezed below this share of its area.
LEAST_AREA = f32(0.03)
#: Unfolding keeps this share of a cell's strain at a time. A harder pull folds its neighbours.
_KEPT = f32(0.85)
#: A narrower image is padded, so that its mesh has a node within its border.
NARROWEST_PX = 4


def at_rest(shape: tuple[int, ...]) -> Array:
    """The mesh of an image (y, x) that has not moved."""
    return np.zeros((2, *(max(side, NARROWEST_PX) // 2 + 1 for side in shape)), f32)


def padded(image: Array) -> Array:
    """`image` (y, x) as the kernels take it: float32, and at least `NARROWEST_PX` a side."""
    if min(image.shape) < NARROWEST_PX:
        image = np.pad(image, [(0, max(NARROWEST_PX - side, 0)) for side in image.shape], "edge")
    return np.array(image, f32, order="C")


def moved(mesh: Array, points: Array) -> Array:
    """Where `mesh` takes `points` (n, 2), as (y, x)."""
    from scipy.ndimage import map_coordinates

    moves = [map_coordinates(axis, points.T / 2, float, order=1, mode="nearest") for axis in mesh]
    return np.asarray(points + np.transpose(moves))


@subroutine
def halve_row(row: Array, out: Array) -> None:
    """Blur `row` and keep its values at the nodes."""
    last, one = len(row) - 1, u64(1)
    for node in range(one, u64(len(out) - 1)):
        x = node + node
        out[node] = HALF * row[x] + QUARTER * (row[x - one] + row[x + one])
    out[0] = row[0] + QUARTER * (row[1] - row[0])
    out[-1] = row[last] + QUARTER * (row[2 * len(out) - 3] - row[last])


@kernel
def halved(planes: Array) -> Array:
    """`planes` (k, y, x), blurred, at the nodes of their mesh."""
    count, rows, columns = planes.shape
    result, row = np.empty((count, rows // 2 + 1, columns // 2 + 1), f32), np.empty(columns, f32)
    for k in range(count):
        for node in range(result.shape[1]):
            above, below = planes[k, max(2 * node - 1, 0)], planes[k, min(2 * node + 1, rows - 1)]
            middle = planes[k, min(2 * node, rows - 1)]
            for x in range(columns):
                row[x] = HALF * middle[x] + QUARTER * (above[x] + below[x])
            halve_row(row, result[k, node])
    return result


@kernel
def at_pixels(nodes: Array, rows: int, columns: int) -> Array:
    """Values (k, rows, columns) at every pixel, from those at the `nodes`."""
    result, one = np.empty((len(nodes), rows, columns), f32), u64(1)
    for k in range(len(nodes)):
        for y in range(rows):
            above, below, out = nodes[k, y // 2], nodes[k, (y + 1) // 2], result[k, y]
            for node in range(u64(columns // 2)):
                here = above[node] + below[node]
                out[node + node] = HALF * here
                out[node + node + one] = QUARTER * (here + above[node + one] + below[node + one])
            if columns % 2:
                out[-1] = HALF * (above[columns // 2] + below[columns // 2])
    return result


@kernel
def stilled_by(image: Array, mesh: Array) -> Array:
    """`image` (y, x) with the motion of its `mesh` taken out."""
    return warped(image, at_pixels(mesh, image.shape[0], image.shape[1]), ONE)


@inlined
def _least_area(mesh: Array, y: np.uint64, x: np.uint64) -> np.float32:
    """The least Jacobian in the cell after node (y, x). In a bilinear cell it is at a corner."""
    dy, dx, y1, x1 = mesh[0], mesh[1], y + u64(1), x + u64(1)
    left = TWO + dy[y1, x] - dy[y, x], dx[y1, x] - dx[y, x]
    right = TWO + dy[y1, x1] - dy[y, x1], dx[y1, x1] - dx[y, x1]
    top = dy[y, x1] - dy[y, x], TWO + dx[y, x1] - dx[y, x]
    bottom = dy[y1, x1] - dy[y1, x], TWO + dx[y1, x1] - dx[y1, x]
    least = min(
        min(left[0] * top[1] - left[1] * top[0], left[0] * bottom[1] - left[1] * bottom[0]),
        min(right[0] * top[1] - right[1] * top[0], right[0] * bottom[1] - right[1] * bottom[0]),
    )
    return f32(QUARTER * least)


@kernel
def unfold(mesh: Array) -> None:
    """Draw the displacements of each folded cell's corners together, until no cell is folded.

    Every such move lowers the variance of the displacements, so it must end.
    """
    rows, columns = mesh.shape[1] - 1, mesh.shape[2] - 1
    # Of each row, the columns that may hold a folded cell.
    firsts, ends = np.zeros(rows, np.int64), np.full(rows, columns)
    settled = False
    while not settled:
        settled = True
        for y in range(rows):
            first, end = firsts[y], ends[y]
            firsts[y], ends[y] = columns, 0
            for x in range(first, end):
                if _least_area(mesh, u64(y), u64(x)) >= LEAST_AREA:
                    continue
                settled = False
                for d in mesh:
                    mean = QUARTER * (d[y, x] + d[y, x + 1] + d[y + 1, x] + d[y + 1, x + 1])
                    for corner in range(4):
                        node = y + corner // 2, x + corner % 2
                        d[node] = mean + _KEPT * (d[node] - mean)
                for near in range(max(y - 1, 0), min(y + 2, rows)):
                    firsts[near] = min(firsts[near], max(x - 1, 0))
                    ends[near] = max(ends[near], min(x + 2, columns))
