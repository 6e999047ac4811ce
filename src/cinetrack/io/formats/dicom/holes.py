"""What is missing from a stack, which stops it opening.

Slices and phases are counted from 0, as in the viewer.
"""

from collections.abc import Iterator, Sequence
from statistics import median, multimode

import numpy as np

from cinetrack.io.formats.dicom.images import Image
from cinetrack.io.formats.dicom.phases import PHASE_TOLERANCE, Acquisition, phases_at
from cinetrack.io.formats.dicom.stacks import STEP_TOLERANCE, Stack
from cinetrack.wording import counted, first_few

#: More than any cine has. A damaged header may claim billions.
MOST_NAMED = 100


def faults_of(stack: Stack) -> list[str]:
    """Clauses that name each hole."""
    faults = [] if stack.is_even else list(_gaps(stack))
    kept = [each.kept for each in stack.slices]
    frames = _frames_due(kept)
    whole = [each for each in kept if each.phases and each.is_whole and len(each.images) == frames]
    on_a_beat = sum(each.phases is not None for each in kept) > len(kept) / 2
    for z, each in enumerate(kept):
        if not each.is_whole or len(each.images) != frames:
            faults.append(f"slice {z} {_slice_fault(each, frames, whole)}")
        elif on_a_beat and each.is_uneven:
            faults.append(f"slice {z} has uneven trigger times, unlike the others")
    return faults


def _frames_due(kept: list[Acquisition]) -> int:
    """What the files state, if a slice bears it out; or else what most slices span."""
    spans = [each.phases[-1] + 1 if each.phases else len(each.images) for each in kept]
    stated = {each.images[0].stated_phases for each in kept}
    return max(spans) if stated == {max(spans)} else max(multimode(spans))


def _slice_fault(acquisition: Acquisition, frames: int, whole: list[Acquisition]) -> str:
    found = len(acquisition.images)
    is_complete = found > frames or acquisition.images[0].stated_phases == found
    other_count = f"has {counted(found, 'phase')} where the others have {frames}"
    if acquisition.is_whole and is_complete:
        return other_count
    phase_at, lacking = missing_phases(acquisition, frames, whole)
    clauses = [f"lacks {lacking}"] if lacking else []
    if twins := [_twins(same, phase_at) for same in acquisition.ambiguous]:
        clauses.insert(0, f"has two images that nothing puts in order {first_few(twins, 20)}")
    if skipped := acquisition.skipped:
        clauses += [] if found == frames else [other_count]
        clauses.append(f"has no image numbered {first_few([*map(str, skipped)], MOST_NAMED)}")
    return ", and ".join(clauses) or other_count


def _twins(images: list[Image], phase_at: dict[float, int]) -> str:
    time_ms = images[0].trigger_ms
    when = f"for phase {phase_at[time_ms]} " if time_ms in phase_at else ""
    return f"{when}({' and '.join(image.name for image in images[:3])})"


def missing_phases(
    acquisition: Acquisition, frames: int, whole: Sequence[Acquisition] = ()
) -> tuple[dict[float, int], str]:
    """The phase at each of its times, and words for those of `frames` that are not there.

    Both are empty if its times lie on no even beat. `whole` slices show how the beat runs.
    """
    first = acquisition.images[0]
    triggers = (image.trigger_ms for image in acquisition.images if image.trigger_ms is not None)
    times = acquisition.times_ms or sorted(set(triggers))
    if not times or (len(times) == 1 < len(acquisition.images)):
        return {}, ""
    if len(times) <= (stated := int(first.stated_phases or 0)):
        frames = stated
    usual_ms = median([each.interval_ms or 0 for each in whole] or [0])
    usual_ms = first.beat_ms / stated if first.beat_ms and stated == frames else usual_ms
    interval_ms = min(np.diff(times), default=usual_ms)
    # If no two neighbours are left, the least gap is several phases long.
    finer_ms = interval_ms / max(round(interval_ms / usual_ms), 1) if usual_ms else interval_ms
    if interval_ms and times[-1] - times[0] < frames * finer_ms:
        interval_ms = finer_ms
    if not interval_ms or (phases := phases_at(times, interval_ms)) is None:
        return {}, ""
    interval_ms = (times[-1] - times[0]) / phases[-1] if phases[-1] else interval_ms
    start_ms = median([each.times_ms[0] for each in whole if each.times_ms] or [0])
    # Times by the clock do not say how far into the beat they start.
    elapsed_ms = times[0] - start_ms if times[0] == first.trigger_ms else 0
    spare = max(frames - 1 - phases[-1], 0)
    late_by = int(np.clip(elapsed_ms / interval_ms + PHASE_TOLERANCE, 0, spare))
    phase_at = {time: phase + late_by for time, phase in zip(times, phases, strict=True)}
    first_ms, present = times[0] if times[0] == first.trigger_ms else 0, set(phase_at.values())
    missing = [
        f"{phase} (about {first_ms + (phase - late_by) * interval_ms:.0f} ms)"
        for phase in range(min(max(frames, max(present) + 1), len(times) + 10 * MOST_NAMED))
        if phase not in present
    ]
    words = f"phase{'s' if missing[1:] else ''} {first_few(missing, MOST_NAMED)}"
    return phase_at, words if missing else ""


def _gaps(stack: Stack) -> Iterator[str]:
    lattice = stack.lattice
    step = lattice.step if lattice else stack.steps.min()
    for z, gap in enumerate(stack.steps):
        steps = lattice.places[z + 1] - lattice.places[z] if lattice else gap / step
        if steps > 1 + STEP_TOLERANCE:
            missing = round(steps) - 1
            on_step = abs(steps - missing - 1) <= 2 * STEP_TOLERANCE and missing
            what = f"{counted(missing, 'slice')} missing" if on_step else "an uneven gap"
            yield (
                f"it has {what} between slices {z} and {z + 1}, which are {gap:.2f} mm apart "
                f"where the step is {step:.2f} mm"
            )
