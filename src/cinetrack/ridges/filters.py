"""The directional line filters, and what noise alone does to them (section 3.3, eq. 6).

The filters are second differences of the image blurred by a Gaussian. They are steered to the pair
that lies across and along the line. Every response is given in standard deviations of its noise.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.ridges.points import COLUMNS, LEVEL, SCALE, STRENGTH, UPRIGHT, X, Y

# The noise is taken to be so large that even in a clean drawing no line is stronger than this.
_MOST_STRENGTH = 40.0
# Rounding to float32, in a frame whose range is 1.
_LEAST_NOISE = 1e-5
_NOISE_SAMPLES = 2500
# So many pixels are convolved at a time, which keeps them in the cache.
_BLOCK = 2048
# Medians of absolute values under Gaussian noise, in standard deviations of one filter: of any
# linear filter, and of the smaller principal curvature.
_MEDIAN_RESPONSE = 0.6745
_MEDIAN_FLATTER_CURVATURE = 0.4134
# A crest's level is taken above a Gaussian mean of this many times the filters' scale.
_SURROUNDINGS = 7.0


@dataclass(frozen=True, eq=False)
class Filtered:
    """One frame as the filters of each scale see it."""

    sigmas: tuple[float, ...]
    #: (scales, y, x), in units of `noise`.
    blurred: Array
    #: (scales,): the standard deviation of the pixels' noise.
    noise: Array

    @property
    def size(self) -> tuple[int, int]:
        return self.blurred.shape[1], self.blurred.shape[2]

    def crests(self, least_strength: float) -> Array:
        """A table of `points`: pixels that are higher than both their sides, at their own scale."""
        tables = []
        for scale, sigma in enumerate(self.sigmas):
            crests = find_crests(self.blurred[scale], sigma, least_strength)
            crests[:, SCALE] = scale
            if len(self.sigmas) > 1:
                crests = crests.compress(self.best_scale(crests) == scale, axis=0)
            tables.append(crests)
        return np.concatenate(tables)

    def best_scale(self, points: Array) -> Array:
        """Which scale suits the ridge under each point."""
        scales = zip(self.blurred, self.sigmas, self.noise, strict=True)
        best, most = np.zeros(len(points), int), np.full(len(points), -np.inf, np.float32)
        for scale, (image, sigma, noise) in enumerate(scales):
            # A finer ravine counts too: it shows that a thick ridge is two thin ones.
            answers = noise * np.abs(scale_response(image, sigma, points))
            best, most = np.where(answers > most, scale, best), np.maximum(answers, most)
        return best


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
    return np.multiply(pixels, 1 / (high - low or 1), out=np.empty(frame.shape, np.float32))


def filter_frame(pixels: Array, sigmas: tuple[float, ...]) -> Filtered:
    """Blur a normalised frame at each scale, and measure its noise."""
    blurred = np.empty((len(sigmas), *pixels.shape), np.float32)
    noise = np.empty(len(sigmas), np.float32)
    for scale, sigma in enumerate(sigmas):
        image = blur(pixels, sigma)
        noise[scale] = noise_level(pixels, image, sigma)
        np.multiply(image, 1 / noise[scale], out=blurred[scale])
    return Filtered(sigmas, blurred, noise)


@kernel
def scale_response(blurred: Array, sigma: float, points: Array) -> Array:
    """σ^1.5 times the filters' sum at `points`. A ridge of Gaussian profile σ gives most at σ."""
    answers = np.empty(len(points), np.float32)
    # A second difference blurs a little too.
    gain = (sigma**2 + 1 / 6) ** 0.75
    for i in range(len(points)):
        y = min(max(int(points[i, Y] + 0.5), 1), blurred.shape[0] - 2)
        x = min(max(int(points[i, X] + 0.5), 1), blurred.shape[1] - 2)
        sides = blurred[y - 1, x] + blurred[y + 1, x] + blurred[y, x - 1] + blurred[y, x + 1]
        answers[i] = gain * (4 * blurred[y, x] - sides)
    return answers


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


def blur(pixels: Array, sigma: float) -> Array:
    """A float32 image under a Gaussian, mirrored at its borders; far quicker than SciPy's."""
    taps, (height, width) = gaussian_taps(sigma), pixels.shape
    padded = np.pad(pixels, len(taps) // 2, mode="symmetric")
    # The rows are swept as one long line, which vectorises better than row by row.
    down = _convolved(padded.ravel(), taps, padded.shape[1])
    return np.ascontiguousarray(_convolved(down, taps, 1).reshape(padded.shape)[:height, :width])


def find_crests(blurred: Array, sigma: float, least_strength: float) -> Array:
    """The crests of one scale of `Filtered.blurred`, as a table of `points`."""
    (own, shared), _ = null_covariance(sigma)
    correlation = shared / own
    # A line answers the filter across it and not the one along it. Against the Gaussian of eq. 6,
    # the best test for that is this mixture of the two, which has variance 1.
    across = 1 / math.sqrt(own * (1 - correlation**2))
    step = round(2 * sigma)
    surroundings = blur(blurred[::step, ::step], _SURROUNDINGS / 2)
    found = np.empty((blurred.size, COLUMNS), np.float32)
    weights = across, -correlation * across, 1 / blurred_noise(sigma)
    return found[: _find_crests(blurred, surroundings, *weights, least_strength, sigma, found)]


@kernel
def _convolved(line: Array, taps: Array, step: int) -> Array:
    """Symmetric `taps`, `step` apart, with the first on each value of `line` where all fit."""
    blurred, last = np.zeros_like(line), len(taps) - 1
    count = len(line) - last * step
    for start in range(0, count, _BLOCK):
        block = blurred[start : min(start + _BLOCK, count)]
        for k in range(last // 2 + 1):
            tap = taps[k] / np.float32(2) if 2 * k == last else taps[k]
            before, after = line[start + k * step :], line[start + (last - k) * step :]
            for i in range(len(block)):
                block[i] += tap * (before[i] + after[i])
    return blurred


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
    blurred: Array,
    surroundings: Array,
    across: float,
    along: float,
    per_level: float,
    least: float,
    sigma: float,
    found: Array,
) -> int:
    height, width = blurred.shape
    strength = np.empty(width, np.float32)
    upright = np.empty(width, np.float32)
    half, zero = np.float32(0.5), np.float32(0)
    mean_weight, spread_weight = np.float32(across + along), np.float32(across - along)
    # Twice what the drop to one side says of a symmetric ridge.
    flank, per_drop = int(2.5 * sigma + 0.5), 6 * sigma
    count, step = 0, round(2 * sigma)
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
            for column in range(COLUMNS):
                found[count, column] = 0
            found[count, Y] = y if is_upright else y + shift
            found[count, X] = x + shift if is_upright else x
            # The bright side of an edge is curved too, but it falls away on one side only.
            dy, dx = (0, flank) if is_upright else (flank, 0)
            one = blurred[max(y - dy, 0), max(x - dx, 0)]
            other = blurred[min(y + dy, height - 1), min(x + dx, width - 1)]
            one_sided = (row[x] - max(one, other)) * per_drop
            # Where lines meet, a crest does not fall away. It stays a candidate, of least strength.
            found[count, STRENGTH] = max(min(strength[x], one_sided), least)
            found[count, UPRIGHT] = upright[x]
            found[count, LEVEL] = per_level * (row[x] - surroundings[y // step, x // step])
            count += 1
    return count
