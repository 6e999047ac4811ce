"""The peak rates at which a chamber, or a stretch of wall, shrinks and grows again."""

from typing import NamedTuple

import numpy as np

from cinetrack.analysis.measuring.findings import Cycle
from cinetrack.cine import Array

#: With fewer frames than this in a beat, differences between them miss the peak rates.
FRAMES_FOR_RATES = 10
#: Early filling peaks within this share of diastole, and the atrium contracts after it.
EARLY_SHARE = 0.6
#: An early peak under this share of the rate at which the atrium takes over is only a ripple.
_RIPPLE = 0.5


class Rates(NamedTuple):
    """Per second, all positive in a sound heart. `atrial` is NaN where it is no peak of its own."""

    systolic: float
    early: float
    atrial: float


def peak_rates(sizes: Array, cycle: Cycle, interval_ms: float) -> Rates:
    """By central differences of `sizes` (t,), over a `cycle` that has an end systole."""
    rates = np.full(len(sizes), np.nan)
    # The last frame is not joined to the first: prospective gating leaves a gap between them.
    rates[1:-1] = (sizes[2:] - sizes[:-2]) * 500 / interval_ms
    rates, systole = rates[list(cycle.frames)], cycle.frames.index(cycle.systole)
    late = systole + int(EARLY_SHARE * (len(rates) - systole)) + 1
    rising = np.flatnonzero(np.diff(rates[late - 1 :]) > 0)
    early = rates[systole:late]
    if rising.size and rising[0] == 0:
        # The atrium has begun, so an earlier peak counts, unless it is a mere ripple.
        falling = np.flatnonzero(np.diff(early) < 0)
        if falling.size and _highest(early[falling]) > _RIPPLE * early[-1]:
            early = early[falling]
    return Rates(
        _highest(-rates[: systole + 1]),
        _highest(early),
        # Until the rate rises again, it is the tail of early filling.
        _highest(rates[late + rising[0] :]) if rising.size else np.nan,
    )


def _highest(values: Array) -> float:
    return float(np.fmax.reduce(values))
