"""A tracked heart, as the base is judged on it: its chambers' areas, and its two phases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.labels import box_round
from cinetrack.tracking.basal.signs import (
    RAYS,
    CrescentSigns,
    RingSigns,
    Sight,
    crescent_signs,
    ring_signs,
)
from cinetrack.tracking.combining import LabelTrack
from cinetrack.tracking.slices import SliceTrack

#: A heart that shrinks by less than this does not move its base.
LEAST_EJECTED = 0.08
#: An end of the stack may be the base if its half holds this much of the other half's volume.
BASAL_HALF = 0.9
#: A slice with less than this share of a chamber's largest area is not its top. Without that, the
#: right ejection fraction of ACDC's whole stacks is a point worse.
SLIVER = 0.1
#: The base moves between these shares of the heart's contraction, and rests at either phase.
MOVING = (0.05, 0.85)
#: A phase is seen on the mean of all frames, each weighted by its nearness to this power.
#: On one frame a phase, ACDC's left ejection fraction is 0.4 points worse, and its right 1.1.
NEARNESS_POWER = 8
#: Where the slice step is not known, the base is judged as with the usual one.
USUAL_STEP_MM = 10.0
DIASTOLE, SYSTOLE = 0, 1

PhaseAndSlice = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Stack:
    """`slices` and their `labels`, which are drawn with no regard for the base."""

    cine: Cine
    slices: Sequence[SliceTrack]
    labels: Array
    #: 1 if the apex lies toward the higher slices, or else -1.
    down: int

    @property
    def step_mm(self) -> float:
        return (self.cine.spacing_mm or [None])[0] or USUAL_STEP_MM

    @cached_property
    def chambers(self) -> dict[int, dict[int, LabelTrack]]:
        """The tracks of each label that is no wall, by slice from the base down."""
        tracks: dict[int, dict[int, LabelTrack]] = {}
        for z in range(len(self.slices))[:: self.down]:
            for one in self.slices[z].tracks:
                tracks.setdefault(one.structure.label, {})[z] = one
        chambers = {}
        for label, own in tracks.items():
            least = SLIVER * max(one.structure.area for one in own.values())
            if 2 * sum(one.structure.is_wall for one in own.values()) < len(own):
                chambers[label] = {z: one for z, one in own.items() if one.structure.area >= least}
        return chambers

    @cached_property
    def areas(self) -> dict[int, Array]:
        """Each chamber's, (t, z), in source pixels."""
        areas = {label: np.zeros(self.labels.shape[:2]) for label in self.chambers}
        for label, own in self.chambers.items():
            for z, track in own.items():
                areas[label][:, z] = track.area * track.presence * float(track.scale.prod())
                for frame, area in track.structure.known_areas.items():
                    areas[label][frame, z] = area
        return areas

    @cached_property
    def _by_slice(self) -> Array:
        """The chambers' area (t, slices) on those that have any, from the base down."""
        total = sum(self.areas.values(), np.zeros(self.labels.shape[:2]))[:, :: self.down]
        return np.asarray(total[:, total.any(axis=0)])

    @property
    def has_a_moving_base(self) -> bool:
        sizes, half = self._by_slice.max(axis=0), self._by_slice.shape[1] // 2
        is_basal = len(sizes) >= 3 and sizes[:half].sum() >= BASAL_HALF * sizes[-half:].sum()
        return bool(is_basal and np.ptp(self._volume) > LEAST_EJECTED * self._volume.max())

    @cached_property
    def _volume(self) -> Array:
        """Without the top slice, which may be an atrium's in systole."""
        return np.asarray(self._by_slice[:, 1:].sum(axis=1))

    @cached_property
    def contraction(self) -> Array:
        """(t,), from 0 at end diastole to 1 at end systole."""
        return np.asarray((self._volume.max() - self._volume) / np.ptp(self._volume))

    @cached_property
    def way(self) -> Array:
        """(t,) the share of its descent that the base has made: 0 in diastole, 1 in systole."""
        return np.asarray(np.interp(self.contraction, MOVING, (0, 1)))

    @cached_property
    def frames(self) -> tuple[int, int]:
        """End diastole and end systole."""
        return int(self.contraction.argmin()), int(self.contraction.argmax())

    @cached_property
    def _weights(self) -> Array:
        weights = np.array([1 - self.contraction, self.contraction]) ** NEARNESS_POWER
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def is_round(self, label: int) -> bool:
        own = self.chambers[label].values()
        return 2 * sum(one.structure.outline.is_round for one in own) > len(own)

    @property
    def continuity(self) -> float:
        """Near 1 where the beat has many frames, and 0 where it goes to systole in one step."""
        return float(1 - np.abs(np.diff(self.contraction)).max())

    def kept(self, label: int, slices: list[int]) -> float:
        """A chamber's area on `slices` in systole, as a share of that in diastole."""
        diastole, systole = self._weights @ self.areas[label][:, slices].sum(axis=1)
        return float(systole / max(diastole, 1))

    def ring_signs(
        self, label: int, ventricle: PhaseAndSlice, other: PhaseAndSlice, trust: float = 0
    ) -> RingSigns | None:
        """Compare a round chamber on two planes, with this `trust` in its outline on the other."""
        seen = self._sights(label, ventricle, other)
        return seen and ring_signs(*seen[:2], trust)

    def crescent_signs(self, label: int, z: int) -> CrescentSigns | None:
        """Compare any other chamber at the two phases, on a slice that has another below it."""
        if (seen := self._sights(label, (DIASTOLE, z), (SYSTOLE, z))) is None:
            return None
        first, second = (self._image(at, z + self.down, seen[2]) for at in (DIASTOLE, SYSTOLE))
        return crescent_signs(*seen[:2], (first, second))

    def seen_way(self, label: int, parts: Mapping[int, float]) -> Array:
        """(t,) like `way`, but read from each frame of the slices that lose these `parts`.

        A slice that the valve is in shows both chambers, each by its share of the thickness. So a
        frame's pixels lie on the line from those of diastole to those of systole, and as far along.
        """
        seen = {}
        for z in parts:
            if (mask := self._mask(label, DIASTOLE, z)).any():
                frames = self._frames(z, _box_with_wall(mask)).reshape(len(self.labels), -1)
                along = frames @ ((self._weights[SYSTOLE] - self._weights[DIASTOLE]) @ frames)
                first, last = along[list(self.frames)]
                if last > first:
                    seen[z] = (along - first) / (last - first)
        if not seen:
            return self.way
        mean = np.average(list(seen.values()), axis=0, weights=[parts[z] for z in seen])
        return np.asarray(np.interp(mean, MOVING, (0, 1)))

    def _sights(
        self, label: int, ventricle: PhaseAndSlice, other: PhaseAndSlice
    ) -> tuple[Sight, Sight, tuple[slice, ...]] | None:
        """The chamber on two planes, and the box that they are cut to; None if it is too small."""
        first, second = (self._mask(label, *place) for place in (ventricle, other))
        if np.count_nonzero(first) < RAYS:
            return None
        second = second if np.count_nonzero(second) >= RAYS else first
        box = _box_with_wall(first | second)
        images = self._image(*ventricle, box), self._image(*other, box)
        return Sight(images[0], first[box]), Sight(images[1], second[box]), box

    def _mask(self, label: int, phase: int, z: int) -> Array:
        return np.asarray(self.labels[self.frames[phase], z] == label)

    def _image(self, phase: int, z: int, box: tuple[slice, ...]) -> Array:
        """The slice's mean image at that phase, a little smoothed."""
        frames = self._frames(z, box)
        mean = self._weights[phase].astype(frames.dtype) @ frames.reshape(len(frames), -1)
        image: Array = mean.reshape(frames.shape[1:]).astype(float)
        image[1:-1] = 0.6 * image[1:-1] + 0.2 * (image[:-2] + image[2:])
        image[:, 1:-1] = 0.6 * image[:, 1:-1] + 0.2 * (image[:, :-2] + image[:, 2:])
        return image

    def _frames(self, z: int, box: tuple[slice, ...]) -> Array:
        pixels = np.asarray(self.cine.data[:, z, *box])
        pixels = np.where(np.isfinite(pixels), pixels, 0) if pixels.dtype.kind == "f" else pixels
        exact = np.float32 if pixels.itemsize <= 2 else float
        return np.asarray(pixels.mean(axis=3) if self.cine.is_colour else pixels, exact)


def _box_with_wall(mask: Array) -> tuple[slice, ...]:
    return box_round(mask, margin=int(np.sqrt(np.count_nonzero(mask)) / 3) + 4)
