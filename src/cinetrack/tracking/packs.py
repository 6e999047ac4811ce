"""Many outlines packed together, and how they are combined and drawn.

A pack is `points` (2, total), the first point of every loop in `starts`, and the first loop of
every outline in `loops`; each of the last two ends with the total.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.polygons import X, Y, columns_of, fill, measure, normals, offsets, push
from cinetrack.curves.sampling import HALF, ONE, ZERO, f32
from cinetrack.curves.smoothing import smooth

Pack = tuple[Array, Array, Array]

#: Over this many points, the steps that matching to the nearest point leaves are smoothed away.
BLEND_SMOOTHING = f32(1.5)
#: A loop has no partner if the other outline is this much farther off than a quarter its length.
UNMATCHED_PX = 4.0


@subroutine
def _unpacked(pack: Pack, outline: int) -> tuple[Array, Array]:
    points, starts, loops = pack
    own = starts[loops[outline] : loops[outline + 1] + 1].copy()
    front = columns_of(points, own[0], own[-1])
    for loop in range(len(own) - 1, -1, -1):
        own[loop] -= own[0]
    return front, own


@kernel
def blend(pack: Pack, bases: Array, others: Array, shares: Array) -> Array:
    """Move each of the outlines `bases` by its share of the way to its partner in `others`.

    Returns how far apart each pair was, as a root mean square. A negative index means no outline.
    """
    points, starts, loops = pack
    apart = np.zeros(len(bases), f32)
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
            part, total = distance[own[loop] : own[loop + 1]], ZERO
            for offset in part:
                total += abs(offset)
            for i in range(len(part)):
                apart[pair] += part[i] * part[i] / f32(len(distance))
                part[i] *= total / len(part) < length / 4 + UNMATCHED_PX
        apart[pair] = math.sqrt(apart[pair])
        push(front, normal, smooth(distance, own, BLEND_SMOOTHING), shares[pair])
        first = starts[loops[bases[pair]]]
        for i in range(len(distance)):
            points[Y, first + i], points[X, first + i] = front[Y, i], front[X, i]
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
            push(front, normals(front, own), np.full(front.shape[1], rim), ONE)
        fill(front, own, value, labels[frame, z])
