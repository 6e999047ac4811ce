"""The layer that shows a long axis's hinges and apex."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from napari.layers import Points
from qtpy.QtCore import QTimer

from cinetrack.long_axis.landmarks import Landmarks, Point
from cinetrack.plugin.widgets.shared.showcase import Showcase
from cinetrack.plugin.workspace.axes import axes_of
from cinetrack.plugin.workspace.layers import placed_like
from cinetrack.plugin.workspace.workspace import Workspace

_MARKED, _TRACKED = "white", "#f0e442"


class LandmarkPoints(Showcase):
    """Points that the user gave are white, and tracked ones yellow."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._wanted: tuple[Any, ...] = ()

    def show(
        self, landmarks: Landmarks | None, frame: int = 0, clicks: Sequence[Point] = ()
    ) -> None:
        """Show these over the chosen image, with any `clicks` so far on `frame`."""
        points = [(frame, *at, _MARKED) for at in clicks]
        for name, path in landmarks.paths.items() if landmarks else ():
            marked = landmarks.marks[name] if landmarks else {}
            points += [(t, *at, _MARKED if t in marked else _TRACKED) for t, at in enumerate(path)]
        if (wanted := (self._workspace.turn, points) if points else ()) != self._wanted:
            self._wanted = wanted
            # This may be a reply to a change in the list of layers, which must end first.
            QTimer.singleShot(0, self._draw)

    def _draw(self) -> None:
        try:
            selection = self._viewer.layers.selection
        except ReferenceError:  # The window has closed.
            return
        active, image = selection.active, self._workspace.image
        self.clear()
        if self._wanted and image is not None:
            axes, points = axes_of(image), self._wanted[1]
            layer = Points(
                axes.from_cine_coordinates(np.array([(t, 0, y, x) for t, y, x, _ in points])),
                name="hinges and apex",
                size=2.5,
                face_color=[colour for *_, colour in points],
                border_color="black",
                **placed_like(image, axes),
            )
            layer.editable = False
            self.add(layer)
        if active in self._viewer.layers:
            selection.active = active
