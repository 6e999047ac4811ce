import numpy as np
import pytest

from cinetrack.phantoms.heart import beating_heart


@pytest.fixture(scope="session")
def heart():
    """Unequal spacing, so that a swap of axes shows."""
    return beating_heart(size=160, pixel_aspect=1.25, frames=20, slices=5)


@pytest.fixture(scope="session")
def long_axis():
    """Two frames of half an ellipse (1) in a U of wall (2), under an atrium (3), and the exact
    lengths of the endocardium."""
    y, x = np.mgrid[-40:90, -50:50] + 0.5
    frames, lengths = [], []
    for length, radius in (70, 26), (58, 19):
        angle = np.linspace(0, np.pi, 10_000)
        curve = np.array([length * np.sin(angle), radius * np.cos(angle)])
        lengths.append(np.hypot(*np.diff(curve)).sum())
        cavity = (y > 0) & (np.hypot(y / length, x / radius) < 1)
        wall = (y > 0) & (np.hypot(y / (length + 8), x / (radius + 9)) < 1)
        atrium = np.hypot(y + 14, x) < 22
        frames.append(np.select([cavity, wall, atrium], [1, 2, 3]))
    return np.array(frames, np.uint8)[:, None], lengths
