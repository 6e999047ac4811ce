"""What a run of the tracker gives."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Geometry
from cinetrack.tracking.params import Method, Preset, TrackParams

if TYPE_CHECKING:
    from cinetrack.tracking.slices import SliceTrack

#: Frames whose doubt is above this are marked for a look.
DOUBTFUL = 0.5


@dataclass(frozen=True, eq=False)
class TrackResult:
    """Outlines on every frame, and all that is needed to repeat or continue the run.

    Attributes
    ----------
    labels
        (t, z, y, x), with the anchors' label numbers.
    doubt
        (t, z), from 0 to 1; the higher, the more the frame needs a look. 0 where all is known.
    cyclic
        Whether the sequence was taken as one heartbeat, the last frame leading to the first.
    label_names
        What the user calls each label number.
    notes
        What the user should know, such as an outline that was lost or ended at the base.
    slice_tracks
        The outlines behind `labels`, which spare a later run the slices that have not changed.
        They are not saved.
    """

    labels: Array = field(repr=False)
    doubt: Array = field(repr=False)
    geometry: Geometry
    anchors: Anchors = field(repr=False)
    method: Method
    preset: Preset
    params: TrackParams = field(repr=False)
    cyclic: bool
    label_names: Mapping[int, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    slice_tracks: tuple["SliceTrack", ...] = field(default=(), repr=False)
