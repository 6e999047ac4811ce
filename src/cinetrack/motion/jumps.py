"""A jump of the whole image, which is too far for the small steps of `alignment` to find."""

import math
from collections.abc import Callable

import numpy as np

from cinetrack.cine import Array
from cinetrack.motion.mesh import stilled_by

#: Over this mismatch, a jump is looked for. Of ACDC's frames, 99% have less.
POOR_MATCH = 0.15
#: A jump must leave under this share of the mismatch. In DAVIS, smaller gains lose the object.
_CLEARLY = 1 / 3
#: Detail is the difference between pixels this far apart, down and across.
_DETAIL_PX = 4


def aligned_across_jump(
    align: Callable[[Array], Array], guess: Array, template: Array, last: Array, image: Array
) -> tuple[Array, Array]:
    """The mesh that `align` makes of the `last` frame's, and `image` stilled by it.

    If that matches `template` poorly, it starts again from where the whole image has gone.
    """
    mesh = align(guess)
    stilled = stilled_by(image, mesh)
    mismatch = _mismatch(template, stilled, mesh)
    if mismatch > POOR_MATCH and (jump := _jump(last, image)).any():
        other = align(guess + jump[:, None, None])
        if _mismatch(template, restilled := stilled_by(image, other), other) < _CLEARLY * mismatch:
            return other, restilled
    return mesh, stilled


def _mismatch(template: Array, stilled: Array, mesh: Array) -> float:
    """1 less the correlation of their detail, in what the shift of the middle leaves in view."""
    shift = mesh[:, mesh.shape[1] // 2, mesh.shape[2] // 2].astype(int).tolist()
    rows, columns = (slice(max(-by, 0), -by if by > 0 else None, _DETAIL_PX) for by in shift)
    samples = template[rows, columns], stilled[rows, columns]
    one, other = ((each[1:, 1:] - each[:-1, :-1]).ravel() for each in samples)
    return 1 - float(one @ other) / math.sqrt(float(one @ one) * float(other @ other) + 1e-12)


def _jump(last: Array, image: Array) -> Array:
    """(y, x): how far `image` is shifted against `last`, in whole pixels, by phase correlation."""
    window = np.outer(*map(np.hanning, image.shape))
    before, after = (np.fft.rfft2(window * (each - each.mean())) for each in (last, image))
    cross = after * before.conj()
    # Whitening it in full would let frequencies that hold only noise outvote the others.
    peaks = np.fft.irfft2(cross / np.sqrt(abs(cross) + 1e-12), image.shape)
    size = np.array(image.shape)
    return np.asarray((np.unravel_index(peaks.argmax(), size) + size // 2) % size - size // 2, "f4")
