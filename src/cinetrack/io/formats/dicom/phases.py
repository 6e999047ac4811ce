"""Time within one slice: its acquisitions, the order of their images, and what is missing."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from statistics import median_low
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
#: Content times less even than this tell when the files were written, not when the images were.
_CONTENT_TOLERANCE = 0.05
#: The phases of one beat span less than this many of the beats that the header states.
_MOST_BEATS = 1.5
#: Images with a file each are never this close in time: their times count phases, or seconds.
_TOO_BRIEF_MS = 1.0
_BY_NAME = "names"
_DAY_MS = 24 * 3600 * 1000
#: Times of one date with a gap of this share of the day lie either side of a midnight.
_OVERNIGHT = 0.8


@dataclass(frozen=True)
class Acquisition:
    """The images of one slice from one breath-hold, in order of time."""

    images: list[Image]
    #: None if the files give no times that tell the images apart.
    times_ms: list[float] | None
    #: Each set of images that claim the same moment.
    ambiguous: tuple[list[Image], ...] = ()
    #: Where there are no times: what gave the order, and the numbers that it passed over.
    order: str = "numbers"
    skipped: tuple[int, ...] = ()

    @cached_property
    def recency(self) -> tuple[float, ...]:
        """Sort key, the latest last: the clock, then the scanner's numbers."""
        first = self.images[0]
        clock = max(_clocks(self.images))
        return (clock, first.file.series_number, first.acquisition or 0, *first.order)

    @property
    def within_a_beat(self) -> bool:
        return not self.times_ms or self.times_ms[-1] - self.times_ms[0] <= LONGEST_BEAT_MS

    @cached_property
    def phases(self) -> list[int] | None:
        """Each image's phase counted from the first, if the times lie on one even beat."""
        if not self.times_ms or not self.within_a_beat:
            return None
        phases = phases_at(self.times_ms, median_low(np.diff(self.times_ms)))
        if phases is None or phases[-1] < len(phases):
            return phases
        # Inversion times may lie on a grid by chance. Holes must fit the beat that is stated.
        first, found = self.images[0], len(phases)
        stated = first.stated_phases or 0
        most = stated if stated >= found else 2 * found
        beats = (self.times_ms[-1] - self.times_ms[0]) / (first.beat_ms or np.inf)
        return phases if phases[-1] < most and beats < _MOST_BEATS else None

    @property
    def is_whole(self) -> bool:
        """Whether its own images show no fault."""
        has_holes = self.phases is not None and self.phases[-1] >= len(self.phases)
        return not (self.ambiguous or has_holes or (self.skipped and self.order == _BY_NAME))

    @property
    def is_uneven(self) -> bool:
        """Whether some gaps in time are over twice others, and not for want of a phase."""
        gaps = np.diff(self.times_ms or [0, 1])
        return not self.phases and bool(gaps.max() > 2 * gaps.min())

    @property
    def interval_ms(self) -> float | None:
        """None if the times are too uneven to be a frame rate, as inversion times are."""
        if not self.times_ms:
            return None
        if self.is_uneven and (self.within_a_beat or not _is_steady(self.times_ms)):
            return None
        steps = self.phases[-1] if self.phases else len(self.times_ms) - 1
        return (self.times_ms[-1] - self.times_ms[0]) / steps

    @property
    def duration_ms(self) -> float:
        """The beat that it covers; 0 if it is not one beat."""
        if not self.phases or not self.interval_ms:
            return 0
        stated = self.images[0].stated_phases or 0
        return self.interval_ms * max(self.phases[-1] + 1, stated)


def phases_at(
    times_ms: Sequence[float], interval_ms: float, tolerance: float = PHASE_TOLERANCE
) -> list[int] | None:
    """How many intervals each of these rising times is after the first; None if they fit none."""
    steps = np.diff(times_ms) / interval_ms
    if (np.abs(steps - np.maximum(np.rint(steps), 1)) > tolerance).any():
        return None
    return [0, *np.cumsum(np.rint(steps)).astype(int).tolist()]


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def clustered(items: Iterable[Item], alike: Callable[[Item, Item], bool]) -> list[list[Item]]:
    """Each item joins the first group whose first member it is like."""
    groups: list[list[Item]] = []
    for item in items:
        if group := next((group for group in groups if alike(group[0], item)), None):
            group.append(item)
        else:
            groups.append([item])
    return groups


def split(items: list[Item], breaks: Array) -> list[list[Item]]:
    """The runs of `items`; `breaks` tells for each pair of neighbours whether they part."""
    starts = np.flatnonzero(breaks) + 1
    return [items[start:stop] for start, stop in pairwise([0, *starts, len(items)])]


