"""Following ridges and ravines through a stack by dictionary relaxation."""

from cinetrack.ridges.params import RidgeParams
from cinetrack.ridges.result import RidgeCurve, RidgeResult
from cinetrack.ridges.tracker import track_ridges, track_ridges_steps

__all__ = ["RidgeCurve", "RidgeParams", "RidgeResult", "track_ridges", "track_ridges_steps"]
