"""What the tracker and the registration both do to grey levels and colours."""

import math

import numpy as np

from cinetrack.cine import Array

#: Grey levels are scaled to run from about 0 to 1, and spikes are cut off here.
LEVEL_LIMITS = (-1.0, 3.0)


def strongest_mix(colours: Array) -> Array:
    """The mix of `colours` (n, 3) that varies most, whose weights' sizes add up to 1.

    It is usually the brightness, but also shows an object that differs only in hue.
    """
    colours = colours[np.isfinite(colours).all(axis=1)].astype(float)
    if len(colours) < 2:
        return np.full(3, 1 / 3, np.float32)
    colours /= np.abs(colours).max() or 1
    mix = np.linalg.eigh(np.cov(colours.T, bias=True))[1][:, -1]
    return np.asarray(mix / math.copysign(np.abs(mix).sum(), mix.sum()), np.float32)
