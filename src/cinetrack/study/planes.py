"""The valves' planes in the patient, and how much of each short-axis slice lies below them."""

from collections.abc import Sequence

import numpy as np

from cinetrack.case import Case
from cinetrack.cine import Array
from cinetrack.errors import CinetrackError
from cinetrack.long_axis.curves import at_phases
from cinetrack.long_axis.landmarks import Landmarks

SHORT_AXIS = "short-axis"
#: The weight of a valve's being square to each view, where a pair of hinges has 1. It decides only
#: what the hinges leave open: the tilt across a lone view, and next to none where two views cross.
_SQUARE_WEIGHT = 0.05


def landmarks_of(view: Case) -> Landmarks:
    if view.landmarks is None:
        raise CinetrackError("These outlines are not a long axis: they have no hinges and no apex.")
    return view.landmarks


def view_name(case: Case) -> str:
    return case.landmarks.view if case.landmarks else SHORT_AXIS


def is_placed(case: Case) -> bool:
    return case.geometry.affine is not None and case.geometry.spacing_mm is not None


def affine_of(case: Case) -> Array:
    if not is_placed(case):
        name = view_name(case)
        raise CinetrackError(
            f"The {name} view has no position in the patient, so the valve cannot be carried from "
            "one view to another. Use the scanner's DICOM files, or NIfTI made from them."
        )
    return np.asarray(case.geometry.affine)


def normal_of(case: Case) -> Array:
    """The unit normal of its slices, in the world."""
    return _unit(np.cross(*affine_of(case)[:3, :2].T))


def in_patient(view: Case, points: Array) -> Array:
    """(..., 2) `points` of a long axis as (..., 3) in the world."""
    affine = affine_of(view)
    return np.asarray(points @ affine[:3, 1::-1].T + affine[:3, 3])


def axis_of(view: Case) -> tuple[Array, Array]:
    """In the world, over the beat: the mean middle of the mitral valve, and the mean apex."""
    marks = landmarks_of(view)
    middle, apex = marks.hinges.mean(axis=(0, 1)), marks.path("apex").mean(axis=0)
    return in_patient(view, middle), in_patient(view, apex)


def valve_planes(views: Sequence[Case], label: int, frames: int) -> tuple[Array, Array]:
    """A point (t, 3) of this chamber's valve and its normal toward the apex, on `frames` phases.

    The plane is the one nearest to the hinges of all `views`.
    """
    valves = [
        at_phases(in_patient(view, landmarks_of(view).valve(label)), frames) for view in views
    ]
    # Each view is another breath, so its own middle is taken out before the tilt is fitted.
    spans = np.stack([valve[:, 1] - valve[:, 0] for valve in valves], axis=1)
    across = np.broadcast_to([normal_of(view) for view in views], spans.shape)
    normals = np.linalg.svd(np.hstack([_unit(spans), _SQUARE_WEIGHT * across])).Vh[:, -1]
    middle, apex = axis_of(views[0])
    return np.mean(valves, axis=(0, 2)), normals * np.sign(normals @ (apex - middle))[:, None]


def shares_below(stack: Case, label: int, points: Array, normals: Array) -> Array:
    """(t, z): how much of each slice lies on the apex's side, over the area drawn for `label`."""
    affine, shares = affine_of(stack), np.empty(stack.anchors.shape[:2], np.float32)
    drawn = footprints(stack, label)
    thickness = abs(normals @ affine[:3, 2])
    for z, own in enumerate(drawn):
        rows, columns = np.nonzero(own if own.any() else drawn.any(axis=0))
        voxels = affine[:3] @ [columns, rows, np.full_like(rows, z), np.ones_like(rows)]
        depths = normals @ voxels - np.sum(normals * points, axis=1, keepdims=True)
        shares[:, z] = np.clip(0.5 + depths / thickness[:, None], 0, 1).mean(axis=1)
    return shares


def footprints(stack: Case, label: int) -> Array:
    """(z, y, x): wherever the user has drawn `label`, on any frame."""
    drawn = np.zeros(stack.anchors.shape[1:], bool)
    for (_, z), plane in stack.anchors.planes.items():
        drawn[z] |= plane.pixels == label
    return drawn


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
