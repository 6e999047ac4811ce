"""The slices of one cine: their order, their step and their common grid."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low, multimode
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array, Shape
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.formats.dicom.phases import Acquisition, clustered, split
from cinetrack.io.formats.dicom.planes import Plane, Regrid

#: How far a slice may be from an even stack unremarked, as a share of the slice step.
STEP_TOLERANCE = 0.05
#: Further off than this share of the step, a slice might as well be its neighbour.
_MOST_SLIP = 0.4


@dataclass(frozen=True)
class Slice:
    """Every acquisition of one position, the latest last."""

    acquisitions: list[Acquisition]

    @classmethod
    def of(cls, acquisitions: list[Acquisition]) -> "Slice":
        # A time that only some acquisitions have would rank them above the rest.
        clocked = all(each.recency[0] for each in acquisitions)
        return cls(sorted(acquisitions, key=lambda each: each.recency[0 if clocked else 1 :]))

    @property
    def kept(self) -> Acquisition:
        return self.acquisitions[-1]

    @property
    def first(self) -> Image:
        return self.kept.images[0]

    @property
    def planned(self) -> Image:
        """A repeat may be a little off; the first try lies where the slice was planned."""
        return self.acquisitions[0].images[0]


class Lattice(NamedTuple):
    """Slice z belongs at the depth `start + places[z] * step`, in mm."""

    start: float
    step: float
    places: Array


@dataclass(frozen=True)
class Stack:
    """The slices of one cine, by rising depth. `remark` says how it came to stand apart."""

    slices: list[Slice]
    remark: str = ""
    #: It lies where a larger or an earlier protocol does, as stress images lie on those at rest.
    is_second_protocol: bool = False

    @classmethod
    def of(cls, slices: list[Slice], remark: str = "") -> "Stack":
        """From `slices` in any order."""
        return cls([slices[z] for z in np.argsort(cls(slices).depths, kind="stable")], remark)

    @classmethod
    def joining(cls, acquisitions: Iterable[Acquisition]) -> "Stack":
        """Acquisitions of nearly the same place are repeats of one slice."""
        taken = list(acquisitions)
        firsts = [each.images[0] for each in taken]
        usual = firsts[regular_slices(firsts)[0]]
        if not any(image.is_located for image in firsts):
            # Nothing shows that they are repeats, and taken for slices none is lost.
            return cls([Slice([each]) for each in sorted(taken, key=lambda each: each.recency[1:])])
        depths = depths_of(firsts, usual)
        runs = _runs(depths, _near_mm(usual))
        # Slices that overlap by design chain up into long runs.
        if any(np.ptp(depths[run]) > _near_mm(usual) for run in runs):
            runs = _runs(depths, _same_place_mm(usual))
        return cls.of([Slice.of([taken[at] for at in run]) for run in runs])

    @cached_property
    def first(self) -> Image:
        """The first image that lies on the cine's own grid."""
        return self.slices[regular_slices([each.first for each in self.slices])[0]].first

    @cached_property
    def shape(self) -> Shape:
        frames = max(multimode(len(each.kept.images) for each in self.slices))
        return (frames, len(self.slices), *self.first.square_matrix)

    @property
    def by_phase(self) -> list[tuple[Image, ...]]:
        """The image at each [t][z] of a stack with no holes."""
        return list(zip(*(each.kept.images for each in self.slices), strict=True))

    @cached_property
    def depths(self) -> Array:
        if not self.first.is_located:
            return np.arange(len(self.slices), dtype=float)
        return depths_of([each.planned for each in self.slices], self.first)

    def coinciding(self, other: "Stack") -> int:
        """How many slices of `other` lie just where one of these does; far quicker than joining."""
        theirs = depths_of([each.planned for each in other.slices], self.first)
        apart = np.abs(theirs[:, None] - self.depths).min(axis=1)
        return int(np.count_nonzero(apart <= _same_place_mm(self.first)))

    @property
    def steps(self) -> Array:
        return np.diff(self.depths)

    @cached_property
    def lattice(self) -> Lattice | None:
        """The even stack that these slices are a part of, if there is one and they are several."""
        steps = self.steps
        if not steps.size or steps.min() <= 0:
            return None
        sags = np.array([_sag_mm(each.planned.plane, self.first.plane) for each in self.slices])
        # The step is measured between slices that are not tilted, if there are two.
        sags *= np.count_nonzero(sags == 0) > 1
        even = None
        if np.ptp(steps) <= STEP_TOLERANCE * steps.min():
            even = Lattice(self.depths[0], steps.mean(), np.arange(len(self.slices)))
        if even and not sags.any():
            return even
        return _fit_lattice(self.depths, sags, _near_mm(self.first)) or even

    @property
    def is_even(self) -> bool:
        """Whether one step leads from each slice to the next."""
        count = len(self.slices)
        return count == 1 or (self.lattice is not None and self.lattice.places[-1] == count - 1)

    @property
    def description(self) -> str:
        numbers = sorted({one.file.series_number for it in self.slices for one in it.kept.images})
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


