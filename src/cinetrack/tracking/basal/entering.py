"""Chambers that were drawn in systole, and reach slices above that in diastole."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from cinetrack.anchors import AnchorPlane
from cinetrack.cine import Array
from cinetrack.labels import labels_in
from cinetrack.tracking.basal.leaving import evidence
from cinetrack.tracking.basal.stack import DIASTOLE, SYSTOLE, Stack
from cinetrack.tracking.drawing import draw_slice
from cinetrack.tracking.slices import SliceTrack
from cinetrack.tracking.structures import Planes

#: With an anchor this early in the base's way, the user has seen all the slices that it reaches.
SEEN_IN_DIASTOLE = 0.5
#: No base descends farther.
MOST_DESCENT_MM, MOST_SLICES = 20.0, 4
#: Below these log odds of having left by systole, a slice is a crescent's that was not drawn.
STILL_THERE = -1.9
#: A ring that is entered opens in systole by this much, and by this share of how unlike the ring
#: below it is. All three were set on ACDC, Sunnybrook and the phantom.
LEAST_OPENED, PER_UNLIKENESS = 0.04, 0.5

#: Tracks one slice from these anchors.
TrackSlice = Callable[[int, Planes], SliceTrack]
#: Carries the labels of a frame and slice to another slice.
Carry = Callable[[Array, int, int, int], Array]


def with_entered(
    stack: Stack, track_slice: TrackSlice, carry: Carry
) -> tuple[Stack, set[tuple[int, int]]]:
    """The stack with the slices that its chambers enter, and those by label and slice."""
    entered = set[tuple[int, int]]()
    most = min(round(MOST_DESCENT_MM / stack.step_mm), MOST_SLICES)
    for label in sorted(stack.chambers, key=stack.is_round, reverse=True):
        if _is_seen_in_diastole(stack, label):
            continue
        for _ in range(most):
            z = next(iter(stack.chambers[label])) - stack.down
            trial = _tried(stack, label, z, track_slice, carry)
            if trial is None or not _is_entered(trial, label, z):
                break
            stack = trial
            entered.add((label, z))
    return stack, entered


def _is_seen_in_diastole(stack: Stack, label: int) -> bool:
    drawn = (
        frame
        for track in stack.chambers[label].values()
        for frame, loops in track.structure.loops.items()
        if loops
    )
    return bool(stack.way[list(drawn)].min() < SEEN_IN_DIASTOLE)


def _tried(stack: Stack, label: int, z: int, track_slice: TrackSlice, carry: Carry) -> Stack | None:
    """The stack with the chamber, and its wall, carried up to slice `z` and tracked there."""
    frame, below = stack.frames[DIASTOLE], z + stack.down
    if not 0 <= z < len(stack.slices):
        return None
    planes = dict(stack.slices[z].planes)
    own = planes.get(frame, AnchorPlane(np.zeros_like(stack.labels[0, 0]), frozenset()))
    left_tops = [next(iter(stack.chambers[one])) for one in stack.chambers if stack.is_round(one)]
    # The right ventricle never reaches above the left.
    too_high = not stack.is_round(label) and any((top - z) * stack.down > 0 for top in left_tops)
    said = [at for at, plane in planes.items() if label in plane.known]
    if frame in said or (stack.way[said] < SEEN_IN_DIASTOLE).any() or too_high:
        return None
    walls = [one.structure for one in stack.slices[below].tracks if label in one.structure.cavities]
    wanted = {label, *(wall.label for wall in walls)} - {
        one.structure.label for one in stack.slices[z].tracks
    }
    carried = carry(stack.labels[frame, below], frame, below, z)
    # What the slice already has keeps its place.
    added = np.where(np.isin(carried, list(wanted)) & (stack.labels[frame, z] == 0), carried, 0)
    if label not in labels_in(added):
        return None
    planes[frame] = AnchorPlane(np.where(added, added, own.pixels), own.known | labels_in(added))
    slices, labels = list(stack.slices), stack.labels.copy()
    slices[z], labels[:, z] = track_slice(z, dict(sorted(planes.items()))), 0
    draw_slice(slices[z], {}, labels, z)
    trial = replace(stack, slices=slices, labels=labels)
    return trial if z in trial.chambers.get(label, ()) else None


def _is_entered(stack: Stack, label: int, z: int) -> bool:
    """Whether slice `z` is the ventricle's in diastole alone."""
    below = z + stack.down
    if below + stack.down not in stack.chambers[label]:
        return False
    if stack.is_round(label):
        over_beat = stack.ring_signs(label, (DIASTOLE, z), (SYSTOLE, z))
        # A ventricle is one tube, so an outline that was carried onto it also fits the slice below.
        lower = stack.ring_signs(label, (DIASTOLE, z), (DIASTOLE, below))
        if over_beat is None or lower is None:
            return False
        unlikeness = max(lower.opened, abs(lower.faded))
        return bool(over_beat.opened > LEAST_OPENED + PER_UNLIKENESS * unlikeness)
    return evidence(stack, label, z, 0).log_odds > STILL_THERE
