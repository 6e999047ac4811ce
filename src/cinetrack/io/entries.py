"""What a file or folder offers to open."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from cinetrack.cine import Cine, Shape
from cinetrack.wording import counted

#: A protocol's name, and the view of the heart that it ends in or holds.
_PROTOCOL = re.compile(
    r"(?=[^, ])[^,]*(?<![a-z\d])([234][ -]?ch|sax?|[hv]la|[lr]vot)(?![a-z])[^,]*", re.IGNORECASE
)


@dataclass(frozen=True)
class CineEntry:
    """One cine of a path.

    Attributes
    ----------
    shape
        (t, z, y, x).
    load
        Reads the pixels.
    fault
        Why it cannot be opened, such as a missing image; None if it can.
    number
        What `read` takes as `series`; 1 is the one that opens unasked.
    patient
        Whose it is, where the path holds several people's; none of those opens unasked.
    """

    description: str
    shape: Shape
    load: Callable[[], Cine] = field(repr=False, compare=False)
    fault: str | None = None
    number: int = 1
    patient: str | None = field(default=None, repr=False)

    @classmethod
    def of(cls, cine: Cine, description: str) -> "CineEntry":
        """The entry of a cine that is read already."""
        return cls(description, cine.shape, lambda: cine)

    @property
    def short_name(self) -> str:
        """Such as "4CH, series 14" for "cine_trufi_retro 4CH, series 14": a list cuts names off."""
        return _PROTOCOL.sub(r"\1", self.description)

    def __str__(self) -> str:
        return self.summary + (f", of {self.patient}" if self.patient else "")

    @property
    def summary(self) -> str:
        """Without the patient's name or ID, for notes and refusals, which get into saved tables."""
        frames, slices, rows, columns = self.shape
        size = f"{counted(frames, 'frame')}, {counted(slices, 'slice')}, {rows} × {columns}"
        return f"{self.number}: {self.description} ({size})"
