"""Time within one slice: its acquisitions, the order of their images, and what is missing."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

import numpy as np

from cinetrack.cine import Array
from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.grid import HEARTBEAT_MS

Item = TypeVar("Item")

LONGEST_BEAT_MS = HEARTBEAT_MS[1]
#: Trigger times that vary less than this are one moment of the beat, as in perfusion.
_JITTER_MS = 150.0
#: How far an image's time may be from an even beat, as a share of the frame interval.
PHASE_TOLERANCE = 0.25


@dataclass(frozen=True)
class Acquisition:
    """The images of one slice from one breath-hold, in order of time."""

    images: list[Image]
    #: None if the files give no times that tell the images apart.
    times_ms: list[float] | None
    #: Images that claim the same moment, if their order could not be told.
    ambiguous: tuple[Image, ...] = ()

    @property
    def recency(self) -> tuple[float, ...]:
        """Sort key, the latest last: the clock, then the scanner's numbers."""
        first = self.images[0]
        clock = max(_clocks(self.images))
        return (clock, first.file.series_number, first.acquisition or 0, *first.order)

    @property
    def within_a_beat(self) -> bool:
        return not self.times_ms or self.times_ms[-1] - self.times_ms[0] <= LONGEST_BEAT_MS

    @property
    def phases(self) -> list[int] | None:
        """Each image's phase counted from the first, if the times lie on an even beat."""
        if not self.times_ms or not self.within_a_beat:
            return None
        gaps = np.diff(self.times_ms)
        steps = gaps / np.quantile(gaps, 0.5, method="lower")
        if (np.abs(steps - np.maximum(np.rint(steps), 1)) > PHASE_TOLERANCE).any():
            return None
        return [0, *np.cumsum(np.rint(steps)).astype(int).tolist()]

    @property
    def is_uneven(self) -> bool:
        """Whether some gaps in time are over twice others, and not for want of a phase."""
        gaps = np.diff(self.times_ms or [0, 1])
        return not self.phases and bool(gaps.max() > 2 * gaps.min())

    @property
    def interval_ms(self) -> float | None:
        """None if the times are too uneven to be a frame rate, as inversion times are."""
        if not self.times_ms or (self.within_a_beat and self.is_uneven):
            return None
        steps = self.phases[-1] if self.phases else len(self.times_ms) - 1
        return (self.times_ms[-1] - self.times_ms[0]) / steps


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def split(items: list[Item], breaks: Array) -> list[list[Item]]:
    """The runs of `items`; `breaks` tells for each pair of neighbours whether they part."""
    starts = np.flatnonzero(breaks) + 1
    return [items[start:stop] for start, stop in pairwise([0, *starts, len(items)])]


def acquisitions_of(images: list[Image]) -> list[Acquisition]:
    """Split the images of one series at one position into the times that it was acquired."""
    if _is_real_time(images):
        return [_by_clock(images)]
    if _advances(images):
        by_clock, by_number = _in_clock_order(images), sorted(images, key=lambda image: image.order)
        splits = [
            split(by_clock, np.diff(_clocks(by_clock)) > LONGEST_BEAT_MS),
            grouped(images, lambda image: image.file if image.file.frames > 1 else None),
            grouped(images, lambda image: image.acquisition),
            grouped(images, lambda image: image.temporal_position),
            split(by_number, np.diff(_triggers(by_number)) < 0),
        ]
        for parts in splits:
            if _are_repeats(parts):
                return [each for part in parts for each in acquisitions_of(part)]
    return [_in_order(images)]


def _in_order(images: list[Image]) -> Acquisition:
    """By the first that tells the images apart: trigger time, temporal position, clock, number."""
    triggers = [image.trigger_ms for image in images]
    if _distinct(triggers) and (_advances(images) or not _spans_beats(images)):
        images = sorted(images, key=lambda image: image.trigger_ms or 0)
        return Acquisition(images, _triggers(images))
    if _advances(images):
        images = sorted(images, key=lambda image: (image.trigger_ms or 0, image.order))
        twins = next(pair for pair in pairwise(images) if pair[0].trigger_ms == pair[1].trigger_ms)
        return Acquisition(images, None, twins)
    if _distinct([image.temporal_position for image in images]):
        images = sorted(images, key=lambda image: image.temporal_position or 0)
        return _by_clock(images) if images == _in_clock_order(images) else Acquisition(images, None)
    if _distinct([image.clock_ms for image in images]):
        return _by_clock(images)
    images = sorted(images, key=lambda image: image.order)
    alike = (pair for pair in pairwise(images) if pair[0].order == pair[1].order)
    return Acquisition(images, None, next(alike, ()))


def _by_clock(images: list[Image]) -> Acquisition:
    images = _in_clock_order(images)
    times = _clocks(images)
    timed = _distinct(times) and times[-1] - times[0] >= HEARTBEAT_MS[0]
    return Acquisition(images, times if timed else None)


def _in_clock_order(images: list[Image]) -> list[Image]:
    return sorted(images, key=lambda image: image.clock_ms or 0)


def _distinct(values: Sequence[float | None]) -> bool:
    return None not in values and len(set(values)) == len(values) > 1


def _clocks(images: list[Image]) -> list[float]:
    return [image.clock_ms or 0 for image in images]


def _triggers(images: list[Image]) -> list[float]:
    return [image.trigger_ms or 0 for image in images]


def _advances(images: list[Image]) -> bool:
    """Whether the trigger times move on from image to image, rather than jitter round one value."""
    timed = all(image.trigger_ms is not None for image in images)
    return timed and bool(np.ptp(_triggers(images)) > (_JITTER_MS if _spans_beats(images) else 0))


def _spans_beats(images: list[Image]) -> bool:
    """Whether each image has a moment of its own, over more than a beat."""
    clocks = _clocks(images)
    return _distinct(clocks) and max(clocks) - min(clocks) > LONGEST_BEAT_MS


def _is_real_time(images: list[Image]) -> bool:
    """A recording that runs on through several beats, its trigger time starting again in each."""
    if not _distinct([image.clock_ms for image in images]) or not _advances(images):
        return False
    ordered = _in_clock_order(images)
    gaps, steps = np.diff(_clocks(ordered)), np.diff(_triggers(ordered))
    in_step = np.abs(steps - gaps) < PHASE_TOLERANCE * gaps
    restarts, steady = steps < 0, gaps.max() < 2 * gaps.min()
    return bool(restarts.any() and steady and in_step[~restarts].all() and in_step.mean() > 0.5)


def _are_repeats(parts: list[list[Image]]) -> bool:
    """Whether each part runs through the same beat, rather than through its own share of it."""
    if len(parts) < 2 or min(map(len, parts)) < 2:
        return False
    # Files numbered out of order fall into runs too, but together they make one even beat.
    triggers = [_triggers(part) for part in parts]
    gaps = np.diff(np.sort(np.concatenate(triggers)))
    if gaps.max() < 1.5 * gaps.min() and parts[0][0].stated_phases != len(parts[0]):
        return False
    return min(map(max, triggers)) > max(map(min, triggers))
