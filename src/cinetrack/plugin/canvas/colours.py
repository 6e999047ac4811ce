"""The colours of a labels layer: each part of the heart has its own, as in the report."""

from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from napari.utils.colormaps import CyclicLabelColormap
from PIL import ImageColor

from cinetrack import CinetrackError
from cinetrack.figures.look import label_colours
from cinetrack.heart import Roles, overruled
from cinetrack.labels import label_frame
from cinetrack.plugin.workspace.axes import axes_of
from cinetrack.plugin.workspace.layers import geometry_from_layer
from cinetrack.plugin.workspace.tags import tag_of

#: napari's colours come round again. This many is whole rounds of ours, and fits in a byte.
_ROUND = 252
_OURS, _NAPARIS = "cinetrack", "label_colormap"


class Colours:
    """The roles of each layer's labels, and the colours that follow from them."""

    def __init__(self) -> None:
        #: The roles, after what was `_told` of the labels when they were found.
        self._known: WeakKeyDictionary[Any, tuple[Any, Roles]] = WeakKeyDictionary()

    def roles_of(self, layer: Any, seed: Any = None) -> Roles:
        """Shapes are slow to judge, so a layer has the roles of the `seed` that it came from."""
        for known in (each for each in (layer, seed) if each is not None and each in self._known):
            told, roles = self._known[known]
            if told == _told(layer) and (known is layer or _is_plain(roles) or not _beats(layer)):
                return roles
        return _find_roles(layer)

    def colour(self, layer: Any, roles: Roles) -> None:
        """Colours that the user has given the layer stay."""
        _, before = self._known.get(layer, (None, None))
        self._known[layer] = _told(layer), roles
        if roles != before and layer.colormap.name in (_OURS, _NAPARIS):
            within = {role: (label - 1) % _ROUND + 1 for role, label in roles.items()}
            colours = label_colours(range(1, _ROUND + 1), within).values()
            rgba = [(0, 0, 0, 0), *(ImageColor.getcolor(colour, "RGBA") for colour in colours)]
            layer.colormap = CyclicLabelColormap(
                colors=np.divide(rgba, 255),
                name=_OURS,
                use_selection=layer.show_selected_label,
                selection=layer.selected_label,
            )


def _told(layer: Any) -> tuple[list[int], Roles]:
    """The labels of the layer's case, and the roles that their names and the user give them."""
    case = tag_of(layer).case
    return (case.anchors.label_numbers, case.told_roles) if case else ([], {})


def _find_roles(layer: Any) -> Roles:
    """As measuring takes them: what is told comes first, and then the shapes."""
    (numbers, told), seen = _told(layer), Roles()
    if not told or not set(numbers) <= set(told.values()):
        from cinetrack.analysis.measuring.roles import find_roles

        with suppress(CinetrackError):
            labels = axes_of(layer).to_cine(layer.data)
            fullest = int(np.argmax([np.count_nonzero(volume) for volume in labels]))
            spacing = geometry_from_layer(layer).spacing_mm or (1, 1, 1)
            volume, case = label_frame(labels, fullest), tag_of(layer).case
            seen = find_roles(case.without_atria(volume) if case else volume, spacing[1:])
    return overruled(seen if _is_plain(seen) or _beats(layer) else {}, told)


def _is_plain(roles: Roles) -> bool:
    """Anything can be round or a crescent, but a cavity in its wall is plainly a heart."""
    return {"lv", "wall"} <= roles.keys()


def _beats(layer: Any) -> bool:
    case = tag_of(layer).case
    return bool(case and case.rhythm and case.rhythm.beats)
