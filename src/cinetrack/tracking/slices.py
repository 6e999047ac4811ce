"""Tracking one slice."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Cine
from cinetrack.tracking.combining import LabelTrack, combine
from cinetrack.tracking.passes import Job, plan_passes, run_passes
from cinetrack.tracking.structures import Planes, find_groups
from cinetrack.tracking.threads import SMALL_CALLS
from cinetrack.tracking.windows import WorkingView


@dataclass(frozen=True)
class SliceTrack:
    """The anchors of one slice, and the labels tracked from them, in drawing order."""

    planes: Planes
    #: The anchors with what they imply.
    known: Planes
    tracks: list[LabelTrack]

    def is_from(self, planes: Planes) -> bool:
        return planes.keys() == self.planes.keys() and all(
            plane.same_as(self.planes[frame]) for frame, plane in planes.items()
        )


def track_slice(cine: Cine, z: int, planes: Planes, job: Job) -> Generator[float, None, SliceTrack]:
    """Yields the share of the slice just done."""
    with SMALL_CALLS:
        groups, known = find_groups(planes)
    tracks: list[LabelTrack] = []
    for group in groups:
        boxes = np.array([structure.box for structure in group])
        box = (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0))
        frame = min(frame for one in group for frame, loops in one.loops.items() if loops)
        view = WorkingView(cine, z, job.params, max(one.area for one in group), frame, box)
        with SMALL_CALLS:
            passes = [plan_passes(structure, view.scale, job) for structure in group]
        for share in run_passes([one for own in passes for one in own], view, job):
            yield share / len(groups)
        done: dict[int, LabelTrack] = {}
        for structure, own in zip(group[::-1], passes[::-1], strict=True):
            cavities = [done[label] for label in structure.cavities]
            with SMALL_CALLS:
                done[structure.label] = combine(structure, own, cavities, view.scale, job)
        tracks += reversed(done.values())
    return SliceTrack(planes, known, tracks)
