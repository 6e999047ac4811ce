"""Unsaved work, kept in the user's own application folder until it is saved or discarded.

A backup is a case like any other, so it holds no path and nothing that identifies the patient.
Its name is `SHAPE_DIGEST_LAYER.nii.gz`, from its images and the id of the layer that wrote it.
"""

import threading
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from cinetrack import Case, Cine, CinetrackError, write
from cinetrack.cine import Shape
from cinetrack.io.record import record_path
from cinetrack.io.whereabouts import user_folder
from cinetrack.notes import warn
from cinetrack.plugin.workspace.axes import axes_of
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.pairing import Pairing, is_bound
from cinetrack.plugin.workspace.tags import retag, tag_of

# Long enough that writing does not compete with the tracking that follows a stroke.
_DELAY_S = 2.0


class Backups:
    """The backups of one viewer's layers."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._folder = user_folder() / "unsaved"
        self._waiting: dict[object, tuple[Case, Cine | None]] = {}
        self._writing = threading.Lock()
        self._timer = threading.Timer(0, self.flush)

    def keep(self, layer: Any, images: list[Any]) -> None:
        """If the layer is unsaved, write its case soon, in another thread."""
        if (tag := tag_of(layer)).unsaved and tag.case is not None:
            home = None if is_bound(layer) else self._pairing.home_among(layer, images)
            self._waiting[layer.unique_id] = tag.case, home and cine_from_layer(home)
            self._timer.cancel()
            # Python waits for this thread before it exits.
            self._timer = threading.Timer(_DELAY_S, self.flush)
            self._timer.start()

    def flush(self) -> None:
        """Write all that is waiting, now."""
        with self._writing:
            while self._waiting:
                owner, (case, cine) = self._waiting.popitem()
                if digest := case.images_digest or (cine and cine.digest()):
                    self._write(owner, replace(case, images_digest=digest))

    def mark_saved(self, layer: Any, saved: Case) -> None:
        """The work in `saved` is safe elsewhere. What was done to the layer since is not."""
        if (case := tag_of(layer).case) is not None and case.says_the_same_as(saved):
            retag(layer, unsaved=False)
            with self._writing:
                self._waiting.pop(layer.unique_id, None)
                discard(*self._folder.glob(f"*_{layer.unique_id}.nii.gz"))

    def hand_over(self, backup: Path, layer: Any) -> None:
        """Make a backup that of the layer which it was restored as."""
        own = backup.with_name(f"{backup.name.rpartition('_')[0]}_{layer.unique_id}.nii.gz")
        with self._writing:
            record_path(backup).replace(record_path(own))
            backup.replace(own)

    def of_image(self, image: Any, but: Collection[str]) -> list[Path]:
        """The backups of an image, newest first, `but` for those of the layers with these ids."""
        # Hashing reads every pixel, so it waits for a backup of the image's shape.
        found = [
            path
            for path in self._folder.glob(f"{_spelt(cine_from_layer(image).shape)}_*_*.nii.gz")
            for _, digest, owner in [path.name.removesuffix(".nii.gz").split("_", 2)]
            if owner not in but and digest in self._pairing.digests(image, axes_of(image).order)
        ]
        return sorted(found, key=lambda path: -path.stat().st_mtime)

    def _write(self, owner: object, case: Case) -> None:
        path = self._folder / f"{_spelt(case.geometry.shape)}_{case.images_digest}_{owner}.nii.gz"
        try:
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            write(path, case, overwrite=True)
            discard(*set(self._folder.glob(f"*_{owner}.nii.gz")) - {path})
        except (CinetrackError, OSError) as error:
            warn(f"Unsaved outlines cannot be kept for you, so save them soon. {error}")


def discard(*backups: Path) -> None:
    for path in (*backups, *map(record_path, backups)):
        path.unlink(missing_ok=True)


def _spelt(shape: Shape) -> str:
    return "x".join(map(str, shape))
