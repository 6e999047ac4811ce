"""Dictionary relaxation (eq. 2 and 3) over the pixels that have any chance of being on a ridge."""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import kernel
from cinetrack.ridges.relaxation.dictionary import dictionary

_CONVERGED = 0.01
# No label is ever quite impossible, so a window that matches no entry still has a nearest one.
_LEAST_RATIO = 1e-3


def relax(probabilities: Array, neighbours: Array, before: Array, max_iterations: int) -> Array:
    """Update `probabilities` (pixels, 3) until they settle.

    `neighbours` (pixels, 8) holds each pixel's rim as row numbers, with -1 for a pixel that is
    certainly empty. `before` is the previous frame's label, which picks the acceptable entries.
    """
    words = dictionary()
    relaxed = probabilities.astype(np.float32)
    before = before.astype(np.int64)
    priors, joint = words.priors.take(before, axis=0), words.joint.T.take(before, axis=1)
    _iterate(relaxed, neighbours, priors, words.entries, joint, max_iterations)
    return relaxed


@kernel
def _iterate(
    probabilities: Array, neighbours: Array, priors: Array, entries: Array, joint: Array, limit: int
) -> None:
    count = len(probabilities)
    # P(λ) / prior(λ) by place on the rim and label, laid out so that the sums vectorise.
    ratio = np.empty((8, 4, count), np.float32)
    support = np.empty((4, count), np.float32)
    for _ in range(limit):
        for i in range(count):
            for place in range(8):
                other = neighbours[i, place]
                for label in range(3):
                    chance = np.float32(label == 0) if other < 0 else probabilities[other, label]
                    ratio[place, label, i] = max(chance / priors[i, label], _LEAST_RATIO)
                ratio[place, 3, i] = (ratio[place, 1, i] + ratio[place, 2, i]) / 2
            for label in range(4):
                support[label, i] = 0
        for entry in range(len(entries)):
            a, b, c, d, e, f, g, h, centre = entries[entry]
            for i in range(count):
                product = ratio[0, a, i] * ratio[1, b, i] * ratio[2, c, i] * ratio[3, d, i]
                product *= ratio[4, e, i] * ratio[5, f, i] * ratio[6, g, i] * ratio[7, h, i]
                support[centre, i] += joint[entry, i] * product
        change = 0.0
        for i in range(count):
            either = support[3, i] / 2
            none = 1.0 * probabilities[i, 0] * support[0, i] / priors[i, 0]
            level = probabilities[i, 1] * (support[1, i] + either) / priors[i, 1]
            upright = probabilities[i, 2] * (support[2, i] + either) / priors[i, 2]
            total = none + level + upright
            change = max(change, abs(none / total - probabilities[i, 0]))
            # Denormal numbers are slow.
            probabilities[i, 0] = max(none / total, 1e-20)
            probabilities[i, 1] = max(level / total, 1e-20)
            probabilities[i, 2] = max(upright / total, 1e-20)
        if change < _CONVERGED:
            break
