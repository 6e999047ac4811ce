"""Whether the planes of a stack that does not say are frames or slices.

Over time, most of a picture stays where it is, and a heart comes back to where it started. Through
a volume, planes that are far apart have no detail in common. The limits were set on stacks of
hearts, heads, tumours, a liver, speech, echo and cells; `benchmarks/stacks.py` counts the verdicts.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from cinetrack.axes import Axes
from cinetrack.cine import Array

Verdict = Literal["time", "slices", "unclear"]

#: The planes that are looked at, and the most and the fewest pixels along their sides.
_PLANES, _SIDE, _LEAST_SIDE = 8, 64, 12
#: Limits on `Looks.stillness`. Nearly all volumes are under the first, only thin slabs are over
#: the second, and no volume is over the third.
_SOMEWHAT_STILL, _STILL, _VERY_STILL = 0.2, 0.5, 0.7
#: The two ends of a volume have less detail in common than this.
_ENDS_ALIKE = 0.3
#: A stack that is thinner than this may be still, as a slab of a head is.
_SLAB_MM = 60.0
#: A stack longer than a trunk may be every frame of every slice, one after another.
_TOO_LONG_MM = 800.0
#: One difference is plainly larger than another from this many times it.
_PLAINLY = 1.5
_ROUNDING = 1e-4
_MOST_LABELS = 8


class Step(NamedTuple):
    """What a header says of the distance between the planes."""

    #: None if it gives none, or one that no slices could have.
    mm: float | None = None
    #: Whether the stack has a place in the patient, as a scanner's volume has.
    is_placed: bool = False

    @property
    def is_default(self) -> bool:
        """Whether it is what a program writes for an axis that it knows nothing of."""
        return self.mm is None or abs(self.mm - 1) < 1e-4


class Looks(NamedTuple):
    """What the planes of a stack show."""

    #: The correlation of their detail, half the stack apart. Of a mask, its smallest plane's
    #: share of its largest.
    stillness: float = 0.0
    #: Whether far planes differ more than neighbours do, as they do not if they are copies.
    changes: bool = False
    #: Whether the last plane leads back to the first, with a change in between.
    returns: bool = False
    is_mask: bool = False
    #: The correlation of the first plane's detail with the last's.
    ends: float = 0.0


def judge_stack(array: Array, usual: str, steps: Mapping[str, Step]) -> tuple[Verdict, str]:
    """Whether the planes of a 3D `array` are frames, and its order if they are: TYX or YXT.

    The `usual` one of those two stands unless the other is stiller and yet changes, as a pattern
    of stripes does not. `steps` has one for each.
    """
    stacks = {"TYX": array, "YXT": np.moveaxis(array, -1, 0)}
    looks = {usual: looks_of(stacks[usual])}
    order, other = usual, next(each for each in stacks if each != usual)
    if looks[usual].stillness < _VERY_STILL:
        looks[other] = looks_of(stacks[other])
        if looks[other].changes and looks[other].stillness > max(
            looks[usual].stillness, _SOMEWHAT_STILL
        ):
            order = other
    return verdict_on(looks[order], steps[order], len(stacks[order])), order


def judge_array(array: Array) -> str:
    """The order of a 4D `array` that has no header: MATLAB's YXZT, unless another is plain."""
    plane_is_last = min(array.shape[2:]) > max(array.shape[:2])
    usual, swapped = ("TZYX", "ZTYX") if plane_is_last else ("YXZT", "YXTZ")
    as_usual, as_swapped = (_is_time(_looks_over_time(array, each)) for each in (usual, swapped))
    return swapped if as_swapped and not as_usual else usual


def judge_named(data: Array) -> tuple[Verdict, str]:
    """Whether 4D `data`, whose header says TZYX, has time on another axis, and its order if so.

    A script that saves its array as it is gets that header whatever the order. Only a heartbeat
    overrules it, since the planes of a thin slab may be stiller than its frames.
    """
    own = _looks_over_time(data, "TZYX")
    if own.is_mask or own.stillness > _STILL or _is_time(own):
        return "slices", "TZYX"
    others = {order: _looks_over_time(data, order) for order in ("ZTYX", "YXZT", "YXTZ")}
    order = max(others, key=lambda order: others[order].stillness)
    best = others[order]
    if best.is_mask or best.stillness <= own.stillness:
        return "slices", "TZYX"
    if best.returns and _is_time(best):
        return "time", order
    return ("unclear", order) if best.changes and best.stillness > _STILL else ("slices", "TZYX")


