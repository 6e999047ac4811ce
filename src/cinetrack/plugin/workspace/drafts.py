"""Unsaved work, kept in the user's own application folder until it is saved or discarded.

A draft is a case like any other, so it holds no path and nothing that identifies the patient.
"""

import threading
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import platformdirs

from cinetrack.case import Case
from cinetrack.cine import Cine, Shape
from cinetrack.errors import CinetrackError
from cinetrack.io.record import record_path
from cinetrack.io.writing import write
from cinetrack.notes import warn

# Long enough that writing does not compete with the tracking that follows a stroke.
_DELAY_S = 2.0
_SUFFIX = ".nii.gz"


class Drafts:
    """Files named `SHAPE_DIGEST_OWNER.nii.gz`, where the owner is the layer that wrote one."""

    def __init__(self) -> None:
        self.folder = platformdirs.user_data_path("napari-cinetrack", appauthor=False) / "unsaved"
        self._waiting: dict[str, tuple[Case, Cine | None]] = {}
        self._writing = threading.Lock()
        self._timer: threading.Timer | None = None

    def keep(self, owner: str, case: Case, cine: Cine | None) -> None:
        """Write `case` soon, in another thread. `cine` is needed if the case has no digest."""
        self._waiting[owner] = case, cine
        if self._timer is not None:
            self._timer.cancel()
        # Python waits for this thread before it exits.
        self._timer = threading.Timer(_DELAY_S, self.flush)
        self._timer.start()

    def flush(self) -> None:
        """Write all that is waiting, now."""
        with self._writing:
            while self._waiting:
                owner, (case, cine) = self._waiting.popitem()
                try:
                    self._write(owner, case, cine)
                except (CinetrackError, OSError) as error:
                    warn(f"Unsaved outlines cannot be kept for you, so save them soon. {error}")

    def forget(self, owner: str) -> None:
        with self._writing:
            self._waiting.pop(owner, None)
            for path in self._of(owner):
                self.discard(path)

    def discard(self, path: Path) -> None:
        for file in path, record_path(path):
            file.unlink(missing_ok=True)

    def find(
        self, shape: Shape, digests: Callable[[], Collection[str]], but: Collection[str]
    ) -> list[Path]:
        """The drafts of some images, newest first, `but` for those of these owners.

        Hashing reads every pixel, so `digests` is called only if a draft has the images' `shape`.
        """
        found = []
        for path in self.folder.glob(f"{_spelt(shape)}_*_*{_SUFFIX}"):
            _, digest, owner = path.name.removesuffix(_SUFFIX).split("_", 2)
            if owner not in but and digest in digests():
                found.append(path)
        return sorted(found, key=lambda path: -path.stat().st_mtime)

    def _write(self, owner: str, case: Case, cine: Cine | None) -> None:
        if digest := case.images_digest or (cine and cine.digest()):
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            path = self.folder / f"{_spelt(case.geometry.shape)}_{digest}_{owner}{_SUFFIX}"
            write(path, replace(case, images_digest=digest), overwrite=True)
            for older in set(self._of(owner)) - {path}:
                self.discard(older)

    def _of(self, owner: str) -> list[Path]:
        return list(self.folder.glob(f"*_{owner}{_SUFFIX}"))


def _spelt(shape: Shape) -> str:
    return "x".join(map(str, shape))
