"""Cutting lines on the canvas."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.utils.color import ColorValue

from cinetrack.plugin.canvas.lines import Line, draw_over
from cinetrack.plugin.qt.tile_grid import Cut
from cinetrack.plugin.workspace.axes import axes_of

#: The lines are dashed, so that none passes for an outline.
_DASHES = 30


class CanvasCuts:
    """The `cuts` of one image at a time."""

    def __init__(self, viewer: Any) -> None:
        self._viewer, self._image = viewer, None
        self.cuts: Sequence[Cut] = ()

    def show(self, image: Any, cuts: Sequence[Cut]) -> None:
        """They are seen only while the canvas shows the image's y and x, whichever way round."""
        if cuts is self.cuts and image is self._image:
            return
        if self._image is not None:
            draw_over(self._image, [])
        self._image, self.cuts, dims = image if cuts else None, cuts, self._viewer.dims
        if self._image is not None:
            order = axes_of(image).order.rjust(dims.ndim)
            columns = ["YX".find(order[axis]) for axis in dims.displayed]
            if sorted(columns) == [0, 1]:
                draw_over(image, [dash for cut in cuts for dash in _dashes(cut, columns)])


def _dashes(cut: Cut, columns: list[int]) -> list[Line]:
    start, end = cut.ends[:, columns]
    rgba = np.array([*ColorValue(cut.colour)[:3], cut.opacity])
    return [Line(dash, rgba) for dash in np.linspace(start, end, 2 * _DASHES).reshape(-1, 2, 2)]
