"""Solving hold·x - tension·x″ = load round each loop of a front.

The Thomas algorithm gives each point in terms of the loop's last, which is then solved for.
"""

import numpy as np

from cinetrack.cine import Array
from cinetrack.compiled import subroutine
from cinetrack.curves.sampling import ONE, TWO, ZERO, u64

#: Rows of a system: the hold, and what `factorise` makes of it. Those are 1 over the pivot, the
#: tension over the pivot, and the share that a point takes of its loop's last.
HOLD, INVERSE, RATIO, BY_LAST = range(4)
ROWS = 4
#: A share stops falling here, since some processors are very slow on subnormal numbers.
_NEGLIGIBLE = np.float32(1e-20)


@subroutine
def factorise(system: Array, tension: np.float32, starts: Array) -> None:
    for loop in range(len(starts) - 1):
        first, last, one = u64(starts[loop]), u64(starts[loop + 1] - 1), u64(1)
        inverse, share = ZERO, ONE
        for i in range(first, last):
            # Each pivot waits for the one before, so little is left between their divisions.
            inverse = ONE / (system[HOLD, i] + TWO * tension - tension * tension * inverse)
            ratio = tension * inverse
            share = max(share * ratio, _NEGLIGIBLE)
            system[INVERSE, i], system[RATIO, i], system[BY_LAST, i] = inverse, ratio, share
        share = ONE
        for back in range(last - first):
            j = last - one - back
            share = system[BY_LAST, j] = system[BY_LAST, j] + system[RATIO, j] * share
        pivot = system[HOLD, last] + tension * (TWO - share - system[BY_LAST, last - one])
        system[INVERSE, last], system[RATIO, last] = ONE / pivot, tension / pivot


@subroutine
def solve(system: Array, starts: Array, x: Array) -> None:
    """`x` comes as the load."""
    for loop in range(len(starts) - 1):
        first, last, one = u64(starts[loop]), u64(starts[loop + 1] - 1), u64(1)
        value = ZERO
        for i in range(first, last):
            value = x[i] = system[INVERSE, i] * x[i] + system[RATIO, i] * value
        value = ZERO
        for back in range(last - first):
            j = last - one - back
            value = x[j] = x[j] + system[RATIO, j] * value
        value = system[INVERSE, last] * x[last] + system[RATIO, last] * (value + x[last - one])
        for i in range(first, last):
            x[i] += system[BY_LAST, i] * value
        x[last] = value
