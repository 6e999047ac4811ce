"""Ours: telling an object from the background that it crosses, by their motions.

Such an object keeps covering and uncovering its surroundings, so the patches across its outline go
stale. The constants were fitted on three videos of DAVIS.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.sampling import ONE, f32, warped
from cinetrack.tracking.level_set.patches import pooled

#: An object is crossing its background once it has travelled this many of its radii.
TRAVEL_RADII = 0.5
#: Then the patches keep this share of their weight, the length term is this many times as strong
#: against the noisier evidence, and limbs are looked for this many bands beyond the outline.
PATCH_SHARE, STIFFENING, REACH_BANDS = 0.15, 22.0, 4
#: So stiff an outline takes this many times the steps to settle.
EFFORT = 2
#: The background's motion is fitted to every so many pixels, and refitted this often.
STRIDE, REFITS = 6, 4
#: A pixel whose flow is much farther than this from the fit is left out of the next.
FIT_PX = 0.5
#: The background may depart from the fit by this much, as water and leaves do.
RIPPLE_PX = 1.5
#: Differences between frames below this are noise.
FRAME_NOISE = 0.02
#: The frames' differences decide by at most these log odds.
SURE = 3.0
#: The log odds against a part that keeps the background's pace, to within this share of the
#: object's speed across it.
LEFT_BEHIND, SAME_PACE = 4.0, 0.35


@kernel
def travel(flow: Array, inside: Array) -> Array:
    """The mean of `flow` on the mask `inside` less that on the image's rim, in the mask's radii."""
    (rows, columns), own, rim, area = inside.shape, np.zeros(2), np.zeros(2), 0
    for axis in range(2):
        area = 0
        for y in range(rows):
            total, speeds = f32(0), flow[axis, y]
            for x in range(columns):
                total, area = total + speeds[x] * inside[y, x], area + inside[y, x]
            own[axis] += total
            rim[axis] += speeds[0] + speeds[-1]
        for x in range(columns):
            rim[axis] += flow[axis, 0, x] + flow[axis, -1, x]
        own[axis] = (own[axis] - area * rim[axis] / (2 * (rows + columns))) / max(area, 1)
        own[axis] /= math.sqrt(max(area, 1) / math.pi)
    return own


def background_flow(flow: Array, outside: Array) -> Array:
    """`flow` held near its affine fit, lest it follow a part of the object that was left out."""
    fit = affine_fit(flow, outside)
    ripple = flow - fit
    ripple *= RIPPLE_PX / np.sqrt(np.maximum(np.square(ripple).sum(axis=0), RIPPLE_PX**2))
    return np.asarray(fit + ripple)


def affine_fit(flow: Array, where: Array) -> Array:
    """The affine flow that most of `flow` (2, y, x) follows in the mask `where`."""
    sparse = np.s_[..., ::STRIDE, ::STRIDE]
    y, x = np.nonzero(where[sparse])
    weights = np.ones(len(y))
    places, seen = (
        np.array([weights, STRIDE * y, STRIDE * x]),
        flow[sparse][:, y, x].astype(float, "C"),
    )
    for _ in range(REFITS):
        weighted = places * weights
        fit = np.linalg.solve(weighted @ places.T + 1e-6 * np.eye(3), weighted @ seen.T)
        weights = 1 / (FIT_PX**2 + np.square(fit.T @ places - seen).sum(axis=0))
    shift, down, across = fit.astype(f32)[..., None, None]
    rows, columns = (np.arange(side, dtype=f32) for side in where.shape)
    return np.asarray(shift + down * rows[:, None] + across * columns)


def motion_log_odds(images: Array, own: Array, background: Array, inside: Array) -> Array:
    """How much better the object's flow explains each pixel than the background's does."""
    left = []
    for flow in (own, background):
        squares = np.square(warped(images[0], flow, -ONE) - images[1]).mean(axis=0)
        left.append(pooled(pooled(pooled(squares))) + FRAME_NOISE**2)
    # The object's flow bends to fit any background that the outline has taken in, and then explains
    # it as well. So that is told by its pace.
    apart = np.square(own - background).sum(axis=0)
    pace = float(np.sqrt(apart[inside]).sum() / max(np.count_nonzero(inside), 1)) ** 2
    behind = LEFT_BEHIND * pace / (pace + 1) * np.exp(apart / -(SAME_PACE**2 * pace + 1e-3))
    return np.asarray(np.log(left[1] / left[0]).clip(-SURE, SURE) - behind)
