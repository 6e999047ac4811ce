"""Labelling one frame: gather the evidence, relax it, and trace the hard labels."""

from dataclasses import dataclass, replace

import numpy as np

from cinetrack.cine import Array
from cinetrack.ridges.filters import Filtered, blurred_noise, filter_frame, normalise
from cinetrack.ridges.following import grid
from cinetrack.ridges.following.carrying import carry
from cinetrack.ridges.following.chains import NO_CHAINS, Chains, join
from cinetrack.ridges.following.seeds import Drawing
from cinetrack.ridges.params import RidgeParams
from cinetrack.ridges.points import BEFORE, EVIDENCE, MISSED, STRENGTH
from cinetrack.ridges.relaxation.evidence import Search, initial_probabilities, persistence_field
from cinetrack.ridges.relaxation.update import relax

# Crests somewhat under the threshold are kept, since they bridge the dim stretches of a ridge.
_FAINTEST_CREST = 0.7
_SHORTEST_CHAIN = 4
_MOST_MISSED_FRAMES = 3
# The sum of its excess over the threshold that a new ridge needs, for each unit of filter scale.
_SIGNIFICANCE = 10.0
# A ridge that joins the user's contours has at least this share of their strength.
_FAMILY_STRENGTH = 0.6
# The prior of a ridge where the field of eq. 4 is 1, over that of a ridge with no past.
_FIELD_ODDS = 20.0


@dataclass(frozen=True, eq=False)
class Labelling:
    """A frame's contours, with a label and a probability for each of their points.

    `unseen` are contours that have just vanished whole, and are looked for a little longer.
    `strangers` are ridges that do not descend from the user's contours, nor will their heirs.
    """

    chains: Chains
    labels: Array
    probability: Array
    unseen: Chains = NO_CHAINS
    strangers: Chains = NO_CHAINS


UNLABELLED = Labelling(NO_CHAINS, np.zeros(0, np.uint8), np.zeros(0, np.float32))


