"""The outlines of a labels layer as lines, in place of its fill."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from napari.components.overlays import SceneOverlay
from pydantic import InstanceOf

from cinetrack.cine import Array
from cinetrack.figures.look import smooth_lines
from cinetrack.heart import Roles
from cinetrack.labels import rim
from cinetrack.plugin.insides import knows_napari

_NAME = "cinetrack outlines"
_PAINTING = ("paint", "erase", "fill", "polygon")
#: While painting, the share of the layer's opacity that its fill has.
_FAINT = 0.5
#: A plane with more pixels of outline, or more labels, is shown filled: its lines would take
#: longer to find than a frame lasts.
_MOST_RIM_PX, _MOST_LABELS = 30_000, 100


class Line(NamedTuple):
    """`points` (n, 2) are the row and column of the layer's pixels, in the order displayed."""

    points: Array
    rgba: Array


@dataclass(frozen=True, eq=False)
class Lines:
    """Compared by identity, which spares napari a comparison of every point."""

    each: list[Line] = field(default_factory=list)


class LinesOverlay(SceneOverlay):  # type: ignore[misc]
    """What `line_visual` draws."""

    lines: InstanceOf[Lines] = Lines()
    #: The share of the layer's opacity that its own pixels are shown with.
    fill: float = 1.0

    def show(self, lines: Iterable[Line], fill: float = 1.0) -> None:
        with self.events.paused(reducer=lambda _, last: last):
            self.lines, self.fill = Lines(list(lines)), fill
        # napari makes the visual once an overlay is visible, so one that stays empty costs nothing.
        self.visible |= bool(self.lines.each) or fill != 1


class LabelLines:
    """Keeps a labels layer's lines in step with its plane in view, whoever changes that."""

    def __init__(self, layer: Any, roles: Roles, *, is_filled: bool) -> None:
        self._layer, self.roles, self.is_filled = layer, roles, is_filled
        self.overlay = _overlay_of(layer)
        events = layer.events
        for change in events.set_data, events.labels_update, events.mode, events.selected_label:
            change.connect(self.redraw)
        # Whoever sets these wants to see napari's own picture of the labels.
        events.opacity.connect(self._fill)
        events.contour.connect(self._fill)
        self.redraw()

    def redraw(self) -> None:
        layer = self._layer
        if not (layer.visible and knows_napari()):
            return
        plane = layer._slice.image.raw
        if self.is_filled or layer._slice_input.ndisplay != 2 or _is_crowded(plane):
            self.overlay.show([])
            return
        lines = smooth_lines(plane, {} if layer.show_selected_label else self.roles)
        colours = layer.colormap.map(np.array([label for label, _ in lines], plane.dtype))
        self.overlay.show(
            (Line(points, rgba) for (_, points), rgba in zip(lines, colours, strict=True)),
            fill=_FAINT * (layer.mode in _PAINTING),
        )

    def close(self) -> None:
        self._layer.events.disconnect(self)
        self.overlay.show([])

    def _fill(self) -> None:
        self.is_filled = True
        self.redraw()


def fade(layer: Any, is_faded: bool) -> None:
    """Take a layer off the canvas, or put it back, and leave it visible in the list."""
    if knows_napari() and (is_faded or _NAME in layer._overlays):
        _overlay_of(layer).show([], fill=float(not is_faded))


def draw_over(image: Any, lines: Iterable[Line]) -> None:
    """Show these on an image layer, whatever its plane, in place of any that it had."""
    overlay = _overlay_of(image)
    overlay.show(lines, overlay.fill)


def _overlay_of(layer: Any) -> LinesOverlay:
    """With an unknown napari it is on no layer, and so is never drawn."""
    overlays: dict[str, LinesOverlay] = layer._overlays if knows_napari() else {}
    if _NAME not in overlays:
        overlays[_NAME] = LinesOverlay(blending="translucent_no_depth")
    return overlays[_NAME]


def _is_crowded(plane: Array) -> bool:
    owners = plane[rim(plane)]
    return len(owners) > _MOST_RIM_PX or len(np.unique(owners)) > _MOST_LABELS
