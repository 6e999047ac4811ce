"""Thin, smooth lines on napari's canvas, as an overlay of a layer.

napari's own contours are as wide as a pixel of the image, and a Shapes layer would be slow and
stand in the user's list of layers. napari has no public way to add a kind of overlay, so this is
the one module that draws on its private `_vispy`.
"""

from typing import Any

import numpy as np
from napari._vispy.overlays.base import LayerOverlayMixin, VispySceneOverlay
from napari._vispy.utils.visual import overlay_to_visual
from vispy.scene.visuals import create_visual_node
from vispy.visuals import Visual

from cinetrack.plugin.canvas.lines import Line, LinesOverlay

# OpenGL's own lines are jagged, and on some cards never wider than a pixel. So each stretch of a
# line is a rectangle, coloured by the distance from the stretch in pixels of the screen.
_VERTEX_SHADER = """
attribute vec4 ends;
attribute vec2 corner;
attribute vec4 colour;
uniform float half_width;
varying vec4 ink;
varying vec3 along_across_length;

void main() {
    vec4 start = $to_screen(vec4(ends.xy, 0, 1)), end = $to_screen(vec4(ends.zw, 0, 1));
    vec2 stretch = end.xy - start.xy + vec2(1e-4, 0);
    vec2 along = normalize(stretch);
    float reach = half_width + 1.0;
    vec2 place = corner * reach + vec2(max(corner.x, 0.0) * length(stretch), 0);
    start.xy += place.x * along + place.y * vec2(-along.y, along.x);
    gl_Position = $to_render(start);
    ink = colour;
    along_across_length = vec3(place, length(stretch));
}
"""
_FRAGMENT_SHADER = """
uniform float half_width;
varying vec4 ink;
varying vec3 along_across_length;

void main() {
    vec3 at = along_across_length;
    float away = length(vec2(at.x - clamp(at.x, 0.0, at.z), at.y));
    gl_FragColor = vec4(ink.rgb, ink.a * clamp(half_width + 0.5 - away, 0.0, 1.0));
}
"""
_WIDTH_PX = 1.8
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)], np.float32)


class _LinesVisual(Visual):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(_VERTEX_SHADER, _FRAGMENT_SHADER)
        self._draw_mode = "triangles"
        self._is_empty = True

    def show(self, lines: list[Line]) -> None:
        self._is_empty = not lines
        if lines:
            ends = np.vstack([np.hstack([at[:-1, ::-1], at[1:, ::-1]]) for at, _ in lines])
            colours = np.vstack([np.tile(colour, (len(at) - 1, 1)) for at, colour in lines])
            program = self.shared_program
            program["ends"] = ends.astype(np.float32).repeat(len(_CORNERS), axis=0)
            program["colour"] = colours.astype(np.float32).repeat(len(_CORNERS), axis=0)
            program["corner"] = np.tile(_CORNERS, (len(ends), 1))
            program["half_width"] = _WIDTH_PX / 2
        self.update()

    def _prepare_transforms(self, view: Any) -> None:
        view.view_program.vert["to_screen"] = view.get_transform("visual", "document")
        view.view_program.vert["to_render"] = view.get_transform("document", "render")

    def _prepare_draw(self, view: Any) -> bool:
        return not self._is_empty


_LinesNode = create_visual_node(_LinesVisual)


class _VispyLines(LayerOverlayMixin, VispySceneOverlay):  # type: ignore[misc]
    """It fades the layer's fill on the canvas alone, so the layer's own settings stay as set."""

    def __init__(self, **parts: Any) -> None:
        super().__init__(node=_LinesNode(), **parts)
        # napari puts the middle of a pixel at a whole number only when the plane next changes.
        self.node.transform.translate((0.5, 0.5))
        self.overlay.events.connect(self._show)
        # On new pixels, napari may take another node for the fill.
        self.layer.events.set_data.connect(self._fade_fill, position="last")
        self.layer.events.opacity.connect(self._fade_fill, position="last")
        self.reset()
        self._show()

    def _show(self, _change: Any = None) -> None:
        self.node.show(self.overlay.lines.each)
        self._fade_fill()

    def _fade_fill(self) -> None:
        if (fill := self.node.parent) is not None:
            fill.opacity = self.layer.opacity * self.overlay.fill

    def close(self) -> None:
        self.overlay.events.disconnect(self._show)
        super().close()


overlay_to_visual[LinesOverlay] = _VispyLines
