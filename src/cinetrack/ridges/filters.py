"""The directional line filters, and what noise alone does to them (section 3.3, eq. 6).

The filters are second differences of the image blurred by a Gaussian. They are steered to the pair
that lies across and along the line. Every response is given in standard deviations of its noise.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.ridges.points import COLUMNS, STRENGTH, UPRIGHT, X, Y

WIDTH_PER_SIGMA = 2 * math.sqrt(2 * math.log(2))
USUAL_WIDTH_PX = 4.0

# Even in a drawing with no noise, the clearest lines stand only this far above it.
_MOST_STRENGTH = 40.0
# Rounding to float32, in a frame whose range is 1.
_LEAST_NOISE = 1e-5
_NOISE_SAMPLES = 2500
_NOISE_CEILING = 3.0
_FINEST_SIGMA = 1.7
_BAND_ROWS = 16
# Medians of absolute values under Gaussian noise, in standard deviations of one filter: of any
# linear filter, and of the smaller principal curvature.
_MEDIAN_RESPONSE = 0.6745
_MEDIAN_FLATTER_CURVATURE = 0.4134
_TRIAL_SIGMAS = 0.7 * 2 ** (np.arange(9) / 2)


@dataclass(frozen=True, eq=False)
class Filtered:
    """One frame as the filters see it."""

    blurred: Array  # At the filters' scale, in standard deviations of the pixels' noise.
    crests: Array  # A table of `points`: the pixels that are higher than both their sides.


def filter_scale(width_px: float) -> float:
    """The σ of the filters. Wider than the ridge, they lose a little sharpness and much noise."""
    return max(1.1 * width_px / WIDTH_PER_SIGMA, _FINEST_SIGMA)


def normalise(frame: Array, polarity: str) -> Array:
    """`frame` as float32 in 0 to 1 with the wanted lines bright. Pixels with no value are grey."""
    low, high = float(frame.min()), float(frame.max())
    if not math.isfinite(high - low):
        known = np.isfinite(frame)
        frame = np.where(known, frame, np.median(frame[known]) if known.any() else 0) / 2
        low, high = float(frame.min()), float(frame.max())
    if polarity == "ravine":
        low, high = high, low
    pixels = np.subtract(frame, low, dtype=np.float64)
    pixels *= 1 / (high - low or 1)
    return pixels.astype(np.float32, order="C")


def filter_frame(pixels: Array, sigma: float, least_strength: float) -> Filtered:
    """Filter a normalised frame, and find its crests of `least_strength` or more."""
    blurred = _blur(pixels, sigma)
    blurred *= np.float32(1 / noise_level(pixels, blurred, sigma))
    return Filtered(blurred, _crests(blurred, sigma, least_strength))


@lru_cache(maxsize=64)
def gaussian_taps(sigma: float) -> Array:
    """A Gaussian of unit sum, lowered to end at zero so that its second difference has no spike."""
    radius = int(3.3 * sigma + 1)
    bell = np.exp(-0.5 * (np.arange(-radius - 1, radius + 2) / sigma) ** 2)
    taps = bell[1:-1] - bell[0]
    return np.asarray(taps / taps.sum(), np.float32)


def blurred_noise(sigma: float) -> float:
    """The standard deviation of the noise in `Filtered.blurred`."""
    return 1 / (2 * math.sqrt(math.pi) * sigma)


@lru_cache(maxsize=64)
def null_covariance(sigma: float, step: int = 1) -> Array:
    """Σ of eq. 6, for noise of variance 1 and a pair of second differences over `step` pixels."""
    smoothing = np.pad(gaussian_taps(sigma).astype(float), step)
    hat = 2 * smoothing - np.roll(smoothing, step) - np.roll(smoothing, -step)
    own, shared = (hat @ hat) * (smoothing @ smoothing), (hat @ smoothing) ** 2
    return np.array([[own, shared], [shared, own]])


def noise_level(pixels: Array, blurred: Array, sigma: float) -> float:
    """The standard deviation of the white noise that would disturb the filters as much.

    It is the larger of two robust estimates that lines and edges do not raise: one from
    neighbouring pixels, and one at the filters' scale, which also sees smooth noise and texture.
    Flat regions, such as a masked background, do not count.
    """
    stride = max(1, round(math.sqrt(pixels.size / _NOISE_SAMPLES)))
    samples = _sample_noise(pixels, blurred, stride)
    count = samples.shape[1]
    if count == 0:
        return _LEAST_NOISE
    middle, high = count // 2, int(0.99 * count)
    fine, coarse, steep = np.sort(samples)
    response = max(coarse[middle] / _MEDIAN_FLATTER_CURVATURE, steep[high] / _MOST_STRENGTH)
    at_scale = response / math.sqrt(null_covariance(sigma)[0, 0])
    return float(max(fine[middle] / _MEDIAN_RESPONSE, at_scale, _LEAST_NOISE))


def clearest_crests(pixels: Array) -> Array:
    """The strongest crests of a normalised frame, at the scale that shows them best."""
    wanted = max(pixels.shape)
    noise = np.float32(noise_level(pixels, _blur(pixels, 1.0), 1.0))
    best, clearest = -1.0, np.zeros((0, COLUMNS), np.float32)
    for sigma in _TRIAL_SIGMAS[2::2]:
        crests = _crests(_blur(pixels, sigma) / noise, sigma, _NOISE_CEILING)
        crests = crests[np.argsort(crests[:, STRENGTH])[-wanted:]]
        clarity = (crests[:, STRENGTH] - _NOISE_CEILING).sum() / sigma**1.5
        if clarity > best:
            best, clearest = clarity, crests
    return clearest


def estimate_width(samples: Sequence[tuple[Array, tuple[Array, Array]]]) -> float:
    """The width at half height of the ridges under some (rows, columns) of normalised frames.

    A ridge of Gaussian profile σ answers σ^1.5 times the filter most strongly at that same σ. The
    answers are summed with their signs, so noise cancels.
    """
    clarity = np.zeros(len(_TRIAL_SIGMAS))
    for trial, sigma in enumerate(_TRIAL_SIGMAS):
        for pixels, (rows, columns) in samples:
            image = np.pad(_blur(pixels, sigma), 1, mode="edge")
            y, x = rows + 1, columns + 1
            sides = image[y - 1, x] + image[y + 1, x] + image[y, x - 1] + image[y, x + 1]
            # A second difference blurs a little too.
            clarity[trial] += (4 * image[y, x] - sides).sum() * (sigma**2 + 1 / 6) ** 0.75
        if trial >= 3 and clarity[trial] < 0.9 * clarity.max():
            break
    if clarity.max() <= 0:
        return USUAL_WIDTH_PX
    best = int(np.clip(clarity.argmax(), 1, len(clarity) - 2))
    below, peak, above = clarity[best - 1 : best + 2]
    shift = np.clip(0.5 * (above - below) / max(2 * peak - below - above, 1e-12), -1, 1)
    return float(WIDTH_PER_SIGMA * _TRIAL_SIGMAS[best] * 2 ** (shift / 2))


def _blur(pixels: Array, sigma: float) -> Array:
    taps = gaussian_taps(sigma)
    taps = taps[len(taps) // 2 :]
    rows, columns = (_mirrored(size, len(taps) - 1) for size in pixels.shape)
    blurred = np.empty_like(pixels)
    _convolve(pixels, taps, rows, columns, blurred)
    return blurred


@lru_cache(maxsize=64)
def _mirrored(size: int, margin: int) -> Array:
    return np.pad(np.arange(size, dtype=np.uint32), margin, mode="symmetric")


def _crests(blurred: Array, sigma: float, least_strength: float) -> Array:
    (own, shared), _ = null_covariance(sigma)
    correlation = shared / own
    # A line answers the filter across it and not the one along it. Against the Gaussian of eq. 6,
    # the best test for that is this mixture of the two, which has variance 1.
    across = 1 / math.sqrt(own * (1 - correlation**2))
    found = np.empty((blurred.size, 4), np.float32)
    count = _find_crests(blurred, across, -correlation * across, least_strength, sigma, found)
    crests = np.zeros((count, COLUMNS), np.float32)
    crests[:, [Y, X, STRENGTH, UPRIGHT]] = found[:count]
    return crests


@kernel
def _convolve(pixels: Array, taps: Array, rows: Array, columns: Array, blurred: Array) -> None:
    height, width = pixels.shape
    radius = len(taps) - 1
    stride = len(columns)
    # A band of padded rows is swept as one long line, which vectorises better than row by row.
    band = np.empty((_BAND_ROWS + 2 * radius) * stride, np.float32)
    down = np.zeros(len(band), np.float32)
    both = np.empty(len(band), np.float32)
    for top in range(0, height, _BAND_ROWS):
        count = min(_BAND_ROWS, height - top)
        for y in range(count + 2 * radius):
            source, start = rows[top + y], y * stride
            for x in range(width):
                band[np.uint64(start + radius + x)] = pixels[source, x]
            for x in range(radius):
                band[start + x] = pixels[source, columns[x]]
                band[start + stride - 1 - x] = pixels[source, columns[stride - 1 - x]]
        _sweep(band, taps, stride, count * stride, down)
        _sweep(down, taps, 1, count * stride, both)
        for y in range(count):
            for x in range(width):
                blurred[top + y, x] = both[np.uint64(y * stride + x)]


@subroutine
def _sweep(line: Array, taps: Array, step: int, count: int, blurred: Array) -> None:
    middle = (len(taps) - 1) * step
    tap, here = taps[0], line[middle:]
    for i in range(count):
        blurred[i] = tap * here[i]
    for k in range(1, len(taps)):
        tap, before, after = taps[k], line[middle - k * step :], line[middle + k * step :]
        for i in range(count):
            blurred[i] += tap * (before[i] + after[i])


@kernel
def _sample_noise(pixels: Array, blurred: Array, stride: int) -> Array:
    """(3, n): the response at the finest scale, and the smaller and the larger curvature."""
    height, width = pixels.shape
    samples = np.empty((3, (height // stride + 1) * (width // stride + 1)), np.float32)
    count = 0
    for y in range(1, height - 1, stride):
        for x in range(1, width - 1, stride):
            fine = 0.0
            for i in range(-1, 2):
                bend = pixels[y + i, x - 1] - 2.0 * pixels[y + i, x] + pixels[y + i, x + 1]
                fine += bend if i else -2 * bend
            if pixels[y - 1, x - 1] == pixels[y, x] and pixels[y + 1, x + 1] == pixels[y, x]:
                continue
            yy = blurred[y - 1, x] - 2 * blurred[y, x] + blurred[y + 1, x]
            xx = blurred[y, x - 1] - 2 * blurred[y, x] + blurred[y, x + 1]
            xy = blurred[y + 1, x + 1] + blurred[y - 1, x - 1]
            xy -= blurred[y + 1, x - 1] + blurred[y - 1, x + 1]
            samples[0, count] = abs(fine) / 6
            spread = math.sqrt((xx - yy) ** 2 + xy * xy / 4)
            samples[1, count] = abs(abs(xx + yy) - spread) / 2
            samples[2, count] = (abs(xx + yy) + spread) / 2
            count += 1
    return samples[:, :count]


@kernel
def _find_crests(
    blurred: Array, across: float, along: float, least: float, sigma: float, found: Array
) -> int:
    height, width = blurred.shape
    strength = np.empty(width, np.float32)
    upright = np.empty(width, np.float32)
    half, zero = np.float32(0.5), np.float32(0)
    mean_weight, spread_weight = np.float32(across + along), np.float32(across - along)
    # Twice what the drop to one side says of a symmetric ridge.
    flank, per_drop = int(2.5 * sigma + 0.5), 6 * sigma
    count = 0
    for y in range(1, height - 1):
        above, row, below = blurred[y - 1], blurred[y], blurred[y + 1]
        for x in range(width - 2):
            left, middle, right = np.uint64(x), np.uint64(x + 1), np.uint64(x + 2)
            top = row[middle]
            yy = top + top - above[middle] - below[middle]
            xx = top + top - row[left] - row[right]
            xy = (above[left] + below[right] - above[right] - below[left]) * half
            spread = np.sqrt((xx - yy) * (xx - yy) + xy * xy) + np.float32(1e-12)
            on_crest = ((xx >= yy) & (top > row[left]) & (top >= row[right])) | (
                (xx < yy) & (top > above[middle]) & (top >= below[middle])
            )
            response = half * (mean_weight * (xx + yy) + spread_weight * spread)
            strength[middle] = response if on_crest else zero
            upright[middle] = half + half * (xx - yy) / spread
        for x in range(1, width - 1):
            if strength[x] < least:
                continue
            is_upright = upright[x] >= 0.5
            one, other = (row[x - 1], row[x + 1]) if is_upright else (above[x], below[x])
            shift = 0.49 * (other - one) / max(2 * row[x] - one - other, 1e-12)
            found[count, 0] = y if is_upright else y + shift
            found[count, 1] = x + shift if is_upright else x
            # The bright side of an edge is curved too, but it falls away on one side only.
            dy, dx = (0, flank) if is_upright else (flank, 0)
            one = blurred[max(y - dy, 0), max(x - dx, 0)]
            other = blurred[min(y + dy, height - 1), min(x + dx, width - 1)]
            one_sided = (row[x] - max(one, other)) * per_drop
            # The mirror image beyond the border doubles the variance of the noise.
            near_border = min(y, x, height - 1 - y, width - 1 - x) < sigma
            found[count, 2] = min(strength[x], one_sided) * (0.7 if near_border else 1.0)
            found[count, 3] = upright[x]
            count += found[count, 2] >= least
    return count
