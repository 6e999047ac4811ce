"""What was changed, left out or looks odd in a stack that opens, which the user is told."""

from collections.abc import Iterator

import numpy as np

from cinetrack.io.formats.dicom.holes import MOST_NAMED, missing_phases
from cinetrack.io.formats.dicom.phases import Acquisition, grouped
from cinetrack.io.formats.dicom.planes import Plane
from cinetrack.io.formats.dicom.stacks import STEP_TOLERANCE, Stack, depths_of, regular_slices
from cinetrack.notes import Note
from cinetrack.wording import first_few, listed

_NOTICED_SHIFT_PX = 0.25
#: A view that is tilted more than this against a stack was not meant as one of its slices.
_OTHER_VIEW_DEGREES = 20


def notes_of(stack: Stack, others: list[Stack], is_folder: bool) -> Iterator[Note]:
    """`others` are the same patient's cines; `is_folder`, whether the user opened all there is."""
    for z, each in enumerate(stack.slices):
        if (times := len(each.acquisitions)) > 1 and not stack.remark:
            series = each.first.file.series_number
            text = f"Slice {z} was acquired {times} times; the latest is used (series {series})."
            yield Note(text, "repeated-slice", slices=[z])
    yield from _notes_on_time(stack.slices[0].kept, is_folder)
    yield from _notes_on_pixels(stack)
    if not stack.first.is_located and len(stack.slices) > 1:
        yield Note(
            f"The files do not say where they lie, so their {len(stack.slices)} runs through the "
            "beat are taken for slices, in the order of their numbers and with no step.",
            "no-positions",
        )
    if stack.first.plane.is_placed and len(stack.slices) > 1:
        yield from _notes_on_grids(stack)
        yield from _notes_on_positions(stack)
        yield from _notes_on_neighbours(stack, others)


def _notes_on_time(kept: Acquisition, is_folder: bool) -> Iterator[Note]:
    frames, stated = len(kept.images), int(kept.images[0].stated_phases or 0)
    if frames == 1 < stated:
        advice = "The others are not here." if is_folder else "Open its folder to get them all."
        yield Note(f"This is one phase of a cine of {stated}. {advice}", "missing-phases")
    elif frames < stated and kept.times_ms and kept.within_a_beat:
        lacking = missing_phases(kept, stated)[1] or f"{stated - frames} of them"
        text = f"The files speak of {stated} phases, so the cine lacks {lacking}."
        yield Note(text, "missing-phases")
    if kept.times_ms and not kept.interval_ms:
        text = "The frames are unevenly spaced in time, so there is no frame interval."
        yield Note(text, "uneven-times")
    if kept.times_ms and not kept.within_a_beat:
        seconds = (kept.times_ms[-1] - kept.times_ms[0]) / 1000
        text = f"The frames span {seconds:.1f} s, so they are not one heartbeat."
        yield Note(text, "several-beats")
    if frames > 1 and not kept.times_ms:
        text = f"The files give no times, so the frames are in the order of their {kept.order}."
        yield Note(text, "no-times")
    if skipped := first_few([*map(str, kept.skipped)], MOST_NAMED):
        yield Note(f"No image is numbered {skipped}: frames may be missing.", "missing-phases")


def _notes_on_pixels(stack: Stack) -> Iterator[Note]:
    first = stack.first
    if first.square_matrix != first.plane.matrix:
        stored, shown = ("{} × {}".format(*it) for it in (first.plane.matrix, first.square_matrix))
        text = f"The pixels are not square, so {stored} is stretched to {shown} by their aspect."
        yield Note(text, "oblong-pixels")
    if first.file.calibration_fault and not first.plane.spacing:
        text = f"The ultrasound calibration {first.file.calibration_fault}. It is not used."
        yield Note(text, "no-calibration")


def _notes_on_grids(stack: Stack) -> Iterator[Note]:
    usual = stack.first.plane
    differences = [_difference(each.first.plane, usual) for each in stack.slices]
    if odd := [z for z, difference in enumerate(differences) if difference]:
        alike = grouped(odd, differences.__getitem__)
        which = "; ".join(f"{listed('slice', same)}, with {differences[same[0]]}" for same in alike)
        yield Note(
            f"Resampled onto the grid of the other slices: {which}. DICOM SEG goes back onto the "
            "images as they were.",
            "resampled-slices",
            slices=odd,
        )
    names = grouped((each.first.file for each in stack.slices), lambda file: file.protocol_stem)
    if names[1:]:
        named = first_few([repr(same[0].description) for same in names])
        yield Note(f"The slices come from series of different names: {named}.", "mixed-series")


