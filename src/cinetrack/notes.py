"""What a user should know that is no reason to stop."""

import warnings
from collections.abc import Iterable
from typing import Self


class Note(str):
    """A sentence for people that also says, for programs, what it is about and where.

    Attributes
    ----------
    kind
        A few words with hyphens, such as "lost" or "ignored-parameter".
    label, frames, slices
        The place that it speaks of; None or empty where it speaks of none.
    """

    kind: str
    label: int | None
    frames: tuple[int, ...]
    slices: tuple[int, ...]

    def __new__(
        cls,
        text: str,
        kind: str = "remark",
        label: int | None = None,
        frames: Iterable[int] = (),
        slices: Iterable[int] = (),
    ) -> Self:
        note = super().__new__(cls, text)
        note.kind, note.label = kind, None if label is None else int(label)
        note.frames, note.slices = tuple(map(int, frames)), tuple(map(int, slices))
        return note


def as_notes(texts: Iterable[str]) -> tuple[Note, ...]:
    """`texts`, with any plain sentence among them made a remark."""
    return tuple(text if isinstance(text, Note) else Note(text) for text in texts)


def warn(message: str) -> None:
    """Tell the user now, where no result carries notes or where they may never be read."""
    warnings.warn(message, UserWarning, stacklevel=3)
