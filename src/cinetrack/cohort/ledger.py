"""What has been done for a case, kept in its folder so that a run can be resumed."""

import hashlib
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ValidationError

from cinetrack.analysis.table import Cell
from cinetrack.io.atomic import atomic_write

Digests = tuple[str | None, ...]
Row = dict[str, Cell]

LEDGER = "case.json"


class Ledger(BaseModel, frozen=True):
    """It is saved before the label files are, so a kill at any moment leaves them accounted for.

    Attributes
    ----------
    inputs
        The digest of the pixels, anchors and parameters that were tracked.
    written, replaced
        The digests of the label files that tracking wrote, and of those that they replaced. A
        file with any other digest is the user's.
    measured
        The digest of all that `row` and the other outputs were made from.
    """

    version: Literal[1] = 1
    inputs: str | None = None
    written: Digests = ()
    replaced: Digests = ()
    measured: str | None = None
    row: Row = {}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A missing or damaged ledger vouches for nothing, so no labels are overwritten."""
        try:
            return cls.model_validate_json((folder / LEDGER).read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()

    def save(self, folder: Path) -> None:
        with atomic_write(folder / LEDGER, overwrite=True) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def vouches_for(self, digests: Digests) -> bool:
        """Whether every one of these files that exists was written by tracking."""
        return set(digests) <= {None, *self.written, *self.replaced}


def file_digests(*paths: Path) -> Digests:
    """The digest of each file, or None where there is none."""
    return tuple(
        hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None for path in paths
    )
