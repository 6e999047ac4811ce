"""Slices that are out of step with the others, as when one was triggered on the T wave."""

import numpy as np

from cinetrack.analysis.measuring.rates import FRAMES_FOR_RATES
from cinetrack.cine import Array

#: As a share of the beat. Base and apex differ by less, even with a bundle branch block.
_LEAST_LAG = 0.15
#: Once it is shifted, a slice's areas must follow the others' with this correlation,
_ALIKE = 0.85
#: and its radius must change by this share of what theirs do.
_LEAST_CHANGE = 0.35
#: Slices with less correlation do not beat together. These four were set on ACDC, York and
#: Sunnybrook, with each slice rolled in turn.
_TOGETHER = 0.5


def find_lags(areas: Array) -> dict[int, int]:
    """By how many frames each slice that is out of step is late, from `areas` (t, z) of a beat."""
    frames, slices = len(areas), np.flatnonzero(np.ptp(areas, axis=0))
    if frames < FRAMES_FOR_RATES or not areas.any(axis=1).all():
        return {}
    waves, is_beating = _waves(areas[:, slices])
    # Slices are weighted by what they eject, so that a large, still infarct counts little.
    ejected = np.ptp(areas[:, slices], axis=0)
    lags: dict[int, int] = {}
    # Those that are in step must stay the majority.
    for _ in range((len(slices) - 1) // 2):
        others = ejected @ waves - ejected[:, None] * waves
        others /= np.linalg.norm(others, axis=1, keepdims=True) + 1e-12
        # (slices, lags): the correlation with the others at each lag.
        alike = np.fft.irfft(np.fft.rfft(waves) * np.fft.rfft(others).conj(), frames)
        lag, best = alike.argmax(axis=1), alike.max(axis=1)
        is_late = (np.minimum(lag, frames - lag) >= _LEAST_LAG * frames) & is_beating
        # A slice that bulges in systole fits the others' curve upside down, and is not late.
        is_late &= best > np.maximum(-alike[:, 0], _ALIKE)
        # An infarcted apex is late too, but so, by degrees, are the slices beside it.
        beside = np.pad((waves[1:] * waves[:-1]).sum(axis=1), 1, constant_values=-1)
        is_late &= np.maximum(beside[1:], beside[:-1]) < _TOGETHER
        if not is_late.any():
            break
        worst = int(np.argmax(np.where(is_late, best - alike[:, 0], -np.inf)))
        waves[worst], is_beating[worst] = np.roll(waves[worst], -lag[worst]), False
        lags[int(slices[worst])] = int(lag[worst])
    return lags


def beat_together(areas: Array) -> bool:
    """Whether the slices of `areas` (t, z) were imaged in the same beats."""
    waves, is_beating = _waves(areas[:, np.ptp(areas, axis=0) > 0])
    return bool((waves[is_beating] @ waves[is_beating].T > _TOGETHER).all())


def _waves(areas: Array) -> tuple[Array, Array]:
    """Each slice's change (z, t), of length 1, and whether it is large enough to judge by."""
    waves = (areas - areas.mean(axis=0)).T
    changes = np.ptp(np.sqrt(areas), axis=0)
    is_beating = changes >= _LEAST_CHANGE * np.median(changes) if changes.size else changes > 0
    return waves / np.linalg.norm(waves, axis=1, keepdims=True), is_beating
