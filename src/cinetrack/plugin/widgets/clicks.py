"""What a click draws, in label numbers that suit the layer that it is drawn on."""

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from cinetrack import Anchors, Cine
from cinetrack.analysis.measuring.roles import find_roles
from cinetrack.cine import Array
from cinetrack.heart import (
    LABEL_NAMES,
    LEFT_VENTRICLE,
    MYOCARDIUM,
    RIGHT_VENTRICLE,
    Role,
    Roles,
    named_roles,
    overruled,
)

SIDES = ("left", "right")
_USUAL_LABEL: Roles = {"lv": LEFT_VENTRICLE, "wall": MYOCARDIUM, "rv": RIGHT_VENTRICLE}


class Clicked(NamedTuple):
    """One ventricle on one frame: its labels (z, y, x), and what they are called."""

    labels: Array
    names: dict[int, str]


def outline_at(
    cine: Cine,
    point: tuple[int, ...],
    side: str,
    drawn: Anchors,
    names: Mapping[int, str],
    **run: Any,
) -> Clicked:
    """Outline the ventricle at (t, z, y, x) `point`, on a layer that has `drawn` and `names`."""
    from cinetrack.tracking import click

    frame, *place = point
    volume = np.asarray(cine.data[frame])
    volume = volume.mean(axis=-1) if cine.is_colour else volume
    number = _numbers(drawn, names)
    if side == "left":
        cavity, wall = click.outline_left_ventricle(volume, place, cine.spacing_mm, **run)
        masks: dict[Role, Array] = {"wall": wall, "lv": cavity}
    else:
        left = np.isin(_volume(drawn, frame), [number["lv"], number["wall"]])
        right = click.outline_right_ventricle(
            volume, place, cine.spacing_mm, left=left if left.any() else None, **run
        )
        masks = {"rv": right}
    labels = np.zeros(volume.shape, np.min_scalar_type(max(number.values())))
    for role, mask in masks.items():
        labels[mask] = number[role]
    return Clicked(labels, {number[role]: LABEL_NAMES[_USUAL_LABEL[role]] for role in masks})


def _numbers(drawn: Anchors, names: Mapping[int, str]) -> Roles:
    """Each structure's label: the one that it has already, else one that nothing else has."""
    seen: Roles = {}
    if set(drawn.label_numbers) - set(names):
        seen = find_roles(_volume(drawn, drawn.frames[0]))
    numbers = overruled(seen, named_roles(names))
    taken = {*drawn.label_numbers, *numbers.values()}
    for role, usual in _USUAL_LABEL.items():
        if role not in numbers:
            numbers[role] = (
                usual if usual not in taken else next(n for n in count(1) if n not in taken)
            )
            taken.add(numbers[role])
    return numbers


def _volume(anchors: Anchors, frame: int) -> Array:
    return np.stack([anchors.pixels(frame, z) for z in range(anchors.shape[1])])
