"""A study: the cases of one heart's views, which share the patient's coordinates and the beat."""

from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, Self

import numpy as np

from cinetrack.analysis.measuring import measure
from cinetrack.case import Case
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.heart import LEFT_VENTRICLE, RIGHT_VENTRICLE
from cinetrack.progress import ProgressCallback
from cinetrack.study import planes
from cinetrack.study.planes import SHORT_AXIS, is_placed, view_name
from cinetrack.tracking.result import TrackResult

#: Views of one heart agree to within this share of the ventricle's length, whatever the breath.
_FURTHEST_APART = 0.3
#: A stack that is turned further than this from the long axis is not its short axis.
_STEEPEST_DEGREES = 40
#: The two-chamber and four-chamber views are planned 60 to 90 degrees apart.
_NEAREST_DEGREES = 20


@dataclass(frozen=True, eq=False)
class Study:
    """The views of one heart, by name: "short-axis", and the long axes' own. Make it with `of`."""

    views: dict[str, Case]

    @classmethod
    def of(cls, *cases: TrackResult) -> Self:
        """Of long axes from `outline_long_axis`, and at most one outlined short-axis stack."""
        views: dict[str, Case] = {}
        for case in map(Case.of, cases):
            name = view_name(case)
            if name == SHORT_AXIS and case.labels.shape[1] == 1:
                raise CinetrackError(
                    "One of these outlines is neither a stack nor a long axis with hinges."
                )
            if views.setdefault(name, case) is not case:
                raise CinetrackError(f"A study has one {name} view, and this would have two.")
        study = cls(views)
        if not study.long_axes:
            raise CinetrackError("A study needs a long axis. Outline one from its hinges and apex.")
        placed = [view for view in study.long_axes if is_placed(view)]
        for one, other in combinations(placed, 2):
            if not is_same_heart(one, other):
                raise _apart(view_name(one), view_name(other))
            if {view_name(one), view_name(other)} == {"two-chamber", "four-chamber"}:
                _check_two_planes(one, other)
        return study

    @property
    def short_axis(self) -> Case | None:
        return self.views.get(SHORT_AXIS)

    @property
    def long_axes(self) -> list[Case]:
        return [case for name, case in self.views.items() if name != SHORT_AXIS]

    def choices(self, *names: str) -> dict[str, Any]:
        """These measuring options, from the stack or else the first long axis that has each."""
        views = [view for view in (self.short_axis, *self.long_axes) if view is not None]
        said = ((name, getattr(view.options, name)) for view in views[::-1] for name in names)
        return {name: value for name, value in said if value is not None}

    def cut(self, cine: Cine, *, progress: ProgressCallback | None = None) -> Self:
        """With the stack, whose images are `cine`, tracked and ended at the long axes' valves.

        The right ventricle is cut if the tricuspid hinge is marked. Later runs of the stack keep
        the cut; after a hinge is corrected, cut again. `track` with `shares={}` takes it back.
        """
        stack = self._stack().track(cine, shares=self.shares(), progress=progress)
        if not stack.cyclic:
            raise _no_beat(SHORT_AXIS)
        return replace(self, views={**self.views, SHORT_AXIS: stack})

    def shares(self) -> dict[int, Array]:
        """For the stack's labels, the share (t, z) of each slice that is below the valve."""
        stack = self._stack()
        roles, shares = measure(stack, regional=False).roles, {}
        if "lv" not in roles:
            raise CinetrackError("The short-axis stack has no left ventricle outlined.")
        for view in self.long_axes:
            name = view_name(view)
            if not view.cyclic:
                raise _no_beat(name)
            if not _crosses(view, stack, roles["lv"]):
                raise _apart(name, SHORT_AXIS)
        right = [view for view in self.long_axes if "tricuspid" in planes.landmarks_of(view).paths]
        ventricles = (
            (roles["lv"], LEFT_VENTRICLE, self.long_axes),
            (roles.get("rv"), RIGHT_VENTRICLE, right),
        )
        for label, chamber, views in ventricles:
            if label and views:
                valve = planes.valve_planes(views, chamber, len(stack.labels))
                shares[label] = planes.shares_below(stack, label, *valve)
        if "wall" in roles:
            shares[roles["wall"]] = shares[roles["lv"]]
        return shares

    def _stack(self) -> Case:
        if self.short_axis is None:
            raise CinetrackError("The study has no short-axis stack to cut.")
        return self.short_axis


def is_same_heart(one: Case, other: Case) -> bool:
    """Whether two placed views, of which one at most is a stack, have one ventricle."""
    view, other = (other, one) if one.landmarks is None else (one, other)
    if other.landmarks is None:
        return any(_crosses(view, other, label) for label in other.anchors.label_numbers)
    ends, others = np.array(planes.axis_of(view)), np.array(planes.axis_of(other))
    length = np.linalg.norm(ends[1] - ends[0])
    return bool(np.linalg.norm(ends - others, axis=1).max() < _FURTHEST_APART * length)


def _check_two_planes(*views: Case) -> None:
    """A repeat of one view under the other's name would pass for a biplane volume."""
    one, other = map(planes.normal_of, views)
    degrees = np.degrees(np.arctan2(np.linalg.norm(np.cross(one, other)), abs(one @ other)))
    if degrees < _NEAREST_DEGREES:
        raise CinetrackError(
            f"The two-chamber and four-chamber views are only {degrees:.0f} degrees apart, so one "
            "of them is named wrongly or has lost its position in the patient."
        )


def _crosses(view: Case, stack: Case, label: int) -> bool:
    """Whether a long axis runs through the stack's ventricle, and about square to its slices."""
    affine, (middle, apex) = planes.affine_of(stack), planes.axis_of(view)
    length, normal = np.linalg.norm(apex - middle), planes.normal_of(stack)
    voxels = (
        np.argwhere(planes.footprints(stack, label))[:, ::-1] @ affine[:3, :3].T + affine[:3, 3]
    )
    if not voxels.size:
        return False
    aside = np.linalg.norm(np.cross(voxels.mean(axis=0) - middle, apex - middle)) / length
    along = (voxels.mean(axis=0) - middle) @ (apex - middle) / length**2
    squareness = abs(normal @ (apex - middle)) / length
    is_square = squareness > np.cos(np.radians(_STEEPEST_DEGREES))
    return bool(aside < _FURTHEST_APART * length and 0 < along < 1 and is_square)


def _apart(*names: str) -> CinetrackError:
    return CinetrackError(
        f"The {' and '.join(names)} views do not meet in one ventricle. They may be of different "
        "studies, or one of them may have lost its position in the patient."
    )


def _no_beat(name: str) -> CinetrackError:
    return CinetrackError(
        f"The {name} view is not one whole heartbeat, so its frames cannot be matched to another's."
    )
