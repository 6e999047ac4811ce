"""Which of one patient's images make a cine."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import chain
from statistics import median_low

import numpy as np

from cinetrack.io.formats.dicom.identifiers import by_series, by_study
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.formats.dicom.phases import (
    acquisitions_of,
    carry_past_midnight,
    clustered,
    grouped,
)
from cinetrack.io.formats.dicom.stacks import STEP_TOLERANCE, Slice, Stack, by_place, depths_of

#: The echo time drifts a little between the slices of a stack; a second echo is further off.
_ECHO_TOLERANCE_MS = 0.3
#: This tilt changes a slice's area by a quarter of a percent. Radial views are further apart.
_MOST_TILT_DEGREES = 4.0
#: Beats that differ by this factor are not one state of the heart, as at rest and under stress.
_OTHER_RATE = 1.3
#: A scanner lowers the flip angle to spare the patient heat, but by less than this factor.
_OTHER_FLIP = 1.5
_OTHER_THICKNESS = 1.3
#: A series on another grid joins a stack over one missing slice, but not over two.
_REACH_STEPS = 2.5


def stacks_of(images: list[Image]) -> Iterator[Stack]:
    """Every cine that these images make."""
    carry_past_midnight(images)
    originals = (copies[0] for copies in grouped(images, Image.content))
    for alike in grouped(originals, _exact_kind):
        for study in chain(*map(by_study, _parallel(alike))):
            series = list(chain(*map(_stacks_of_series, by_series(study))))
            for stack in _merged(series) if study[0].plane.is_placed else series:
                yield stack
                yield from _superseded(stack)


def _exact_kind(image: Image) -> Hashable:
    """What the images of one cine share exactly; `_are_parallel` has what they share nearly."""
    file, placed = image.file, image.plane.is_placed
    # Without a position, nothing shows that two clips belong together.
    clip = file if file.frames > 1 and not placed else None
    return file.colour, image.component, image.contrast, image.echo_number, placed, clip


def _parallel(images: list[Image]) -> list[list[Image]]:
    same = grouped(images, lambda image: (image.plane[:3], image.echo_ms))
    # The commonest first, so that a tilt is measured from the stack and not from another tilt.
    same.sort(key=len, reverse=True)
    families = clustered(same, lambda these, those: _are_parallel(these[0], those[0]))
    return [list(chain(*family)) for family in families]


def _are_parallel(one: Image, other: Image) -> bool:
    if abs((one.echo_ms or 0) - (other.echo_ms or 0)) > _ECHO_TOLERANCE_MS:
        return False
    if one.plane.is_placed and one.plane.spacing and other.plane.spacing:
        return one.plane.tilt_degrees(other.plane) <= _MOST_TILT_DEGREES
    return one.plane.has_grid_of(other.plane)


def _stacks_of_series(images: list[Image]) -> list[Stack]:
    """One stack, unless its grids cover the same slices or make no stack together."""
    same = grouped(images, lambda image: image.plane[:3])
    grids = clustered(same, lambda these, those: these[0].plane.has_grid_of(those[0].plane))
    parts = [
        Stack.joining(chain(*map(acquisitions_of, by_place(list(chain(*grid)))))) for grid in grids
    ]
    if parts[1:] and not _repeats(parts) and (whole := _joined(parts)).lattice:
        return [whole]
    return parts


def _joined(series: list[Stack]) -> Stack:
    slices = [each for one in series for each in one.slices]
    return (
        Stack.joining(chain(*(each.acquisitions for each in slices))) if series[1:] else series[0]
    )


def _repeats(series: list[Stack]) -> int:
    """How many of their slices lie where another's do."""
    return sum(len(one.slices) for one in series) - len(_joined(series).slices)


def _meet(one: Stack, other: Stack) -> bool:
    """Whether a slice of one repeats a slice of the other."""
    return bool(one.coinciding(other) or _repeats([one, other]))


def _merged(series: list[Stack]) -> Iterator[Stack]:
    for same_timing in _by_timing(series):
        earlier: list[Stack] = []
        for protocol in _complementing(_by_protocol(same_timing)):
            whole = _joined(protocol)
            is_second = any(_meet(whole, other) for other in earlier)
            earlier.append(whole)
            for stack in chain(*map(_by_plan, _by_reach(protocol))):
                yield replace(stack, is_second_protocol=True) if is_second else stack


def _by_timing(series: list[Stack]) -> list[list[Stack]]:
    """A still, a cine and a perfusion run of one slice are not repeats of each other."""
    moving = [one for one in series if one.shape[0] > 1]

    def timing(one: Stack) -> tuple[bool, bool, bool]:
        kept = [each.kept for each in one.slices]
        is_remnant = one.shape[0] == 1 < (one.first.stated_phases or 0)
        # All that is left of a slice stays in its stack, where the loss is named.
        if is_remnant and not any(_meet(one, other) for other in moving):
            return True, True, True
        return (
            any(len(each.images) > 1 for each in kept),
            any(each.times_ms or each.ambiguous for each in kept),
            all(each.within_a_beat for each in kept),
        )

    return grouped(series, timing)


def _by_protocol(series: list[Stack]) -> Iterator[list[Stack]]:
    """Groups within which a series may repeat another: alike in name, settings and heart rate."""
    for family in grouped(series, lambda one: one.first.file.protocol_stem):
        names = grouped(family, lambda one: one.first.file.protocol)
        # Numbers in the names may count the slices of one stack, or tell two doses apart.
        singles = [one for named in names if len(_joined(named).slices) == 1 for one in named]
        counted = len(_joined(singles).slices) if singles else 0
        for named in [family] if counted > max(len(_joined(family).slices) / 2, 1) else names:
            for alike in clustered(
                named, lambda one, other: _are_set_alike(one.first, other.first)
            ):
                yield from _by_rate(alike)