def _difference(plane: Plane, usual: Plane) -> str:
    """Words for how a slice's grid differs from the `usual` one; none if it does not."""
    if plane.has_grid_of(usual):
        return ""
    assert plane.spacing
    found = []
    if plane.matrix != usual.matrix:
        found.append("a matrix of {} × {}".format(*plane.matrix))
    if not usual._replace(spacing=plane.spacing).has_grid_of(usual):
        found.append("a pixel spacing of {:.4g} × {:.4g} mm".format(*plane.spacing))
    if not usual._replace(orientation=plane.orientation).has_grid_of(usual):
        tilt = round(plane.tilt_degrees(usual), 1)
        found.append(f"a tilt of {tilt}°" if tilt else "a turn or a flip")
    return ", ".join(found)


def _notes_on_positions(stack: Stack) -> Iterator[Note]:
    assert stack.lattice
    first, (start, step, places) = stack.first, stack.lattice
    images = [each.first for each in stack.slices]
    regular = np.array(regular_slices(images))
    offsets = np.array([images[z].plane.position for z in regular]) - first.plane.position
    shifts = np.linalg.norm(np.cross(offsets, first.plane.normal), axis=1)
    shifted = shifts > _NOTICED_SHIFT_PX * min(first.plane.spacing or (1,))
    if shifted.any():
        yield Note(
            f"The slices are shifted in plane by up to {shifts.max():.1f} mm. Volumes are right, "
            "but NIfTI and NRRD files will stack them straight; DICOM SEG keeps each position.",
            "shifted-slices",
            slices=regular[shifted],
        )
    slips = np.abs(depths_of(images, first) - start - places * step)
    for z in np.flatnonzero(slips > STEP_TOLERANCE * step).tolist():
        text = f"Slice {z} lies {slips[z]:.1f} mm from its place in the stack, and is put there."
        yield Note(text, "slipped-slice", slices=[z])
    if first.stated_step and step > 2 * (1 - STEP_TOLERANCE) * first.stated_step:
        yield Note(
            f"The slices are {step:.2f} mm apart, but the files speak of "
            f"{first.stated_step:.2f} mm: slices between them may be missing.",
            "missing-slices",
        )


def _notes_on_neighbours(stack: Stack, others: list[Stack]) -> Iterator[Note]:
    """A cine that lies where the stack would go on may have been meant as its end."""
    assert stack.lattice
    for other, tilt in _cines_at([-1, stack.lattice.places[-1] + 1], stack, others):
        text = f"Another cine ({other.description}) lies just beyond this stack's end{tilt}."
        yield Note(f"{text} It is not part of it.", "cine-beyond")


def in_the_gaps(stack: Stack, others: list[Stack]) -> Iterator[str]:
    """A clause for each cine that lies where a slice is missing, so that nobody hunts for files."""
    if stack.lattice and stack.first.plane.is_placed:
        gaps = sorted(set(range(int(stack.lattice.places[-1]))) - set(stack.lattice.places))
        for other, tilt in _cines_at(gaps, stack, others):
            yield f"another cine ({other.description}) lies in a gap{tilt}, but does not fit"


def _cines_at(places: list[int], stack: Stack, others: list[Stack]) -> Iterator[tuple[Stack, str]]:
    """Those of `others` that have a slice at one of these `places`, and words for their tilt."""
    assert stack.lattice
    first, (start, step, own) = stack.first, stack.lattice
    for other in others:
        if other is stack or other.remark or not other.first.plane.is_placed:
            continue
        tilt = other.first.plane.tilt_degrees(first.plane)
        theirs = np.rint((depths_of([each.first for each in other.slices], first) - start) / step)
        alike = (other.shape[0], other.first.component) == (stack.shape[0], first.component)
        # Another kind of image that also covers the stack is a scan of its own.
        may_belong = alike or (other.shape[0] > 1 and not np.isin(theirs, own).any())
        if may_belong and tilt < _OTHER_VIEW_DEGREES and np.isin(theirs, places).any():
            yield other, f", tilted by {tilt:.0f}°" if round(tilt) else ""
