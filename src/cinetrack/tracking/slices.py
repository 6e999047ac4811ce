"""Tracking one slice."""

from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Cine
from cinetrack.threads import SMALL_CALLS, ShareCallback
from cinetrack.tracking.combining import LabelTrack, combine
from cinetrack.tracking.contour.solver import ContourSolver
from cinetrack.tracking.leaps import Leaps
from cinetrack.tracking.passes import plan_passes, run_passes
from cinetrack.tracking.solver import Setup, Solver
from cinetrack.tracking.structures import Planes, Structure, find_groups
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


def track_slice(
    cine: Cine, z: int, planes: Planes, setup: Setup, report: ShareCallback
) -> SliceTrack:
    """Track every label that is drawn in `planes`, the anchors of slice `z`."""
    with SMALL_CALLS:
        groups, known = find_groups(planes)
    tracks: list[LabelTrack] = []
    for group in groups:
        boxes = np.array([structure.box for structure in group])
        box = (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0))
        frame = min(frame for one in group for frame, loops in one.loops.items() if loops)
        view = WorkingView(cine, z, setup.params, max(one.area for one in group), frame, box)
        with SMALL_CALLS:
            passes = [p for one in group for p in plan_passes(one, view.scale, setup, _solver_for)]
        leaps = Leaps(cine, z, view, report)
        passes += [added for one in passes for added in leaps.to_returns(one)]
        run_passes(passes, view, leaps.over_occlusion, lambda share: report(share / len(groups)))
        done: dict[int, LabelTrack] = {}
        for structure in reversed(group):
            own = [one for one in passes if one.structure is structure and one.legs]
            cavities = [done[label] for label in structure.cavities]
            with SMALL_CALLS:
                done[structure.label] = combine(structure, own, cavities, view.scale, setup)
        tracks += reversed(done.values())
    return SliceTrack(planes, known, tracks)


def _solver_for(structure: Structure, setup: Setup) -> Solver:
    if setup.params.solver == "front":
        return ContourSolver(setup, structure.is_wall)
    # Hearts do not wait for its kernels to be declared.
    from cinetrack.tracking.level_set.solver import LevelSetSolver

    return LevelSetSolver(setup)
