"""Saving labels."""

from typing import Any

from cinetrack.cine import Cine, Geometry
from cinetrack.io import nifti
from cinetrack.io.atomic import PathLike, atomic_write


def write(
    path: PathLike, labels: Any, *, like: Cine | Geometry | None = None, overwrite: bool = False
) -> None:
    """Save a result, labels or a cine."""
    geometry = getattr(labels, "geometry", None) or getattr(like, "geometry", like)
    data = labels.data if isinstance(labels, Cine) else getattr(labels, "labels", labels)
    with atomic_write(path, overwrite=overwrite) as draft:
        nifti.write(draft, data, geometry or Geometry(data.shape))
