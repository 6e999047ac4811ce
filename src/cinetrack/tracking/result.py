"""What a run of the tracker gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

from cinetrack.anchors import Anchors
from cinetrack.cine import Array, Geometry
from cinetrack.notes import Note
from cinetrack.tracking.heartbeat import Rhythm
from cinetrack.tracking.params import Along, Method, Preset, TrackParams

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
        (t, z), from 0 to 1; the higher, the more the frame needs a look. 0 where all is drawn.
    label_doubt
        The same for each label that was tracked; `doubt` is the worst label's.
    shares
        For each label that leaves a slice of a heart, the share (t, z) of each slice that is its
        own. It is drawn whole where that is over a half, and `measure` counts the share.
    given_shares
        Those that the run was told, which a later run keeps.
    preset, preset_reason
        The preset that was used and, if "auto" chose it, a clause that says why.
    along
        "time" or "slices". It is None, and the preset "auto", in a case that has not been tracked.
    rhythm
        Whether the images show a beating heart, and how many beats; None through slices.
    cyclic
        Whether the sequence was taken as one heartbeat, the last frame leading to the first.
    label_names
        What the user calls each label number.
    notes
        What the user should know, such as an outline that was lost or ended at the base.
    images_digest
        `Cine.digest` of the images that were tracked; None if that is not known.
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
    notes: tuple[Note, ...] = ()
    images_digest: str | None = None
    preset_reason: str | None = None
    along: Along | None = None
    rhythm: Rhythm | None = None
    label_doubt: Mapping[int, Array] = field(default_factory=dict, repr=False)
    shares: Mapping[int, Array] = field(default_factory=dict, repr=False)
    given_shares: Mapping[int, Array] = field(default_factory=dict, repr=False)
    slice_tracks: tuple["SliceTrack", ...] = field(default=(), repr=False)

    @property
    def tracked(self) -> bool:
        """Whether the labels come from a run; those of a `Case` may only have been drawn."""
        return True

    @property
    def how(self) -> str:
        """Words such as "as one heartbeat, with the cardiac preset because its images …"."""
        way = "as one heartbeat" if self.cyclic else "as an open sequence"
        why = f" because {self.preset_reason}" if self.preset_reason else ""
        way = "through the slices" if self.along == "slices" else way
        return f"{way}, with the {self.preset} preset{why}"

    def with_doubt(self, change: Callable[[Array], Array]) -> Self:
        """Make the same `change` to the (t, z) doubt of the whole and of each label."""
        each = {label: change(own) for label, own in self.label_doubt.items()}
        return replace(self, doubt=change(self.doubt), label_doubt=each)

    def with_shares(self, change: Callable[[Array], Array]) -> Self:
        """Make the same `change` to each label's (t, z) shares, found or given."""
        found = {label: change(own) for label, own in self.shares.items()}
        given = {label: change(own) for label, own in self.given_shares.items()}
        return replace(self, shares=found, given_shares=given)

    def tracked_again(self, **run: Any) -> Self:
        """This with the fields of a new `run` on the same images, and all else kept."""
        return replace(self, **run)
