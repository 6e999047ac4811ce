"""Points of the wall's tissue, followed through one beat of one slice."""

import math
from typing import NamedTuple

import numpy as np

from cinetrack.analysis.measuring.regional.fitting import fit_wall
from cinetrack.analysis.measuring.regional.rings import Ring
from cinetrack.cine import Array, Cine
from cinetrack.compiled import is_compiled
from cinetrack.curves.bilinear import Places
from cinetrack.motion.borders import add_pull
from cinetrack.motion.following import Levels, follow
from cinetrack.motion.mesh import at_rest

#: The images are registered in the wall's box and this much more.
MARGIN_PX = 12
#: A wider wall is registered on fewer pixels, which is what the weights were fitted on.
_WIDEST_PX = 110


class FollowedWall(NamedTuple):
    """`lines` (t, 3, rays, 2) as `Ring.lines`, and the `likeness` (t, rays) of `fit_wall`."""

    lines: Array
    likeness: Array


def needs_compiling() -> bool:
    """Whether following a wall has to compile first, which takes some seconds, once."""
    return not is_compiled(add_pull)


def warm_up() -> None:
    """Compile the kernels that follow a wall, or load them from the cache."""
    labels = np.zeros((2, 1, 32, 32), np.uint8)
    labels[..., 10:22, 10:22] = 1
    list(follow(Cine(labels), 0, range(2), labels))


def reduction_of(ring: Ring) -> int:
    """How many pixels along each side are registered as one."""
    return math.ceil(float(np.ptp(ring.lines()[-1], axis=0).max()) / _WIDEST_PX)


def follow_wall(
    ring: Ring, corner: Array, images: Array, labels: Array, closed: bool
) -> FollowedWall:
    """Carry the `ring` of the first of `images` (t, y, x) through them, as `register` does.

    Parameters
    ----------
    corner
        Where (y, x) the images were cut from the ring's plane.
    labels
        (t, y, x): the cavity and the wall, on the frames that have them.
    closed
        Whether the last frame is end diastole again. What strain is left there is drift, and is
        taken out in proportion to time.
    """
    # The registration's mesh starts in a corner, and a segment's strain depends on which. So every
    # mirror image and quarter turn of a slice is registered as the same picture.
    turn = _usual_turn(images[0])
    order, signs = abs(turn).argmax(axis=1), turn.sum(axis=1)
    images, labels = (
        np.moveaxis(each, 1 + order, (1, 2))[:, :: signs[0], :: signs[1]]
        for each in (images, labels)
    )
    shift = np.where(signs < 0, np.subtract(labels.shape[1:], 1), 0) - turn @ corner
    # The rays stay clockwise.
    rays = slice(None, None, round(np.linalg.det(turn)))
    start = ring.lines()[:, rays] @ turn.T + shift
    lines, likeness = _carry(start, images, labels, reduction_of(ring))
    if closed:
        drift = lines[-1] - lines[0]
        # A breath may well have moved the whole heart.
        lines -= np.multiply.outer(np.linspace(0, 1, len(lines)), drift - drift.mean(axis=(0, 1)))
    return FollowedWall((lines[:, :, rays] - shift) @ turn, likeness[:, rays])


def _usual_turn(image: Array) -> Array:
    """The matrix that flips and swaps (y, x) until `image` is brightest below, and next right."""
    grey = np.nan_to_num(np.atleast_3d(image).astype(float), posinf=0, neginf=0).sum(axis=2)
    grey -= grey.mean()
    leaning = np.tensordot(np.indices(grey.shape), grey)
    return np.diag(np.where(leaning < 0, -1, 1))[np.argsort(-abs(leaning))]


def _carry(start: Array, images: Array, labels: Array, step: int) -> FollowedWall:
    """The lines `start` of the first image on all, registered on every `step`th pixel."""
    if step > 1:
        from skimage.measure import block_reduce

        rows, columns = (side - side % step for side in labels.shape[1:])
        block = (1, step, step, 1)[: images.ndim]
        images = block_reduce(images[:, :rows, :columns], block, np.mean)  # type: ignore[no-untyped-call]
        labels = labels[:, step // 2 : rows : step, step // 2 : columns : step]
    corner = (step - 1) / 2
    start = (start - corner) / step
    followed = follow(Cine(images[:, None]), 0, range(len(images)), labels[:, None])
    meshes = np.array([at_rest(labels.shape[1:]), *(mesh for _, mesh in followed)])
    moves = Places(start[..., 0] / 2, start[..., 1] / 2, meshes.shape[2:]).read(meshes)
    levels = Levels(images[0])
    grey = np.array([levels.of(image) for image in images])
    lines, likeness = fit_wall(grey, start + np.moveaxis(moves, 1, -1))
    return FollowedWall(lines * step + corner, likeness)
