"""Whether a sequence shows a beating heart, and how many beats.

A heart stays where it is, and its look goes round one loop: once in a gated cine, again and again
in a real-time one. A cell, a video or a stack of slices moves on and does not come back. Speech
comes back, but never by the same way.
"""

import math
from dataclasses import dataclass

import numpy as np

from cinetrack.cine import Array, Cine, standardised
from cinetrack.labels import box_round
from cinetrack.tracking.ventricle import shows_ventricle
from cinetrack.wording import counted

#: From a mouse's 900 beats a minute to an athlete's 24.
BEAT_MS = (65.0, 2500.0)
#: How many frames one beat may be imaged in.
FEWEST_FRAMES, MOST_FRAMES = 4, 250

# The next six lie between the hearts of York, ACDC and Sunnybrook, plain and spoiled, and the
# speech, cells, tumours and DAVIS videos. The held-out cases had no part in setting them.
#: The least correlation with the outlined frame, and the most that the contrast varies by.
SAME_SCENE, STEADY_CONTRAST = 0.25, 1.7
#: As shares of the most that frames differ by: those a beat apart differ by less than the first,
#: and some that are further apart by more than the second again.
CAME_BACK, LEFT_AGAIN = 0.4, 0.6
#: The first two harmonics of a loop hold this share of its change, and this much more than the
#: gap between its ends. A prospectively gated cine leaves a gap.
SMOOTH, CLOSED = 0.5, 0.3

#: A loop that runs on for less than this many beats is still one beat.
SECOND_BEAT = 1.5
#: The share of the frames that may be spoiled, and how many times as far from the rest those are.
SPOILED_SHARE, SPOILED = 0.2, 2.25
#: The share of the pixels, at either end of the levels, that may be spikes of a detector.
SPIKES = 0.002
#: Shifts of less than this many samples are not worth undoing.
LEAST_SHIFT = 0.5
#: In noise, no harmonic's power is more than this many deviations above the mean.
BY_CHANCE, ROUNDING = 5.0, 1e-8
#: The outline's box is widened by this share of its size and these pixels, and then reduced to
#: about this many samples a side, each the mean of at most `BLOCK`² pixels.
MARGIN, MARGIN_PX, SIDE, BLOCK = 0.3, 12, 20, 3


@dataclass(frozen=True)
class Rhythm:
    """What the timing and the images say of a sequence.

    Attributes
    ----------
    is_heart
        Whether it is taken for a beating heart.
    reason
        A clause that says why, such as "its images come round to the start once".
    beats
        The frames over the frames that a beat takes: exactly 1 for one whole beat, and 0 where
        no beat is seen.
    """

    is_heart: bool
    reason: str
    beats: float = 0.0


