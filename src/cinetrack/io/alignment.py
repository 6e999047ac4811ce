"""Laying a mask on its cine by geometry: flips and axis swaps are undone, nothing is resampled."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from cinetrack.axes import sliceable
from cinetrack.cine import Array, Cine, Geometry, Spacing
from cinetrack.io import grid

#: Headers round their numbers; a mask further off than this was made on another grid.
TOLERANCE_PX = 0.25


@dataclass(frozen=True)
class Alignment:
    """For each of the cine's z, y and x: the mask's axis, its direction and where it starts."""

    axes: tuple[int, ...] = (0, 1, 2)
    flipped: tuple[bool, ...] = (False, False, False)
    start: tuple[int, ...] = (0, 0, 0)

    def apply(self, mask: Array, shape: tuple[int, ...]) -> Array:
        """(t, z, y, x) `mask` on a grid of (z, y, x) `shape`."""
        turned = mask.transpose(0, *(axis + 1 for axis in self.axes))
        turned = np.flip(turned, tuple(axis + 1 for axis in range(3) if self.flipped[axis]))
        if turned.shape[1:] == shape:
            return np.ascontiguousarray(turned)
        after = np.subtract(shape, self.start) - turned.shape[1:]
        return np.pad(turned, [(0, 0), *zip(self.start, after, strict=True)])

    def undo(self, images: Any) -> Any:
        """The cine's (t, z, y, x[, colour]) `images` in the mask's order, as a view."""
        if self == Alignment():
            return images
        ways = (slice(None, None, -1 if flipped else 1) for flipped in self.flipped)
        order = (np.argsort(self.axes) + 1).tolist()
        return sliceable(images)[:, *ways].transpose(0, *order, *range(4, len(images.shape)))

    def spacing(self, of_mask: Spacing | None) -> Spacing | None:
        """The mask's spacing along the cine's axes, where z stays z."""
        if of_mask is None or self.axes[1] == 1:
            return of_mask
        return of_mask[0], of_mask[2], of_mask[1]


def has_position(geometry: Geometry | Cine) -> bool:
    """False for no affine, and for the identity that programs write when they have none."""
    if geometry.affine is None:
        return False
    placeholders = (np.eye(4), grid.LPS_TO_RAS)
    return geometry.spacing_mm is not None or not any(
        np.allclose(geometry.affine, placeholder) for placeholder in placeholders
    )


def find_alignment(mask: Geometry, cine: Geometry) -> Alignment | None:
    """How `mask` lies on `cine`, frames aside; None if it is on another grid."""
    if mask.affine is None or cine.affine is None or not has_position(mask):
        return by_index(mask, cine)
    ours, its = _affines_of(cine), _affines_of(mask)
    for cine_affine, mask_affine in itertools.product([*ours, grid.affine_to_write(cine)], its):
        if found := _by_affines(mask, cine, np.linalg.inv(cine_affine) @ mask_affine):
            return found
    mended = any(getattr(each.source, "scale_mended", False) for each in (mask, cine))
    if mended or mask.spacing_mm is None or cine.spacing_mm is None:
        to_cine = np.linalg.inv(grid.with_steps(cine.affine, 1)) @ grid.with_steps(mask.affine, 1)
        found = _by_affines(mask, cine, to_cine)
        if found and _same_spacing(mask, cine, found.axes):
            return found
    if not has_position(cine) and mask.shape[1:] == cine.shape[1:]:
        to_cine = np.linalg.inv(cine.affine) @ mask.affine
        if (np.diag(to_cine) > 0).all() and mask.spacing_mm is not None:
            return Alignment()
    return None


def by_index(mask: Geometry, cine: Geometry) -> Alignment | None:
    """Pixel for pixel, for want of positions."""
    fits = mask.shape[1:] == cine.shape[1:] and _same_spacing(mask, cine, (0, 1, 2))
    return Alignment() if fits else None


def _affines_of(geometry: Geometry) -> list[Any]:
    """A program that saves a mask may keep only one of a NIfTI file's two affines."""
    return [geometry.affine, *(form.affine for form in getattr(geometry.source, "forms", ()))]


def _by_affines(mask: Geometry, cine: Geometry, to_cine: Array) -> Alignment | None:
    matrix, origin = to_cine[2::-1, 2::-1], to_cine[2::-1, 3]
    sizes = np.array(mask.shape[1:])
    corners = np.array(list(itertools.product((0, 1), repeat=3))) * (sizes - 1)
    landed = corners @ matrix.T + origin
    start = np.rint(landed.min(axis=0))
    may_be_part = getattr(mask.source, "cropped", False)
    for axes in itertools.permutations(range(3)):
        turned = sizes[list(axes)]
        room = np.subtract(cine.shape[1:], turned)
        if ((start < 0) | (start > room)).any() or (room.any() and not may_be_part):
            continue
        flipped = (matrix[range(3), axes] < 0) & (turned > 1)
        along = corners[:, axes]
        expected = start + np.where(flipped, turned - 1 - along, along)
        if np.abs(landed - expected).max() <= TOLERANCE_PX:
            return Alignment(axes, tuple(flipped.tolist()), tuple(start.astype(int).tolist()))
    return None


def _same_spacing(mask: Geometry, cine: Geometry, axes: tuple[int, ...]) -> bool:
    if mask.spacing_mm is None or cine.spacing_mm is None:
        return True
    pairs = zip((mask.spacing_mm[axis] for axis in axes), cine.spacing_mm, strict=True)
    return all(ours is None or its is None or abs(its / ours - 1) < 0.005 for its, ours in pairs)


def difference(mask: Geometry, cine: Geometry) -> str:
    """A clause that says how a mask's grid differs from its cine's."""
    its, ours = mask.shape[1:], cine.shape[1:]
    may_be_turned = sorted(its) == sorted(ours) and has_position(mask) and has_position(cine)
    if its != ours and not may_be_turned:
        return f"its shape (z, y, x) is {its}, and the cine's is {ours}"
    if its == ours and not _same_spacing(mask, cine, (0, 1, 2)):
        return f"its spacing (z, y, x) is {_in_mm(mask)}, and the cine's is {_in_mm(cine)}"
    return "its position or orientation in space is not the cine's"


def _in_mm(geometry: Geometry) -> str:
    steps = (f"{step:.4g}" for step in geometry.spacing_mm or () if step is not None)
    return " × ".join(steps) + " mm"
