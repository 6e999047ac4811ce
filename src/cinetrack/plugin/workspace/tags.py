"""All that the plugin keeps on a layer: one value, under one key of its metadata.

The value never changes and is only ever replaced, so a duplicated layer goes its own way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from cinetrack import Case, Geometry, RidgeResult
from cinetrack.axes import Axes

KEY = "cinetrack"


@dataclass(frozen=True, eq=False)
class Tag:
    """What is known of a layer beyond what napari knows."""

    #: Where the pixels lie in the patient. napari cannot paint through an oblique affine.
    geometry: Geometry | None = None
    #: As the user chose them, or as the layer was made.
    axes: Axes | None = None
    #: What the reader assumed.
    notes: tuple[str, ...] = ()
    #: Of outlines: their case, which accounts for all but the newest strokes.
    case: Case | None = None
    #: Of ridges: their run, with arrays (t, z, y, x).
    ridges: RidgeResult | None = None
    #: Whether the case holds work that is in no file of the user's.
    unsaved: bool = False
    #: Of images: whether they were opened unasked, for the sake of saved labels.
    brought: bool = False
    #: Whether the layer only shows something, so that it is never picked unasked.
    display: bool = False


def tag_in(metadata: Mapping[str, Any]) -> Tag:
    tag = metadata.get(KEY)
    return tag if isinstance(tag, Tag) else Tag()


def tag_of(layer: Any) -> Tag:
    return tag_in(layer.metadata)


def retag(layer: Any, **changes: Any) -> None:
    layer.metadata[KEY] = replace(tag_of(layer), **changes)
