"""Ours: eq. 2 with a density of patches, from frames whose outline is known or was seen.

Each such *look* is laid on the new frame. Its pixels at and near p then vote on whether p is
inside, each by how like p's patch its own is. The looks' verdicts are averaged, so the anchor keeps
its say beside nearer frames that match better, and that is what stops the drift. The constants
were fitted on speech, cells and echo.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel, subroutine
from cinetrack.curves.sampling import HALF, ONE, ZERO, clip, f32, u64, warped

#: A look goes from outside to inside over about this distance.
SOFTNESS_PX = f32(0.5)
#: So its level set is needed only this far from the outline.
LOOK_BAND_PX = f32(2)
#: Voting blurs a look, which would wear thin parts away, so it is first sharpened by this much.
SHARPENING = f32(0.5)
#: Patches are compared by the square root of their levels plus this, so that dark detail counts.
BLACK = f32(0.03)
#: A look is brightened or dimmed to match the frame, by up to this factor.
MOST_GAIN = f32(1.4)
#: A patch that differs by this much has a sixteenth of a vote.
PATCH_NOISE = f32(0.04)
#: How far off a pixel may vote: on the frame before, which the flow has warped, and on a look that
#: is only shifted. A flow between distant frames did worse than this wider search.
WARPED_REACH_PX, SHIFTED_REACH_PX = 1, 2
#: The votes that a look casts for neither side, so that a patch unlike any of its own is let be.
ABSTAINING = f32(1e-7)
#: Either side has at least this much of a look's say.
LEAST_SAY = f32(1e-3)
#: No patch decides by more than these odds.
MOST_ODDS = f32(55)
#: Beyond this many looks, every second one is forgotten.
MOST_LOOKS = 64
#: A *glance* is the grey levels at this many places either way from the object's centre.
GLANCE_PLACES, GLANCE_RADII = 12, 1.5
#: Room round the image for the farthest vote's patch.
_PAD = SHIFTED_REACH_PX + 1
#: A look votes only if it is this much more like the frame than the frame is like itself, shifted
#: by a vote's reach. Otherwise its patches cannot tell where the outline is.
ALIKE = f32(0.8)
#: A look counts half when it differs from the frame this many times as much as the last one does.
STALE = 8.0


class Look(NamedTuple):
    """The object on one frame."""

    #: (channels + 1, y, x): the image's `_roots`, and the share of each pixel that is inside.
    planes: Array
    grey: Array
    centre: tuple[int, int]
    #: How well the image bore out the outline, up to 1. A poor outline is soon outvoted.
    support: np.float32

    @classmethod
    def of(cls, image: Array, grey: Array, level_set: Array, support: float) -> Self:
        planes = _planes(image, np.tanh(level_set / SOFTNESS_PX))
        return cls(planes, grey, _centre(level_set), f32(support))


class Memory:
    """The anchor's look, and those of the frames since on which the object was seen."""

    def __init__(self, anchor: Look) -> None:
        radius = math.sqrt(max(anchor.planes[-1].sum(), 0) / math.pi)
        self._stride = max(round(GLANCE_RADII * radius / GLANCE_PLACES), 1)
        self.anchor, self._looks = anchor, list[Look]()
        self._glances = np.empty((MOST_LOOKS, (2 * GLANCE_PLACES + 1) ** 2), f32)

    def add(self, look: Look) -> None:
        if len(self._looks) == MOST_LOOKS:
            self._looks, self._glances[: MOST_LOOKS // 2] = self._looks[1::2], self._glances[1::2]
        if look is not self.anchor:
            _glance(look.grey, *look.centre, self._stride, self._glances[len(self._looks)])
            self._looks.append(look)

    def log_odds(
        self, last: Look, flow: Array, image: Array, grey: Array, carried: Array, count: int
    ) -> tuple[Array, bool]:
        """ln(p1/p2) on `image`, by the `last` look, the anchor's, and the `count` most like it.

        `flow` leads from the last look, and has `carried` its level set. Also returns whether any
        remembered look was alike enough to vote.
        """
        (y, x), stride, padded = _centre(carried), self._stride, _padded_roots(image)
        votes = np.zeros((2, *padded.shape[1:]), f32)
        _vote(padded, warped(last.planes, flow, -ONE), 0, 0, WARPED_REACH_PX, last.support, votes)
        unlike = _unlikeness(self._glances[: len(self._looks)], grey, y, x, stride)
        recalled = [self._looks[index] for index in unlike.argsort()[:count].tolist()]
        familiar, usual = False, _difference(last.grey, grey, 0, 0, stride)
        limit = ALIKE * _self_difference(grey, stride)
        for look in (self.anchor, *recalled):
            guess = look.centre[0] - y, look.centre[1] - x
            top, left, difference = _best_shift(look.grey, grey, *guess, stride)
            if difference < limit:
                weight = look.support / f32(1 + (difference / (STALE * usual)) ** 2)
                _vote(padded, look.planes, top, left, SHIFTED_REACH_PX, weight, votes)
                familiar = True
        return np.log(_odds(votes)), familiar


@subroutine
def _roots(image: Array, result: Array) -> None:
    levels, out = image.reshape(-1), result.reshape(-1)
    for i in range(len(levels)):
        out[i] = math.sqrt(max(levels[i] + BLACK, ZERO))


@kernel
def _padded_roots(image: Array) -> Array:
    padded = _cut(image, -_PAD, -_PAD, image.shape[1] + 2 * _PAD, image.shape[2] + 2 * _PAD)
    roots = np.empty(padded.shape, f32)
    _roots(padded, roots)
    return roots


@kernel
def _planes(image: Array, side: Array) -> Array:
    """A look's planes, from the `side` of each pixel: from -1 outside to 1 inside."""
    planes = np.empty((len(image) + 1, image.shape[1], image.shape[2]), f32)
    _roots(image, planes)
    own, around, share = side.reshape(-1), pooled(side).reshape(-1), planes[-1].reshape(-1)
    for i in range(len(share)):
        share[i] = HALF + HALF * (own[i] + SHARPENING * (own[i] - around[i]))
    return planes


@kernel
def _odds(votes: Array) -> Array:
    """p1/p2 on the image, from the padded `votes` for inside and outside."""
    odds, pad = np.empty((votes.shape[1] - 2 * _PAD, votes.shape[2] - 2 * _PAD), f32), u64(_PAD)
    for y in range(u64(odds.shape[0])):
        for x in range(u64(odds.shape[1])):
            inside, outside = votes[0, y + pad, x + pad], votes[1, y + pad, x + pad]
            odds[y, x] = clip(
                max(inside, LEAST_SAY) / max(outside, LEAST_SAY), ONE / MOST_ODDS, MOST_ODDS
            )
    return odds


@kernel
def _glance(grey: Array, y: int, x: int, stride: int, out: Array) -> None:
    """Write the glance round (y, x) to `out`."""
    i = u64(0)
    for down in range(-GLANCE_PLACES, GLANCE_PLACES + 1):
        row = u64(min(max(y + stride * down, 0), grey.shape[0] - 1))
        for across in range(-GLANCE_PLACES, GLANCE_PLACES + 1):
            out[i] = grey[row, u64(min(max(x + stride * across, 0), grey.shape[1] - 1))]
            i += u64(1)


@kernel
def _unlikeness(glances: Array, grey: Array, y: int, x: int, stride: int) -> Array:
    """The squared distance of each of `glances` from the one round (y, x)."""
    own, squares = np.empty(glances.shape[1], f32), np.empty(len(glances), f32)
    _glance(grey, y, x, stride, own)
    for look in range(len(glances)):
        total = ZERO
        for i in range(len(own)):
            total += (glances[look, i] - own[i]) * (glances[look, i] - own[i])
        squares[look] = total
    return squares


def _self_difference(grey: Array, stride: int) -> float:
    """The `_difference` of `grey` from itself, a vote's reach away."""
    down = _difference(grey, grey, SHIFTED_REACH_PX, 0, stride)
    return float(down + _difference(grey, grey, 0, SHIFTED_REACH_PX, stride)) / 2


@kernel
def _best_shift(
    source: Array, grey: Array, top: int, left: int, stride: int
) -> tuple[int, int, np.float32]:
    """Downhill from (top, left), the shift s by which `source` at p + s is most like `grey` at p.

    Also the `_difference` that it leaves.
    """
    least, moved = _difference(source, grey, top, left, stride), True
    while moved:
        from_top, from_left, moved = top, left, False
        for dy, dx in ((-1, 0), (1, 0), (0, -1), (0, 1)):
            difference = _difference(source, grey, from_top + dy, from_left + dx, stride)
            if difference < least:
                least, top, left, moved = difference, from_top + dy, from_left + dx, True
    return top, left, least


@kernel
def _difference(source: Array, grey: Array, down: int, across: int, stride: int) -> np.float32:
    """The mean square of `source` at p + (down, across) less `grey` at p, on some rows."""
    first = max(-across, 0)
    width = max(min(grey.shape[1], source.shape[1] - across) - first, 0)
    # With nothing in common, they differ by the whole scale.
    total = count = f32(1e-6)
    for y in range(max(-down, 0), min(len(grey), len(source) - down), stride):
        for x in range(u64(width)):
            gap = grey[u64(y), u64(first) + x] - source[u64(y + down), u64(first + across) + x]
            total += gap * gap
        count += f32(width)
    return total / count


@kernel
def _vote(
    padded: Array, planes: Array, top: int, left: int, reach: int, weight: np.float32, votes: Array
) -> None:
    """Add the verdict of a look's `planes`, shifted by (top, left), to `votes` for in and out."""
    channels, rows, columns = padded.shape
    source = _cut(planes, top - _PAD, left - _PAD, rows, columns).reshape(-1)
    # Each row runs on into the next, so that every loop is a long one. The padding takes the harm.
    size, row, one, image = rows * columns, u64(columns), u64(1), padded.reshape(-1)
    first = reach * (columns + 1)
    count = u64(size - 2 * first)
    squares, sums = np.empty(count, f32), np.zeros(count, f32)
    inside, cast = np.zeros(count, f32), np.zeros(count, f32)
    _match_gain(image, source, size)
    noise = f32(9 * channels) * PATCH_NOISE * PATCH_NOISE
    for dy in range(-reach, reach + 1):
        for dx in range(-reach, reach + 1):
            if dy * dy + dx * dx > reach * (reach + 1):
                continue
            start = first + dy * columns + dx
            for channel in range(channels):
                a, b = image[channel * size + first :], source[channel * size + start :]
                for i in range(count):
                    squares[i] = (a[i] - b[i]) * (a[i] - b[i]) + (squares[i] if channel else 0)
            for i in range(one, count - one):
                sums[i] = squares[i - one] + squares[i] + squares[i + one]
            share = source[channels * size + start :]
            for i in range(row, count - row):
                likeness = noise / (noise + sums[i - row] + sums[i] + sums[i + row])
                vote = (likeness * likeness) * (likeness * likeness)
                inside[i] += vote * share[i]
                cast[i] += vote
    all_inside, all_outside = votes[0].reshape(-1)[first:], votes[1].reshape(-1)[first:]
    for i in range(count):
        scale = weight / (cast[i] + ABSTAINING)
        all_inside[i] += scale * inside[i]
        all_outside[i] += scale * (cast[i] - inside[i])


@subroutine
def _match_gain(image: Array, source: Array, size: int) -> None:
    """Scale the channels of `source` to be as bright inside as `image`. Both are flattened."""
    share, wanted, found = source[len(image) :], f32(1e-6), f32(1e-6)
    for start in range(0, len(image), size):
        a, b = image[start:], source[start:]
        for i in range(size):
            wanted, found = wanted + a[i] * share[i], found + b[i] * share[i]
    gain = clip(wanted / found, ONE / MOST_GAIN, MOST_GAIN)
    for i in range(len(image)):
        source[i] *= gain


@kernel
def pooled(values: Array) -> Array:
    """The mean of `values` (y, x) over the 3×3 pixels round each."""
    rows, columns = values.shape
    padded = _cut(values.reshape(1, rows, columns), -1, -1, rows + 2, columns + 2).reshape(-1)
    row, one = u64(columns + 2), u64(1)
    sums, result = np.empty(rows * (columns + 2), f32), np.empty((rows, columns), f32)
    for i in range(u64(len(sums))):
        sums[i] = padded[i] + padded[i + row] + padded[i + row + row]
    for y in range(u64(rows)):
        for x in range(u64(columns)):
            at = y * row + x
            result[y, x] = (sums[at] + sums[at + one] + sums[at + one + one]) * f32(1 / 9)
    return result


@subroutine
def _cut(planes: Array, top: int, left: int, rows: int, columns: int) -> Array:
    """A part of `planes` from (top, left); past their border, the last pixel goes on."""
    count, height, width = planes.shape
    result = np.empty((count, rows, columns), f32)
    first, end = min(max(-left, 0), columns), min(max(width - left, 0), columns)
    for k in range(u64(count)):
        for y in range(rows):
            row = u64(min(max(top + y, 0), height - 1))
            for x in range(u64(first)):
                result[k, y, x] = planes[k, row, 0]
            for x in range(u64(end - first)):
                result[k, y, u64(first) + x] = planes[k, row, u64(first + left) + x]
            for x in range(u64(end), u64(columns)):
                result[k, y, x] = planes[k, row, u64(width - 1)]
    return result


@kernel
def _centre(level_set: Array) -> tuple[int, int]:
    """The pixel at the centre of the inside."""
    count = down = across = 0.0
    for y in range(u64(level_set.shape[0])):
        width = places = ZERO
        for x in range(u64(level_set.shape[1])):
            inside = f32(level_set[y, x] > 0)
            width, places = width + inside, places + inside * f32(np.int32(x))
        count, down, across = count + float(width), down + float(width) * y, across + float(places)
    return round(down / max(count, 1)), round(across / max(count, 1))
