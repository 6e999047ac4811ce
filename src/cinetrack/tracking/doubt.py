"""The doubt: how far an outline is expected to be off, beside its size.

It is measured from the passes' disagreement and from what the images said of each step.
"""

import math

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.curves.sampling import ZERO
from cinetrack.tracking import state

#: The doubt is a half where the expected Dice is this far below 1.
DOUBTFUL_LOSS = 0.15
#: No outline is more exact than half of the working pixels that it was tracked on.
LEAST_ERROR_PX = 0.5
#: What a frame that cannot be trusted at all adds for good to the squared error, in px².
DRIFT_VARIANCE = 0.05
#: An outline that is wholly hidden is expected to lose this much Dice, however large it is. The
#: power keeps that from a quick systole, in which most of an outline loses trust.
HIDDEN_LOSS, HIDDEN_POWER = 0.25, 16.0
#: Each pixel on which the flow and the region term disagree stands for this many wrong ones, and
#: this share of that is left a step later. Set on tumours, the liver and three videos.
WRONG_PER_DISPUTED, LINGERING = 3.0, 0.6
#: An outline that is half faded is expected to lose this many times `DOUBTFUL_LOSS`.
HALF_FADED = 2
#: A chamber's tip is judged as if it had this share of the area of its largest slice.
TIP = 0.3


@kernel
def pass_error(reports: Array) -> Array:
    """The error in px that each step of a pass has reason to expect, from its `reports`."""
    errors, drift, disputed = np.empty(len(reports), np.float32), 0.0, 0.0
    for step in range(len(reports)):
        distrust, area = reports[step, state.MISMATCH], max(reports[step, state.AREA], ZERO)
        drift += DRIFT_VARIANCE * distrust
        disputed += (1 - LINGERING) * (reports[step, state.DISPUTED] * area - disputed)
        # 1 - Dice is half the differing pixels over the area. Those are spread along the outline.
        hidden = HIDDEN_LOSS * distrust**HIDDEN_POWER * area
        wrong, along = WRONG_PER_DISPUTED * disputed, max(reports[step, state.LENGTH] / 2, 1.0)
        squared = (wrong * wrong + hidden * hidden) / (along * along)
        # A frame with little trust is itself taken to be up to a pixel off.
        errors[step] = math.sqrt(drift + distrust * distrust + squared)
    return errors


def expected_error(own: Array, apart: Array, ratio: Array, flow_gain: float) -> Array:
    """The error in px of a pass with its `own` error, which lies `apart` from the opposite one.

    `ratio` is its variance over that one's. The truth is expected at their weighted mean.
    """
    off = LEAST_ERROR_PX + apart * ratio / (1 + ratio)
    # Trabeculae blur the outline as much as they hold back the flow.
    return np.asarray(np.hypot(off * (1 + flow_gain), own))


def doubt_of(error: Array, area: Array, length: Array, presence: Array) -> Array:
    """From 0 to 1, for outlines that are off by `error` and of which `presence` is drawn."""
    loss = error * length / (2 * np.maximum(area, 1e-9)) * (presence > 0)
    fading = 4 * presence * (1 - presence)
    return np.asarray(1 - 0.5 ** (loss / DOUBTFUL_LOSS + HALF_FADED * fading))


def loss_of(doubt: Array) -> Array:
    """The loss of Dice that this `doubt` expects."""
    return np.asarray(-DOUBTFUL_LOSS * np.log2(np.maximum(1 - doubt, 0.5 ** (1 / DOUBTFUL_LOSS))))


def with_loss(doubt: Array, loss: Array) -> Array:
    """The `doubt` with a `loss` of Dice that has another cause."""
    total = 1 - 0.5 ** (np.hypot(loss_of(doubt), loss) / DOUBTFUL_LOSS)
    return np.where(loss > 0, np.maximum(doubt, total), doubt).astype(doubt.dtype)


def in_stack(doubt: Array, areas: Array) -> Array:
    """The `doubt` (t, z) of a chamber that was drawn with these `areas` (z,).

    A pixel's error is much of a tip's area, and nothing to the chamber.
    """
    weights = np.where(areas > 0, np.minimum(areas / (TIP * areas.max()), 1), 1)
    return np.asarray(1 - (1 - doubt) ** weights, doubt.dtype)
