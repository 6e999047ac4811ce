"""The files in a case's folder, and the ledger that says which of them a run has written."""

import hashlib
import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from cinetrack.case import Case, Review
from cinetrack.cohort.summary import Row
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import atomic_write, writing
from cinetrack.io.record import record_path
from cinetrack.io.tables import measurement_paths

LABELS, SHEET, FIGURES = "labels.nii.gz", "contact-sheet.png", "measurements.csv"
LEDGER, LEDGER_VERSION = "case.json", 2
CHANGED = f"The input or parameters have changed. Delete {LABELS} to track it again."

#: Of the label file and of its record; None for a file that does not exist.
Digests = tuple[str | None, ...]


class Ledger(BaseModel, frozen=True):
    """What has been done for a case, kept in its folder so that a run can be resumed.

    It is saved before the label files are, so a kill at any moment leaves them accounted for.
    """

    version: int = LEDGER_VERSION
    #: The release that tracked, and the digest of the images, seed and settings that it had.
    software: str | None = None
    inputs: str | None = None
    #: The label files that a run wrote, and those that they replaced. Any others are the user's.
    written: Digests = ()
    replaced: Digests = ()
    #: The label files as a review left them, if it changed nothing but their verdict.
    reviewed: Digests = ()
    #: The verdict on a case that failed, and so has no record to hold one.
    review_of_failure: Review | None = None
    #: The digest of all that `row` and the other outputs were made from.
    measured: str | None = None
    #: The label files that `row` describes.
    described: Digests = ()
    row: Row = {}

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None if it is missing or damaged: then all labels are taken as the user's."""
        try:
            values = json.loads((folder / LEDGER).read_bytes())
            if values["version"] == 1:
                # Its digest of the inputs took in the release, so it cannot be compared.
                return cls(written=values["written"], replaced=values["replaced"])
            if values["version"] <= LEDGER_VERSION:
                return cls.model_validate(values)
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        raise CinetrackError(
            f"{folder / LEDGER} is of version {values['version']}, and this napari-cinetrack reads "
            f"up to version {LEDGER_VERSION}. Update it, or choose another output folder."
        )

    def is_users(self, files: Digests) -> bool:
        """Whether someone has changed or judged these label files: no run may replace them."""
        return files[0] is not None and not set(files) <= {None, *self.written, *self.replaced}

    def is_behind(self, files: Digests) -> bool:
        """Whether the outlines in these label files have changed since the case was measured."""
        # A ledger of version 1 does not say what its row describes.
        known = [self.described] if self.described else [self.written, self.reviewed]
        return files[0] is not None and files not in known

    def origin(self, case: Case, files: Digests) -> str:
        """Where the outlines of the `case` in these label files come from."""
        if self.is_users(files) and files != self.reviewed:
            return "corrected"
        return "automatic" if case.anchors.automatic else "tracked"

    def save(self, folder: Path) -> None:
        with atomic_write(folder / LEDGER, overwrite=True) as draft:
            draft.write_text(self.model_dump_json(indent=1), encoding="utf-8")


def outputs_in(folder: Path) -> tuple[Path, ...]:
    return folder / SHEET, *measurement_paths(folder / FIGURES)


def own_ledger(folder: Path) -> Ledger:
    """Refuse files of our names that no run has written, as when the output lies among the data."""
    outputs = outputs_in(folder)
    with writing(folder):
        ledger = Ledger.load(folder)
        found = [path for path in (folder / LABELS, folder / LEDGER, *outputs) if path.exists()]
    # The ledger is the first file that a run writes, but it may have been damaged since.
    if found and not ledger and not set(outputs) <= set(found):
        raise CinetrackError(
            f"{found[0]} is not from an earlier run. Move it, or choose another output folder."
        )
    return ledger or Ledger()


def file_digests(labels: Path) -> Digests:
    """Of the label file and of its record, as they are now."""
    return tuple(
        hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else None
        for path in (labels, record_path(labels))
    )