def depths_of(images: Sequence[Image], reference: Image) -> Array:
    """Of the images' centres, along the normal of `reference`, in mm."""
    if not reference.plane.is_placed:
        return np.array([image.location or 0 for image in images], float)
    return np.asarray(np.array([image.plane.centre for image in images]) @ reference.plane.normal)


def by_place(images: list[Image]) -> list[list[Image]]:
    """Parallel images, grouped by their depth."""
    runs = _runs(depths_of(images, images[0]), _same_place_mm(images[0]))
    return [[images[at] for at in run] for run in runs]


def _runs(depths: Array, gap_mm: float) -> list[list[int]]:
    order = np.argsort(depths, kind="stable")
    return split(order.tolist(), np.diff(depths[order]) > gap_mm)


def _same_place_mm(image: Image) -> float:
    """Depths closer than this are one plane: a tenth of its thickness, from 0.02 to 1 mm."""
    return max(0.1 * min(image.thickness or 0, 10), 0.02)


def _near_mm(image: Image) -> float:
    """Within a third of its thickness, up to 2.5 mm, a slice shows much the same tissue."""
    return min(0.35 * (image.thickness or image.stated_step or 0), 2.5) or _same_place_mm(image)


def _sag_mm(plane: Plane, usual: Plane) -> float:
    """How far off its centre may be, since a tilted slice can cross its planned plane anywhere."""
    tilt = plane.tilt_degrees(usual) if plane.is_placed and not plane.has_grid_of(usual) else 0
    return float(np.sin(np.radians(round(tilt, 1))) * np.linalg.norm(plane.extent_mm) / 2)


def _fit_lattice(depths: Array, sags: Array, near_mm: float) -> Lattice | None:
    """The lattice that most slices lie on. A slice may have slipped, but not two in a row.

    A run of slices that is off by one amount is a true gap, which would falsify a volume.
    """
    gaps, level = np.diff(depths), sags == 0
    # The step may show only across a slice that is tilted or has slipped.
    across = np.diff(depths[level]) / np.diff(np.flatnonzero(level)), (gaps[1:] + gaps[:-1]) / 2
    fits = []
    for step in set(np.concatenate([gaps, *across]).round(3)) - {0}:
        places = np.r_[0, np.cumsum(np.rint(gaps / step))]
        starts = depths - places * step
        offsets = np.abs(starts - median_low(starts[level]))
        slipped = offsets > STEP_TOLERANCE * step + sags
        too_far = offsets > np.clip(near_mm + sags, STEP_TOLERANCE * step, _MOST_SLIP * step)
        on = level & ~slipped
        if too_far.any() or (slipped[1:] & slipped[:-1]).any() or on.sum() < 2:
            continue
        if np.diff(places).all():
            fitted, start = np.polyfit(places[on], depths[on], 1)
            rank = on.sum(), -places[-1], -abs(step * places[-1] - gaps.sum())
            fits.append((rank, Lattice(start, fitted, places)))
    return max(fits, key=lambda fit: fit[0])[1] if fits else None


def regular_slices(images: Sequence[Image]) -> list[int]:
    """Of one image a slice, those on the grid that most share; of two such, on the wider."""
    planes = [image.plane for image in images]
    # Sorted, so that the choice does not depend on the order of the slices.
    order = sorted(range(len(planes)), key=lambda z: repr(planes[z][:3]))
    grids = clustered(order, lambda z, other: planes[z].has_grid_of(planes[other]))
    return sorted(max(grids, key=lambda same: (len(same), planes[same[0]].extent_mm.prod())))


def regrids_of(images: Sequence[Image]) -> list[Regrid | None]:
    """For one image a slice: what takes it onto the cine's grid, or None if it is there."""
    regular = regular_slices(images)
    matrix, square = images[regular[0]].plane.matrix, images[regular[0]].square_matrix
    if matrix != square:
        return [Regrid.stretching(matrix, square)] * len(images)
    regrids: list[Regrid | None] = [None] * len(images)
    for z in set(range(len(images))).difference(regular):
        nearest = regular[np.abs(np.subtract(regular, z)).argmin()]
        regrids[z] = Regrid.between(images[z].plane, images[nearest].plane)
    return regrids


def whole_parts(stack: Stack) -> Iterator[Stack]:
    """The runs of neighbouring slices, among the whole ones, that make a cine by themselves."""
    if stack.lattice:
        apart = np.diff(stack.lattice.places) > 1
    else:
        apart = stack.steps > stack.steps.min(initial=np.inf) * (1 + STEP_TOLERANCE)
    counts = [len(each.kept.images) for each in stack.slices]
    whole = np.array([each.kept.is_whole for each in stack.slices])
    breaks = apart | (np.diff(counts) != 0) | ~(whole[:-1] & whole[1:])
    for run in split(list(range(len(counts))), breaks):
        which = f"slices {run[0]} to {run[-1]}" if run[1:] else f"slice {run[0]}"
        part = Stack.of([stack.slices[z] for z in run], f"{which} only")
        if breaks.any() and whole[run[0]] and part.is_even:
            yield part
