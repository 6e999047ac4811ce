"""Which inputs a folder of results came from.

Like all paths, that is kept in the user's own index. The folder holds only its key there, so it can
be moved, and shared without naming anyone.
"""

import glob
import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cinetrack.case import Case
from cinetrack.cine import Cine
from cinetrack.cohort.finding import find_cases
from cinetrack.cohort.inputs import TABLE_NAME, CaseInputs, folder_name
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import atomic_write
from cinetrack.io.whereabouts import find_images, images_at, recall, remember

_KEY_NAME = ".cohort-source"


class Sources:
    """The folders and lists of cases that the results in `out` were made from."""

    def __init__(self, out: Path) -> None:
        self._out = out.resolve()
        self._listed: dict[tuple[Path, str | None], dict[str, CaseInputs]] = {}

    def start(self, source: Path, axes: str | None) -> None:
        """Note the source of a batch."""
        with atomic_write(self._out / _KEY_NAME, overwrite=True) as draft:
            draft.write_text(_digest_of(source.absolute()), encoding="ascii")
        remember(self._key(), source.absolute(), axes)

    def add(self, source: Path) -> None:
        """Note another place where the inputs are. Their axes stay as they were given."""
        earlier = recall(self._key())
        remember(self._key(), source.absolute(), earlier[0].axes if earlier else None)

    def cases_in(self, source: Path, axes: str | None = None) -> dict[str, CaseInputs]:
        """The cases of a folder or a list, by the names of their folders in `out`."""
        if (source, axes) not in self._listed:
            cases, _ = find_cases(source, self._out, axes)
            self._listed[source, axes] = {
                folder_name(case.name): case for case in cases if isinstance(case, CaseInputs)
            }
        return self._listed[source, axes]

    def inputs_of(self, folder: str) -> Iterator[CaseInputs]:
        """What each source that is still there says of the case in `folder`, the newest first."""
        for source in recall(self._key()):
            with suppress(CinetrackError):
                if given := self.cases_in(*source).get(folder):
                    yield given

    def images_of(self, labels: Path, case: Case) -> tuple[Cine, Case] | None:
        """`find_images`, which also looks in the sources, and in the folders beside `out`."""
        name = labels.parent.name
        if found := find_images(labels, case, (given.cine for given in self.inputs_of(name))):
            return found
        if case.images_digest is None or not (self._out / TABLE_NAME).exists():
            return None
        for study in {path.parent for path in self._out.parent.glob(f"*/{glob.escape(name)}*")}:
            with suppress(CinetrackError):
                given = self.cases_in(study).get(name)
                if given and (found := images_at(given.cine, case)):
                    self.add(study)
                    return found
        return None

    def _key(self) -> str:
        with suppress(OSError, ValueError):
            return (self._out / _KEY_NAME).read_text(encoding="ascii")
        return _digest_of(self._out)


def _digest_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()
