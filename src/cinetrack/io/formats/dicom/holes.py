"""What is wrong with a stack, which stops it opening, and what is odd, which the user is told.

Slices and phases are counted from 0, as in the viewer.
"""

from collections.abc import Iterator

import numpy as np

from cinetrack.cine import Array
from cinetrack.io.formats.dicom.phases import PHASE_TOLERANCE, Acquisition
from cinetrack.io.formats.dicom.stacks import STEP_TOLERANCE, Stack, normal_of
from cinetrack.notes import Note
from cinetrack.wording import counted, first_few

_NOTICED_SHIFT_PX = 0.25
#: A damaged header may claim billions of phases.
_MOST_PHASES = 10_000


def faults_of(stack: Stack) -> list[str]:
    """Clauses that name each hole."""
    faults = [] if stack.is_even else list(_gaps(stack))
    on_a_beat = sum(each.kept.phases is not None for each in stack.slices) > len(stack.slices) / 2
    for z, each in enumerate(stack.slices):
        if fault := slice_fault(each.kept) or _count_fault(each.kept, stack):
            faults.append(f"slice {z} {fault}")
        elif on_a_beat and each.kept.is_uneven:
            faults.append(f"slice {z} has uneven trigger times, unlike the others")
    return faults


def slice_fault(acquisition: Acquisition) -> str | None:
    """What a slice's own images show to be wrong with it."""
    if acquisition.ambiguous:
        files = " and ".join(image.file.name for image in acquisition.ambiguous)
        return f"has two images that nothing puts in order ({files})"
    phases = acquisition.phases
    return _lacks(acquisition, 0, 0) if phases and phases[-1] >= len(phases) else None


def _count_fault(acquisition: Acquisition, stack: Stack) -> str | None:
    found, frames = len(acquisition.images), stack.shape[0]
    if found == frames:
        return None
    stated = acquisition.images[0].stated_phases
    if found > frames or stated == found or not acquisition.phases:
        return f"has {counted(found, 'phase')} where the others have {frames}"
    whole = next(each.kept for each in stack.slices if len(each.kept.images) == frames)
    return _lacks(acquisition, frames, whole.times_ms[0] if whole.times_ms else 0)


def _lacks(acquisition: Acquisition, frames: int, start_ms: float) -> str:
    """Name the missing phases of a slice that should have `frames`, the first at `start_ms`."""
    assert acquisition.times_ms and acquisition.phases and acquisition.interval_ms
    first_ms, interval_ms = acquisition.times_ms[0], acquisition.interval_ms
    frames = frames or int(acquisition.images[0].stated_phases or 0)
    spare = max(frames - 1 - acquisition.phases[-1], 0)
    late_by = int(np.clip((first_ms - start_ms) / interval_ms + PHASE_TOLERANCE, 0, spare))
    present = {phase + late_by for phase in acquisition.phases}
    missing = [
        f"{phase} (about {first_ms + (phase - late_by) * interval_ms:.0f} ms)"
        for phase in range(min(max(frames, max(present) + 1), _MOST_PHASES))
        if phase not in present
    ]
    return f"lacks phase{'s' if missing[1:] else ''} {first_few(missing)}"


def _gaps(stack: Stack) -> Iterator[str]:
    step = stack.steps.min()
    for z, gap in enumerate(stack.steps):
        if gap > step * (1 + STEP_TOLERANCE):
            missing = round(gap / step) - 1
            on_step = abs(gap / step - missing - 1) <= 2 * STEP_TOLERANCE and missing
            what = f"{counted(missing, 'slice')} missing" if on_step else "an uneven gap"
            yield (
                f"it has {what} between slices {z} and {z + 1}, which are {gap:.2f} mm apart "
                f"where the step is {step:.2f} mm"
            )


def notes_of(stack: Stack) -> Iterator[Note]:
    """What was left out or looks odd in a stack with no faults."""
    for z, each in enumerate(stack.slices):
        if (times := len(each.acquisitions)) > 1:
            series = each.kept.images[0].file.series_number
            text = f"Slice {z} was acquired {times} times; the latest is used (series {series})."
            yield Note(text, "repeated-slice", slices=[z])
    yield from _notes_on_time(stack.slices[0].kept)
    if (normal := normal_of(stack.first)) is not None and len(stack.slices) > 1:
        yield from _notes_on_positions(stack, normal)


def _notes_on_time(kept: Acquisition) -> Iterator[Note]:
    frames, stated = len(kept.images), int(kept.images[0].stated_phases or 0)
    if frames == 1 < stated:
        text = f"This is one phase of a cine of {stated}. Open its folder to get them all."
        yield Note(text, "missing-phases")
    elif frames < stated and kept.phases:
        text = f"The files speak of {stated} phases, so the cine {_lacks(kept, stated, 0)}."
        yield Note(text, "missing-phases")
    if kept.times_ms and not kept.within_a_beat:
        seconds = (kept.times_ms[-1] - kept.times_ms[0]) / 1000
        text = f"The frames span {seconds:.1f} s, so they are not one heartbeat."
        yield Note(text, "several-beats")
    if frames > 1 and not kept.times_ms:
        text = "The files give no times, so the frames are in the order of their numbers."
        yield Note(text, "no-times")


def _notes_on_positions(stack: Stack, normal: Array) -> Iterator[Note]:
    first, step = stack.first, stack.steps.mean()
    offsets = np.array([each.kept.images[0].position for each in stack.slices]) - first.position
    shifts = np.linalg.norm(offsets - np.outer(offsets @ normal, normal), axis=1)
    shifted = shifts > _NOTICED_SHIFT_PX * min(first.pixel_spacing or (1,))
    if shifted.any():
        yield Note(
            f"The slices are shifted in plane by up to {shifts.max():.1f} mm. Volumes are right, "
            "but NIfTI and NRRD files will stack them straight; DICOM SEG keeps each position.",
            "shifted-slices",
            slices=np.flatnonzero(shifted),
        )
    if first.stated_step and step > 2 * (1 - STEP_TOLERANCE) * first.stated_step:
        yield Note(
            f"The slices are {step:.2f} mm apart, but the files speak of "
            f"{first.stated_step:.2f} mm: slices between them may be missing.",
            "missing-slices",
        )
