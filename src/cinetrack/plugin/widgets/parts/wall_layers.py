"""The layers that show the segments on the moving wall."""

from collections.abc import Callable
from typing import Any

import numpy as np
from napari.layers import Image, Points, Vectors
from napari.utils import Colormap
from qtpy.QtCore import QTimer

from cinetrack import Measurements, Regional
from cinetrack.analysis.measuring.regional.quantities import Quantity
from cinetrack.analysis.measuring.regional.rings import angle_of
from cinetrack.axes import Axes
from cinetrack.cine import Array
from cinetrack.figures.bullseye import painted_wall, palette
from cinetrack.plugin.widgets.shared.showcase import Showcase
from cinetrack.plugin.workspace.layers import placed_like
from cinetrack.plugin.workspace.workspace import Workspace

INSERTIONS = "septum_start_deg", "septum_end_deg"
_INSERTION_COLOUR = "#f5c400"


class WallLayers(Showcase):
    """The wall's colours, the segments' borders and numbers, and the insertion points.

    `choose` is called with the measuring choices that a dragged insertion point makes.
    """

    def __init__(
        self, workspace: Workspace, image: Any, axes: Axes, choose: Callable[[dict[str, Any]], None]
    ) -> None:
        super().__init__(workspace)
        self._axes, self._choose = axes, choose
        self._found: Measurements | None = None
        self._quantity: Quantity | None = None
        #: Of each insertion point: its place (t, z, y, x), and the centre (y, x) of its wall.
        self._places, self._centres = np.empty((0, 4)), np.empty((0, 2))
        placed, colours = placed_like(image, axes), palette()
        self.colours = Image(
            axes.from_cine(np.zeros((1, 1, 2, 2), np.uint8)),
            name="wall colours",
            rgb=False,
            colormap=Colormap(colours, name="cinetrack wall", interpolation="zero"),
            contrast_limits=(-0.5, len(colours) - 0.5),
            opacity=0.85,
            **placed,
        )
        ndim = len(axes.order)
        self.borders = Vectors(
            ndim=ndim, name="segment borders", edge_width=0.5, vector_style="line", **placed
        )
        self.numbers = Points(
            ndim=ndim, name="segments", size=7, face_color="#00000090", border_width=0, **placed
        )
        self.insertions = Points(
            ndim=ndim, name="insertion points", size=3.5, face_color=_INSERTION_COLOUR, **placed
        )
        self.numbers.editable = False
        # The user's brush stays in hand.
        active = self._viewer.layers.selection.active
        for layer in self.colours, self.borders, self.numbers, self.insertions:
            self.add(layer)
        self._viewer.layers.selection.active = active
        self.insertions.events.data.connect(self._on_moved)

    @property
    def is_whole(self) -> bool:
        """Whether the user has deleted none of the layers."""
        return all(layer in self._viewer.layers for layer in self._as_made)

    def show(self, found: Measurements, quantity: Quantity | None) -> None:
        """Show the segments of `found`, and colour the wall by any `quantity`."""
        assert found.regional is not None
        if found is not self._found:
            self._found, self._quantity = found, None
            self._show_segments(found.regional)
        if quantity is not None and quantity != self._quantity:
            self._quantity = quantity
            picture = painted_wall(found.regional, quantity, found.geometry.shape)
            self.colours.data = self._axes.from_cine(picture)
        for layer in self._as_made:
            # To set it, even unchanged, takes the layer's tool out of the user's hand.
            if layer.visible != (visible := layer is not self.colours or quantity is not None):
                layer.visible = visible

    def offer_insertions(self) -> None:
        """Put the tool that moves the insertion points in the user's hand."""
        self._viewer.layers.selection.active = self.insertions
        self.insertions.mode = "select"

    def _show_segments(self, regional: Regional) -> None:
        borders, numbers, marks, insertions, centres = [], [], [], [], []
        for z, lines in regional.lines.items():
            frames = np.flatnonzero(np.isfinite(lines).all(axis=(1, 2, 3)))
            ends, middles = regional.borders_on(z)[frames], regional.middles_on(z)
            borders.append(_on_planes(frames, z, ends))
            numbers += [_on_planes(frames, z, places[frames]) for places in middles.values()]
            marks += [segment.mark for segment in middles for _ in frames]
            # Angles are those of end diastole, so that is where they are moved.
            start, points = regional.starts[z], regional.points_at(z, regional.layout.septum_deg)
            insertions.append(_on_planes(np.array([start]), z, points[[start], -1]))
            centres += [regional.centres[z]] * len(INSERTIONS)
        ends = self._axes.from_cine_coordinates(np.vstack(borders)).reshape(
            -1, 2, self.borders.ndim
        )
        self.borders.data = np.stack([ends[:, 0], ends[:, 1] - ends[:, 0]], axis=1)
        self.borders.edge_color = "white"
        self.numbers.data = self._axes.from_cine_coordinates(np.vstack(numbers))
        self.numbers.text = {"string": marks, "color": "white", "size": 11}
        self._places, self._centres = np.vstack(insertions), np.array(centres)
        self._put_insertions()

    def _put_insertions(self) -> None:
        with self.insertions.events.data.blocker():
            self.insertions.selected_data = set()
            self.insertions.data = self._axes.from_cine_coordinates(self._places)

    def _on_moved(self, event: Any) -> None:
        if event.action not in ("changed", "added", "removed") or self._found is None:
            return
        data = self.insertions.data
        if len(data) != len(self._places):
            # There are two a slice. napari cannot take new points while it tells of a change.
            QTimer.singleShot(0, lambda: self._put_insertions())
            return
        places = data[:, [self._axes.order.index(letter) for letter in "YX"]]
        pixel = self._found.region_records.pixel
        moved = {
            INSERTIONS[at % 2]: round(angle_of((places[at] - self._centres[at]) * pixel), 1)
            for at in np.flatnonzero(~np.isclose(places, self._places[:, 2:]).all(axis=1))
        }
        if moved and (regional := self._found.regional):
            # The other point stays where the user sees it.
            seen = (round(angle, 1) for angle in regional.layout.septum_deg)
            self._choose(dict(zip(INSERTIONS, seen, strict=True)) | moved)


def _on_planes(frames: Array, z: int, points: Array) -> Array:
    """(n, 4) as (t, z, y, x), of `points` (frames, ..., 2)."""
    points = points.reshape(len(frames), -1, 2)
    times = np.repeat(frames, points.shape[1])
    return np.column_stack([times, np.full(len(times), z), points.reshape(-1, 2)])
