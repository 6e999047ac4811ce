"""The pull of outlines on a displacement: each label's border is to land on that label's border."""

import math
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import inlined, kernel
from cinetrack.curves.outlines import outlines_of
from cinetrack.curves.sampling import HALF, ONE, TWO, ZERO, f32, sample
from cinetrack.curves.smoothing import smoothed
from cinetrack.labels import labels_in
from cinetrack.motion.diffusion import BX, BY, JXX, JYX, JYY

#: A border is looked for this far along its normal. Where there is none, the images decide.
REACH_PX = 10
#: The weights of a point that is carried out of its label, and of one that falls short of its
#: border. Both grow with the distance, so the images settle fractions of a pixel and the outlines
#: the rest. The second is the weaker, as an outline also takes in tissue that arrives through the
#: plane. Fitted like the weights in `alignment`.
OUTSIDE, INSIDE = f32(0.001), f32(0.0004)
#: Images that differ by this much are no surer of a border than to a pixel.
UNSURE_LEVELS = f32(0.022)
_TANGENT_SIGMA = 2.0


class Borders(NamedTuple):
    """Points (n, 2) round the labels of the reference frame, their tangents, and their labels."""

    points: Array
    tangents: Array
    labels: Array


def borders_of(labels: Array) -> Borders:
    """The borders in a plane (y, x). The image's own edge is none."""
    parts = [Borders(np.empty((0, 2), f32), np.empty((0, 2), f32), np.empty(0, labels.dtype))]
    for label in sorted(labels_in(labels)):
        for outline in outlines_of(labels == label):
            points = outline.points.T
            chords = np.roll(points, -1, axis=0) - np.roll(points, 1, axis=0)
            tangents = smoothed(chords, _TANGENT_SIGMA, closed=True)
            within = ((points >= 0) & (points <= np.subtract(labels.shape, 1))).all(axis=1)
            numbers = np.full(within.sum(), label, labels.dtype)
            parts.append(Borders(points[within], tangents[within], numbers))
    return Borders(*(np.ascontiguousarray(np.concatenate(one)) for one in zip(*parts, strict=True)))


@kernel
def share_kept(reference: Array, plane: Array, mesh: Array) -> float:
    """Of the nodes in the `reference`'s labels (y, x), the share that land in any of `plane`'s."""
    rows, columns = plane.shape
    kept = count = 0
    for y in range(0, rows, 2):
        for x in range(0, columns, 2):
            if reference[y, x]:
                row = min(max(round(y + mesh[0, y // 2, x // 2]), 0), rows - 1)
                column = min(max(round(x + mesh[1, y // 2, x // 2]), 0), columns - 1)
                count += 1
                kept += plane[row, column] != 0
    return kept / count if count else 1.0


@inlined
def _depth(plane: Array, label: int, y: np.float32, x: np.float32) -> np.float32:
    """The bilinear share of `label` at a point, less a half: positive inside."""
    rows, columns = plane.shape
    y, x = min(max(y, ZERO), f32(rows - 1)), min(max(x, ZERO), f32(columns - 1))
    depth = -HALF
    for corner in range(4):
        row, column = int(y) + corner // 2, int(x) + corner % 2
        if plane[min(row, rows - 1), min(column, columns - 1)] == label:
            depth += (ONE - abs(y - f32(row))) * (ONE - abs(x - f32(column)))
    return f32(depth)


@inlined
def _way_out(
    plane: Array, label: int, y: np.float32, x: np.float32, ny: np.float32, nx: np.float32
) -> np.float32:
    """How far along the normal the nearest way out of `label` lies; `REACH_PX` if there is none."""
    ahead = behind = _depth(plane, label, y, x)
    for step in range(1, REACH_PX):
        far = f32(step)
        depth = _depth(plane, label, y + far * ny, x + far * nx)
        if ahead >= 0 > depth:
            return f32(far - depth / (depth - ahead))
        ahead, depth = depth, _depth(plane, label, y - far * ny, x - far * nx)
        if depth >= 0 > behind:
            return f32(depth / (depth - behind) - far)
        behind = depth
    return f32(REACH_PX)


@kernel
def add_pull(borders: Borders, plane: Array, mesh: Array, mismatch: Array, system: Array) -> None:
    """Add to `system` the pull on each carried point towards its label's border in `plane`.

    `mismatch` is the images' squared difference at the nodes.
    """
    for i in range(len(borders.labels)):
        py, px = borders.points[i, 0], borders.points[i, 1]
        ty, tx = borders.tangents[i, 0], borders.tangents[i, 1]
        y, x = HALF * py, HALF * px
        dy, dx = sample(mesh[0], y, x), sample(mesh[1], y, x)
        # The normal is that of the carried tangent.
        y1, x1 = y + HALF * ty, x + HALF * tx
        ty, tx = ty + sample(mesh[0], y1, x1) - dy, tx + sample(mesh[1], y1, x1) - dx
        length = max(f32(math.hypot(ty, tx)), f32(1e-6))
        ny, nx = -tx / length, ty / length
        distance = _way_out(plane, borders.labels[i], py + dy, px + dx, ny, nx)
        if distance == REACH_PX:
            continue
        if distance < 0:
            weight = OUTSIDE * (distance**2 + sample(mismatch, y, x) / UNSURE_LEVELS**2)
        else:
            weight = INSIDE * distance**4
        # Half the way: on the border itself the weight is nil, and the tissue would spring back.
        weight, distance = TWO * weight, HALF * distance
        for corner in range(4):
            row = min(int(y), mesh.shape[1] - 2) + corner // 2
            column = min(int(x), mesh.shape[2] - 2) + corner % 2
            share = weight * (ONE - abs(y - f32(row))) * (ONE - abs(x - f32(column)))
            system[JYY, row, column] += share * ny * ny
            system[JYX, row, column] += share * ny * nx
            system[JXX, row, column] += share * nx * nx
            system[BY, row, column] += share * ny * distance
            system[BX, row, column] += share * nx * distance
