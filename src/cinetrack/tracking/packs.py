"""Many outlines packed together, and how they are combined and drawn.

A pack is `points` (2, total), the first point of every loop in `starts`, and the first loop of
every outline in `loops`; each of the last two ends with the total.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.polygons import columns_of, fill, measure, normals, offsets
from cinetrack.curves.sampling import HALF, ZERO, f32, u64, zeros

Pack = tuple[Array, Array, Array]

#: A loop has no partner if the other outline is this much farther off than a quarter its length.
UNMATCHED_PX = 4.0


@subroutine
def _unpacked(pack: Pack, outline: int) -> tuple[Array, Array]:
    points, starts, loops = pack
    first, end = loops[outline], loops[outline + 1]
    own = np.empty(end - first + 1, np.int64)
    for loop in range(len(own)):
        own[loop] = starts[first + loop] - starts[first]
    return columns_of(points, starts[first], starts[end]), own


@kernel
def blend(pack: Pack, bases: Array, others: Array, shares: Array) -> Array:
    """Move each of the outlines `bases` by its share of the way to its partner in `others`.

    Returns how far apart each pair was, as a root mean square. A negative index means no outline.
    """
    points, starts, loops = pack
    apart = zeros(len(bases))
    for pair in range(len(bases)):
        if bases[pair] < 0 or others[pair] < 0:
            continue
        front, own = _unpacked(pack, bases[pair])
        other, others_own = _unpacked(pack, others[pair])
        if front.shape[1] == 0 or other.shape[1] == 0:
            continue
        normal = normals(front, own)
        distance = offsets(front, normal, other, normals(other, others_own))
        for loop in range(len(own) - 1):
            # A loop that the other pass does not have is left as it is.
            _, length, _, _ = measure(front, own[loop], own[loop + 1])
            first, end, total, squares = u64(own[loop]), u64(own[loop + 1]), ZERO, ZERO
            for i in range(first, end):
                total, squares = total + abs(distance[i]), squares + distance[i] * distance[i]
            apart[pair] += squares / f32(len(distance))
            if total / (end - first) >= length / 4 + UNMATCHED_PX:
                for i in range(first, end):
                    distance[i] = ZERO
        apart[pair] = math.sqrt(apart[pair])
        first = u64(starts[loops[bases[pair]]])
        for axis in range(2):
            for i in range(len(distance)):
                points[axis, first + u64(i)] += shares[pair] * distance[i] * normal[axis, i]
    return apart


@kernel
def draw(
    pack: Pack,
    chosen: Array,
    scale: Array,
    rim: np.float32,
    value: np.uint64,
    labels: Array,
    z: int,
) -> None:
    """Fill outline `chosen[t]` on each frame of slice `z`.

    `scale` takes it to source pixels, where it is widened by `rim`.
    """
    for frame in range(len(chosen)):
        if chosen[frame] < 0:
            continue
        front, own = _unpacked(pack, chosen[frame])
        for axis in range(2):
            for i in range(front.shape[1]):
                front[axis, i] = (front[axis, i] + HALF) * scale[axis] - HALF
        if rim:
            normal = normals(front, own)
            for axis in range(2):
                for i in range(front.shape[1]):
                    front[axis, i] += rim * normal[axis, i]
        fill(front, own, value, labels[frame, z])
