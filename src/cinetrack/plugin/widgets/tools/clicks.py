"""What a click or a button draws, in label numbers that suit the layer that it is drawn on."""

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from cinetrack import Anchors, Cine
from cinetrack.analysis.measuring.roles import find_roles
from cinetrack.anchors import AnchorPlane
from cinetrack.cine import Array
from cinetrack.heart import LABEL_NAMES, USUAL_LABELS, Role, Roles, overruled

SIDES = ("left", "right")
ROLES: dict[str, tuple[Role, ...]] = {
    "left": ("wall", "lv"),
    "right": ("rv",),
    "both": ("rv", "wall", "lv"),
}


class Clicked(NamedTuple):
    """Outlines on one `frame`: their labels (z, y, x), names, and doubts on each slice."""

    labels: Array
    names: dict[int, str]
    frame: int
    doubts: list[dict[int, float]]

    def plane(self, z: int) -> AnchorPlane:
        return AnchorPlane(self.labels[z], frozenset(self.names), self.doubts[z])


def outline_at(
    cine: Cine,
    point: tuple[int, ...] | None,
    side: str,
    drawn: Anchors,
    names: Mapping[int, str],
    told: Roles,
    **run: Any,
) -> Clicked:
    """Outline the ventricle at (t, z, y, x) `point`, on a layer that has `drawn` and `names`.

    `told` is its case's `told_roles`. With no point, both are outlined at end diastole.
    """
    from cinetrack.tracking import click

    if point is None:
        found = Anchors.from_labels(click.outline_heart(cine, **run))
    else:
        found = click.outline_clicked(cine, point[0], point[1:], side, **run)
    frame, number = found.frames[0], _numbers(drawn, names, told)
    usual = {number[role]: USUAL_LABELS[role] for role in ROLES[side]}
    volume, labels = _volume(found, frame), np.zeros(cine.shape[1:], np.min_scalar_type(max(usual)))
    for label, own in usual.items():
        labels[volume == own] = label
    if side == "right":
        labels[np.isin(_volume(drawn, frame), [number["lv"], number["wall"]])] = 0
    doubts = [
        {label: found.automatic_doubt(frame, z).get(own, 0.0) for label, own in usual.items()}
        for z in range(len(labels))
    ]
    return Clicked(labels, {label: LABEL_NAMES[own] for label, own in usual.items()}, frame, doubts)


def _numbers(drawn: Anchors, names: Mapping[int, str], told: Roles) -> Roles:
    """Each structure's label: the one that it has already, else one that nothing else has."""
    seen: Roles = {}
    if set(drawn.label_numbers) - set(names):
        seen = find_roles(_volume(drawn, drawn.frames[0]))
    numbers = overruled(seen, told)
    taken = {*drawn.label_numbers, *numbers.values()}
    for role, usual in USUAL_LABELS.items():
        if role not in numbers:
            numbers[role] = (
                usual if usual not in taken else next(n for n in count(1) if n not in taken)
            )
            taken.add(numbers[role])
    return numbers


def _volume(anchors: Anchors, frame: int) -> Array:
    return np.stack([anchors.pixels(frame, z) for z in range(anchors.shape[1])])
