"""What ridge tracking returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np

from cinetrack.cine import Array, Spacing
from cinetrack.ridges.following import grid
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.following.labelling import Labeller, Labelling
from cinetrack.ridges.params import RidgeMethod, RidgeParams
from cinetrack.ridges.points import POSITION
from cinetrack.wording import counted

# A curve that is missing for up to this many frames comes back under its old number.
_MEMORY_FRAMES = 4


@dataclass(frozen=True, eq=False)
class RidgeCurve:
    """One ridge on one frame, which is counted from 0.

    Attributes
    ----------
    identity
        From 1, and the same on every frame. After a split, the larger part keeps it.
    points
        (n, 2): (y, x) in pixels, in order along the ridge.
    closed
        Whether the last point leads back to the first.
    length_px, length_mm
        `length_mm` is None where the spacing is unknown.
    """

    frame: int
    identity: int
    points: Array = field(repr=False)
    closed: bool
    length_px: float
    length_mm: float | None


@dataclass(frozen=True, eq=False)
class RidgeResult:
    """The ridges of a stack. Its arrays are built when first used.

    Attributes
    ----------
    shape, axis
        The shape of the arrays, which is that of the stack or the cine; and which of the stack's
        three axes holds the frames.
    spacing_mm
        (between frames, y, x), or None.
    method, params
        As used, with the estimated width filled in.
    """

    shape: tuple[int, ...]
    axis: int
    spacing_mm: Spacing | None
    method: RidgeMethod
    params: RidgeParams
    _frames: list[Labelling] = field(repr=False)
    _labeller: Labeller = field(repr=False)
    _place: tuple[slice | int, ...] = field(default=(), repr=False)

    @cached_property
    def labels(self) -> Array:
        """uint8, one pixel wide: 0 none, 1 horizontal, 2 vertical."""
        return self._paint([frame.labels for frame in self._frames], np.uint8)

    @cached_property
    def probability(self) -> Array:
        """float32: the probability, after relaxation, that a labelled pixel is on a ridge."""
        return self._paint([frame.probability for frame in self._frames], np.float32)

    @cached_property
    def identities(self) -> Array:
        """uint32: the pixels of `labels`, numbered by their curve's identity."""
        pairs = zip(self._numbers, self._frames, strict=True)
        return self._paint([numbers[frame.chains.owner] for numbers, frame in pairs], np.uint32)

    @cached_property
    def curves(self) -> list[RidgeCurve]:
        """The sub-pixel curves, by frame and then identity."""
        curves = (curve for frame in range(len(self._frames)) for curve in self._curves_on(frame))
        return sorted(curves, key=lambda curve: (curve.frame, curve.identity))

    def table(self) -> tuple[tuple[str, ...], Iterator[tuple[object, ...]]]:
        """The header and rows of a CSV file: one row for each point of each curve."""
        header = ("frame", "curve", "closed", "length_px", "length_mm", "point", "y_px", "x_px")
        rows = (
            (curve.frame, curve.identity, int(curve.closed), curve.length_px, curve.length_mm, *row)
            for curve in self.curves
            for row in zip(count(), *curve.points.round(3).T.tolist())
        )
        return header, rows

    def summary(self) -> str:
        """A sentence or two on what was found."""
        polarity, frames = self.params.polarity, sum(len(f.chains) > 0 for f in self._frames)
        if not frames:
            return (
                f"No {polarity} stands out from the noise. Check that the contour lies on one, "
                "and whether it is bright (a ridge) or dark (a ravine)."
            )
        curves = max(int(numbers.max(initial=0)) for numbers in self._numbers)
        return (
            f"Found {counted(curves, polarity)}, about {self.params.width_px:.1f} px "
            f"wide, on {frames} of {len(self._frames)} frames."
        )

    def _paint(self, values: list[Array], dtype: type) -> Array:
        painted: Array = np.zeros(self.shape, dtype)
        images = np.moveaxis(painted[self._place], self.axis, 0)
        for image, frame, value in zip(images, self._frames, values, strict=True):
            image[grid.pixels_of(frame.chains.points)] = value
        return painted

    def _curves_on(self, frame: int) -> Iterator[RidgeCurve]:
        chains = self._frames[frame].chains
        # Noise from point to point would add to the length.
        position = chains.smooth(chains.points[:, POSITION], 1.5, keep_slope=True)
        for chain, identity in enumerate(self._numbers[frame]):
            points = position[chains.starts[chain] : chains.starts[chain + 1]].astype(float)
            closed = bool(chains.closed[chain])
            steps = np.diff(points, axis=0, append=points[:1] if closed else points[-1:])
            length_mm = None
            if self.spacing_mm is not None:
                length_mm = float(np.hypot(*(steps * self.spacing_mm[1:]).T).sum())
            length_px = float(np.hypot(*steps.T).sum())
            yield RidgeCurve(frame, int(identity), points, closed, length_px, length_mm)

    @cached_property
    def _numbers(self) -> list[Array]:
        """The identity of each chain of each frame."""
        numbers: list[Array] = []
        unused = 1
        for index, frame in enumerate(self._frames):
            own = np.zeros(len(frame.chains), np.int64)
            for earlier in reversed(range(max(index - _MEMORY_FRAMES - 1, 0), index)):
                if not own.all():
                    self._inherit(frame.chains, own, self._frames[earlier].chains, numbers[earlier])
            newcomers = np.flatnonzero(own == 0)
            newcomers = newcomers[np.argsort(-frame.chains.sizes[newcomers], kind="stable")]
            own[newcomers] = unused + np.arange(len(newcomers))
            unused += len(newcomers)
            numbers.append(own)
        return numbers

    def _inherit(self, chains: Chains, own: Array, earlier: Chains, theirs: Array) -> None:
        """Give unnumbered chains the free numbers of the `earlier` ones that they overlap most."""
        near = self._labeller.near(chains.points, earlier.points, self._labeller.search.radius).row
        pairs = chains.owner[near >= 0] * len(earlier) + earlier.owner[near[near >= 0]]
        pairs, votes = np.unique(pairs, return_counts=True)
        taken = set(own.tolist())
        for best in np.argsort(-votes, kind="stable"):
            chain, parent = divmod(int(pairs[best]), len(earlier))
            overlaps = 3 * votes[best] >= min(chains.sizes[chain], earlier.sizes[parent])
            if overlaps and not own[chain] and theirs[parent] not in taken:
                own[chain] = theirs[parent]
                taken.add(theirs[parent])
