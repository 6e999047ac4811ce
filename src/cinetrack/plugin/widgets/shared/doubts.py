"""The places that need a look: the way through them, and the words for each."""

import numpy as np
from scipy import ndimage

from cinetrack import Case, Measurements
from cinetrack.cine import Array
from cinetrack.editing import label_in_words
from cinetrack.notes import as_notes
from cinetrack.tracking.result import DOUBTFUL

_NEARBY_STEPS = 2
_MOST_NAMED = 4


class Tour:
    """Stops once in each stretch of steps that needs a look, the worst first, round and round.

    If none does, it goes through the least sure steps.
    """

    def __init__(self) -> None:
        self._doubt: Array = np.zeros((0, 0))
        self._seen: Array = np.zeros((0, 0), bool)

    def next_stop(self, doubt: Array) -> tuple[int, int] | None:
        """An index into `doubt` (step, sequence); None if it is nought throughout."""
        if doubt.shape != self._doubt.shape:
            self._doubt, self._seen = doubt, np.zeros(doubt.shape, bool)
        # A correction sends the reader back to its own sequence, and to no other.
        self._seen[:, (doubt != self._doubt).any(axis=0)] = False
        self._doubt = doubt
        wanted = doubt > (DOUBTFUL if doubt.max() > DOUBTFUL else 0)
        if not wanted.any():
            return None
        if self._seen[wanted].all():
            self._seen[:] = False
        left = np.where(self._seen, 0, doubt)
        step, sequence = map(int, np.unravel_index(left.argmax(), left.shape))
        own = doubt[:, sequence]
        # A correction in the middle of a stretch mends the most of it.
        step = int(np.median(_stretch(left[:, sequence] == own[step], step)))
        self._seen[_stretch(own > DOUBTFUL, step), sequence] = True
        self._seen[max(step - _NEARBY_STEPS, 0) : step + _NEARBY_STEPS + 1, sequence] = True
        return step, sequence


def headline_of(found: Measurements | None) -> str:
    """The ejection fractions, if there are any, and whether they are at risk."""
    text = found.headline if found else ""
    return f"{text} (needs a look)" if found and text and found.at_risk else text


def notes_in_words(case: Case, place: tuple[int, int] | None = None) -> list[str]:
    """The run's notes, or those on one `place`. Who outlined by clicking has seen no numbers."""
    said = []
    for note in as_notes(case.notes):
        if place is None or (place[0] in note.frames and place[1] in note.slices):
            text = str(note)
            if note.label is not None:
                words = label_in_words(case, note.label)
                text = text.replace(f"label {note.label} ", f"{words} ", 1)
                text = text.replace(f"Label {note.label} ", f"{words[0].upper()}{words[1:]} ", 1)
            said.append(text)
    return said


def what_to_look_at(case: Case, frame: int, z: int) -> str:
    """A sentence on a plane that needs a look."""
    labels = [label for label, own in case.label_doubt.items() if own[frame, z] > DOUBTFUL]
    names = " and ".join(label_in_words(case, label) for label in labels[:_MOST_NAMED])
    return f"Look at {names or 'the outlines'}{' and others' * (len(labels) > _MOST_NAMED)}."


def _stretch(is_in: Array, step: int) -> Array:
    """The unbroken run of steps round `step`."""
    runs = ndimage.label(is_in)[0]
    return np.flatnonzero(is_in & (runs == runs[step]))
