"""Tracking one slice."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from cinetrack.anchors import AnchorPlane
from cinetrack.cine import Cine
from cinetrack.labels import labels_in
from cinetrack.threads import ShareCallback
from cinetrack.tracking.combining import LabelTrack, combine
from cinetrack.tracking.contour.solver import ContourSolver
from cinetrack.tracking.leaps import Leaps
from cinetrack.tracking.passes import plan_passes, run_passes
from cinetrack.tracking.solver import Setup, Solver
from cinetrack.tracking.structures import Planes, Structure, find_groups
from cinetrack.tracking.windows import WorkingView

#: A dab is stray where the label is found this many times as large, and with this share left.
WIDER, STILL_OPEN = 6.0, 0.25


@dataclass(frozen=True)
class SliceTrack:
    """The anchors of one slice, and the labels tracked from them, in drawing order."""

    planes: Planes
    #: The anchors with what they imply.
    known: Planes
    tracks: list[LabelTrack]
    #: The frames whose anchor is a slip of the brush, and was not tracked from.
    strays: tuple[int, ...] = ()

    def is_from(self, planes: Planes) -> bool:
        return planes.keys() == self.planes.keys() and all(
            plane.same_as(self.planes[frame]) for frame, plane in planes.items()
        )


def track_slice(
    cine: Cine,
    z: int,
    planes: Planes,
    setup: Setup,
    report: ShareCallback,
    dabs: Collection[int] = (),
) -> SliceTrack:
    """Track every label that is drawn in `planes`, the anchors of slice `z`.

    The anchors on the frames `dabs` are followed only if the images make them likely.
    """
    sure = {frame: plane for frame, plane in planes.items() if frame not in dabs}
    tracked = _track(cine, z, sure, setup, report)
    strays = tuple(frame for frame in dabs if _is_stray(tracked, frame, planes[frame]))
    if len(strays) < len(dabs):
        likely = {frame: plane for frame, plane in planes.items() if frame not in strays}
        tracked = _track(cine, z, likely, setup, lambda _: report(0))
    return replace(tracked, planes=planes, known={**planes, **tracked.known}, strays=strays)


def _is_stray(tracked: SliceTrack, frame: int, dab: AnchorPlane) -> bool:
    """Whether the label that was `tracked` without the `dab` is still wide open on its frame."""
    (label,) = labels_in(dab.pixels)
    (track,) = (one for one in tracked.tracks if one.structure.label == label)
    least = max(WIDER * np.count_nonzero(dab.pixels), STILL_OPEN * track.structure.area)
    return bool(track.area[frame] * track.scale.prod() > least)


def _track(cine: Cine, z: int, planes: Planes, setup: Setup, report: ShareCallback) -> SliceTrack:
    groups, known = find_groups(planes)
    tracks: list[LabelTrack] = []
    for group in groups:
        boxes = np.array([structure.box for structure in group])
        box = (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0))
        frame = min(frame for one in group for frame, loops in one.loops.items() if loops)
        view = WorkingView(cine, z, setup.params, max(one.area for one in group), frame, box)
        passes = [p for one in group for p in plan_passes(one, view.scale, setup, _solver_for)]
        leaps = Leaps(cine, z, view, report)
        passes += [added for one in passes for added in leaps.to_returns(one)]
        run_passes(passes, view, leaps.over_occlusion, lambda share: report(share / len(groups)))
        done: dict[int, LabelTrack] = {}
        for structure in reversed(group):
            own = [one for one in passes if one.structure is structure and one.legs]
            cavities = [done[label] for label in structure.cavities]
            done[structure.label] = combine(structure, own, cavities, view.scale, setup)
        tracks += reversed(done.values())
    return SliceTrack(planes, known, tracks)


def _solver_for(structure: Structure, setup: Setup) -> Solver:
    if setup.params.solver == "front":
        return ContourSolver(setup, structure.is_wall)
    # Hearts do not wait for its kernels to be declared.
    from cinetrack.tracking.level_set.solver import LevelSetSolver

    return LevelSetSolver(setup)
