"""What is measured of each part of the wall, and how it follows from the strain curves."""

from dataclasses import dataclass

import numpy as np

from cinetrack.analysis.measuring.findings import UNIT_KEYS, Cycle
from cinetrack.analysis.measuring.rates import FRAMES_FOR_RATES, peak_rates
from cinetrack.cine import Array

#: The strains: along each of the three lines, then across the inner half, all, and the outer half.
STRAINS = {
    "endo_circumferential": "endocardial circumferential",
    "mid_circumferential": "mid-wall circumferential",
    "epi_circumferential": "epicardial circumferential",
    "endo_radial": "endocardial radial",
    "mid_radial": "radial",
    "epi_radial": "epicardial radial",
}
#: A curve that goes less far than this, in %, has no peak to be timed.
_LEAST_PEAK = 2.0


@dataclass(frozen=True)
class Quantity:
    """Something that each part of the wall has.

    Attributes
    ----------
    strain
        The key of the curves that it is read from; None if it is read from the outlines.
    feature
        What is read, such as "es", "peak" or "time_to_peak".
    """

    strain: str | None
    feature: str
    title: str
    unit: str

    @property
    def key(self) -> str:
        """Such as "thickening_percent" or "mid_circumferential_peak_percent"."""
        return "_".join(filter(None, (self.strain, self.feature, UNIT_KEYS[self.unit])))

    @property
    def sound_sign(self) -> int:
        """The sign that it has in a sound wall."""
        if self.strain is None or self.feature in ("time_to_peak", "peak_spread"):
            return 1
        return sign_of(self.strain) * (-1 if self.feature == "diastolic_rate" else 1)


def sign_of(strain: str) -> int:
    """Which way a strain goes as the heart contracts."""
    return 1 if strain.endswith("radial") else -1


def of_outlines(relaxed: Array, contracted: Array, unit: str) -> dict[Quantity, Array]:
    """From each part's mean thickness at the two phases."""
    return {
        Quantity(None, "thickness_ed", "End-diastolic thickness", unit): relaxed,
        Quantity(None, "thickness_es", "End-systolic thickness", unit): contracted,
        Quantity(None, "thickening", "Thickening", "%"): 100 * (contracted / relaxed - 1),
        Quantity(None, "absolute_thickening", "Absolute thickening", unit): contracted - relaxed,
    }


def of_curves(
    strain: str, curves: Array, cycle: Cycle, interval_ms: float | None, among: Array
) -> dict[Quantity, Array]:
    """From one strain's `curves` (parts, t).

    `among` (parts, parts) says which segments make up each part, for the spread of their times.
    """
    sign = sign_of(strain)
    contraction = sign * curves[:, cycle.frames]
    peaks = contraction.max(axis=1)
    times = np.where(peaks >= _LEAST_PEAK, _peak_times(contraction), np.nan) * (interval_ms or 1)
    timed = [times[own & np.isfinite(times)] for own in among]
    spreads = np.array([own.std(ddof=1) if len(own) > 1 else np.nan for own in timed])
    time_unit = "ms" if interval_ms else "frames"
    found = [
        ("es", "End-systolic {} strain", "%", curves[:, cycle.systole]),
        ("peak", "Peak {} strain", "%", sign * peaks),
        ("time_to_peak", "Time to peak {} strain", time_unit, times),
        ("peak_spread", "Spread of the time to peak {} strain", time_unit, spreads),
    ]
    if interval_ms and len(cycle.frames) >= FRAMES_FOR_RATES:
        rates = np.array([peak_rates(-sign * own / 100, cycle, interval_ms)[:2] for own in curves])
        found += [
            ("systolic_rate", "Systolic {} strain rate", "1/s", sign * rates[:, 0]),
            ("diastolic_rate", "Early-diastolic {} strain rate", "1/s", -sign * rates[:, 1]),
        ]
    return {
        Quantity(strain, feature, title.format(STRAINS[strain]), unit): values
        for feature, title, unit, values in found
    }


def _peak_times(curves: Array) -> Array:
    """In frames: the top of the parabola through each curve's highest value and its neighbours."""
    top = curves.argmax(axis=1)
    around = (top[:, None] + (-1, 0, 1)) % curves.shape[1]
    before, at, after = np.take_along_axis(curves, around, axis=1).T
    return np.asarray(top + (after - before) / (2 * np.maximum(2 * at - before - after, 1e-9)))
