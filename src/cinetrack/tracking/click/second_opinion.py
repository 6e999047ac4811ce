"""The network's own end systole, as a check on outlines that were tracked from automatic ones."""

from dataclasses import replace
from statistics import mode

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
from cinetrack.tracking.click.crops import ScaledCine
from cinetrack.tracking.click.locating import location_of
from cinetrack.tracking.click.network import PIXEL_MM
from cinetrack.tracking.click.sections import left_section

#: The doubt counts all wrong pixels, and most of those cancel in a volume. So a pixel by which the
#: volumes differ stands for this many, with which the verdict counts a point of difference as one.
WRONG_PER_DIFFERING = 1.75


def disputed_loss(cine: Cine, anchors: Anchors, labels: Array, shares: Array) -> Array:
    """The loss of Dice (t, z) that the left cavity is to expect because the network disagrees.

    `shares` (t, z) are the cavity's. A slice on which the user has drawn is left to the user.
    """
    loss = np.zeros(labels.shape[:2])
    slices = [z for z in range(labels.shape[1]) if _is_automatic(anchors, z)]
    if not slices:
        return loss
    # Other frames may have a correction of another label, or one slice that was found again.
    start = mode(t for t, z in anchors.automatic if LEFT_VENTRICLE in anchors.automatic_doubt(t, z))
    areas = np.array([[np.count_nonzero(one == LEFT_VENTRICLE) for one in own] for own in labels])
    volumes = (areas * shares).sum(axis=1)
    away = np.abs(volumes - volumes[start])
    end = int(away.argmax())
    slices = [z for z in slices if areas[end, z]]
    if not slices or end == start:
        return loss

    stack, known = ScaledCine.of(cine), labels[start]
    image = np.array([stack.plane(start, z) for z in slices])
    blood, wall = (image[known[slices] == label] for label in (LEFT_VENTRICLE, MYOCARDIUM))
    if blood.size and wall.size and np.median(blood) < np.median(wall):
        stack = replace(stack, polarity=-1)
    left = np.isin(known, (LEFT_VENTRICLE, MYOCARDIUM))
    crop = location_of(stack, left, known == RIGHT_VENTRICLE).crop
    theirs = []
    for z in slices:
        near = crop.from_stack(np.argwhere(labels[end, z] == LEFT_VENTRICLE).mean(axis=0))
        section = left_section(crop.both_ways(end, start, z), near)
        # The lesser of the two shares, or a slice that is half left would be halved twice.
        theirs.append(section.area * min(section.presence, shares[end, z]))
    ours = areas[end, slices] * shares[end, slices]
    differing = np.multiply(theirs, PIXEL_MM**2 / crop.stack.pixel_mm.prod()) - ours
    # What does not cancel is laid on the slices that it comes from, to show where to look.
    blame = np.maximum(differing * np.sign(differing.sum()), 0)
    wrong = WRONG_PER_DIFFERING * abs(differing.sum()) * blame / max(blame.sum(), 1)
    loss[:, slices] = np.outer(away / away[end], wrong / (2 * np.maximum(ours, 1)))
    return np.asarray(loss * (areas > 0))


def _is_automatic(anchors: Anchors, z: int) -> bool:
    planes = [plane for plane in anchors.of_slice(z).values() if LEFT_VENTRICLE in plane.known]
    return bool(planes) and all(LEFT_VENTRICLE in plane.automatic for plane in planes)
