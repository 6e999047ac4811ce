import pytest

from cinetrack.phantoms.head import head
from cinetrack.phantoms.ridges import render, ring
from cinetrack.ridges.scores import score_ridges


@pytest.fixture(scope="session")
def rings():
    """Eight frames of a moving ring, three times the noise."""
    return render([ring(frame) for frame in range(8)])


@pytest.fixture(scope="session")
def scalp():
    return head()


@pytest.fixture(scope="session")
def f_of():
    return lambda labels, truth: score_ridges(labels, truth).f
