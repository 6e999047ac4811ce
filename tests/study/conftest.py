import pytest

import cinetrack
from benchmarks.long_axes import clicks_on


@pytest.fixture(scope="package")
def heart():
    names = ["four-chamber", "two-chamber"]
    return cinetrack.whole_heart(size=128, frames=14, long_axis_frames=20, views=names)


@pytest.fixture(scope="package")
def views(heart):
    return [
        cinetrack.outline_long_axis(view.cine, **clicks_on(name, view))
        for name, view in heart.long_axes.items()
    ]


@pytest.fixture(scope="package")
def study(heart, views):
    return cinetrack.Study.of(cinetrack.track(heart.cine, heart.seed), *views).cut(heart.cine)
