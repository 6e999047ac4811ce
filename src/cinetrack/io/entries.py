"""What a file or folder offers to open."""

from collections.abc import Callable
from dataclasses import dataclass, field

from cinetrack.cine import Cine, Shape
from cinetrack.wording import counted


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
    """

    description: str
    shape: Shape
    load: Callable[[], Cine] = field(repr=False, compare=False)
    fault: str | None = None
    number: int = 1

    @classmethod
    def of(cls, cine: Cine, description: str) -> "CineEntry":
        """The entry of a cine that is read already."""
        return cls(description, cine.shape, lambda: cine)

    def __str__(self) -> str:
        frames, slices, rows, columns = self.shape
        size = f"{counted(frames, 'frame')}, {counted(slices, 'slice')}, {rows} × {columns}"
        return f"{self.number}: {self.description} ({size})"
