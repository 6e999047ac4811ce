"""Registering the frames of one slice to its reference frame, one after another."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from cinetrack.cine import Array, Cine, frames_of
from cinetrack.curves.sampling import f32
from cinetrack.motion.alignment import align
from cinetrack.motion.borders import borders_of, share_kept
from cinetrack.motion.jumps import aligned_across_jump
from cinetrack.motion.levels import LEVEL_LIMITS, strongest_mix
from cinetrack.motion.mesh import at_rest, padded

#: A frame is matched to a blend of the reference, the last blend and the last frame stilled. The
#: reference stops drift, and the others follow a look that changes.
REFERENCE_SHARE, RECENT_SHARE = f32(0.3), f32(0.35)
#: Grey levels run from 0 to 1 between these quantiles of the reference.
QUANTILES = (0.005, 0.995)
#: Below this share of the labels carried into labels, the images have lost the object. Of 0.8 and
#: 0.9, the better on DAVIS.
LEAST_KEPT = 0.9
_SAMPLED_PIXELS = 20_000


def follow(cine: Cine, z: int, frames: range, labels: Any = None) -> Iterator[tuple[int, Array]]:
    """Each of `frames` with its mesh, but for the first, which is the reference.

    The motion agrees with `labels` (t, z, y, x), if they are given.
    """
    planes = frames_of(cine.data, frames, z)
    first = next(planes)
    levels = Levels(first)
    reference = template = last = levels.of(first)
    outlines = None if labels is None else _Outlines(labels[frames[0], z])
    mesh = at_rest(reference.shape)
    for frame, plane in zip(frames[1:], planes, strict=True):
        image = levels.of(plane)
        if outlines is not None and len(outlines.borders.labels):
            drawn = np.array(labels[frame, z], order="C")
            aligned = partial(outlines.align, template, image, labels=drawn)
        else:
            aligned = partial(align, template, image)
        mesh, stilled = aligned_across_jump(aligned, mesh, template, last, image)
        template, last = REFERENCE_SHARE * reference + RECENT_SHARE * (template + stilled), image
        yield frame, mesh


class _Outlines:
    """The `labels` (y, x) of the reference, which are to be carried into those of each frame."""

    def __init__(self, labels: Any) -> None:
        self._labels = np.array(labels, order="C")
        self.borders = borders_of(self._labels)

    def align(self, template: Array, image: Array, guess: Array, labels: Array) -> Array:
        """Borders pull only from nearby, so what the images lose is found by its silhouette."""
        outlines = self.borders, labels
        mesh = align(template, image, guess, outlines)
        if share_kept(self._labels, labels, mesh) >= LEAST_KEPT:
            return mesh
        # A label that has ended is not lost.
        lasting = self._labels * np.isin(self._labels, labels)
        if share_kept(lasting, labels, mesh) >= LEAST_KEPT:
            return mesh
        before, after = lasting != 0, np.isin(labels, self.borders.labels)
        return align(padded(before), padded(after), guess, outlines)


class Levels:
    """Turns a slice's planes into grey images, on the scale of its `reference`."""

    def __init__(self, reference: Array) -> None:
        stride = math.isqrt(math.prod(reference.shape[:2]) // _SAMPLED_PIXELS) + 1
        samples = np.atleast_3d(reference)[::stride, ::stride]
        samples = samples[np.isfinite(samples).all(axis=2)].astype(float)
        self._type = np.result_type(reference.dtype, f32)
        self._mixture = strongest_mix(samples) if reference.ndim == 3 else np.ones(1)
        grey = samples @ self._mixture if len(samples) else np.zeros(1)
        low, high = np.quantile(grey, QUANTILES).tolist()
        self._low, self._span = low, (high - low) or float(np.ptp(grey)) or 1.0

    def of(self, plane: Array) -> Array:
        with np.errstate(all="ignore"):
            grey = plane.astype(self._type)
            grey = grey @ self._mixture if plane.ndim == 3 else grey
            grey -= self._low
            grey /= self._span
        if plane.dtype.kind == "f" and (missing := ~np.isfinite(grey)).any():
            grey = _filled(grey, missing)
        return padded(grey.clip(*LEVEL_LIMITS, out=grey))


def _filled(image: Array, missing: Array) -> Array:
    """A missing pixel takes the nearest one's level, so that a hole has no edge to be followed."""
    from scipy import ndimage

    if missing.all():
        return np.zeros_like(image)
    nearest = ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True)
    filled: Array = image[*nearest]
    return filled
