"""Multiframe relaxation of a network of ridges, in the paper's order of steps."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import expit

from cinetrack.cine import Array
from cinetrack.ridges.filters import Filtered
from cinetrack.ridges.following import carrying, grid
from cinetrack.ridges.following.chains import COURSE_SCALE, NO_CHAINS, Chains, dot, join
from cinetrack.ridges.following.labelling import MOST_MISSED_FRAMES, Labelling
from cinetrack.ridges.following.pooling import pooled_odds
from cinetrack.ridges.following.seeds import Drawing
from cinetrack.ridges.params import RidgeParams
from cinetrack.ridges.points import (
    BEFORE,
    CHANCE,
    DX,
    DY,
    EVIDENCE,
    MISSED,
    PARENT,
    RELAXED,
    STRENGTH,
    UPRIGHT,
)
from cinetrack.ridges.relaxation.dictionary import LEVEL_BEFORE, NOTHING_BEFORE
from cinetrack.ridges.relaxation.evidence import (
    Search,
    crest_evidence,
    initial_odds,
    persistence_field,
)
from cinetrack.ridges.relaxation.fitted import Fitted
from cinetrack.ridges.relaxation.update import relax

# Crests down to this share of the threshold are candidates.
_FAINTEST_CREST = 0.35
# A candidate with lower log odds is not relaxed.
_LEAST_LOG_ODDS = -6.0
# In units of the finest scale: the longest link, and the longest piece that is a spot and no line.
_LONGEST_LINK, _SPOT = 3.0, 10.0
_SHORTEST_CHAIN = 3
# A contour is looked for this many points beyond its ends.
_GROWTH = 12
# A point that has under this share of its old strength counts against its contour.
_FADED = 0.45
# A chain lasts if this share of it comes from the frame before, or goes on to the next.
_LASTING = 0.4
# Fitted on the membranes: what the flow leaves of the motion; the strength of a drawing that leaves
# the threshold as it is; and how many chains are many.
_AFTER_FLOW = Search.for_motion((3.0, 3.0))
_USUAL_STRENGTH = 5.0
_MANY_CHAINS = 12
# A contour is straight where it is within 14° of its course. Small loops need their corners free.
_STRAIGHT = 0.97
# The result holds no probability under this.
_LEAST_CHANCE = 0.05


@dataclass
class NetworkFollower:
    """Each step weighs the frame before and the filters, relaxes, and takes hard labels."""

    search: Search
    params: RidgeParams
    fit: Fitted
    #: Whether only what is joined to the user's contours is wanted.
    seeded: bool
    found: list[Labelling] = field(default_factory=list)
    #: The contours of the frame before, and that frame.
    _seeds: Chains = NO_CHAINS
    _before: Filtered | None = None
    #: Which of the seeds are new, and will be shown only if they last.
    _on_trial: Array = field(default_factory=lambda: np.zeros(0, bool))
    #: Beside strong ridges, faint ones are not meant.
    _threshold_factor: float = 1.0

    @property
    def _threshold(self) -> float:
        return self.params.threshold * self._threshold_factor

    def step(self, frame: Filtered, drawing: Drawing | None) -> None:
        if drawing and drawing.is_exact:
            self.found.append(Labelling.of_correction(drawing))
            self.start_from(drawing.chains, frame)
            return
        size = frame.size
        seeds, carried, is_far = self._carried(frame)
        if drawing:
            drawn = self._pooled(drawing.chains, frame, drawing.search)
            drawn.points[:, PARENT] += len(seeds)
            carried, seeds = join([drawn, carried]), join([seeds, drawn])
            if len(drawn):
                usual = np.median(drawn.points[:, STRENGTH]) / _USUAL_STRENGTH
                self._threshold_factor = float(np.clip(usual, 0.7, 2))
        field = persistence_field(seeds.points, size, _AFTER_FLOW) if is_far else None

        points = self._candidates(frame, carried, field)
        self._relax(points, size)
        chains = self._hard_labels(points, frame, is_far, drawing)
        rejected = points.compress(points[:, RELAXED] <= 0, axis=0)
        self._weigh(chains, rejected, is_far)
        is_new_shown = is_far or drawing is not None or self._before is None
        is_spot = (
            np.zeros(len(chains), bool) if self.seeded or is_far else self._spots(chains, frame)
        )
        self._record(chains, rejected[rejected[:, CHANCE] > _LEAST_CHANCE], is_new_shown, is_spot)
        if len(chains) or self._before is None:  # A blank frame shows no motion.
            self._before = frame
        if not self.seeded and len(chains):
            usual = np.median(chains.points[:, STRENGTH]) / _USUAL_STRENGTH
            self._threshold_factor = float(np.clip(usual, 1, 2))

    def start_from(self, chains: Chains, frame: Filtered) -> None:
        """Take `chains` as all that there is on `frame`."""
        self._seeds, self._before, self._on_trial = chains, frame, np.zeros(len(chains), bool)

    def _carried(self, frame: Filtered) -> tuple[Chains, Chains, bool]:
        """The seeds where they are expected, what they become, and whether the change is large."""
        if self._before is None or not len(self._seeds):
            return NO_CHAINS, NO_CHAINS, False
        flow = partial(carrying.flow_if_needed, self._before, frame)
        # Across a large change, many lines do not keep their shapes, so they cannot pool evidence.
        if np.count_nonzero(~self._on_trial) >= _MANY_CHAINS and (motion := flow()) is not None:
            seeds = carrying.moved_by(self._seeds, motion)
            return seeds, _as_parents(seeds), True
        seeds = carrying.predicted(self._seeds)
        tries = [self._pooled(seeds, frame, self.search)]
        # A few lines easily mislead the flow, so it is asked only when most of them seem lost.
        if np.mean(tries[0].points[:, EVIDENCE] > 0) < _LASTING and (motion := flow()) is not None:
            tries.append(self._pooled(carrying.moved_by(self._seeds, motion), frame, self.search))
        return seeds, max(tries, key=lambda chains: chains.points[:, EVIDENCE].sum()), False

    def _pooled(self, seeds: Chains, frame: Filtered, search: Search) -> Chains:
        """`seeds` on the crests of `frame`, with the evidence that each point is there."""
        if not len(seeds):
            return seeds
        seeds = carrying.lengthened(_as_parents(carrying.at_own_scale(seeds, frame)), _GROWTH)
        chains, response, expected = carrying.onto_crests(seeds, frame, search)
        bar = np.maximum(self.fit.bar * self._threshold, _FADED * expected)
        if not self.seeded:  # Pooled, the faint response to an edge would pass for a line's.
            response = response * carrying.two_sidedness(chains, frame)
        votes = self.fit.vote * np.clip(response - bar, -bar, bar)
        chains.points[:, EVIDENCE] = self.fit.pooled * pooled_odds(chains, votes)
        chains.points[:, UPRIGHT] = chains.uprightness()
        return chains

    def _candidates(self, frame: Filtered, carried: Chains, field: Array | None) -> Array:
        """The crests, the pixels of pooled contours and the links between them, with log odds."""
        size, fit, threshold = frame.size, self.fit, self._threshold

        def persistence(points: Array) -> Array | float:
            if field is None:
                return 0.0
            return np.asarray(fit.field_bias + fit.field * field[grid.pixels_of(points)].clip(0, 1))

        crests = frame.crests(_FAINTEST_CREST * threshold)
        crests[:, EVIDENCE] = crest_evidence(crests, threshold, fit) + persistence(crests)

        lines = grid.rasterise(carried, size)
        likely = lines.compress(lines[:, EVIDENCE] >= 0, axis=0)
        source = grid.near(crests, likely, size, frame.sigmas[0] + 1 if field is None else 1.5)
        (heirs,) = np.nonzero(source >= 0)
        # A clear crest across a pooled contour is a new branch, which is wanted only if it joins.
        if self.seeded and field is None:
            is_along = np.abs(crests[heirs, UPRIGHT] - likely[source[heirs], UPRIGHT]) < 0.5
            heirs = heirs[is_along | (crests[heirs, EVIDENCE] < 0)]
        parents = likely.take(source[heirs], axis=0)
        for column in DY, DX, BEFORE, PARENT:
            crests[heirs, column] = parents[:, column]
        # A contour moves to one place only, so a crest that runs beside it is less likely.
        crests[heirs, EVIDENCE] -= fit.claimed * parents[:, EVIDENCE]

        # The filters fail where lines meet, so the relaxation is offered ways across.
        points = np.concatenate([lines, crests]) if field is None else crests
        points = points.compress(points[:, EVIDENCE] > _LEAST_LOG_ODDS, axis=0)
        points, first = grid.with_links(points, frame.blurred[0], _LONGEST_LINK * frame.sigmas[0])
        points[first:, EVIDENCE] = fit.link + persistence(points[first:])
        return points

    def _relax(self, points: Array, size: grid.Size) -> None:
        neighbours, limit = grid.neighbours_of(points, size), self.params.max_iterations
        odds = relax(initial_odds(points), neighbours, points[:, BEFORE], self.fit, limit)
        total = odds[:, 0] + odds[:, 1]
        points[:, RELAXED], points[:, UPRIGHT] = np.log(total), odds[:, 1] / total

    def _hard_labels(
        self, points: Array, frame: Filtered, is_far: bool, drawing: Drawing | None
    ) -> Chains:
        """The wanted contours among relaxed `points`."""
        size = frame.size
        on = grid.thin(points.compress(points[:, RELAXED] > 0, axis=0), size)
        if self.seeded and not is_far:
            on = on.compress(self._is_wanted(on, frame, drawing), axis=0)
        chains = grid.trace(on, size)
        return chains.select(chains.sizes >= _SHORTEST_CHAIN)

    def _is_wanted(self, on: Array, frame: Filtered, drawing: Drawing | None) -> Array:
        """Whether each point's piece is joined to the user's contours."""
        piece = grid.pieces_of(on, frame.size)
        is_ours = on[:, PARENT] > 0
        if drawing:
            picked = grid.near(drawing.dabs, on, frame.size, drawing.search.radius)
            is_ours[picked[picked >= 0]] = True
        return np.asarray(np.bincount(piece, is_ours)[piece] > 0)

    def _spots(self, chains: Chains, frame: Filtered) -> Array:
        """Which chains belong to a piece so short that noise could have made it."""
        piece = grid.pieces_of(chains.points, frame.size)
        return np.asarray(np.bincount(piece)[piece[chains.starts[:-1]]] <= _SPOT * frame.sigmas[0])

    def _weigh(self, chains: Chains, rejected: Array, is_far: bool) -> None:
        """Give each point its probability: the calibrated one, or unrelaxed, the initial one."""
        odds = np.concatenate([chains.points[:, EVIDENCE], rejected[:, EVIDENCE]])
        if self.params.max_iterations:
            odds = np.array(self.fit.network_chance, "f4") @ chance_terms(chains, rejected, is_far)
        chains.points[:, CHANCE], rejected[:, CHANCE] = np.split(expit(odds), [len(chains.points)])

    def _record(self, chains: Chains, rejected: Array, is_new_shown: bool, is_spot: Array) -> None:
        """Show the contours that last, and keep all for the next step."""
        seeds, parent = self._seeds, chains.points[:, PARENT].astype(int)
        heirs = np.bincount(parent, minlength=len(seeds) + 1)[1 : len(seeds) + 1]
        lasted = self._on_trial & (heirs > _LASTING * seeds.sizes)
        if lasted.any():
            last = self.found[-1]
            self.found[-1] = replace(last, chains=join([last.chains, seeds.select(lasted)]))
        is_shown = ((chains.mean(parent > 0) > _LASTING) | is_new_shown) & ~is_spot
        expected = max(int(seeds.sizes[~self._on_trial].sum()), self.seeded)
        self.found.append(Labelling(chains.select(is_shown), expected, rejected))

        chains.points[:, MISSED] = 0
        is_recent = seeds.points[seeds.starts[:-1], MISSED] < MOST_MISSED_FRAMES
        is_sought = (heirs == 0) & is_recent & (seeds.sizes > 2 * _GROWTH) & ~self._on_trial
        unseen = seeds.select(is_sought)
        unseen = unseen.with_points(unseen.points.copy())
        unseen.points[:, MISSED] += 1
        self._seeds = join([chains, unseen])
        self._on_trial = np.append(~is_shown, np.zeros(len(unseen), bool))


def chance_terms(chains: Chains, rejected: Array, is_far: bool) -> Array:
    """(terms, points): what the calibration weighs, on `chains` and then on `rejected` points.

    They are a constant, a point's own evidence, its label, and the evidence along its chain. Where
    frames differ much, three of them have a second weight.
    """
    own = np.concatenate([chains.points[:, EVIDENCE], rejected[:, EVIDENCE]])
    is_on, nearby = np.arange(len(own)) < len(chains.points), np.zeros(len(own))
    nearby[is_on] = chains.smooth(chains.points[:, EVIDENCE], _GROWTH)
    ones = np.ones(len(own))
    terms = ones, own, is_on, nearby, is_far * ones, is_far * is_on, is_far * nearby
    return np.array(terms, np.float32)


def _as_parents(seeds: Chains) -> Chains:
    """`seeds` with their chain's number and direction to pass on, and no evidence."""
    points = seeds.points.copy()
    points[:, PARENT], points[:, EVIDENCE] = seeds.owner + 1, 0
    course = seeds.tangents(COURSE_SCALE)
    eighths = np.rint(np.arctan2(course[:, 0], course[:, 1]) * (4 / np.pi)) % 4
    is_straight = dot(seeds.tangents(1.0), course) > _STRAIGHT
    points[:, BEFORE] = np.where(is_straight, LEVEL_BEFORE + eighths, NOTHING_BEFORE)
    return seeds.with_points(points)
