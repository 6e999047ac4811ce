"""What ridge tracking returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine, Spacing
from cinetrack.errors import CinetrackError
from cinetrack.ridges.following import grid
from cinetrack.ridges.following.chains import Chains
from cinetrack.ridges.following.labelling import Labelling
from cinetrack.ridges.following.seeds import Strokes, read_corrections
from cinetrack.ridges.params import Followed, RidgeMethod, RidgeParams
from cinetrack.ridges.points import CHANCE, POSITION, UPRIGHT
from cinetrack.ridges.stack import Place, Stack
from cinetrack.tracking.result import DOUBTFUL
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
class RidgeRequest:
    """All that the user has said: with the images, it is enough to run again."""

    shape: tuple[int, ...]
    axis: int
    spacing_mm: Spacing | None
    method: RidgeMethod
    params: RidgeParams
    seed: Strokes
    place: Place = ()
    corrections: Strokes = field(default_factory=dict)

    @property
    def frame_count(self) -> int:
        return len(self.frames_of(np.broadcast_to(0, self.shape)))

    @property
    def frame_size(self) -> grid.Size:
        _, rows, columns = self.frames_of(np.broadcast_to(0, self.shape)).shape
        return rows, columns

    def frames_of(self, array: Array) -> Array:
        """A view (frames, y, x) of an array of `shape`."""
        return np.moveaxis(array[self.place], self.axis, 0)


@dataclass(frozen=True, eq=False)
class RidgeResult:
    """The ridges of a stack. Its arrays are built when first used.

    Attributes
    ----------
    images_digest
        A hash of the stack's pixels.
    widths_px
        The width of the ridges; or of the thin and of the thick ones, if they differ much.
    followed, followed_reason
        Whether the drawing was followed as a "curve" or as a "network", and why.
    """

    request: RidgeRequest = field(repr=False)
    images_digest: str = field(repr=False)
    widths_px: tuple[float, ...]
    followed: Followed
    followed_reason: str
    search_px: float = field(repr=False)
    labellings: list[Labelling] = field(repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of the arrays, which is that of the stack or the cine."""
        return self.request.shape

    @property
    def axis(self) -> int:
        """Which of the stack's three axes holds the frames."""
        return self.request.axis

    @property
    def spacing_mm(self) -> Spacing | None:
        """(between frames, y, x), or None."""
        return self.request.spacing_mm

    @property
    def method(self) -> RidgeMethod:
        return self.request.method

    @property
    def params(self) -> RidgeParams:
        """As used, with the estimated width filled in."""
        return self.request.params.model_copy(update={"width_px": self.widths_px[0]})

    @property
    def corrected(self) -> list[int]:
        """The frames that hold a correction."""
        return sorted(self.request.corrections)

    @cached_property
    def doubt(self) -> Array:
        """(frames,), from 0 to 1: the share of a frame's ridges that is expected wrong or lost."""
        return np.array([frame.doubt for frame in self.labellings], np.float32)

    @cached_property
    def labels(self) -> Array:
        """uint8, one pixel wide: 0 none, 1 horizontal, 2 vertical."""
        tables = [frame.chains.points for frame in self.labellings]
        return self._paint(tables, [1 + (it[:, UPRIGHT] > 0.5) for it in tables], np.uint8)

    @cached_property
    def probability(self) -> Array:
        """float32: the chance that a wanted ridge runs here, on labelled and on rejected crests."""
        tables = [np.concatenate([it.rejected, it.chains.points]) for it in self.labellings]
        return self._paint(tables, [table[:, CHANCE] for table in tables], np.float32)

    @cached_property
    def identities(self) -> Array:
        """uint32: the pixels of `labels`, numbered by their curve's identity."""
        chains = [frame.chains for frame in self.labellings]
        numbers = [own[it.owner] for own, it in zip(self._numbers, chains, strict=True)]
        return self._paint([it.points for it in chains], numbers, np.uint32)

    @cached_property
    def curves(self) -> list[RidgeCurve]:
        """The sub-pixel curves, by frame and then identity."""
        curves = (
            curve for frame in range(len(self.labellings)) for curve in self._curves_on(frame)
        )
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
        polarity, frames = self.params.polarity, sum(len(f.chains) > 0 for f in self.labellings)
        if not frames:
            return (
                f"No {polarity} stands out from the noise. Check that the contour lies on one, "
                "and whether it is bright (a ridge) or dark (a ravine)."
            )
        curves = max(int(numbers.max(initial=0)) for numbers in self._numbers)
        widths = " to ".join(f"{width:.1f}" for width in self.widths_px)
        text = (
            f"Found {counted(curves, polarity)}, about {widths} px wide, on {frames} of "
            f"{len(self.labellings)} frames."
        )
        if self.request.seed:
            text += f" Followed as a {self.followed}, since {self.followed_reason}."
        if doubtful := int((self.doubt > DOUBTFUL).sum()):
            text += (
                f" Check {counted(doubtful, 'doubtful frame')}; the worst is {self.doubt.argmax()}."
            )
        return text

    def frames_in(self, images: Any) -> Stack:
        """The stack that was followed, in an array or a cine. Other images are refused."""
        request, frames = self.request, None
        if not isinstance(images, Cine):
            frames = Stack(images, self.axis)
        elif images.shape == self.shape or not request.place:
            frames = Stack.in_cine(images, self.on_cine(images.shape).request.place, self.axis)
        if frames is None or frames.digest() != self.images_digest:
            raise CinetrackError("These ridges were followed on other images.")
        return frames

    def on_cine(self, shape: tuple[int, ...], place: Place = ()) -> "RidgeResult":
        """With arrays (t, z, y, x) of `shape`: at `place`, or else in the only frame or slice."""
        only = (0,) if shape[0] == 1 else (slice(None), 0)
        request = replace(self.request, shape=shape, place=place or self.request.place or only)
        return replace(self, request=request)

    def with_strokes(self, labels: Any) -> "RidgeResult":
        """Take in whatever was painted on `labels`, a copy of ours; `correct_ridges` tracks it.

        Each frame that has other lines than before becomes a correction.
        """
        if np.shape(labels) != self.shape:
            raise CinetrackError(
                f"The labels must be shaped like the result, {self.shape}, not {np.shape(labels)}."
            )
        request, is_line = self.request, np.asarray(labels) != 0
        theirs, ours = request.frames_of(is_line), request.frames_of(self.labels > 0)
        if np.count_nonzero(theirs) < np.count_nonzero(is_line):
            raise CinetrackError("A correction lies outside the slice or frame that was followed.")
        changed = np.flatnonzero((theirs != ours).any(axis=(1, 2))).tolist()
        if not changed:
            return self
        painted = {frame: np.flatnonzero(theirs[frame]) for frame in changed}
        labellings = list(self.labellings)
        for frame, drawing in read_corrections(painted, request.frame_size).items():
            labellings[frame] = Labelling.of_correction(drawing)
        request = replace(request, corrections=request.corrections | painted)
        return replace(self, request=request, labellings=labellings)

    def _paint(self, tables: list[Array], values: list[Array], dtype: type) -> Array:
        painted: Array = np.zeros(self.shape, dtype)
        for image, table, value in zip(
            self.request.frames_of(painted), tables, values, strict=True
        ):
            image[grid.pixels_of(table)] = value
        return painted

    def _curves_on(self, frame: int) -> Iterator[RidgeCurve]:
        chains = self.labellings[frame].chains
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
        for index, frame in enumerate(self.labellings):
            own = np.zeros(len(frame.chains), np.int64)
            for earlier in reversed(range(max(index - _MEMORY_FRAMES - 1, 0), index)):
                if not own.all():
                    self._inherit(
                        frame.chains, own, self.labellings[earlier].chains, numbers[earlier]
                    )
            newcomers = np.flatnonzero(own == 0)
            newcomers = newcomers[np.argsort(-frame.chains.sizes[newcomers], kind="stable")]
            own[newcomers] = unused + np.arange(len(newcomers))
            unused += len(newcomers)
            numbers.append(own)
        return numbers

    def _inherit(self, chains: Chains, own: Array, earlier: Chains, theirs: Array) -> None:
        """Give unnumbered chains the free numbers of the `earlier` ones that they overlap most."""
        size = self.request.frame_size
        # To look further than half the gap between lines would find only others, and slowly.
        room = max(size[0] * size[1] / max(2 * len(earlier.points), 1), 5)
        near = grid.near(chains.points, earlier.points, size, min(self.search_px, room))
        pairs = chains.owner[near >= 0] * len(earlier) + earlier.owner[near[near >= 0]]
        pairs, votes = np.unique(pairs, return_counts=True)
        taken = set(own.tolist())
        for best in np.argsort(-votes, kind="stable"):
            chain, parent = divmod(int(pairs[best]), len(earlier))
            overlaps = 3 * votes[best] >= min(chains.sizes[chain], earlier.sizes[parent])
            if overlaps and not own[chain] and theirs[parent] not in taken:
                own[chain] = theirs[parent]
                taken.add(theirs[parent])
