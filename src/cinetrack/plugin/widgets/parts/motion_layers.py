"""The layers that show a motion."""

from typing import Any

import numpy as np
from napari.layers import Image, Layer, Tracks

from cinetrack.axes import Axes
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.motion.result import Motion
from cinetrack.plugin.widgets.shared.arrows import Arrows
from cinetrack.plugin.widgets.shared.showcase import Showcase
from cinetrack.plugin.workspace.layers import placed_like
from cinetrack.plugin.workspace.workspace import Workspace


class MotionLayers(Showcase):
    """One motion, shown over `image`."""

    def __init__(self, workspace: Workspace, image: Any, axes: Axes, motion: Motion) -> None:
        super().__init__(workspace)
        self.image, self.axes, self.motion = image, axes, motion
        self._views: dict[str, Layer] = {}
        self._tracks: list[Layer] = []

    def fill(self, arrows: Arrows, stilled: Cine) -> None:
        """Add a layer for each view."""
        self._views = {
            "stilled": self._image_of(stilled),
            "arrows": arrows.layer(self.image, self.axes, "motion"),
        }
        for layer in self._views.values():
            self.add(layer)

    def show(self, view: str) -> None:
        """Show "arrows" or "stilled". Tracks go with the arrows, as they lie on moving images."""
        for name, layer in self._views.items():
            layer.visible = name == view
        for layer in self._tracks:
            layer.visible = view == "arrows"

    def track(self, points: Any) -> Tracks:
        """Add the path of each point of a layer, from the frame that it was put on."""
        if self.axes.order[0] != "T" or len(self.axes.order) > 4:
            raise CinetrackError(
                "napari shows tracks only where time is the first of three or four axes, and "
                f"these are {self.axes.order}. In a script, `motion.carry` gives the paths."
            )
        if not len(points.data):
            raise CinetrackError(f"'{points.name}' has no points. Add some with its + tool.")
        places, count = self._places(points), self.motion.cine.shape[0]
        frames, paths = np.rint(places[:, 0]), np.empty((len(places), count, 4))
        paths[..., 0] = np.arange(count)
        for frame in np.unique(frames):
            carried = self.motion.carry(places[frames == frame, 1:], frame=int(frame))
            paths[frames == frame, :, 1:] = carried.swapaxes(0, 1)
        numbers = np.repeat(np.arange(len(places)), count)
        layer = Tracks(
            np.c_[numbers, self.axes.from_cine_coordinates(paths.reshape(-1, 4))],
            name=f"{points.name} tracks",
            colormap="hsv",
            blending="translucent",
            **placed_like(self.image, self.axes),
        )
        self.remove(self._tracks)
        self._tracks = [layer]
        self.add(layer)
        # So that the next click adds another point.
        self._viewer.layers.selection.active = points
        return layer

    def _places(self, points: Any) -> Array:
        """(n, 4) as (t, z, y, x). An axis that `points` lacks is the reference, or as in view."""
        index = [self.motion.reference, self._workspace.in_view()[1], 0, 0]
        world = self.image.data_to_world(self.axes.from_cine_coordinates(np.array(index)))
        pixels = [
            self.image.world_to_data([*world[: -points.ndim], *points.data_to_world(point)])
            for point in points.data
        ]
        return np.array([[self.axes.pick(pixel, letter) for letter in "TZYX"] for pixel in pixels])

    def _image_of(self, stilled: Cine) -> Image:
        if stilled.is_colour:
            data = np.stack([self.axes.from_cine(stilled.data[..., c]) for c in range(3)], axis=-1)
        else:
            data = self.axes.from_cine(stilled.data)
        look = {key: getattr(self.image, key) for key in ("colormap", "contrast_limits", "gamma")}
        placed = placed_like(self.image, self.axes)
        return Image(data, name="stilled", rgb=stilled.is_colour, **look, **placed)
