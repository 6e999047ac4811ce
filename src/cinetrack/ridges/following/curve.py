"""Following a drawn curve as that one curve.

The user has settled which line it is and that it is whole, so nothing is left to relax. A loop
keeps to its crest. An open curve, or a loop that was drawn beside the crest, keeps to the grey
levels that it was drawn on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from cinetrack.cine import Array
from cinetrack.ridges.filters import Filtered
from cinetrack.ridges.following import carrying, grid
from cinetrack.ridges.following.chains import Chains, dot, join
from cinetrack.ridges.following.labelling import MOST_MISSED_FRAMES, Labelling
from cinetrack.ridges.following.network import NetworkFollower
from cinetrack.ridges.following.pooling import pooled_shifts, profiles_across
from cinetrack.ridges.following.seeds import Drawing
from cinetrack.ridges.points import CHANCE, EVIDENCE, POSITION, UPRIGHT
from cinetrack.ridges.relaxation.evidence import Search
from cinetrack.ridges.relaxation.fitted import Fitted

#: A chain with fewer points is no curve.
SHORTEST_CURVE = 8
# Noise alone does not put a line that was drawn on its crest further off than this.
_OFFSET_PX = 0.9
# Ends this near were meant to meet, and a drawing this near to a curve takes its place.
_GAP_PX = 10.0
# Fitted on the tongue. Lengths along a curve, in points, over which are averaged: its profile and
# its move through shadow; and its step and its support.
_LONG_SCALE, _SHORT_SCALE = 20.0, 6.0
# The log likelihood of a match that is better by the pixels' noise.
_MATCH_WEIGHT = 3.0
# A point with this share of the curve's usual response is in full view.
_IN_VIEW = 0.6
# On each frame, a stretch in shadow goes this much of the way to where its neighbours have moved.
_STIFFNESS = 0.3
# An open curve may slide this many points along itself on a frame, if each brings so much in view.
_SLIDE, _SLIDE_COST = 3, 0.3


class _OnCrest:
    """A loop that keeps to its crest."""

    def __init__(self, chain: Chains) -> None:
        self.chain, self.missed = chain, 0
        self.strength = np.inf  # Its mean response when last carried.
        self._usual = 1.0  # The response of its better stretches, lately.

    def moved(self, chain: Chains, frame: Filtered, search: Search) -> tuple[Chains, Array]:
        """`chain` on `frame`, and each point's response in standard deviations of the noise."""
        return carrying.onto_crests(carrying.predicted(chain.evenly_spaced()), frame, search)[:2]

    def closed_up(self, frame: Filtered) -> "_OnCrest":
        """This curve or, if its ends have met, the loop that it has become."""
        return self

    def support(self, response: Array) -> Array:
        """From 0 to 1: how well each point stands out, against what is usual."""
        smooth = self.chain.smooth(response, _SHORT_SCALE)
        self._usual = max(np.sort(smooth)[3 * len(smooth) // 4], 0.9 * self._usual, 1)
        return np.asarray(np.clip(smooth / self._usual, 0, 1))


class _OnProfile(_OnCrest):
    """A curve that keeps the grey levels across it and, where it cannot see, its drawn shape."""

    def __init__(self, drawn: Chains, offset: float, frame: Filtered) -> None:
        smooth = drawn.at(drawn.smooth(drawn.points[:, POSITION], 2.0, keep_slope=True))
        super().__init__(smooth.evenly_spaced())
        self._drawn, self._offset = self.chain.points[:, POSITION], offset
        self._flank = round(3 * frame.sigmas[0])
        pattern = self.chain.smooth(self._profiles(self.chain, frame, 0), _LONG_SCALE)
        pattern -= pattern.mean(axis=1, keepdims=True)
        self._pattern = pattern / (np.linalg.norm(pattern, axis=1, keepdims=True) + 1e-6)
        self._usual = max(float(np.quantile(self.response(self.chain, frame), 0.75)), 1.0)
        # What was drawn in shadow has no ridge of its own to follow.
        self._seen_at_first = self._in_view(self.chain, frame)

    def moved(self, chain: Chains, frame: Filtered, search: Search) -> tuple[Chains, Array]:
        normal, position = chain.normals(), chain.points[:, POSITION]
        profiles = self._profiles(chain, frame, round(search.radius))
        windows = sliding_window_view(profiles, 2 * self._flank + 1, axis=1)
        match = np.einsum("nkj,nj->nk", windows, self._pattern)
        merit = _MATCH_WEIGHT * (match - match.max(axis=1, keepdims=True))
        shift = pooled_shifts(chain, merit, carrying.motion_along(normal, search))[:, None]
        seen = self._in_view(chain.at(position + shift * normal), frame)
        seen = np.minimum(seen, self._seen_at_first)[:, None]

        def mean_seen(values: Array, scale: float) -> Array:
            return chain.smooth(values * seen, scale) / (chain.smooth(seen, scale) + 0.02)

        move = position - self._drawn + normal * mean_seen(shift, _SHORT_SCALE)
        move += _STIFFNESS * (1 - seen) * (mean_seen(move, _LONG_SCALE) - move)
        chain = chain.at(chain.smooth(self._drawn + move, 1.5, keep_slope=True))
        chain = chain.evenly_spaced(len(move)) if chain.closed[0] else self._slid(chain, frame)
        return chain, self.response(chain, frame)

    def closed_up(self, frame: Filtered) -> _OnCrest:
        line = self.chain.points
        if self.chain.closed[0] or not _ends_meet(line):
            return self
        # The ends may have passed each other already.
        line = line[: -round(min(_GAP_PX, len(line) / 4))]
        loop = Chains(line, np.array([0, len(line)]), np.array([True]))
        return _OnProfile(loop, self._offset, frame) if is_beside(self._offset) else _OnCrest(loop)

    def support(self, response: Array) -> Array:
        return np.asarray(np.clip(self.chain.smooth(response, _SHORT_SCALE) / self._usual, 0, 1))

    def response(self, chain: Chains, frame: Filtered) -> Array:
        """The line filter where the crest should be."""
        normal = chain.normals()
        crest = chain.at(chain.points[:, POSITION] + self._offset * normal)
        return carrying.line_response(crest.points, normal, frame)

    def _slid(self, chain: Chains, frame: Filtered) -> Chains:
        """`chain` at its drawn length, and slid along itself to where its ridge is."""
        count = len(chain.points)
        longer = carrying.lengthened(chain, count // 2 + _SLIDE).evenly_spaced(
            middle=count + 2 * _SLIDE
        )
        merit = sliding_window_view(self._in_view(longer, frame), count) @ self._seen_at_first
        first = int(np.argmax(merit - _SLIDE_COST * np.abs(np.arange(-_SLIDE, _SLIDE + 1))))
        return chain.with_points(longer.points[first : first + count])

    def _profiles(self, chain: Chains, frame: Filtered, reach: int) -> Array:
        step, reach = np.ones(len(frame.sigmas), np.float32), self._flank + reach
        return profiles_across(frame.blurred, chain.points, chain.normals(), step, reach)

    def _in_view(self, chain: Chains, frame: Filtered) -> Array:
        share = chain.smooth(self.response(chain, frame), _SHORT_SCALE) / (_IN_VIEW * self._usual)
        return np.asarray(share.clip(0.1, 1) ** 2)


@dataclass
class CurveFollower:
    """Keeps each drawn curve whole: it does not branch, break or grow."""

    search: Search
    fit: Fitted
    #: What goes on if a loop runs into itself, which is to split or to merge.
    network: NetworkFollower | None
    found: list[Labelling] = field(default_factory=list)
    _curves: list[_OnCrest] = field(default_factory=list)
    _before: Filtered | None = None
    _has_split: bool = False

    def step(self, frame: Filtered, drawing: Drawing | None) -> None:
        if self.network and self._has_split:
            self.network.step(frame, drawing)
            return
        seen = self._carry(frame) if self._curves else {}
        if drawing:
            seen = self._take(drawing, frame, seen)
        self._before = frame
        if drawing and drawing.is_exact:
            self.found.append(Labelling.of_correction(drawing))
            return
        whole = join([self._weighed(curve, response) for curve, response in seen.items()])
        pixels = grid.thin(grid.rasterise(whole, frame.size), frame.size)
        chains = grid.trace(pixels, frame.size)
        self.found.append(Labelling(chains, expected=1))
        touches_itself = np.count_nonzero(chains.sizes > 3 * SHORTEST_CURVE) > len(whole)
        is_whole = whole.closed.all() and grid.is_inside(whole.points, frame.size).all()
        if self.network and touches_itself and is_whole:
            self.network.found, self._has_split = self.found, True
            self.network.start_from(chains, frame)

    def _carry(self, frame: Filtered) -> dict[_OnCrest, Array]:
        """Move the curves on. Returns the response along those that are seen."""
        seen = {}
        self._curves = [curve.closed_up(self._before or frame) for curve in self._curves]
        for curve in self._curves:
            chain, response = curve.moved(curve.chain, frame, self.search)
            # The flow is easily misled, so it is asked only when the curve seems to be lost.
            flow = None
            if self._before and response.mean() < _IN_VIEW * curve.strength:
                flow = carrying.flow_if_needed(self._before, frame)
            if flow is not None:
                other = curve.moved(carrying.moved_by(curve.chain, flow), frame, self.search)
                chain, response = max((chain, response), other, key=lambda it: it[1].mean())
            curve.missed += 1
            if is_ridge(response):
                curve.chain, curve.missed, seen[curve] = chain, 0, response
                curve.strength = float(response.mean())
        # An open curve keeps its place, so its ridge is known again however long it was hidden.
        self._curves = [
            curve
            for curve in self._curves
            if curve.missed <= MOST_MISSED_FRAMES or isinstance(curve, _OnProfile)
        ]
        return seen

    def _take(
        self, drawing: Drawing, frame: Filtered, seen: dict[_OnCrest, Array]
    ) -> dict[_OnCrest, Array]:
        def stays(curve: _OnCrest) -> bool:
            near = grid.near(curve.chain.points, drawing.chains.points, frame.size, _GAP_PX)
            return not drawing.is_exact and bool(np.mean(near >= 0) < 0.3)

        self._curves = list(filter(stays, self._curves))
        seen = {curve: seen[curve] for curve in self._curves if curve in seen}
        for drawn in _joined_up(drawing.chains):
            crest, response, offset = snapped(drawn, frame, drawing)
            if not is_ridge(response - 1) and not drawing.is_exact:
                continue
            curve = _OnCrest(crest)
            if not drawn.closed[0] or is_beside(offset):
                curve = _OnProfile(drawn if drawing.is_fine else crest, offset, frame)
                response = curve.response(curve.chain, frame)
            self._curves.append(curve)
            seen[curve] = response
        return seen

    def _weighed(self, curve: _OnCrest, response: Array) -> Chains:
        """The curve with its directions, and the chance that each point is where it should be."""
        chain, points = curve.chain, curve.chain.points.copy()
        points[:, EVIDENCE] = curve.support(response)
        is_loop = type(curve) is _OnCrest
        constant, weight = self.fit.crest_chance if is_loop else self.fit.profile_chance
        points[:, CHANCE] = expit(constant + weight * points[:, EVIDENCE])
        points[:, UPRIGHT] = chain.uprightness()
        return chain.with_points(points)


def snapped(drawn: Chains, frame: Filtered, drawing: Drawing) -> tuple[Chains, Array, float]:
    """A chain of `drawing` on its crest; the response; and how far off a thin pen drew it."""
    crest, response, _ = carrying.onto_crests(drawn, frame, drawing.search)
    shift = dot(crest.points[:, POSITION] - drawn.points[:, POSITION], drawn.normals())
    offset = float(np.average(shift, weights=np.maximum(response, 0.1) ** 2))
    return crest, response, offset * drawing.is_fine


def is_beside(offset: float) -> bool:
    """Whether a line was drawn to one side of its crest on purpose."""
    return abs(offset) > _OFFSET_PX


def _joined_up(chains: Chains) -> Iterator[Chains]:
    """Each curve of a drawing, without the small gaps and whiskers that a hand leaves."""

    def gap(one: Array, other: Array) -> float:
        return float(np.linalg.norm(one[-1, POSITION] - other[0, POSITION]))

    parts = [it for it in np.split(chains.points, chains.starts[1:-1]) if len(it) >= SHORTEST_CURVE]
    while parts:
        line = parts.pop()
        for _ in range(2):
            while ways := [
                (gap(line, part[::step]), index, step)
                for index, part in enumerate(parts)
                for step in (1, -1)
                if gap(line, part[::step]) < _GAP_PX
            ]:
                _, index, step = min(ways)
                line = np.concatenate([line, parts.pop(index)[::step]])
            line = line[::-1].copy()
        yield Chains(line, np.array([0, len(line)]), np.array([_ends_meet(line)]))


def _ends_meet(line: Array) -> bool:
    gap = np.linalg.norm(line[-1, POSITION] - line[0, POSITION])
    return bool(gap < min(_GAP_PX, len(line) / 4))


def is_ridge(response: Array) -> bool:
    """Whether a chain's response beats that of the best path through pure noise."""
    return bool(response.mean() > 0.5 + 7 / np.sqrt(len(response)))