@dataclass(frozen=True)
class Labeller:
    """Labels the frames of one stack, of `size` (y, x), with filters of scale `sigma`."""

    size: grid.Size
    sigma: float
    search: Search
    seeded: bool  # Whether only what descends from the user's contours is wanted.
    params: RidgeParams

    def filter(self, frame: Array) -> Filtered:
        pixels = normalise(frame, self.params.polarity)
        return filter_frame(pixels, self.sigma, _FAINTEST_CREST * self.params.threshold)

    def alone(self, frame: Filtered) -> Labelling:
        """Single-frame relaxation."""
        return self._relax(self._new_chains(frame.crests), frame)

    def snap(self, drawing: Drawing, frame: Filtered) -> Chains:
        """The ridges that a drawing means."""
        strokes = NO_CHAINS
        if len(drawing.chains):
            strokes = self._surviving(carry(drawing.chains, frame, self.sigma, drawing.search))
        if not len(drawing.dabs):
            return strokes
        ridges = self._new_chains(frame.crests)
        near = self.near(drawing.dabs, ridges.points, drawing.search.radius).row
        is_picked = np.isin(np.arange(len(ridges)), ridges.owner[near[near >= 0]])
        return self._merge(strokes, ridges.select(is_picked))

    def follow(
        self,
        previous: Labelling,
        frames: tuple[Filtered | None, Filtered, Filtered | None],
        first: Chains = NO_CHAINS,
        last: Chains = NO_CHAINS,
    ) -> Labelling:
        """Multiframe relaxation of the middle one of three `frames`.

        `first` and `last` are contours already found on this frame. Where they run beside those
        that come from `previous`, `first` is kept in their place and `last` gives way.
        """
        before, frame, after = frames
        seeds = join([previous.chains, previous.unseen])
        known, unseen = self._carry(seeds, frame)
        known = self._merge(self._merge(first, known), last)
        new, strangers = self._unclaimed(known, seeds, frame), NO_CHAINS
        if self.seeded and len(new):
            is_ours = self._continues(new, known)
            if not len(first):
                is_ours |= self._descends(new, known, seeds, previous.strangers)
            new, strangers = new.select(is_ours), new.select(~is_ours)
        new = new.select(self._is_seen_in(new, frame, before) | self._is_seen_in(new, frame, after))
        return replace(
            self._relax(join([known, new]), frame),
            unseen=unseen,
            strangers=join([_one_frame_older(previous.strangers), strangers]),
        )

    def near(self, points: Array, targets: Array, radius: float, turn: float = 1.0) -> grid.Nearby:
        """`grid.look_around` on these frames; by default, for lines that run in any direction."""
        return grid.look_around(points, targets, self.size, radius, turn)

    @property
    def _resolution(self) -> float:
        """Lines closer than this are one line to the filters."""
        return max(2.0, 0.9 * self.sigma)

    @property
    def _link_reach(self) -> float:
        return 3.5 * self.sigma + 1

    def _carry(self, seeds: Chains, frame: Filtered) -> tuple[Chains, Chains]:
        """The contours that `seeds` become, and those of them that have vanished whole."""
        if not len(seeds):
            return NO_CHAINS, NO_CHAINS
        carried = carry(seeds, frame, self.sigma, self.search)
        if not self.seeded:
            # Nobody vouches for these contours, and texture would keep a faint one alive for ever.
            least = 0.6 * self.params.threshold + 12 / np.sqrt(carried.sizes)
            is_faint = carried.mean(carried.points[:, STRENGTH]) < least
            carried.points[is_faint[carried.owner], EVIDENCE] = -1
        is_lost = (carried.total(carried.points[:, EVIDENCE] > 0) == 0) & (seeds.sizes > 20)
        return self._surviving(carried), _one_frame_older(seeds.select(is_lost))

    def _surviving(self, carried: Chains) -> Chains:
        points = carried.points
        alive = carried.cut((points[:, EVIDENCE] > 0) & grid.is_inside(points, self.size))
        alive = alive.cut(grid.first_comers(alive, self.size, 0.75 * self._resolution))
        return alive.select(alive.sizes > 1)

    def _merge(self, kept: Chains, others: Chains) -> Chains:
        if len(kept) and len(others):
            near = self.near(others.points, kept.points, 2.5 * self._resolution)
            others = others.cut(near.row < 0)
            others = others.select(others.sizes >= _SHORTEST_CHAIN)
        return join([kept, others])

    def _new_chains(self, crests: Array) -> Chains:
        """The runs of `crests` that noise would not make, with the filters' evidence."""
        needed = _SIGNIFICANCE * self.sigma
        if (crests[:, STRENGTH] - self.params.threshold).clip(0).sum() <= needed:
            return NO_CHAINS
        chains, _ = grid.trace(crests, self.size)
        excess = chains.points[:, STRENGTH] - self.params.threshold
        # The log ratio of two unit Gaussians whose means lie either side of the threshold.
        chains.points[:, EVIDENCE] = 2 * self.params.threshold * excess
        return chains.select(chains.total(excess.clip(0, 4)) > needed)

    def _unclaimed(self, known: Chains, seeds: Chains, frame: Filtered) -> Chains:
        """The ridges that no contour has moved onto, with the field of `seeds` as a prior."""
        crests = frame.crests
        if self.seeded:
            ours = seeds if len(seeds) else known
            if not len(ours):
                return NO_CHAINS
            least = max(_FAMILY_STRENGTH * ours.points[:, STRENGTH].mean(), self.params.threshold)
            crests = crests.compress(crests[:, STRENGTH] > least, axis=0)
        taken = self.near(crests, known.points, self._resolution)
        new = self._new_chains(crests.compress(taken.row < 0, axis=0))
        if not len(new):
            return new
        seed_rows = grid.rows_by_pixel(seeds.points, self.size)
        field = persistence_field(new.points, seeds.points, seed_rows, self.search)
        new.points[:, EVIDENCE] += np.log1p(_FIELD_ODDS * field)
        return new

    def _descends(self, new: Chains, known: Chains, seeds: Chains, strangers: Chains) -> Array:
        """Whether a chain branches off a known one, and lies nearer to `seeds` than `strangers`."""
        to_seeds = self.near(new.points, seeds.points, self.search.radius).distance
        is_heir = to_seeds < self.near(new.points, strangers.points, self.search.radius).distance
        beside = self.near(new.points, known.points, self._link_reach)
        return (new.mean(is_heir) > 0.5) & (new.total(beside.row >= 0) > 0)

    def _continues(self, new: Chains, known: Chains) -> Array:
        """Whether a chain starts where a known one stops."""
        is_tip = new.steps_from_end == 0
        tips = known.points[known.steps_from_end == 0]
        met = self.near(new.points[is_tip], tips, 2.5 * self._resolution, turn=0.5)
        return np.bincount(new.owner[is_tip], met.row >= 0, len(new)) > 0

    def _is_seen_in(self, new: Chains, frame: Filtered, other: Filtered | None) -> Array:
        """Whether a chain has a twin in `other` that no nearer crest of `frame` accounts for."""
        if other is None or not len(new):
            return np.zeros(len(new), bool)
        twins, distance = self._nearest_alike(new.points, other)
        is_seen = distance < self._nearest_alike(twins, frame)[1] + 1
        return new.mean(is_seen & (twins[:, STRENGTH] > 0.5 * new.points[:, STRENGTH])) > 0.7

    def _nearest_alike(self, points: Array, frame: Filtered) -> tuple[Array, Array]:
        """The nearest crest that runs the same way and its distance, or the point itself."""
        crests = frame.crests[frame.crests[:, STRENGTH] > self.params.threshold]
        near = self.near(points, crests, self.search.radius, turn=0.25)
        nearest = points.copy()
        nearest[near.row >= 0] = crests[near.row[near.row >= 0]]
        return nearest, near.distance

    def _relax(self, evidence: Chains, frame: Filtered) -> Labelling:
        if not len(evidence):
            return UNLABELLED
        points = grid.draw(
            evidence, frame.blurred, self._link_reach, 1.4 * blurred_noise(self.sigma)
        )
        probabilities = relax(
            initial_probabilities(points),
            grid.neighbours_of(points, self.size),
            points[:, BEFORE],
            self.params.max_iterations,
        )
        on_ridge = probabilities[:, 0] < 0.5
        chains, order = grid.trace(points.compress(on_ridge, axis=0), self.size)
        is_long = chains.sizes >= _SHORTEST_CHAIN
        rows = np.flatnonzero(on_ridge)[order[is_long[chains.owner]]]
        none, level, upright = probabilities.take(rows, axis=0).T
        return Labelling(chains.select(is_long), np.uint8(1) + (upright > level), 1 - none)


def _one_frame_older(lost: Chains) -> Chains:
    older = replace(lost, points=lost.points.copy())
    older.points[:, MISSED] += 1
    return older.select(older.mean(older.points[:, MISSED]) <= _MOST_MISSED_FRAMES)
