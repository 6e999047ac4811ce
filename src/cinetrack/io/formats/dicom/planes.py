"""Where an image's pixels lie, and how they are brought onto another image's grid."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from cinetrack.cine import Array
from cinetrack.io.formats.dicom.attributes import Attributes
from cinetrack.io.grid import normal_to

Numbers = tuple[float, ...]

#: Direction cosines are written with few digits, and differ in the last within one stack.
_COSINE_TOLERANCE = 0.002
_SPACING_TOLERANCE = 0.002
#: Grids that coincide this well are copied and not interpolated.
_SAME_PIXEL = 0.1
#: Breaks the tie where a pixel lies midway between two, and in the same way there and back.
_NUDGE_PX = 0.01


class Plane(NamedTuple):
    """An image's (rows, columns), their spacing, and its place: LPS in mm. Unknowns are None."""

    matrix: tuple[int, int]
    spacing: Numbers | None
    orientation: Numbers | None
    position: Numbers | None

    @classmethod
    def of(cls, own: Attributes, matrix: tuple[int, int]) -> "Plane":
        spacing = own.numbers("PixelSpacing", 2)
        return cls(
            matrix,
            spacing if spacing and min(spacing) > 0 else None,
            _orthonormal(own.numbers("ImageOrientationPatient", 6)),
            own.numbers("ImagePositionPatient", 3),
        )

    @property
    def is_placed(self) -> bool:
        return self.orientation is not None and self.position is not None

    @property
    def normal(self) -> Array:
        """Row direction × column direction, of a placed plane."""
        return _normal(self.orientation)

    @property
    def centre(self) -> Array:
        """Of a placed plane; its corner, if it has no spacing."""
        return _centre(self)

    @property
    def steps(self) -> Array:
        """(2, 3): the move from one row to the next, and from one column to the next."""
        assert self.orientation
        directions = np.reshape(self.orientation, (2, 3))[::-1]
        return np.asarray(np.diag(self.spacing or (0, 0)) @ directions)

    @property
    def extent_mm(self) -> Array:
        return np.asarray(np.multiply(self.matrix, self.spacing or 1))

    def tilt_degrees(self, other: "Plane") -> float:
        return math.degrees(math.acos(min(abs(float(self.normal @ other.normal)), 1)))

    def aside_mm(self, other: "Plane") -> float:
        """How far apart their centres are, as seen along this one's normal."""
        return float(np.linalg.norm(np.cross(other.centre - self.centre, self.normal)))

    def has_grid_of(self, other: "Plane") -> bool:
        """Whether the two differ in nothing but their position."""
        return (
            self.matrix == other.matrix
            and _close(self.orientation, other.orientation, _COSINE_TOLERANCE)
            and _close(self.spacing, other.spacing, _SPACING_TOLERANCE)
        )


def _close(these: Numbers | None, those: Numbers | None, tolerance: float) -> bool:
    if these is None or those is None:
        return these is those
    return all(abs(this - that) <= tolerance for this, that in zip(these, those, strict=True))


@lru_cache
def _orthonormal(cosines: Numbers | None) -> Numbers | None:
    if cosines is None:
        return None
    across, down = np.reshape(cosines, (2, 3))
    error = max(abs(across @ across - 1), abs(down @ down - 1), abs(across @ down))
    return cosines if error < 0.02 else None


@lru_cache
def _normal(cosines: Numbers) -> Array:
    return normal_to(cosines[:3], cosines[3:])


@lru_cache(maxsize=4096)
def _centre(plane: Plane) -> Array:
    assert plane.position
    return np.asarray(np.subtract(plane.matrix, 1) / 2 @ plane.steps + plane.position)


@dataclass(frozen=True, eq=False)
class Regrid:
    """Takes pixels from a `source` matrix to a `target` one. `to_source` maps (y, x, 1)."""

    to_source: Array
    source: tuple[int, int]
    target: tuple[int, int]

    @classmethod
    def between(cls, source: Plane, target: Plane) -> "Regrid":
        """Each point keeps its place as seen along the target's normal."""
        assert source.position and target.position
        in_patient = np.c_[source.steps.T, np.subtract(source.position, target.position)]
        exact = np.linalg.inv(np.r_[np.linalg.pinv(target.steps.T) @ in_patient, [[0, 0, 1]]])
        whole = np.rint(exact)
        coincide = (np.abs(exact - whole) @ (*target.matrix, 1)).max() <= _SAME_PIXEL
        return cls(whole if coincide else exact, source.matrix, target.matrix)

    @classmethod
    def stretching(cls, source: tuple[int, int], target: tuple[int, int]) -> "Regrid":
        down, across = np.divide(source, target)
        rows = [[down, 0, (down - 1) / 2], [0, across, (across - 1) / 2], [0, 0, 1]]
        return cls(np.array(rows), source, target)

    @property
    def is_exact(self) -> bool:
        """Whether it only flips, turns, crops and pads."""
        whole = np.array_equal(self.to_source, np.rint(self.to_source))
        return whole and np.abs(self.to_source[:2, :2]).sum() == 2

    @cached_property
    def unreached(self) -> Array:
        """Where the target lies beyond the source's edge."""
        return np.asarray(self.labels(np.ones(self.source, np.uint8)) == 0)

    def image(self, pixels: Array) -> Array:
        """(y, x[, colour]) `pixels` on the target, interpolated linearly."""
        if pixels.ndim == 3:
            return np.stack([self.image(pixels[..., colour]) for colour in range(3)], axis=-1)
        return _resampled(pixels, self.to_source, self.target, 1, "nearest")

    def labels(self, labels: Array) -> Array:
        """`labels` on the target; 0 where the source does not reach."""
        return _resampled(labels, self._nudged, self.target, 0, "grid-constant")

    def labels_back(self, labels: Array) -> Array:
        """The target's `labels` on the source."""
        return _resampled(labels, np.linalg.inv(self._nudged), self.source, 0, "grid-constant")

    @property
    def _nudged(self) -> Array:
        return np.asarray(self.to_source + np.outer((_NUDGE_PX, _NUDGE_PX, 0), (0, 0, 1)))


def _resampled(pixels: Array, matrix: Array, shape: Numbers, order: int, mode: str) -> Array:
    from scipy.ndimage import affine_transform

    return np.asarray(affine_transform(pixels, matrix, output_shape=shape, order=order, mode=mode))
