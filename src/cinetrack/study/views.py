"""From clicks on a long axis to a tracked case."""

from dataclasses import replace
from typing import Any

import numpy as np

from cinetrack.analysis.belonging import check_images
from cinetrack.case import Case
from cinetrack.cine import Array, Cine, check_is_cine
from cinetrack.errors import CinetrackError
from cinetrack.heart import LEFT_ATRIUM, LEFT_VENTRICLE, RIGHT_ATRIUM
from cinetrack.long_axis.arcs import filled, valve_axes
from cinetrack.long_axis.landmarks import (
    CHAMBER_NAMES,
    HINGES,
    Landmark,
    Landmarks,
    Point,
    ViewName,
)
from cinetrack.long_axis.outlining import atrium_arc, ventricle_arc
from cinetrack.long_axis.pictures import Picture
from cinetrack.long_axis.valves import chambers_of, plane_ended_at_valves
from cinetrack.motion.result import checked_index
from cinetrack.progress import ProgressCallback
from cinetrack.tracking.params import resolve_params
from cinetrack.validation import validated


def outline_long_axis(
    cine: Cine,
    case: Case | None = None,
    *,
    view: ViewName | None = None,
    frame: int = 0,
    hinges: Any = None,
    apex: Any = None,
    tricuspid: Any = None,
    left_atrium: Any = None,
    right_atrium: Any = None,
    progress: ProgressCallback | None = None,
) -> Case:
    """Outline a long axis from clicks on one frame, and track it. Points are (y, x) in pixels.

    The labels are 3 for the left ventricle's cavity, 4 for the left atrium and 5 for the right.
    On every frame each ends at the line between its valve's hinges. The outlines that the
    clicks give are marked as automatic.

    Parameters
    ----------
    case
        An earlier result, to add to or correct. What is not given again stays.
    view
        "two-chamber", "three-chamber" or "four-chamber". A new view needs it.
    hinges, apex
        The mitral valve's two hinges, and the tip of the cavity. All three together outline the
        ventricle on this frame. Fewer correct the nearest hinge, or the apex.
    tricuspid
        The hinge on the right ventricle's free wall.
    left_atrium, right_atrium
        A point in its blood. The right needs the tricuspid hinge.
    """
    case = _case_on(cine, case)
    frame = checked_index(frame, cine.shape[0], "frame")
    given = {"apex": apex, "tricuspid": tricuspid}
    points: dict[Any, Point] = {
        name: _points(cine, at, name, 1)[0] for name, at in given.items() if at is not None
    }
    if hinges is not None:
        points |= _named_hinges(_points(cine, hinges, "hinges", 2), case.landmarks, frame)
    is_whole = {*HINGES, "apex"} <= points.keys()
    if case.landmarks is None and not (is_whole and view):
        raise CinetrackError(
            "A long axis starts from its view's name, the mitral valve's two hinges and the apex."
        )
    earlier = dict(case.landmarks or {})
    landmarks = validated(Landmarks, earlier | ({"view": view} if view else {}))
    landmarks = landmarks.marked(frame, points, cine.shape[0])
    _check_layout(landmarks, frame, cine)

    scale = landmarks.scale(cine.geometry)
    picture, arcs = Picture(cine, frame, scale), {}
    tip = landmarks.path("apex")[frame] * scale
    if is_whole:
        arcs[LEFT_VENTRICLE] = ventricle_arc(picture, landmarks.hinges[frame] * scale, tip)
    for label, click in (LEFT_ATRIUM, left_atrium), (RIGHT_ATRIUM, right_atrium):
        if click is not None:
            at = _points(cine, click, CHAMBER_NAMES[label], 1)[0] * scale
            arcs[label] = atrium_arc(picture, _valve_before(at, label, landmarks, frame, scale), at)

    # An outline that is known on this frame keeps its wall, and follows a point that was moved.
    known = case.anchors.known(frame, 0) & {*chambers_of(landmarks)} - arcs.keys()
    moved = [label for label in sorted(known) if _has_moved(label, case, landmarks, frame)]
    plane = plane_ended_at_valves(case.anchors.pixels(frame, 0), moved, landmarks, frame, scale)
    plane[np.isin(plane, list(arcs))] = 0
    for label, found in arcs.items():
        plane[filled(found.arc, scale, plane.shape) & (plane == 0)] = label
    anchors = case.anchors.with_drawn(frame, 0, plane, [*arcs, *moved])
    # Nobody has vouched for a wall by moving its hinge.
    doubts = {**case.anchors.automatic_doubt(frame, 0)}
    doubts |= {label: found.doubt for label, found in arcs.items()}
    anchors = anchors.with_plane(frame, 0, anchors.plane(frame, 0).marked(doubts))
    names = {label: CHAMBER_NAMES[label] for label in arcs} | dict(case.label_names)
    case = replace(case.with_outlines(case.labels, anchors), landmarks=landmarks, label_names=names)
    return case.track(cine, along="time", progress=progress)


