"""What the user has said is true."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any, Literal, Self

import numpy as np

from cinetrack.cine import Array, Shape
from cinetrack.errors import CinetrackError
from cinetrack.labels import as_label_numbers, labels_in

#: (frame, slice)
Place = tuple[int, int]
#: Who made a known outline: the program, a person, or a person from one of the program's.
Origin = Literal["automatic", "drawn", "corrected"]
#: A label with less than this share of the pixels that it has on another frame may be a mere dab.
DAB = 0.1


@dataclass(frozen=True, eq=False)
class AnchorPlane:
    """One slice of one frame: the labels known there, and their pixels (y, x).

    A label that is known and not drawn is absent. `automatic` holds the doubt, from 0 to 1, of
    each label that the program outlined and nobody has changed. `corrected` has those that a person
    changed after the program had outlined or tracked them.
    """

    pixels: Array = field(repr=False)
    known: frozenset[int]
    automatic: Mapping[int, float] = field(default_factory=dict)
    corrected: frozenset[int] = frozenset()

    @property
    def origins(self) -> dict[int, Origin]:
        """Who made each known label, in rising order of the labels."""
        origins: dict[int, Origin] = dict.fromkeys(sorted(self.known), "drawn")
        origins.update(dict.fromkeys(self.corrected, "corrected"))
        origins.update(dict.fromkeys(self.automatic, "automatic"))
        return origins

    @property
    def by_hand(self) -> frozenset[int]:
        """The labels that a person has drawn or corrected."""
        return self.known.difference(self.automatic)

    def marked(self, automatic: Mapping[int, float] = {}, corrected: Iterable[int] = ()) -> Self:
        """With these origins for those of the labels that are known; the others keep theirs."""
        corrected = frozenset(corrected)
        kept = {label: doubt for label, doubt in self.automatic.items() if label not in corrected}
        doubts = {n: doubt for n, doubt in {**kept, **automatic}.items() if n in self.known}
        corrected = (self.corrected | corrected) & self.known.difference(doubts)
        return replace(self, automatic=doubts, corrected=corrected)

    def same_as(self, other: "AnchorPlane") -> bool:
        return self is other or (
            (self.origins, self.automatic) == (other.origins, other.automatic)
            and np.array_equal(self.pixels, other.pixels)
        )


@dataclass(frozen=True, eq=False)
class Anchors:
    """The outlines that are known, per frame, slice and label. They come back exactly as given.

    Anchors never change: each `with_…` or `without` method returns new ones, so keeping the old
    object is an undo.

    Attributes
    ----------
    shape
        (t, z, y, x) of the cine that they belong to.
    planes
        (frame, slice) to what is known there. Planes where nothing is known are left out.
    """

    shape: Shape
    planes: Mapping[Place, AnchorPlane] = field(default_factory=dict)

    @classmethod
    def from_labels(cls, labels: Any) -> Self:
        """Each label of (t, z, y, x) or (t, y, x) `labels` is known where it is drawn."""
        labels = labels if hasattr(labels, "dtype") else np.asarray(labels)
        if len(labels.shape) == 3:
            labels = labels[:, None]
        if len(labels.shape) != 4:
            raise CinetrackError(
                f"Anchors are (t, z, y, x) like the cine; these have shape {tuple(labels.shape)}."
            )
        planes = {}
        for frame in range(labels.shape[0]):
            volume = np.asarray(labels[frame])
            for z in np.flatnonzero(volume.any(axis=(1, 2))):
                pixels = as_label_numbers(volume[z])
                planes[frame, int(z)] = AnchorPlane(pixels, labels_in(pixels))
        found = labels.found if isinstance(labels, AutomaticLabels) else {}
        return cls(tuple(labels.shape), planes).with_origins_of(found)

    @classmethod
    def whole_frames(cls, labels: Any) -> Self:
        """A label that is drawn on a frame of `labels` is absent from its other slices.

        One that no slice of the frame has, or only as a dab, was left undrawn, and is tracked.
        """
        drawn = cls.from_labels(labels)
        planes, sizes = dict(drawn.planes), drawn._sizes()
        for frame, z in product(drawn.frames, range(drawn.shape[1])):
            whole = (label for label, size in sizes.items() if not _is_dab(size.sum(axis=1), frame))
            if known := drawn.known(frame, z).union(whole):
                planes[frame, z] = replace(drawn.plane(frame, z), known=known)
        return cls(drawn.shape, planes)

    @property
    def dabs(self) -> list[Place]:
        """The planes with one label alone, which is tiny both for its slice and for its frame."""
        sizes = self._sizes() if len(self.frames) > 1 else {}
        return [
            (frame, z)
            for label, size in sizes.items()
            for frame, z in np.argwhere(size).tolist()
            if size[frame, z] == np.count_nonzero(self.pixels(frame, z))
            and _is_dab(size[:, z], frame)
            and _is_dab(size.sum(axis=1), frame)
        ]

    def _sizes(self) -> dict[int, Array]:
        """How many pixels of each label are drawn on each plane, (t, z)."""
        sizes = {label: np.zeros(self.shape[:2], int) for label in self.label_numbers}
        for place, plane in self.planes.items():
            for label in plane.known:
                sizes[label][place] = np.count_nonzero(plane.pixels == label)
        return sizes

    @property
    def label_numbers(self) -> list[int]:
        """Every label that is known somewhere, in rising order."""
        return sorted({label for plane in self.planes.values() for label in plane.known})

    @property
    def frames(self) -> list[int]:
        """Every frame where something is known, in rising order."""
        return sorted({frame for frame, _ in self.planes})

    @property
    def automatic(self) -> list[Place]:
        """The planes with an outline of the program's that nobody has changed, in rising order."""
        return sorted(place for place, plane in self.planes.items() if plane.automatic)

    @property
    def automatic_labels(self) -> set[int]:
        """The labels that the program outlined, and that nobody has drawn or corrected anywhere."""
        planes = self.planes.values()
        found = {label for plane in planes for label in plane.automatic}
        return found.difference(*(plane.by_hand for plane in planes))

    @property
    def corrected(self) -> list[Place]:
        """The planes where a person has changed an outline of the program's, in rising order."""
        return sorted(place for place, plane in self.planes.items() if plane.corrected)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The smallest unsigned type that holds every label."""
        return np.min_scalar_type(max(self.label_numbers, default=0))

    @property
    def labels(self) -> Array:
        """What is drawn, as one (t, z, y, x) array."""
        labels = np.zeros(self.shape, self.dtype)
        for index, plane in self.planes.items():
            labels[index] = plane.pixels
        return labels

    def plane(self, frame: int, z: int) -> AnchorPlane:
        """What is known on this plane, which may be nothing."""
        plane = self.planes.get((frame, z))
        return plane or AnchorPlane(np.zeros(self.shape[2:], np.uint8), frozenset())

    def origins(self, frame: int, z: int) -> dict[int, Origin]:
        """Whether each label that is known on this plane is "automatic", "drawn" or "corrected"."""
        return self.plane(frame, z).origins

    def known(self, frame: int, z: int) -> frozenset[int]:
        """The labels that are known on this plane, drawn or absent."""
        return self.plane(frame, z).known

    def pixels(self, frame: int, z: int) -> Array:
        """What is drawn on this plane, (y, x)."""
        return self.plane(frame, z).pixels

    def automatic_doubt(self, frame: int, z: int) -> Mapping[int, float]:
        """The doubt of each label that is automatic on this plane."""
        return self.plane(frame, z).automatic

    def of_slice(self, z: int) -> dict[int, AnchorPlane]:
        """The planes of one slice by frame, in rising order."""
        return {frame: self.planes[frame, z] for frame, at in sorted(self.planes) if at == z}

    def of_frame(self, frame: int) -> Self:
        """These anchors on one frame alone."""
        planes = {place: plane for place, plane in self.planes.items() if place[0] == frame}
        return type(self)(self.shape, planes)

    def differences(self, other: "Anchors") -> list[Place]:
        """Where these and the `other` anchors say different things."""
        both = self.planes.keys() & other.planes.keys()
        same = {place for place in both if self.planes[place].same_as(other.planes[place])}
        return sorted((self.planes.keys() | other.planes.keys()) - same)

    def with_drawn(self, frame: int, z: int, pixels: Any, labels: Iterable[int]) -> Self:
        """Take `labels` on this plane as they are in `pixels` (y, x); those not there are absent.

        They win over the plane's other known labels where they overlap. Those that were automatic
        are corrected now.
        """
        pixels = as_label_numbers(np.asarray(pixels))
        if pixels.shape != self.shape[2:]:
            raise CinetrackError(
                f"The plane is {pixels.shape}, but the cine's is {self.shape[2:]}."
            )
        numbers = [int(label) for label in labels if label]
        merged = np.where(np.isin(pixels, numbers), pixels, self._others(frame, z, numbers))
        old = self.plane(frame, z)
        new = replace(old, pixels=merged, known=old.known.union(numbers))
        return self.with_plane(frame, z, new.marked(corrected=old.automatic.keys() & numbers))

    def with_origins_of(self, earlier: Mapping[Place, AnchorPlane]) -> Self:
        """Take the origins of `earlier` planes. An automatic label that differs is corrected."""
        planes = dict(self.planes)
        for place in planes.keys() & earlier.keys():
            own, old = planes[place], earlier[place]
            unchanged = {
                label: doubt
                for label, doubt in old.automatic.items()
                if np.array_equal(own.pixels == label, old.pixels == label)
            }
            planes[place] = own.marked(unchanged, old.corrected.union(old.automatic))
        return type(self)(self.shape, planes)

    def with_absent(self, frame: int, z: int, label: int) -> Self:
        """Say that `label` is not on this plane."""
        return self.with_drawn(frame, z, np.zeros(self.shape[2:], np.uint8), [label])

    def without(self, frame: int, z: int, labels: Iterable[int] | None = None) -> Self:
        """Forget `labels` on this plane, or all that is known there."""
        old = self.plane(frame, z)
        numbers = list(old.known if labels is None else labels)
        pixels, known = self._others(frame, z, numbers), old.known.difference(numbers)
        return self.with_plane(frame, z, replace(old, pixels=pixels, known=known).marked())

    def _others(self, frame: int, z: int, numbers: list[int]) -> Array:
        pixels = self.pixels(frame, z)
        return np.where(np.isin(pixels, numbers), 0, pixels)

    def with_plane(self, frame: int, z: int, plane: AnchorPlane) -> Self:
        """Put `plane` in place of all that is known there."""
        if not (0 <= frame < self.shape[0] and 0 <= z < self.shape[1]):
            raise CinetrackError(
                f"There is no frame {frame}, slice {z}: the cine has {self.shape[0]} frames and "
                f"{self.shape[1]} slices, counted from 0."
            )
        planes = {index: own for index, own in self.planes.items() if index != (frame, z)}
        if plane.known:
            planes[frame, z] = plane
        return type(self)(self.shape, planes)


def _is_dab(sizes: Array, frame: int) -> bool:
    return bool(sizes[frame] < DAB * sizes.max())


class AutomaticLabels(np.ndarray[Any, Any]):
    """A label array that remembers the planes that were `found`, so that none passes for drawn."""

    found: Mapping[Place, AnchorPlane]

    @classmethod
    def of(cls, anchors: Anchors) -> Self:
        labels = anchors.labels.view(cls)
        labels.found = anchors.planes
        return labels

    def __array_finalize__(self, source: Any) -> None:
        self.found = getattr(source, "found", {})

    def __reduce__(self) -> tuple[Any, ...]:
        """An array's own pickle would drop `found` on the way to another process."""
        return np.ndarray.view, (np.asarray(self), type(self)), self.found

    def __setstate__(self, found: Any) -> None:
        self.found = found

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        """What is computed from the labels is a plain array or number."""
        return np.asarray(array)[()] if return_scalar else np.asarray(array)
