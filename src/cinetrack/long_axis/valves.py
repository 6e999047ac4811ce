"""Tracking a view's landmarks, and ending each chamber at the line between its hinges."""

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Cine, Geometry
from cinetrack.heart import LEFT_VENTRICLE, RIGHT_ATRIUM
from cinetrack.long_axis.arcs import arc_of, filled, through
from cinetrack.long_axis.following import follow
from cinetrack.long_axis.landmarks import CHAMBER_NAMES, Landmarks
from cinetrack.long_axis.pictures import Picture

#: A frame needs a look where a landmark's passes stray further than this: half a usual slice.
DOUBTFUL_SPREAD_MM = 5.0


def tracked_landmarks(cine: Cine, landmarks: Landmarks, cyclic: bool) -> tuple[Landmarks, Array]:
    """The landmarks with new paths, and the doubt (t, 1) of the worst."""
    scale = landmarks.scale(cine.geometry)
    pictures = [Picture(cine, frame, scale).detail() for frame in range(cine.shape[0])]
    paths, spreads = {}, []
    for name, marks in landmarks.marks.items():
        path, spread = follow(pictures, {t: scale * at for t, at in marks.items()}, cyclic)
        path /= scale
        spreads.append(spread)
        path[list(marks)] = list(marks.values())
        paths[name] = tuple(map(tuple, path.tolist()))
    doubt = np.minimum(np.max(spreads, axis=0) / (2 * DOUBTFUL_SPREAD_MM), 1).astype(np.float32)
    return landmarks.model_copy(update={"paths": paths}), doubt[:, None]


def chambers_of(landmarks: Landmarks) -> list[int]:
    """The labels whose valve is known."""
    return [one for one in CHAMBER_NAMES if one != RIGHT_ATRIUM or "tricuspid" in landmarks.paths]


def chamber_arc(
    plane: Array, label: int, landmarks: Landmarks, frame: int, scale: Array
) -> Array | None:
    """The arc of `label` on this (y, x) plane of labels, in the units of `scale`."""
    valve, apex = landmarks.valve(label)[frame] * scale, landmarks.path("apex")[frame] * scale
    inside = apex if label == LEFT_VENTRICLE else 2 * valve.mean(axis=0) - apex
    return arc_of(plane == label, scale, valve, inside)


def plane_ended_at_valves(
    plane: Array, labels: list[int], landmarks: Landmarks, frame: int, scale: Array
) -> Array:
    """A copy of `plane` on which these chambers run from hinge to hinge."""
    ended = np.where(np.isin(plane, labels), 0, plane)
    for label in labels:
        if (arc := chamber_arc(plane, label, landmarks, frame, scale)) is not None:
            if label == LEFT_VENTRICLE:
                arc = through(arc, landmarks.path("apex")[frame] * scale)
            ended[filled(arc, scale, plane.shape) & (ended == 0)] = label
    return ended


def ended_at_valves(
    labels: Array, anchors: Anchors, landmarks: Landmarks, geometry: Geometry
) -> Array:
    """A copy of tracked (t, 1, y, x) `labels`. What the `anchors` know stays as it is."""
    ended, scale = np.empty_like(labels), landmarks.scale(geometry)
    for frame, plane in enumerate(labels[:, 0]):
        free = [label for label in chambers_of(landmarks) if label not in anchors.known(frame, 0)]
        ended[frame, 0] = plane_ended_at_valves(plane, free, landmarks, frame, scale)
    return ended
