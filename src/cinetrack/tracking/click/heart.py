"""Both ventricles through the stack, with their first and last slices and their doubt."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from cinetrack.anchors import AnchorPlane, Anchors
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
from cinetrack.labels import labels_in
from cinetrack.progress import Progress, ProgressCallback
from cinetrack.tracking.click.crops import Crop, ScaledCine
from cinetrack.tracking.click.locating import Location, fullest_and_emptiest, locate
from cinetrack.tracking.click.sections import Section, left_section, right_section

#: The scales at which the heart is sought: an adult's, a child's, and that of a narrow field.
_ZOOMS = 1.0, 1.7, 0.65
#: The least likeness of a heart. Full hearts of ACDC, York and Sunnybrook have 0.74 or more, but
#: for one lone basal slice with 0.59. The benchmark's other images have up to 0.61.
_CLEAR = 0.68
#: Less will do for a click, which may be given end systole alone, if this many slices show a ring.
_CLEAR_IF_CLICKED, _SEVERAL = 0.5, 3
#: The least on another frame of a heart that was found. At end systole 16 real hearts had 0.6 or
#: more, and frames of noise had up to 0.23.
_VISIBLE = 0.3
#: A slanted short axis is up to 1.5 times as long as wide; a ventricle beyond this is a long one.
_MOST_ELONGATED = 1.7
#: The right ventricle comes within this many of the network's pixels of the left one's wall.
_SEPTAL_GAP = 4
#: A plane's doubt is a half where this share of the chamber's volume is unsure on it.
_UNSURE_SHARE = {LEFT_VENTRICLE: 0.01, RIGHT_VENTRICLE: 0.04}


@dataclass(frozen=True, eq=False)
class Heart:
    """Each slice's sections on one frame. A chamber lies on the slices of its extent."""

    frame: int
    location: Location
    sections: dict[int, list[Section]]
    extents: dict[int, range]

    @property
    def crop(self) -> Crop:
        return self.location.crop

    @cached_property
    def likeness(self) -> float:
        """From 0 to 1: a clear ring, with a right ventricle beside it, on its better slices."""
        left, right = self.sections[LEFT_VENTRICLE], self.sections[RIGHT_VENTRICLE]
        slices = [z for z in self.extents[LEFT_VENTRICLE] if left[z].clarity]
        slices = sorted(slices, key=lambda z: left[z].clarity)[len(slices) // 2 :]
        if not slices or np.median([left[z].elongation for z in slices]) > _MOST_ELONGATED:
            return 0.0
        return float(np.median([left[z].clarity * (2 + right[z].presence) / 3 for z in slices]))

    def labels(self, z: int, chamber: int | None = None) -> Array:
        """Slice `z`, (y, x). A `chamber` that the user knows to be there is drawn if it can be."""
        labels = np.zeros(self.crop.stack.cine.shape[2:], np.uint8)
        for label in (RIGHT_VENTRICLE, LEFT_VENTRICLE):
            if z in self.extents[label] or label == chamber:
                section = self.sections[label][z]
                if label == LEFT_VENTRICLE:
                    labels[self.crop.mask(section.outer)] = MYOCARDIUM
                labels[self.crop.mask(section.cavity)] = label
        cavity = labels == LEFT_VENTRICLE
        # Readers close the wall round the cavity, also across the outflow tract.
        labels[ndimage.binary_dilation(cavity) & ~cavity] = MYOCARDIUM
        return labels

    def anchors(self, clicked: int | None = None, chamber: int | None = None) -> Anchors:
        """The outlines as automatic anchors. `chamber` is known to be on the `clicked` slice."""
        shape = self.crop.stack.cine.shape
        planes = {
            (self.frame, z): self._plane(z, self.labels(z, chamber if z == clicked else None))
            for z in range(shape[1])
        }
        return Anchors(shape, {place: plane for place, plane in planes.items() if plane.known})

    def anchors_of_each_frame(self, progress: ProgressCallback) -> Anchors:
        """Also on the other frames where it can be made out. What a frame lacks is absent there."""
        shape = self.crop.stack.cine.shape
        frames = (frame for frame in range(shape[0]) if frame != self.frame)
        others = (_heart_at(self.location, frame, self.frame, progress) for frame in frames)
        hearts, planes = [self, *(each for each in others if each.likeness >= _VISIBLE)], {}
        for z in range(shape[1]):
            pictures = [heart.labels(z) for heart in hearts]
            if known := labels_in(np.array(pictures)):
                for heart, labels in zip(hearts, pictures, strict=True):
                    planes[heart.frame, z] = heart._plane(z, labels, known)
        return Anchors(shape, planes)

    def _plane(self, z: int, labels: Array, known: frozenset[int] = frozenset()) -> AnchorPlane:
        drawn = labels_in(labels)
        doubts = {
            label: self._doubt(label, z) if label in drawn else round(float(own[z].presence), 3)
            for label, own in self.sections.items()
        }
        doubts[MYOCARDIUM], known = doubts[LEFT_VENTRICLE], known | drawn
        return AnchorPlane(labels, known, {label: doubts[label] for label in sorted(known)})

    def _doubt(self, label: int, z: int) -> float:
        sections, extent = self.sections[label], self.extents[label]
        unsure, presence = sections[z].unsure_area, sections[z].presence
        # Slices with no outline cannot be marked, so those beside them answer for them.
        for k in range(max(z - 2, 0), min(z + 3, len(sections))):
            is_beyond_this_end = k < z == extent.start or k > z == extent.stop - 1
            if k in extent and abs(k - z) == 1 and not sections[k].is_present:
                presence = min(presence, sections[k].presence)
            elif is_beyond_this_end:
                unsure += sections[k].presence * sections[k].area
        share = unsure / max(sum(sections[k].area for k in extent), 1)
        return round(max(share / (share + _UNSURE_SHARE[label]), 1 - presence), 3)


def find_heart(
    cine: Cine, frame: int | None, progress: ProgressCallback, click: Array | None = None
) -> Heart | None:
    """The heart in short axis, near any `click` (z, y, x), on `frame` or at end diastole."""
    stack, count = ScaledCine.of(cine), cine.shape[1]
    slices = [int(count * share) for share in (0.5, 0.3, 0.7)]
    slices = list(dict.fromkeys(slices if click is None else [round(click[0]), *slices]))
    stacks = [stack.scaled(zoom) for zoom in _ZOOMS]
    tried = []
    for each in stacks if click is None else (*stacks, replace(stack, polarity=-1)):
        progress(Progress(0, count, "Finding the heart"))
        if location := locate(each, slices, None if click is None else click[1:]):
            phases = fullest_and_emptiest(location)
            # Whichever frame is wanted, a heart is told best when it is full.
            heart = _heart_at(location, *phases, progress)
            tried.append((heart, location, phases))
            if heart.likeness > _CLEAR:
                break
    if not tried:
        return None
    heart, location, phases = max(tried, key=lambda each: each[0].likeness)
    is_vouched = click is not None and len(heart.extents[LEFT_VENTRICLE]) >= _SEVERAL
    if heart.likeness <= (_CLEAR_IF_CLICKED if is_vouched else _CLEAR):
        return None
    if frame is None or frame == heart.frame:
        return heart
    other = location.crop.most_unlike(int(frame), phases, location.slices[0])
    heart = _heart_at(location, int(frame), other, progress)
    if heart.likeness < _VISIBLE:
        raise CinetrackError(
            f"The heart was found on frame {phases[0]}, but cannot be made out on frame {frame}. "
            "Choose another frame, or draw the outline."
        )
    return heart


def _heart_at(location: Location, frame: int, other: int, progress: ProgressCallback) -> Heart:
    """`other` is a frame at the other end of the beat."""
    crop, count = location.crop, location.crop.stack.cine.shape[1]
    start = location.slices[0]
    left: dict[int, Section] = {}
    right: dict[int, Section] = {}
    for z in sorted(range(count), key=lambda z: abs(z - start)):
        progress(Progress(len(left), count, "Outlining"))
        chances = crop.both_ways(frame, other, z)
        # Each slice is sought where the last one lay, since the heart's axis may be slanted.
        between = [left[k] for k in range(start, z, 1 if z > start else -1) if left[k].is_present]
        near = between[-1].centre if between else crop.from_stack(location.centre)
        left[z] = left_section(chances, near)
        walls = np.any([each.outer > 0.5 for each in (*between, left[z])], axis=0)
        right[z] = right_section(chances, ndimage.maximum_filter(walls, 2 * _SEPTAL_GAP + 1))
    sections = {
        label: [own[z] for z in range(count)]
        for label, own in ((LEFT_VENTRICLE, left), (RIGHT_VENTRICLE, right))
    }
    return Heart(
        frame, location, sections, {label: _extent(own) for label, own in sections.items()}
    )


def _extent(sections: list[Section]) -> range:
    """The likeliest run of slices: a chamber has no gaps, and nothing lies beyond its ends."""
    presence = np.clip([each.presence for each in sections], 0.05, 0.9)
    totals = np.concatenate([[0], np.log(presence / (1 - presence)).cumsum()])
    # [start, stop] is the sum of the log odds of that run's slices.
    gains = np.triu(totals - totals[:, None])
    return range(*np.unravel_index(gains.argmax(), gains.shape))