def judge_rhythm(cine: Cine, frame: int, outlined: Array) -> Rhythm:
    """Judge by the timing, and by the images round the (z, y, x) labels `outlined` on `frame`."""
    count, interval_ms = cine.shape[0], cine.frame_interval_ms
    if count < FEWEST_FRAMES:
        # Too few to come round. Data sets of hearts keep just end diastole and end systole.
        is_heart = not cine.is_colour and (interval_ms or 0) < BEAT_MS[1]
        return Rhythm(is_heart, f"it has {counted(count, 'frame')}, too few to show a beat")
    first = max(min(frame - MOST_FRAMES, count - 2 * MOST_FRAMES), 0)
    drawn = np.flatnonzero(outlined.any(axis=(1, 2)))
    slices = sorted({int(drawn[len(drawn) * quarter // 4]) for quarter in (1, 2, 3)})
    patches = _patches(cine, slice(first, first + 2 * MOST_FRAMES), slices, outlined)
    looks = _standardised(patches)
    distances = _distances(looks)
    if _only_noise_changes(distances, looks.shape[1]):
        return judge_timing(count, interval_ms) if interval_ms else Rhythm(False, "nothing moves")
    if _trimmed_range(looks @ looks[frame - first])[0] < SAME_SCENE:
        return Rhythm(False, "the scene round the outline does not stay the same")
    faintest, strongest = _trimmed_range(np.ptp(patches, axis=(1, 2, 3)))
    if strongest > STEADY_CONTRAST * faintest:
        return Rhythm(False, "its contrast comes and goes")
    looks = looks[_unspoiled(distances)]
    rhythm = judge_looks(looks, _without_shifts(looks, patches.shape), count, interval_ms)
    if rhythm.is_heart or cine.is_colour or FEWEST_FRAMES * (interval_ms or 0) > BEAT_MS[1]:
        return rhythm
    # Half a beat, or an irregular pulse, is told by its anatomy.
    if any(shows_ventricle(np.asarray(cine.data[frame, z]), outlined[z]) for z in slices):
        return Rhythm(True, "it shows a ventricle, but no whole, regular beat")
    return rhythm


def judge_looks(looks: Array, stilled: Array, count: int, interval_ms: float | None) -> Rhythm:
    """Judge `count` frames by (t, n) measures of a run of them, and the same without breathing."""
    once, period = _is_loop(_distances(looks)), _period(_distances(stilled))
    if period and not (once and count < SECOND_BEAT * period):
        beats = count / period
        found = Rhythm(True, f"it shows {beats:.1f} beats of {period} frames", beats)
    elif once:
        found, period = Rhythm(True, "its images come round to the start once", 1.0), count
    else:
        return Rhythm(False, "its images do not come round as a heartbeat's do")
    timing = judge_timing(period, interval_ms)
    return found if timing.is_heart else timing


def judge_timing(frames: int, interval_ms: float | None) -> Rhythm:
    """Whether one beat can take this many frames."""
    if not FEWEST_FRAMES <= frames <= MOST_FRAMES:
        return Rhythm(False, f"a heartbeat is not imaged in {counted(frames, 'frame')}")
    if interval_ms is not None and not BEAT_MS[0] <= frames * interval_ms <= BEAT_MS[1]:
        return Rhythm(False, f"a heartbeat does not last {frames * interval_ms / 1000:.3g} s")
    return Rhythm(True, "it lasts as long as a heartbeat", 1.0)


def _is_loop(distances: Array) -> bool:
    """Whether the frames go smoothly round one loop, on whichever of them it starts."""
    away, power = _less_noise(distances)[0], _spectrum(distances)
    # The upper half of the spectrum is noise, of which every harmonic has as much.
    noise = power[max(len(power) // 2, 2) :]
    power = np.maximum(power - noise.sum() / max(len(noise), 1), 0)
    if not (away.any() and power.any()):
        return False
    share = power[:2].sum() / power.sum()
    return bool(share >= SMOOTH and share - away[-1] / away.max() >= CLOSED)


def _period(distances: Array) -> int | None:
    """After how many frames they repeat, if they go round a loop and then set off again."""
    count = len(distances)
    lags = abs(np.subtract.outer(np.arange(count), np.arange(count))).ravel()
    apart = np.bincount(lags, _less_noise(distances).ravel()) / np.bincount(lags)
    farthest = np.maximum.accumulate(apart)
    has_come_back = np.logical_or.accumulate(apart < CAME_BACK * farthest)
    left = np.flatnonzero(has_come_back & (apart > LEFT_AGAIN * farthest))
    if not left.size:
        return None
    back = int(has_come_back.argmax())
    period = back + int(apart[back : left[0]].argmin())
    beats = (slice(end - period, end) for end in range(period, count + 1, period))
    loops = [_is_loop(distances[beat, beat]) for beat in beats]
    return period if 2 * sum(loops) >= len(loops) else None


def _patches(cine: Cine, frames: slice, slices: list[int], outlined: Array) -> Array:
    """(t, z, y, x): the grey levels round the outline on `slices`, reduced."""
    mask: Array = np.asarray(outlined[slices].any(axis=0))
    size = max(span.stop - span.start for span in box_round(mask))
    margin = int(MARGIN * size) + MARGIN_PX
    box = box_round(mask, margin)
    step = max(round(max(mask[box].shape) / SIDE), 1)
    stride = math.ceil(step / BLOCK)
    rows, columns = (slice(span.start, span.stop, stride) for span in box)
    pixels = np.stack([np.asarray(cine.data[frames, z, rows, columns]) for z in slices], axis=1)
    if pixels.dtype.kind == "f" or pixels.itemsize > 2:
        # Single precision must not lose a small change on a large level.
        pixels = np.where(np.isfinite(pixels).all(axis=0), pixels, 0).astype(float)
        pixels /= abs(pixels).max() or 1
        pixels = (pixels - pixels.min()) / (np.ptp(pixels) or 1)
    pixels = pixels.mean(axis=-1, dtype=np.float32) if cine.is_colour else pixels.astype(np.float32)
    # A sample of the levels will do, and is quicker.
    levels = np.sort(pixels.reshape(-1)[::7])
    spikes = int(SPIKES * len(levels))
    pixels = pixels.clip(levels[spikes], levels[-1 - spikes])
    down, across = (_block_means(length, round(step / stride)) for length in pixels.shape[2:])
    return np.asarray(down @ pixels @ across.T)


def _block_means(length: int, block: int) -> Array:
    """The matrix that takes the mean of each `block` of `length` values."""
    weights = np.arange(length) // block == np.arange(math.ceil(length / block))[:, None]
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


def _standardised(patches: Array) -> Array:
    """(t, n) of mean 0 and length 1, since the first frames of a gated cine are brighter."""
    return standardised(patches.reshape(len(patches), -1))


def _distances(looks: Array) -> Array:
    """(t, t), squared."""
    changes = looks - looks[0]
    products = changes @ changes.T
    return np.asarray(products.diagonal() + products.diagonal()[:, None] - 2 * products)


def _less_noise(distances: Array) -> Array:
    return np.asarray(np.maximum(distances - distances.diagonal(1).min(), 0))


def _spectrum(distances: Array) -> Array:
    """The power of each harmonic over time, from one cycle a sequence upward."""
    count = len(distances)
    waves = np.exp(np.outer(np.arange(1, count // 2 + 1), np.arange(count)) * (2j * np.pi / count))
    # From the distances, it needs no transform of each sample.
    return np.asarray(-((waves @ distances) * waves.conj()).real.sum(axis=1) / 2)


def _only_noise_changes(distances: Array, samples: int) -> bool:
    power = _spectrum(distances)
    chance = BY_CHANCE * power.mean() / math.sqrt(samples)
    return bool(power.max() - power.mean() <= chance + ROUNDING)


def _trimmed_range(values: Array) -> Array:
    """The least and the greatest, once those that may be of spoiled frames are left out."""
    spared = int(SPOILED_SHARE * len(values))
    return np.sort(values)[[spared, -1 - spared]]


def _unspoiled(distances: Array) -> Array:
    """For each frame, the nearest that is not far from all the others."""
    far, frames = np.sort(distances)[:, len(distances) // 2], np.arange(len(distances))
    kept = frames[far <= SPOILED * _trimmed_range(far)[1]]
    return np.asarray(kept[abs(frames[:, None] - kept).argmin(axis=1)])


def _without_shifts(looks: Array, shape: tuple[int, ...]) -> Array:
    """Each patch moved onto its slice's mean by one Lucas–Kanade step, which undoes breathing."""
    count, slices, rows, columns = shape
    if min(rows, columns) < 3:
        return looks
    patches = looks.reshape(shape)
    mean = patches.mean(axis=0)
    slopes = np.stack(np.gradient(mean, axis=(1, 2)), axis=1).reshape(slices, 2, -1)
    # The ridge is for a patch with no slope one way.
    fit = np.linalg.solve(slopes @ slopes.swapaxes(1, 2) + np.eye(2, dtype="f") * 1e-7, slopes)
    shifts = (fit @ (patches - mean).reshape(count, slices, -1, 1))[..., 0]
    if abs(shifts).max() < LEAST_SHIFT:
        return looks

    def resampling(length: int, shift: Array) -> Array:
        places = np.arange(1, length - 1, dtype=np.float32) - shift[..., None]
        offsets = places.clip(0, length - 1)[..., None] - np.arange(length, dtype=np.float32)
        # A Gaussian blurs as much at every shift, which linear interpolation does not.
        weights = np.exp(-np.minimum(offsets**2, 30))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    down, across = resampling(rows, shifts[..., 0]), resampling(columns, shifts[..., 1])
    return _standardised(down @ patches @ across.swapaxes(2, 3))
