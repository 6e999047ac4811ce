"""Outline moving anatomy on one frame and have it on every frame.

The public names load on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from cinetrack.anchors import Anchors as Anchors
    from cinetrack.cine import Cine as Cine
    from cinetrack.errors import CinetrackError as CinetrackError
    from cinetrack.tracking.params import TrackParams as TrackParams
    from cinetrack.tracking.result import TrackResult as TrackResult
    from cinetrack.tracking.tracker import track as track

_HOME_OF = {
    "Anchors": "anchors",
    "Cine": "cine",
    "CinetrackError": "errors",
    "TrackParams": "tracking.params",
    "TrackResult": "tracking.result",
    "track": "tracking.tracker",
    "read": "io",
    "read_labels": "io",
    "read_anchors": "io",
    "read_result": "io",
    "list_cines": "io",
    "write": "io",
    "track_ridges": "ridges",
    "RidgeParams": "ridges",
    "compare": "analysis.comparison",
    "measure": "analysis.measuring",
    "score": "analysis.scores",
}

__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'cinetrack' has no attribute {name!r}")
    return getattr(import_module(f"cinetrack.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
