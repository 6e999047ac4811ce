"""Settling the base of a tracked heart: the slices that chambers enter, and those they leave."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from cinetrack.anchors import AnchorPlane
from cinetrack.cine import Array, Cine
from cinetrack.labels import labels_in
from cinetrack.tracking.basal.entering import with_entered
from cinetrack.tracking.basal.leaving import find_departures
from cinetrack.tracking.basal.stack import Stack
from cinetrack.tracking.drawing import AtBase, Drawn, draw_slice
from cinetrack.tracking.slices import SliceTrack, track_slice
from cinetrack.tracking.solver import Setup

#: Within these log odds of even, the user is told that the slice could go either way.
UNSURE = 1.5


def settle_base(
    cine: Cine,
    slices: Sequence[SliceTrack],
    setup: Setup,
    given: Mapping[int, Array],
    labels: Array,
) -> dict[int, Drawn]:
    """Draw again the slices of `labels` where the base has a say, and return what that gives.

    `given` has the shares (t, z) of the labels whose base is known from elsewhere.
    """
    at_base: dict[int, dict[int, AtBase]] = {}
    for down in (1, -1) if setup.params.end_at_base else ():
        stack = Stack(cine, slices, labels, down)
        if not stack.has_a_moving_base:
            continue
        track = partial(track_slice, cine, setup=setup, report=lambda _: None)
        stack, entered = with_entered(stack, track, partial(_carried, cine, setup))
        slices = stack.slices
        for (label, z), (share, log_odds) in find_departures(stack, entered).items():
            verdict = AtBase(share, (label, z) in entered, abs(log_odds) < UNSURE)
            if share.min() < 1 or verdict.is_unsure:
                at_base.setdefault(z, {})[label] = verdict
    for label, shares in given.items():
        for z in range(len(slices)):
            estimate = at_base.get(z, {}).pop(label, None)
            if estimate or shares[:, z].min() < 1:
                is_entered = bool(estimate and estimate.is_entered)
                at_base.setdefault(z, {})[label] = AtBase(shares[:, z], is_entered, False, True)
    for z, own in at_base.items():
        own |= _of_open_walls(slices, z, own)
    labels[:, list(at_base)] = 0
    return {z: draw_slice(slices[z], own, labels, z) for z, own in at_base.items()}


def _of_open_walls(
    slices: Sequence[SliceTrack], z: int, at_base: Mapping[int, AtBase]
) -> dict[int, AtBase]:
    """A wall that the outflow tract opens on slice `z` goes with the cavity that it rings below."""
    structures = [one.structure for each in slices for one in each.tracks]
    cavities = {wall.label: inner for wall in structures for inner in wall.cavities}
    found = {}
    for wall in (one.structure for one in slices[z].tracks):
        cavity = at_base.get(cavities.get(wall.label, 0))
        if cavity and not wall.cavities and wall.label not in at_base:
            drawn = [frame for frame, loops in wall.loops.items() if loops]
            if (cavity.share[drawn] == 1).all():
                found[wall.label] = cavity._replace(is_entered=False, is_unsure=False)
    return found


def _carried(cine: Cine, setup: Setup, pixels: Array, frame: int, z: int, to: int) -> Array:
    """The labels `pixels` of slice `z`, taken to slice `to` as to a next frame."""
    pair = replace(cine, data=np.array([cine.data[frame, each] for each in (z, to)])[:, None])
    planes = {0: AnchorPlane(pixels, labels_in(pixels))}
    tracked = track_slice(pair, 0, planes, Setup(setup.params, 2, False), lambda _: None)
    labels = np.zeros(pair.shape, pixels.dtype)
    draw_slice(tracked, {}, labels, 0)
    return np.asarray(labels[1, 0])
