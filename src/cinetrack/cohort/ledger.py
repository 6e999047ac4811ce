"""What has been done for a case, kept in its folder so that a run can be resumed."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from cinetrack.cohort.summary import Row
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import atomic_write

#: Of the label file and of its record; None for a file that does not exist.
Digests = tuple[str | None, ...]

LEDGER = "case.json"
VERSION = 2


class Ledger(BaseModel, frozen=True):
    """It is saved before the label files are, so a kill at any moment leaves them accounted for.

    Attributes
    ----------
    software, inputs
        The release that tracked, and the digest of the images, seed and settings that it had.
    written, replaced
        The label files that a run wrote, and those that they replaced. Any others are the user's.
    measured
        The digest of all that `row` and the other outputs were made from.
    """

    version: int = VERSION
    software: str | None = None
    inputs: str | None = None
    written: Digests = ()
    replaced: Digests = ()
    measured: str | None = None
    row: Row = {}

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None if it is missing or damaged: then all labels are taken as the user's."""
        try:
            values = json.loads((folder / LEDGER).read_bytes())
            if values["version"] == 1:
                # Its digest of the inputs took in the release, so it cannot be compared.
                return cls(written=values["written"], replaced=values["replaced"])
            if values["version"] <= VERSION:
                return cls.model_validate(values)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        raise CinetrackError(
            f"{folder / LEDGER} is of version {values['version']}, and this napari-cinetrack reads "
            f"up to version {VERSION}. Update it, or choose another output folder."
        )

    def save(self, folder: Path) -> None:
        with atomic_write(folder / LEDGER, overwrite=True) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")

    def vouches_for(self, digests: Digests) -> bool:
        """Whether every one of these files that exists was written by a run."""
        return set(digests) <= {None, *self.written, *self.replaced}
