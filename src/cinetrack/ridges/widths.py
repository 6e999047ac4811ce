"""How wide the ridges are, and so at which scales to filter."""

import math
from collections.abc import Sequence

import numpy as np

from cinetrack.cine import Array
from cinetrack.ridges.filters import blur, find_crests, noise_level, null_covariance, scale_response
from cinetrack.ridges.points import STRENGTH

WIDTH_PER_SIGMA = 2 * math.sqrt(2 * math.log(2))
USUAL_WIDTH_PX = 4.0

_FINEST_SIGMA = 2.0
_TRIAL_SIGMAS = 0.7 * 2 ** (np.arange(9) / 2)
# In standard deviations: what noise alone seldom gives, and what it never does.
_NOISE_CEILING, _CLEAR = 3.0, 8.0
# A width gets filters of its own if this share of the ridges has it, an octave from the others'.
_LEAST_SHARE = 0.15


def filter_scale(width_px: float) -> float:
    """The σ of the filters. Wider than the ridge, they lose a little sharpness and much noise."""
    return max(1.1 * width_px / WIDTH_PER_SIGMA, _FINEST_SIGMA)


def filter_scales(thinnest_px: float, thickest_px: float) -> tuple[float, ...]:
    """Scales about an octave apart, from one width's to another's."""
    finest, coarsest = filter_scale(thinnest_px), filter_scale(thickest_px)
    octaves = round(math.log2(coarsest / finest))
    return tuple(np.geomspace(finest, coarsest, octaves + 1).tolist())


def ridge_widths(samples: Sequence[tuple[Array, Array | None]]) -> tuple[float, ...]:
    """The widths at half height, in rising order, of the ridges in some normalised frames.

    Each frame comes with a table of points on its ridges, or with None for its clearest ones.
    """
    measured = [_measure(*sample) for sample in samples]
    usual, own = (np.concatenate(tables, axis=1) for tables in zip(*measured, strict=True))
    if own.shape[1] > _LEAST_SHARE * usual.shape[1]:
        best = _TRIAL_SIGMAS[own.argmax(axis=0)]
        thin, thick = np.quantile(best, [_LEAST_SHARE, 1 - _LEAST_SHARE])
        is_thin = best <= math.sqrt(thin * thick)
        widths = _width(own[:, is_thin]), _width(own[:, ~is_thin])
        if thick > 2 * thin and filter_scale(widths[1]) > 2 * filter_scale(widths[0]):
            return widths
    return (_width(usual),)


def _measure(pixels: Array, given: Array | None) -> tuple[Array, Array]:
    """`scale_response` (scales, points) on the usual ridges, and on all that are clear alone."""
    ladder = [(blur(pixels, sigma), sigma) for sigma in _TRIAL_SIGMAS]
    noise = np.array([noise_level(pixels, *rung) for rung in ladder], np.float32)
    usual = every = given
    if usual is None or every is None:
        found = [
            find_crests(image / level, sigma, _NOISE_CEILING)
            for (image, sigma), level in zip(ladder[2::2], noise[2::2], strict=True)
        ]
        every = np.concatenate(found)
        # The bright side of an edge is a crest too, but only of the least strength.
        every = every[every[:, STRENGTH] > _NOISE_CEILING]
        found = [each[np.argsort(each[:, STRENGTH])[-max(pixels.shape) :]] for each in found]
        excess = [(each[:, STRENGTH] - _NOISE_CEILING).sum() for each in found]
        usual = found[np.argmax(excess / _TRIAL_SIGMAS[2::2] ** 1.5)]
    answers = np.array([scale_response(*rung, every) for rung in ladder])
    spread = noise * [math.sqrt(null_covariance(each)[0, 0]) * each**1.5 for each in _TRIAL_SIGMAS]
    is_clear = answers.max(axis=0) > _CLEAR * spread[answers.argmax(axis=0)]
    if given is None:
        return np.array([scale_response(*rung, usual) for rung in ladder]), answers[:, is_clear]
    return answers, answers[:, is_clear]


def _width(answers: Array) -> float:
    """From `scale_response` (scales, points). It is summed with its signs, so noise cancels."""
    total = answers.sum(axis=1)
    if total.max() <= 0:
        return USUAL_WIDTH_PX
    best = int(np.clip(total.argmax(), 1, len(total) - 2))
    below, peak, above = total[best - 1 : best + 2]
    shift = np.clip(0.5 * (above - below) / max(2 * peak - below - above, 1e-12), -1, 1)
    return float(WIDTH_PER_SIGMA * _TRIAL_SIGMAS[best] * 2 ** (shift / 2))
