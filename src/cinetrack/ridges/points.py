"""A table of points on ridges: float32, with a row for each point and these columns."""

import numpy as np

from cinetrack.cine import Array

Y, X = 0, 1  # Position, in pixels.
DY, DX = 2, 3  # Expected motion to the next frame.
STRENGTH = 4  # Filter response, in standard deviations of its noise; 0 on a drawing.
LEVEL = 5  # Height above the surroundings, likewise.
SCALE = 6  # Which of the filters' scales suits it.
UPRIGHT = 7  # sin² of the line's angle: 0 horizontal, 1 vertical.
EVIDENCE = 8  # Log odds that the point is on a ridge.
BEFORE = 9  # How the previous frame's contour ran here: a row of `Dictionary.acceptable`.
PARENT = 10  # Which chain of the frame before it came from, from 1; 0 if none.
MISSED = 11  # For how many frames its chain has not been seen.
RELAXED = 12  # The log odds after relaxation.
CHANCE = 13  # The calibrated probability.
COLUMNS = 14

POSITION = slice(Y, X + 1)
MOTION = slice(DY, DX + 1)


def points_at(positions: Array | list[list[float]]) -> Array:
    """A table that knows only where its points are."""
    points = np.zeros((len(positions), COLUMNS), np.float32)
    points[:, POSITION] = np.reshape(positions, (-1, 2))
    return points
