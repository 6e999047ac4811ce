"""Which cines are views of one examination, and those that lie unopened in a stack's folder."""

from contextlib import suppress

from cinetrack.axes.patient import directions_in_patient
from cinetrack.cine import Cine
from cinetrack.errors import CinetrackError
from cinetrack.io.reading import list_cines, open_entry
from cinetrack.io.studies import frames_of_reference
from cinetrack.notes import as_notes
from cinetrack.progress import Progress, ProgressCallback, silent
from cinetrack.study.crossing import agreement, frame_in_phase, stands_across

#: Seven long axes of a real and a generated study agree with their stacks by 0.79 or more, and by
#: 0.72 when moved 4 mm. Laid through other hearts in 720 ways, views reach 0.67.
_LEAST_AGREEMENT = 0.7
#: A long axis is one slice, or a few side by side.
_MOST_SLICES = 3


def cut_each_other(one: Cine, other: Cine) -> bool:
    """Whether two cines are of one examination, with true positions, and steep to each other.

    DICOM files say whose coordinates they are in. Other files do not, and every patient's heart
    lies near the scanner's middle, so their images must be seen to agree where they cut.
    """
    if not (_has_position(one) and _has_position(other)):
        return False
    if not stands_across(one.geometry, other.geometry):
        return False
    if frames_of_reference(one) and frames_of_reference(other):
        return _is_one_examination(one, other)
    view, stack = sorted((one, other), key=lambda cine: cine.shape[1])
    return agreement(view, view.shape[1] // 2, stack) >= _LEAST_AGREEMENT


def long_axes_beside(stack: Cine, *, progress: ProgressCallback = silent) -> list[tuple[str, Cine]]:
    """The cines in the stack's folder that cut it and beat with it, each with its name."""
    if not any(note.kind == "series-chosen" for note in as_notes(stack.notes)):
        return []
    found, path = [], stack.source.path
    # The folder may be gone by now, and one faulty series must not keep the others away.
    with suppress(CinetrackError):
        entries = list_cines(path)
        for entry in (each for each in entries if each.shape[1] <= _MOST_SLICES):
            progress(Progress(entry.number, len(entries)))
            with suppress(CinetrackError):
                view = open_entry(path, entries, entry.number)
                is_in_phase = frame_in_phase(0, stack.geometry, view.geometry) is not None
                if is_in_phase and cut_each_other(view, stack):
                    found.append((entry.short_name, view))
    return found


def _has_position(cine: Cine) -> bool:
    is_in_doubt = cine.spacing_mm is None or getattr(cine.source, "scale_mended", False)
    return not is_in_doubt and directions_in_patient(cine) is not None


def _is_one_examination(*cines: Cine) -> bool:
    one, other = (cine.source.images[0][0].file for cine in cines)
    if (one.patient, one.visit) != (other.patient, other.visit):
        return False
    ours, theirs = map(frames_of_reference, cines)
    # Some anonymisers give every file a frame of reference of its own, or none.
    if len(ours) > 1 or len(theirs) > 1 or not all(ours | theirs):
        return bool(one.study_uid) and one.study_uid == other.study_uid
    return ours == theirs