def _looks_over_time(array: Array, order: str) -> Looks:
    """Of the middle slice of a 4D `array`, if it has this `order`."""
    data = Axes(order).to_cine(array)
    return looks_of(data[:, data.shape[1] // 2])


def _is_time(looks: Looks) -> bool:
    return verdict_on(looks, Step(), 0) == "time"


def looks_of(stack: Array) -> Looks:
    """Of (planes, y, x), from a sample that costs the same whatever the size."""
    count, *sides = stack.shape
    if count < 2 or min(sides) < _LEAST_SIDE:
        return Looks()
    spread = np.linspace(0, count - 1, min(count, _PLANES)).round().astype(int).tolist()
    rows, columns = (slice(None, None, -(-side // _SIDE)) for side in sides)
    sample = np.array([stack[at, rows, columns] for at in (*spread, 1, -2)], np.float32)
    if not np.isfinite(sample).all():
        sample[~np.isfinite(sample)] = 0
    planes, half = sample[:-2], len(spread) // 2
    contrast = sample.std(axis=(1, 2), keepdims=True)
    # A plane that is only brighter has not changed.
    plain = (sample - sample.mean(axis=(1, 2), keepdims=True)) / np.where(contrast, contrast, 1)
    neighbours = _difference(plain[[0, -3]], plain[-2:]).mean()
    from_first = _difference(plain[1:-2], plain[0])
    changes = from_first.max() > _PLAINLY * neighbours
    returns = _PLAINLY * from_first[-1] < from_first.max() and from_first[-1] <= 4 * neighbours
    if len(np.unique(planes[:: half or 1, ::2, ::2])) <= _MOST_LABELS:
        areas = np.count_nonzero(planes, axis=(1, 2))
        share = areas.min() / max(areas.max(), 1)
        # A solid is widest in its middle, and a heart at the ends of its beat.
        return Looks(share, changes, returns and areas[0] > areas[half] > 0, is_mask=True)
    # The two empty ends of a ball are alike too.
    returns &= _PLAINLY * contrast.flat[0] > contrast.max()
    detail = _detail(planes)
    # By their signs, faint edges count as much as the outline of a body or of an echo's sector.
    both = detail, np.sign(detail)
    stillness, ends = (
        float(np.mean([_correlation(each[:-apart], each[apart:]) for each in both]))
        for apart in (half, len(planes) - 1)
    )
    return Looks(stillness, bool(changes), bool(returns), ends=ends)


def verdict_on(looks: Looks, step: Step, planes: int) -> Verdict:
    """The less a header knows of the step, the less the images need to show."""
    header_is_blank = step.mm is None or (step.is_default and not step.is_placed)
    somewhat_still = looks.stillness > _SOMEWHAT_STILL
    if looks.is_mask:
        if looks.returns:
            return "time" if step.is_default else "unclear"
        return "unclear" if somewhat_still and step.is_default else "slices"
    if looks.returns and somewhat_still:
        return "time"
    if header_is_blank:
        if looks.changes and looks.stillness > _VERY_STILL:
            return "time"
        return "unclear" if somewhat_still or looks.returns else "slices"
    length_mm = 0 if step.is_default else planes * (step.mm or 0)
    is_still = looks.stillness > _STILL or (somewhat_still and looks.ends > _ENDS_ALIKE)
    may_be_time = looks.changes and is_still and not 0 < length_mm < _SLAB_MM
    return "unclear" if may_be_time or length_mm > _TOO_LONG_MM else "slices"


def _difference(planes: Array, others: Array) -> Array:
    return np.asarray(np.square(planes - others).mean(axis=(1, 2)) + _ROUNDING)


def _detail(planes: Array) -> Array:
    """(planes, n): the slopes down and across, lightly smoothed."""
    smooth = planes[:, 1:] + planes[:, :-1]
    smooth = smooth[:, :, 1:] + smooth[:, :, :-1]
    slopes = smooth[:, 2:] - smooth[:, :-2], smooth[:, :, 2:] - smooth[:, :, :-2]
    return np.hstack([slope.reshape(len(planes), -1) for slope in slopes])


def _correlation(one: Array, other: Array) -> float:
    def products(left: Array, right: Array) -> Array:
        return np.asarray(np.einsum("pn,pn->p", left, right), float)

    scale = np.sqrt(products(one, one) * products(other, other))
    return float(np.mean(products(one, other) / np.where(scale, scale, 1)))