def _are_set_alike(one: Image, other: Image) -> bool:
    """Operators copy a series and change it but not its name, and anonymisers blank all names."""
    return not (
        _differ(one.file.flip_degrees, other.file.flip_degrees, _OTHER_FLIP)
        or _differ(one.thickness, other.thickness, _OTHER_THICKNESS)
        or one.file.has_contrast_agent != other.file.has_contrast_agent
    )


def _by_rate(series: list[Stack]) -> Iterator[list[Stack]]:
    """The rate drifts along a stack, so another rate counts only if it is met at the same place."""
    usual = _beat_ms(series)
    alike = [one for one in series if not _differ(_beat_ms([one]), usual, _OTHER_RATE)] or series
    others = _without(series, alike)
    if others and _meet(_joined(alike), _joined(others)):
        yield alike
        yield from _by_rate(others)
    else:
        yield series


def _beat_ms(series: list[Stack]) -> float:
    """0 if it is not known."""
    return median_low(each.kept.duration_ms for one in series for each in one.slices)


def _differ(one: float | None, other: float | None, factor: float) -> bool:
    """False unless both are known."""
    return bool(one and other and max(one, other) > factor * min(one, other))


def _complementing(protocols: Iterable[list[Stack]]) -> list[list[Stack]]:
    """Series named "base", "mid" and "apex" are one stack, since none lies where another does."""
    groups: list[tuple[Stack, list[Stack]]] = []
    joined = [(_joined(series), series) for series in protocols]
    for whole, series in sorted(joined, key=lambda pair: _precedence(pair[0])):
        for at, (host, members) in enumerate(groups):
            if _complements(whole, host):
                groups[at] = _joined([host, whole]), members + series
                break
        else:
            groups.append((whole, series))
    return [series for _, series in groups]


def _precedence(stack: Stack) -> tuple[object, ...]:
    return -len(stack.slices), stack.slices[0].kept.recency


def _complements(one: Stack, other: Stack) -> bool:
    same_scan = one.shape[0] == other.shape[0] or one.first.plane.has_grid_of(other.first.plane)
    if not same_scan or _meet(other, one):
        return False
    return not _differ(_beat_ms([one]), _beat_ms([other]), _OTHER_RATE)


def _by_reach(series: list[Stack]) -> Iterator[list[Stack]]:
    """A view on another grid may be parallel by chance, so it must adjoin the stack."""
    while series:
        whole = _joined(series)
        usual, widest = whole.first, 2 * (whole.first.thickness or np.inf)
        reach_mm = _REACH_STEPS * min(median_low(whole.steps.tolist() or [widest]), widest)
        joining = [one for one in series if one.first.plane.has_grid_of(usual.plane)] or series[:1]
        members: list[Stack] = []
        while joining:
            members, series = members + joining, _without(series, joining)
            stack = _joined(members) if series else whole
            joining = [one for one in series if _adjoins(one, stack, reach_mm)]
        yield members


def _adjoins(series: Stack, stack: Stack, reach_mm: float) -> bool:
    depths = depths_of([each.first for each in series.slices], stack.first)
    plane = stack.first.plane
    apart = np.abs(depths[:, None] - stack.depths).min()
    return bool(
        apart <= reach_mm and plane.aside_mm(series.first.plane) <= plane.extent_mm.max() / 2
    )


def _without(series: list[Stack], others: list[Stack]) -> list[Stack]:
    taken = set(map(id, others))
    return [one for one in series if id(one) not in taken]


def _by_plan(series: list[Stack]) -> Iterator[Stack]:
    """Join series that hold a slice or a few each; keep stacks that were planned apart, apart."""
    while series:
        largest = max(series, key=lambda one: (len(one.slices), one.slices[0].kept.recency))
        if len(largest.slices) > 2:
            members = [one for one in series if one is largest or _completes(largest, one)]
        else:
            members = _without_strays(series)
        yield _joined(members)
        series = _without(series, members)


def _without_strays(series: list[Stack]) -> list[Stack]:
    """Leave out trial slices that lie between those of an otherwise even stack."""
    whole = _joined(series)
    if whole.is_even:
        return series
    places = (whole.depths - whole.depths[0]) / whole.steps.max()
    on_step = np.abs(places - np.rint(places)) <= STEP_TOLERANCE
    taken = {id(each) for z in np.flatnonzero(on_step) for each in whole.slices[z].acquisitions}
    members = [one for one in series if all(id(each.kept) in taken for each in one.slices)]
    is_most = len(members) > max(2, len(series) / 2)
    return members if is_most and on_step[-1] and _joined(members).is_even else series


def _completes(stack: Stack, other: Stack) -> bool:
    """Whether `other` repeats a few of the stack's slices, or adds some at its step."""
    if stack.coinciding(other) > len(stack.slices) / 2:
        return False
    both = _joined([stack, other])
    repeated = len(stack.slices) + len(other.slices) - len(both.slices)
    if repeated > len(stack.slices) / 2:
        return False
    own, joint = stack.lattice, both.lattice
    on_step = joint is not None and (own is None or abs(joint.step / own.step - 1) < STEP_TOLERANCE)
    return on_step or repeated == len(other.slices)


def _superseded(stack: Stack) -> Iterator[Stack]:
    """The stack as it was before its repeats, for the user who wants the first breath-hold."""
    if any(len(each.acquisitions) > 1 for each in stack.slices):
        earlier = [each.acquisitions[:-1] or each.acquisitions for each in stack.slices]
        yield Stack.of(list(map(Slice, earlier)), "before the repeats")
