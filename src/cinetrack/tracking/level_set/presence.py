"""Ours: whether the object is still there. Set on tumours, a liver and drawn discs."""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.tracking import state
from cinetrack.tracking.level_set.regions import Verdict
from cinetrack.tracking.params import TrackParams
from cinetrack.tracking.windows import Window

#: Support where the minimum of the energy has no inside at all.
NOTHING_LEFT = -1.0
#: An outline with this support is whole.
WELL_SUPPORTED = 0.6
#: An outline of fewer pixels than this is a speck, unless its anchor was no larger.
SPECK_AREA = 40


class Presence:
    """Follows one pass's support, from the mask of its `anchor` on."""

    def __init__(self, anchor: Array, window: Window, params: TrackParams) -> None:
        self._params, self._anchor_area = params, max(_area(anchor), 1)
        self._anchor_pixel = window.pixel_area
        self._speck_area, self._is_speck = min(SPECK_AREA, self._anchor_area), False
        #: The last front that was well supported, its starts, and its window's origin and zoom.
        self._whole: tuple[Array, Array, Array, Array] | None = None
        self.support, self.unseen_frames = 1.0, 0

    @property
    def has_ended(self) -> bool:
        """Only patches can tell an object that comes back from another with its grey levels."""
        return self.unseen_frames > self._params.patience_frames and not self._params.local_weight

    def judge(
        self, found: Array, carried: Array, colours: Verdict, window: Window, report: Array
    ) -> None:
        """Report on the mask `found`, given the one `carried` there and its `colours`."""
        area: float = _area(found)
        dice = 2 * _area(found & carried) / max(area + _area(carried), 1)
        # The window zooms in on an object that shrinks.
        area *= window.pixel_area / self._anchor_pixel
        # Some speck always has the object's grey levels. What gives it away is that it is small,
        # and does not stay where it was.
        size = math.sqrt(min(area / self._anchor_area, 1))
        if self._params.local_weight:
            # In time an object may shrink, and its contrast outlasts a change of light.
            support = size * report.item(state.SUPPORT)
            support = support if support > WELL_SUPPORTED else max(support, colours.support)
            size = min(area / self._speck_area, 1)
        else:
            support = colours.support
        support = support * size * dice**2 if area else NOTHING_LEFT
        report[state.SUPPORT], report[state.DISPUTED] = support, 1 - dice
        self.support, self._is_speck = min(max(support, 0), 1), area < self._speck_area
        self.unseen_frames = self.unseen_frames + 1 if support < self._params.least_support else 0

    def kept(self, front: Array, starts: Array, window: Window) -> tuple[Array, Array]:
        """The front to go on from: one that was swept away waits where it was last whole."""
        if self.support > WELL_SUPPORTED:
            self._whole = front.copy(), starts, window.origin, window.zoom
        elif self._whole and self.unseen_frames and self._is_speck and self._params.local_weight:
            whole, starts, origin, zoom = self._whole
            front = whole.copy()
            front[:2] = (origin + zoom * whole[:2] - window.origin) / window.zoom
        return front, starts


def _area(mask: Array) -> int:
    return int(np.count_nonzero(mask))