def _case_on(cine: Cine, case: Case | None) -> Case:
    check_is_cine(cine)
    if cine.shape[1] > 1:
        raise CinetrackError(
            f"A long axis is one slice through time, and this cine has {cine.shape[1]} slices."
        )
    if case is None:
        empty = Case.drawn(np.zeros(cine.shape, np.uint8), cine.geometry)
        return replace(empty, preset="cardiac", params=resolve_params("cardiac")).with_choices(
            {"view": "long-axis"}
        )
    check_images(case, cine)
    return case


def _points(cine: Cine, given: Any, name: str, most: int) -> list[Any]:
    """Up to `most` points that lie in the image."""
    try:
        points = np.atleast_2d(np.asarray(given, float))
    except (TypeError, ValueError):
        points = np.empty(0)
    if points.shape[1:] != (2,) or not 0 < len(points) <= most:
        form = "one point, (y, x)" if most == 1 else "one or two points, each (y, x)"
        raise CinetrackError(f"Give the {name} as {form}, not {given!r}.")
    if not ((points >= -0.5) & (points <= np.subtract(cine.shape[2:], 0.5))).all():
        raise CinetrackError(
            f"The {name} at {points.squeeze().tolist()} must be in the image, whose (y, x) are "
            f"{cine.shape[2:]}."
        )
    return [tuple(point) for point in points.tolist()]


def _named_hinges(
    points: list[Point], earlier: Landmarks | None, frame: int
) -> dict[Landmark, Point]:
    """Each point as the hinge that it is nearest to, so that the order of clicks is free."""
    names = HINGES
    if earlier is not None:
        apart = np.linalg.norm(np.array(points)[:, None] - earlier.hinges[frame], axis=2)
        names = HINGES if np.trace(apart) <= np.trace(apart[:, ::-1]) else HINGES[::-1]
    return dict(zip(names, points, strict=False))


def _check_layout(landmarks: Landmarks, frame: int, cine: Cine) -> None:
    """Refuse points that no heart has, which is what clicks in the wrong order give."""
    pixel = np.array(cine.geometry.pixel)
    valve, apex = landmarks.hinges[frame] * pixel, landmarks.path("apex")[frame] * pixel
    width = np.linalg.norm(valve[1] - valve[0])
    aside, height = valve_axes(valve, apex) @ (apex - valve.mean(axis=0))
    if not max(width / 2, abs(aside)) < height < 10 * width:
        raise CinetrackError(
            "These points are not a valve and its apex. Give the mitral valve's two hinges first, "
            "and then the tip of the cavity."
        )
    if "tricuspid" not in landmarks.paths:
        return
    if landmarks.view != "four-chamber":
        raise CinetrackError(f"A {landmarks.view} view has no tricuspid hinge.")
    free = landmarks.path("tricuspid")[frame] * pixel
    if abs(valve_axes(valve, apex)[0] @ (free - valve.mean(axis=0))) < 0.75 * width:
        raise CinetrackError(
            "The tricuspid hinge lies beside the mitral valve, on the right ventricle's free wall."
        )


def _valve_before(at: Array, label: int, landmarks: Landmarks, frame: int, scale: Array) -> Array:
    """The valve of the atrium that was clicked `at`."""
    if label not in chambers_of(landmarks):
        raise CinetrackError("Mark the tricuspid hinge before the right atrium.")
    valve = landmarks.valve(label)[frame] * scale
    axes = valve_axes(valve, landmarks.path("apex")[frame] * scale)
    aside, height = axes @ (at - valve.mean(axis=0)) / np.linalg.norm(valve[1] - valve[0])
    if abs(aside) > 1 or not -3 < height < 0:
        raise CinetrackError(
            f"That point is not in the {CHAMBER_NAMES[label]}, which lies just behind its valve."
        )
    return np.asarray(valve)


def _has_moved(label: int, case: Case, now: Landmarks, frame: int) -> bool:
    before = case.landmarks
    if before is None or label not in chambers_of(before):
        return False
    is_apex_moved = before.paths["apex"][frame] != now.paths["apex"][frame]
    is_valve_moved = not np.array_equal(before.valve(label)[frame], now.valve(label)[frame])
    return is_valve_moved or (label == LEFT_VENTRICLE and is_apex_moved)