def carry_past_midnight(images: list[Image]) -> None:
    """Move the times after a midnight to the next day, where the date is missing or stays put."""
    for clock in "clock_ms", "content_ms":
        timed = [(ms, image) for image in images if (ms := getattr(image, clock)) is not None]
        for day in grouped(sorted(timed, key=lambda pair: pair[0]), lambda it: it[0] // _DAY_MS):
            *early, _ = split(day, np.diff([ms for ms, _ in day]) > _OVERNIGHT * _DAY_MS)
            for ms, image in chain(*early):
                setattr(image, clock, ms + _DAY_MS)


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


def tell_time(images: list[Image]) -> bool:
    """Whether the images of one place are the moments of a recording, by their times alone."""
    clocks = [image.clock_ms for image in images], [image.content_ms for image in images]
    ticking = (_distinct(times) and _is_steady(sorted(filter(None, times))) for times in clocks)
    positions = {image.temporal_position for image in images} - {None}
    return _advances(images) or len(positions) > 1 or any(ticking)


def _in_order(images: list[Image]) -> Acquisition:
    """By the first that tells the images apart: trigger time, temporal position, clock."""
    triggers = [image.trigger_ms for image in images]
    if _distinct(triggers) and (_advances(images) or not _spans_beats(images)):
        images = sorted(images, key=lambda image: image.trigger_ms or 0)
        times = _triggers(images)
        if images[0].file.frames == 1 and median_low(np.diff(times)) <= _TOO_BRIEF_MS:
            return Acquisition(images, None, order="triggers, which are too close to be ms")
        return Acquisition(images, times)
    if _advances(images):
        images = sorted(images, key=lambda image: (image.trigger_ms or 0, image.order))
        return Acquisition(images, None, _twins(images, lambda image: image.trigger_ms))
    if _distinct([image.temporal_position for image in images]):
        images = sorted(images, key=lambda image: image.temporal_position or 0)
        return _by_clock(images) if images == _in_clock_order(images) else Acquisition(images, None)
    if _distinct([image.clock_ms for image in images]):
        return _by_clock(images)
    return _in_last_resort(images)


def _in_last_resort(images: list[Image]) -> Acquisition:
    """By content time if it is even; or else by number, any content time, or the files' names."""
    images = sorted(images, key=lambda image: image.order)
    twins = _twins(images, lambda image: image.order)
    if _distinct([image.content_ms for image in images]):
        by_content = sorted(images, key=lambda image: image.content_ms or 0)
        times = [image.content_ms or 0 for image in by_content]
        is_even = times[2:] and phases_at(times, median_low(np.diff(times)), _CONTENT_TOLERANCE)
        if is_even and times[-1] - times[0] >= HEARTBEAT_MS[0]:
            return Acquisition(by_content, times)
        if twins:
            return Acquisition(by_content, None, order="content times")
    if not twins:
        return Acquisition(images, None, skipped=_skipped([image.order[0] for image in images]))
    # Scanners number their images. Pictures that a script has saved may have only their names.
    if not images[0].plane.is_placed and (named := _numbers_in_names(images)):
        numbers = sorted(named)
        return Acquisition([named[at] for at in numbers], None, (), _BY_NAME, _skipped(numbers))
    return Acquisition(images, None, twins)


def _twins(images: list[Image], moment: Callable[[Image], Hashable]) -> tuple[list[Image], ...]:
    return tuple(same for same in grouped(images, moment) if same[1:])


def _numbers_in_names(images: list[Image]) -> dict[int, Image]:
    """The images by number, if their names differ in one number that counts them."""
    parts = [re.split(r"(\d+)", image.file.name) for image in images]
    if len(set(map(len, parts))) > 1:
        return {}
    differing = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    if len(differing) != 1 or not differing[0][0].isdecimal():
        return {}
    named = dict(zip(map(int, differing[0]), images, strict=True))
    return named if len(named) == len(images) and _is_steady(sorted(named)) else {}


def _skipped(numbers: Sequence[float]) -> tuple[int, ...]:
    """What is missing from rising numbers that mostly go up by one step."""
    if not _distinct(numbers) or not _is_steady(numbers):
        return ()
    step = min(np.diff(numbers))
    places = phases_at(numbers, step, 0)
    if places is None or places[-1] > 2 * len(places):
        return ()
    return tuple(int(numbers[0] + at * step) for at in sorted(set(range(places[-1])) - set(places)))


def _is_steady(values: Sequence[float]) -> bool:
    """Whether most of the gaps between rising values are near the usual gap."""
    gaps = np.diff(values)
    return bool(np.mean(np.abs(gaps / median_low(gaps) - 1) < 1 / 3) >= 2 / 3)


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
