"""Leaps: a trusted outline steps straight to a frame that looks like its own.

New passes go on from there, with only the variance of that one step. So a long series does not
drift, and an occlusion is crossed from the last frame before it. Both methods have this.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cinetrack.cine import Array, Cine
from cinetrack.threads import ShareCallback
from cinetrack.tracking import likeness, state
from cinetrack.tracking.passes import Pass, Place
from cinetrack.tracking.structures import box_of
from cinetrack.tracking.windows import WorkingView

#: How far ahead the end of an occlusion is looked for, and a return of a look that is no anchor's.
OCCLUSION_FRAMES, RETURN_FRAMES = 12, 256
#: A leap to a return that adds more variance than this, in px², found no true look-alike.
RETURN_VARIANCE = 0.6
#: What each hidden frame adds to the variance of a leap over it, in px².
HIDDEN_VARIANCE = 0.1


@dataclass(frozen=True)
class Leaps:
    """Cuts passes short at look-alike frames of slice `z`, and gives those that take over."""

    cine: Cine
    z: int
    view: WorkingView
    report: ShareCallback

    def to_returns(self, one: Pass) -> list[Pass]:
        """Before `one` sets out: leap to each return of its anchor's look, and go on both ways."""
        added: list[Pass] = []
        ahead = one.route
        # One heartbeat comes round only at its anchor, and patches remember the anchor themselves.
        params = one.setup.params
        if one.setup.cyclic or (params.solver == "grid" and params.local_weight):
            return added
        while len(ahead) > likeness.APART_FRAMES:
            most = one.place.variance + RETURN_VARIANCE
            leaps = self._leaps(one, one.place, ahead, likeness.returns)
            if not (leaps := [leap for leap in leaps if leap.place.variance < most]):
                break
            for leap in leaps:
                onward = one.hand_over(leap)
                added += [leap, onward]
                if params.both_ways:
                    back = one.branch(leap.place, one.route[-2::-1])
                    back.direction *= -1
                    added.append(back)
                one = onward
            # A look may change slowly, so beyond its last return that frame's is looked for.
            ahead = one.route[:RETURN_FRAMES]
        return added

    def over_occlusion(self, one: Pass, clear: Place) -> list[Pass]:
        """Leap from `clear`, where `one` stood before its outline was hidden, and go on."""
        ahead = one.route[one.steps_to(clear.frame) :][:OCCLUSION_FRAMES]
        # Passes that take over keep what `one` learnt on its anchor.
        solver = one.solver.afresh()
        one.new_solver = lambda *_: solver.afresh()
        for leap in self._leaps(one, clear, ahead, likeness.clearing):
            hidden = one.steps_to(leap.place.frame) - one.steps_to(clear.frame) - 1
            leap.variances[0] += HIDDEN_VARIANCE * hidden
            leap.place = leap.place._replace(variance=leap.variances[0])
            one.distrust_rest()
            return [leap, one.hand_over(leap)]
        return []

    def _leaps(
        self, one: Pass, start: Place, frames: Array, choose: Callable[[Array], Array]
    ) -> list[Pass]:
        """Passes of one step, to the `frames` that `choose` picks and that show the outline."""
        # Toward an absence, a single pass has to see the label go.
        if not one.setup.params.leaps or one.ending == "absent":
            return []
        scale, leaps = self.view.scale, []
        points = (start.front[:2] + 0.5) * scale[:, None] - 0.5
        distances, shifts = likeness.compare(self.cine, self.z, start.frame, points, frames)
        for index in choose(distances):
            leap = one.branch(start, frames[index : index + 1])
            if self._take(leap, shifts[index] / scale):
                leaps.append(leap)
            # A chance to cancel.
            self.report(0)
        return leaps

    def _take(self, leap: Pass, shift: Array) -> bool:
        """Step from its frame, moved by `shift`, to its goal; returns whether that is trusted."""
        front, zoom = leap.place.front.copy(), self.view.zoom_for(leap.place.area)
        places = np.hstack([front[:2], front[:2] + shift[:, None]])
        box = box_of(places, leap.setup.params.margin_px * zoom)
        source, goal = (self.view.window(t, 0, box, zoom) for t in (leap.place.frame, *leap.route))
        image, moves = source.images[0], np.rint(shift / goal.zoom[:, 0]).astype(int)
        for axis, move in enumerate(moves, 1):
            image = image.take(np.arange(image.shape[axis]) - move, axis, mode="clip")
        front[:2] += moves[:, None] * goal.zoom
        # No speed carries over into a leap, or out of it.
        front[state.VARIANCE] = -1
        leap.place = leap.place._replace(front=front)
        pair = replace(goal, images=np.stack([image, goal.images[0]]))
        trusted = leap.advance(pair, range(2)) is None
        leap.place.front[state.VARIANCE] = -1
        return trusted
