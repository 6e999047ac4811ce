"""The motion of a whole cine."""

import io
import math
import tempfile
import threading
import uuid
import weakref
from dataclasses import dataclass, field, replace
from typing import IO, Any

import numpy as np

from cinetrack.cine import Array, Cine, Shape
from cinetrack.curves.sampling import ONE, f32, warped
from cinetrack.errors import CinetrackError
from cinetrack.motion.mesh import at_pixels, at_rest, moved, padded
from cinetrack.notes import Note
from cinetrack.wording import counted

#: Meshes of more bytes than this go to a temporary file, and stilled images are lazy.
MOST_BYTES = 2**24
_NEWTON_STEPS = 12


class Meshes:
    """The mesh of each frame and slice, at rest until it is set. Threads may share it."""

    def __init__(self, shape: Shape) -> None:
        self._shape, self._rest = shape, at_rest(shape[2:])
        size = math.prod(shape[:2]) * self._rest.nbytes
        self._file: IO[bytes] = tempfile.TemporaryFile() if size > MOST_BYTES else io.BytesIO()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def __setitem__(self, place: tuple[int, int], mesh: Array) -> None:
        try:
            with self._lock:
                self._seek(*place)
                self._file.write(mesh.data)
                self._file.flush()
        except OSError as error:
            raise CinetrackError(
                f"Cannot keep the motion in the folder for temporary files: {error.strerror}."
            ) from error

    def __getitem__(self, place: tuple[int, int]) -> Array:
        with self._lock:
            self._seek(*place)
            stored = self._file.read(self._rest.nbytes)
        mesh = np.frombuffer(stored, f32) if stored else self._rest
        return mesh.reshape(self._rest.shape).copy()

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the meshes one by one, as a file and a lock cannot go to another process."""
        items = (((t, z), self[t, z]) for t, z in np.ndindex(self._shape[:2]))
        return Meshes, (self._shape,), None, None, items

    def _seek(self, frame: int, z: int) -> None:
        self._file.seek((frame * self._shape[1] + z) * self._rest.nbytes)


@dataclass(frozen=True, eq=False)
class Motion:
    """Where each pixel of the reference frame lies on every frame, within its own slice.

    Attributes
    ----------
    cine
        The images.
    reference
        The frame that the motion is measured from.
    notes
        What the user should know.
    """

    cine: Cine
    reference: int
    _meshes: Meshes = field(repr=False)
    notes: tuple[Note, ...] = ()

    def displacement(self, t: int, z: int = 0) -> Array:
        """(2, y, x) as (y, x), in pixels: the reference's pixel p lies at p + d on frame `t`."""
        frames, slices, rows, columns = self.cine.shape
        mesh = self._meshes[checked_index(t, frames, "frame"), checked_index(z, slices, "slice")]
        return at_pixels(mesh, rows, columns)

    def carry(self, points: Any, *, frame: int | None = None) -> Array:
        """Where `points` (n, 3), as (z, y, x) in pixels, lie on every frame: (t, n, 3).

        They are given on the reference frame, or else on `frame`. A point moves with its nearest
        slice; one beyond the image moves with its edge.
        """
        points, (frames, slices) = _checked_points(points), self.cine.shape[:2]
        frame = self.reference if frame is None else checked_index(frame, frames, "frame")
        carried, nearest = np.tile(points, (frames, 1, 1)), np.rint(points[:, 0])
        for z in map(int, np.unique(nearest)):
            own = nearest == checked_index(z, slices, "slice")
            starts = points[own, 1:]
            if frame != self.reference:
                starts = _origins(self._meshes[frame, z], starts)
            for t in range(frames):
                carried[t, own, 1:] = moved(self._meshes[t, z], starts)
        return carried

    def stilled(self) -> Cine:
        """The images with the motion taken out: each frame read at p + d, bilinearly.

        Grey images come as float32, and colours in their own type. What has left the image repeats
        its edge. The data of a long series is a lazy (dask) array.
        """
        shape = self.cine.data.shape
        dtype = np.dtype(self.cine.data.dtype if self.cine.is_colour else f32)

        def plane(block_id: tuple[int, ...]) -> Array:
            t, z = block_id[:2]
            channels = np.atleast_3d(np.asarray(self.cine.data[t, z])).transpose(2, 0, 1)
            displacement = self.displacement(t, z)
            image = np.dstack([_read_at(channel, displacement) for channel in channels])
            image = image if dtype.kind == "f" else np.rint(image)
            return image.astype(dtype, copy=False).reshape(1, 1, *shape[2:])

        if math.prod(shape) * dtype.itemsize <= MOST_BYTES:
            data = np.concatenate([plane(place) for place in np.ndindex(shape[:2])]).reshape(shape)
        else:
            import dask.array

            chunks = ((1,) * shape[0], (1,) * shape[1], *((side,) for side in shape[2:]))
            data = dask.array.map_blocks(  # type: ignore[no-untyped-call]
                plane, name=uuid.uuid4().hex, chunks=chunks, meta=np.empty((0,) * len(shape), dtype)
            )
        # With its source, it would be taken for the file that the moving images came from.
        return replace(self.cine, data=data, source=None, notes=())


def checked_index(index: Any, count: int, noun: str) -> int:
    """`index`, if it is that of one of `count` frames or slices."""
    if not isinstance(index, int | np.integer) or not 0 <= index < count:
        raise CinetrackError(
            f"There is no {noun} {index}: the cine has {counted(count, noun)}, counted from 0."
        )
    return int(index)


def _checked_points(given: Any) -> Array:
    try:
        points = np.array(given, float)
    except (TypeError, ValueError) as error:
        raise CinetrackError(f"Points must be numbers, (n, 3) as (z, y, x): {error}") from error
    if points.shape[1:] != (3,) and points.shape != (0,):
        raise CinetrackError(f"Points are (n, 3), as (z, y, x); these have shape {points.shape}.")
    if not np.isfinite(points).all():
        raise CinetrackError("Points must be finite; these hold NaN or infinity.")
    return points.reshape(-1, 3)


def _origins(mesh: Array, targets: Array) -> Array:
    """The points that `mesh` moves to `targets`, by Newton's method from the nearest node."""
    from scipy.spatial import KDTree

    nodes = 2.0 * np.indices(mesh.shape[1:]).reshape(2, -1).T
    landed = nodes + mesh.reshape(2, -1).T
    points: Array = nodes[KDTree(landed).query(targets)[1]]
    for _ in range(_NEWTON_STEPS):
        here = moved(mesh, points)
        slopes = np.dstack([moved(mesh, points + nudge) - here for nudge in 0.01 * np.eye(2)])
        step = (np.linalg.pinv(slopes / 0.01) @ (targets - here)[..., None])[..., 0]
        # The slopes hold for about a cell, so a step is not much longer than the way left.
        most = 1 + np.abs(targets - here).max(axis=1, keepdims=True)
        points = points + step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / most, 1)
    return points


def _read_at(image: Array, displacement: Array) -> Array:
    """A pixel is NaN where most of what it is read from is missing."""
    image = padded(image)
    known = np.isfinite(image)
    if known.all():
        return warped(image, displacement, ONE)
    share, values = warped(np.array([known, np.where(known, image, 0)], f32), displacement, ONE)
    return np.asarray(values / np.where(share > 0.5, share, f32(np.nan)))
