"""Which images make one cine, and the order of its slices."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cinetrack.cine import Array, Shape
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.formats.dicom.phases import Acquisition, acquisitions_of, grouped, split
from cinetrack.io.grid import normal_to

#: Direction cosines are written with few digits, and differ in the last within one stack.
_COSINE_TOLERANCE = 0.002
_SPACING_TOLERANCE = 0.002
#: The echo time drifts a little between the slices of a stack; a second echo is further off.
_ECHO_TOLERANCE_MS = 0.3
#: How far a slice may be from an even stack, as a share of the slice step.
STEP_TOLERANCE = 0.05


@dataclass(frozen=True)
class Slice:
    """Every acquisition of one position, the latest last; `depth` is along the normal, in mm."""

    depth: float
    acquisitions: list[Acquisition]

    @property
    def kept(self) -> Acquisition:
        return self.acquisitions[-1]


@dataclass(frozen=True)
class Stack:
    """The slices of one cine, by rising depth. `remark` says how it came to stand apart."""

    slices: list[Slice]
    remark: str = ""

    @property
    def first(self) -> Image:
        return self.slices[0].kept.images[0]

    @cached_property
    def shape(self) -> Shape:
        counts = Counter(len(each.kept.images) for each in self.slices)
        frames = max(counts, key=lambda count: (counts[count], count))
        return (frames, len(self.slices), *self.first.file.matrix)

    @property
    def by_phase(self) -> list[tuple[Image, ...]]:
        """The image at each [t][z] of a stack with no holes."""
        return list(zip(*(each.kept.images for each in self.slices), strict=True))

    @property
    def steps(self) -> Array:
        return np.diff([each.depth for each in self.slices])

    @property
    def is_even(self) -> bool:
        steps = self.steps
        return len(steps) < 2 or bool(np.ptp(steps) <= STEP_TOLERANCE * steps.min())

    @property
    def description(self) -> str:
        numbers = sorted({each.kept.images[0].file.series_number for each in self.slices})
        series = f"series {numbers[0]}" + (f" to {numbers[-1]}" if numbers[1:] else "")
        echo = self.first.echo_number
        parts = (
            self.first.file.description,
            series if numbers[-1] else "",
            self.first.component,
            f"echo {echo:g}" if echo != 1 else "",
            self.remark,
        )
        return ", ".join(filter(None, parts)) or "DICOM images"


def normal_of(image: Image) -> Array | None:
    """Row direction × column direction, for an image that has a place in the patient."""
    if image.orientation is None or image.position is None:
        return None
    return normal_to(image.orientation[:3], image.orientation[3:])


def stacks_of(images: list[Image]) -> Iterator[Stack]:
    """Every cine that these images make."""
    originals = (copies[0] for copies in grouped(images, Image.content))
    for alike in grouped(originals, _exact_kind):
        for view in _views(alike):
            normal = normal_of(view[0])
            series = [_stack_of_series(part, normal) for part in grouped(view, _series_of)]
            # A still, a cine and a perfusion run of one slice are not repeats of each other.
            for same_timing in grouped(series, _timing):
                for stack in _merge(same_timing):
                    yield stack
                    yield from _superseded(stack)


def _exact_kind(image: Image) -> tuple[object, ...]:
    """What the images of one cine share exactly; `_same_view` has what they share nearly."""
    file, placed = image.file, image.orientation is not None and image.position is not None
    # Without a position, nothing shows that two series, or two clips, belong together.
    owner = None if placed else (_series_of(image), file if file.frames > 1 else None)
    look = file.matrix, file.colour, image.component, image.contrast, image.echo_number
    return file.study_uid, look, owner


def _series_of(image: Image) -> tuple[object, ...]:
    return image.file.series_uid, image.file.series_number


def _views(images: list[Image]) -> list[list[Image]]:
    views: list[list[Image]] = []
    for same in grouped(images, lambda each: (each.orientation, each.pixel_spacing, each.echo_ms)):
        if view := next((view for view in views if _same_view(view[0], same[0])), None):
            view.extend(same)
        else:
            views.append(same)
    return views


def _same_view(one: Image, other: Image) -> bool:
    def close(these: object, those: object, tolerance: float) -> bool:
        if these is None or those is None:
            return these is those
        return bool(np.abs(np.asarray(these) - np.asarray(those)).max() <= tolerance)

    return (
        close(one.orientation, other.orientation, _COSINE_TOLERANCE)
        and close(one.pixel_spacing, other.pixel_spacing, _SPACING_TOLERANCE)
        and close(one.echo_ms or 0, other.echo_ms or 0, _ECHO_TOLERANCE_MS)
    )


def _same_place_mm(image: Image) -> float:
    """Depths closer than this are one slice: a tenth of its thickness, from 0.02 to 1 mm."""
    return max(0.1 * min(image.thickness or 0, 10), 0.02)


def _stack_of_series(images: list[Image], normal: Array | None) -> Stack:
    if normal is None:
        depths = np.array([image.location or 0 for image in images])
    else:
        depths = np.array([image.position for image in images]) @ normal
    order = np.argsort(depths, kind="stable")
    slices = []
    for run in split(list(order), np.diff(depths[order]) > _same_place_mm(images[0])):
        acquisitions = acquisitions_of([images[at] for at in run])
        slices.append(_slice(float(np.median(depths[run])), acquisitions))
    return Stack(slices)


def _slice(depth: float, acquisitions: list[Acquisition]) -> Slice:
    # A time that only some acquisitions have would rank them above the rest.
    clocked = all(each.recency[0] for each in acquisitions)
    return Slice(depth, sorted(acquisitions, key=lambda each: each.recency[0 if clocked else 1 :]))


def _timing(series: Stack) -> tuple[bool, bool, bool]:
    kept = [each.kept for each in series.slices]
    return (
        any(len(each.images) > 1 for each in kept),
        any(each.times_ms or each.ambiguous for each in kept),
        all(each.within_a_beat for each in kept),
    )


def _joined(series: list[Stack]) -> Stack:
    slices: list[Slice] = []
    for each in sorted((each for one in series for each in one.slices), key=lambda s: s.depth):
        if slices and each.depth - slices[-1].depth <= _same_place_mm(series[0].first):
            earlier = slices.pop()
            each = _slice(earlier.depth, earlier.acquisitions + each.acquisitions)
        slices.append(each)
    return Stack(slices)


def _merge(series: list[Stack]) -> Iterator[Stack]:
    """Join series that hold a slice or a few each; keep stacks that were planned apart, apart."""
    while series:
        largest = max(series, key=lambda one: (len(one.slices), one.slices[0].kept.recency))
        if len(largest.slices) > 2:
            members = [one for one in series if one is largest or _completes(largest, one)]
        else:
            members = _without_strays(series)
        yield _joined(members)
        series = [one for one in series if not any(one is member for member in members)]


def _without_strays(series: list[Stack]) -> list[Stack]:
    """Leave out trial slices that lie between those of an otherwise even stack."""
    whole = _joined(series)
    if whole.is_even:
        return series
    members = [one for one in series if _on_step(one, whole.slices[0].depth, whole.steps.max())]
    if len(members) > max(2, len(series) / 2):
        rest = _joined(members)
        if rest.is_even and rest.slices[-1].depth == whole.slices[-1].depth:
            return members
    return series


def _on_step(series: Stack, start: float, step: float) -> bool:
    places = np.array([each.depth - start for each in series.slices]) / step
    return bool(np.abs(places - np.rint(places)).max() <= STEP_TOLERANCE)


def _completes(stack: Stack, other: Stack) -> bool:
    """Whether `other` repeats a few of the stack's slices, or adds some at its step."""
    repeated = len(stack.slices) + len(other.slices) - len(_joined([stack, other]).slices)
    on_step = _on_step(other, stack.slices[0].depth, stack.steps.min())
    return on_step and repeated <= len(stack.slices) / 2


def _superseded(stack: Stack) -> Iterator[Stack]:
    """The stack as it was before its repeats, for the user who wants the first breath-hold."""
    if any(len(each.acquisitions) > 1 for each in stack.slices):
        earlier = [Slice(each.depth, [each.acquisitions[-2:][0]]) for each in stack.slices]
        yield Stack(earlier, "before the repeats")


def whole_parts(stack: Stack, is_whole: list[bool]) -> Iterator[Stack]:
    """The runs of neighbouring slices, among the whole ones, that make a cine by themselves."""
    step = stack.steps.min(initial=np.inf) * (1 + STEP_TOLERANCE)
    counts, whole = [len(each.kept.images) for each in stack.slices], np.array(is_whole)
    breaks = (stack.steps > step) | (np.diff(counts) != 0) | ~(whole[:-1] & whole[1:])
    for run in split(list(range(len(counts))), breaks):
        if breaks.any() and whole[run[0]]:
            which = f"slices {run[0]} to {run[-1]}" if run[1:] else f"slice {run[0]}"
            yield Stack([stack.slices[z] for z in run], f"{which} only")
