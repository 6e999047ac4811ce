"""Turns what was painted on a labels layer into anchors.

A stroke is found by comparing pixels and not by listening to the brush, so none can be missed:
not one made while every widget was closed, nor one written by a script.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cinetrack.anchors import Anchors
from cinetrack.cine import Array
from cinetrack.labels import labels_in
from cinetrack.plugin.axes import recorded_axes
from cinetrack.plugin.layers import RESULT
from cinetrack.tracking.result import TrackResult

#: The metadata key of what a layer's labels are called, where it has no result to say so.
NAMES_KEY = "cinetrack_label_names"

#: (frame, slice)
Index = tuple[int, int]


def changed_planes(before: Array, after: Array) -> list[Index]:
    """Where two (t, z, y, x) arrays differ."""
    return [
        (frame, int(z))
        for frame in range(len(before))
        for z in np.flatnonzero((before[frame] != after[frame]).any(axis=(1, 2)))
    ]


def differing_planes(one: Anchors, other: Anchors) -> list[Index]:
    """Where two sets of anchors say different things."""
    return sorted(
        index
        for index in one.planes.keys() | other.planes.keys()
        if index not in one.planes
        or index not in other.planes
        or not (
            one.planes[index] is other.planes[index]
            or one.planes[index].same_as(other.planes[index])
        )
    )


def with_strokes(
    anchors: Anchors, before: Array, after: Array, planes: Iterable[Index], *, tracked: bool
) -> Anchors:
    """`anchors`, and on each of `planes` the labels that gained or lost pixels.

    Erasing all of a `tracked` outline says that it is absent. Erasing all of one that was only
    drawn takes it back.
    """
    merged = dict(anchors.planes)
    for index in planes:
        painted = before[index] != after[index]
        touched = labels_in(before[index][painted]) | labels_in(after[index][painted])
        # One plane at a time, so that the cost does not grow with the number of anchors.
        here = Anchors(anchors.shape, {index: merged.pop(index)} if index in merged else {})
        here = here.with_drawn(*index, after[index], touched)
        if not tracked:
            here = here.without(*index, touched - labels_in(after[index]))
        merged.update(here.planes)
    return Anchors(anchors.shape, merged)


def cine_order(data: Any, metadata: Mapping[str, Any]) -> Any:
    """A labels layer's pixels as (t, z, y, x), by the axes that a widget recorded on it."""
    axes = recorded_axes(metadata, len(data.shape))
    return axes.labels_to_cine(data) if len(axes.order) == len(data.shape) else data


def current_result(data: Any, metadata: Mapping[str, Any]) -> TrackResult | None:
    """A tracked layer's result as it stands, with every stroke among its anchors.

    None for a layer that was never tracked.
    """
    result = metadata.get(RESULT)
    if not isinstance(result, TrackResult):
        return None
    labels = np.array(cine_order(data, metadata), order="C")
    if labels.shape != result.labels.shape:
        return None
    planes = changed_planes(result.labels, labels)
    anchors = with_strokes(result.anchors, result.labels, labels, planes, tracked=True)
    return replace(result, labels=labels, anchors=anchors)
