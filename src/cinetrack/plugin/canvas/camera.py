"""The camera: which way up it shows the image, the letters at its sides, and its zoom."""

from itertools import product
from typing import Any

import numpy as np
from napari.components.overlays import TextOverlay

from cinetrack.axes.patient import directions_in_patient
from cinetrack.cine import Geometry
from cinetrack.figures.way_up import Sides, sides_of, way_up
from cinetrack.labels import Box
from cinetrack.plugin.workspace.axes import axes_of
from cinetrack.plugin.workspace.layers import geometry_from_layer

#: Of `Sides`, in its order.
_PLACES = ("middle_left", "middle_right", "top_center", "bottom_center")
#: A dab or a small cell is shown among at least this many pixels.
_LEAST_PX = 40
#: The canvas has taken its new size by then.
_RESIZED_MS = 30

#: A camera's centre and zoom.
Pose = tuple[tuple[float, ...], float]


class Camera:
    """It knows whether the user has moved the camera since it was last set from here."""

    def __init__(self, viewer: Any) -> None:
        self._viewer, self._camera = viewer, viewer.scene.camera
        #: The corners in the world of what is zoomed to; None for everything.
        self._target: Any = None
        # If it is off the middle of the layers, the user has moved it before now.
        middle = viewer.layers.extent.world.mean(axis=0)[list(viewer.dims.displayed)]
        self._set_to: Pose = tuple(middle), self._camera.zoom
        self._is_resizing = False
        #: While turned: the orientation before, and whether rows and columns changed places.
        self._unturned: tuple[Any, bool] | None = None
        viewer.events.reset_view.connect(self._on_reset)
        viewer.canvas.events.size.connect(self._on_resize)

    @property
    def pose(self) -> Pose:
        return tuple(self._camera.center), self._camera.zoom

    @pose.setter
    def pose(self, pose: Pose) -> None:
        self._camera.center, self._camera.zoom = pose

    @property
    def is_moved(self) -> bool:
        (centre, zoom), (set_centre, set_zoom) = self.pose, self._set_to
        is_panned = np.abs(np.subtract(centre[-2:], set_centre[-2:])).max() * zoom > 1
        # napari changes the zoom with the size of the canvas.
        return bool(is_panned or not (self._is_resizing or np.isclose(zoom, set_zoom, rtol=0.01)))

    def turn(self, image: Any) -> None:
        """Show `image` the usual way up or, if its position is not known, as the user had it."""
        dims, geometry = self._viewer.dims, _placed_geometry(image)
        way, plane = geometry and way_up(geometry), [dims.ndim - 2, dims.ndim - 1]
        is_facing = sorted(dims.order[-2:]) == plane
        if way and is_facing:
            is_transposed = list(dims.order[-2:]) != plane
            self._unturned = self._unturned or (self._camera.orientation2d, is_transposed)
            flips = "up" if way.flip_rows else "down", "left" if way.flip_columns else "right"
            transpose = way.transpose
        elif self._unturned:
            (flips, transpose), self._unturned = self._unturned, None
        else:
            return
        self._camera.orientation2d = flips
        if is_facing:
            dims.order = (*dims.order[:-2], *plane[:: -1 if transpose else 1])

    def sides(self, image: Any) -> Sides | None:
        """Of the canvas as it is now, also after the user has turned the view or the layer."""
        dims, geometry = self._viewer.dims, _placed_geometry(image)
        if geometry is None or dims.ndisplay != 2:
            return None
        (vertical, horizontal), order = self._camera.orientation2d, axes_of(image).order
        signs = -1 if vertical == "up" else 1, -1 if horizontal == "left" else 1
        # A step down and a step across the canvas, as lengths along each axis of the image.
        origin = image.world_to_data(np.zeros(dims.ndim))
        ends = [image.world_to_data(step) for step in np.eye(dims.ndim)[list(dims.displayed)]]
        steps = (ends - origin) * np.abs(image.scale) * np.transpose([signs])
        if any(steps[:, axis].any() for axis, letter in enumerate(order) if letter not in "ZYX"):
            return None
        in_space = [[axes_of(image).pick(step, letter) for letter in "ZYX"] for step in steps]
        return sides_of(*np.dot(in_space, directions_in_patient(geometry)))  # type: ignore[arg-type]

    def show_letters(self, sides: Sides | None) -> None:
        overlays = self._viewer.canvas.overlays
        for place, letters in zip(_PLACES, sides or [""] * 4, strict=True):
            if (name := f"cinetrack_{place}") not in overlays and letters:
                overlays[name] = TextOverlay(position=place, font_size=11)
            if name in overlays:
                overlays[name].update({"text": letters, "visible": bool(letters)})

    def zoom_to(self, image: Any, box: Box, filled: float) -> None:
        """Have this `box` of `image` take a `filled` share of the view, as far as it reaches."""
        axes = axes_of(image)
        shape, ends = geometry_from_layer(image).shape[2:], []
        for side, length in zip(box, shape, strict=True):
            size = min(max((side.stop - side.start) / filled, _LEAST_PX), length)
            first = np.clip((side.start + side.stop - size) / 2, 0, length - size) - 0.5
            ends.append((first, first + size))
        corners = [dict(zip("YX", corner, strict=True)) for corner in product(*ends)]
        self._target = np.array(
            [image.data_to_world([at.get(letter, 0) for letter in axes.order]) for at in corners]
        )
        self._frame()

    def _frame(self) -> None:
        viewer, dims = self._viewer, self._viewer.dims
        shown = [axis - dims.ndim for axis in dims.displayed]
        if self._target is not None and len(shown) == 2 and -min(shown) <= self._target.shape[1]:
            corners = self._target[:, shown]
            if (size := np.ptp(corners, axis=0)).all():
                zoom = np.min(viewer.canvas.viewbox_size(viewer.layers) / size)
                self.pose = tuple(corners.mean(axis=0)), zoom
        self._set_to = self.pose

    def _on_reset(self) -> None:
        self._target, self._set_to = None, self.pose

    def _on_resize(self) -> None:
        from qtpy.QtCore import QTimer

        if not (self._is_resizing or self.is_moved):
            self._is_resizing = True
            QTimer.singleShot(_RESIZED_MS, self._on_resized)

    def _on_resized(self) -> None:
        is_moved, self._is_resizing = self.is_moved, False
        if not is_moved:
            self._frame()


def _placed_geometry(image: Any) -> Geometry | None:
    """None unless it is known how the layer's rows and columns lie in the patient."""
    if image is None or not axes_of(image).order.endswith("YX"):
        return None
    geometry = geometry_from_layer(image)
    return None if directions_in_patient(geometry) is None else geometry
