"""The main canvas as a reader wants it. It follows the workspace, and changes no layer's pixels."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from napari.layers import Labels

from cinetrack import CinetrackError
from cinetrack.anchors import Place
from cinetrack.heart import Roles
from cinetrack.labels import box_round
from cinetrack.plugin.canvas.camera import Camera, Pose
from cinetrack.plugin.canvas.colours import Colours
from cinetrack.plugin.canvas.lines import LabelLines, fade
from cinetrack.plugin.canvas.sliders import Sliders, pace_of
from cinetrack.plugin.insides import knows_napari
from cinetrack.plugin.workspace.axes import axes_of, layer_shape, orders_of
from cinetrack.plugin.workspace.foreground import is_image, is_opaque
from cinetrack.plugin.workspace.grids import lies_on, same_place
from cinetrack.plugin.workspace.keys import BorrowedKeys
from cinetrack.plugin.workspace.layers import geometry_from_layer
from cinetrack.plugin.workspace.tags import tag_of

if TYPE_CHECKING:
    from cinetrack.plugin.canvas.controls import Controls
    from cinetrack.plugin.workspace.workspace import Workspace

#: The share of the canvas that outlines fill, which leaves what lies round them in view. A long
#: axis's first chamber leaves room to click the others.
_FILLED, _FILLED_BY_ONE = 0.7, 0.4
#: Space only pans if it is held for longer.
_TAP_S = 0.35
_STEPS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


class _Left(NamedTuple):
    """How an image was left for another. It has a pose only if the user moved the camera."""

    place: Place
    pose: Pose | None


class Canvas:
    """Get it from `cinetrack.plugin.canvas_of(viewer)`."""

    def __init__(self, workspace: "Workspace") -> None:
        self._workspace, self._viewer, self.views = workspace, workspace.viewer, workspace.views
        self.camera, self.colours = Camera(self._viewer), Colours()
        self.sliders = Sliders(workspace, self._show_controls)
        #: The image that the camera and the sliders are set for, and the order of its axes.
        self._image: Any = None
        self._order = ""
        self._left: WeakKeyDictionary[Any, _Left] = WeakKeyDictionary()
        self._lines: dict[Any, LabelLines] = {}
        self._filled = self._has_keys = False
        self._controls: Controls | None = None
        steps = {key: partial(self.sliders.step, *step) for key, step in _STEPS.items()}
        self._keys = BorrowedKeys(self._viewer, steps | {"Space": self.press_space})
        self._may_draw = hasattr(self._viewer, "window") and knows_napari()
        if self._may_draw:
            from cinetrack.plugin.canvas import line_visual  # noqa: F401

        dims, camera = self._viewer.dims.events, self._viewer.scene.camera.events
        for turned in dims.order, dims.ndisplay, camera.orientation:
            turned.connect(self._on_turned)
        self._viewer.canvas.grid.events.enabled.connect(self._on_layers)
        workspace.layers_changed.connect(self._on_layers)
        workspace.case_changed.connect(self._on_case)
        for layer in self._viewer.layers:
            self._take_in(layer)
        self._on_layers()

    @property
    def filled(self) -> bool:
        """Whether outlines are shown as napari shows labels, and not as lines."""
        return self._filled

    @filled.setter
    def filled(self, filled: bool) -> None:
        self._filled = filled
        for lines in self._lines.values():
            lines.is_filled = filled
            lines.redraw()
        self._show_controls()

    @property
    def has_lines(self) -> bool:
        return bool(self._lines)

    @property
    def pace(self) -> tuple[float, bool]:
        """The frames a second that `play` keeps to, and whether that is real time."""
        cases = filter(None, (tag_of(layer).case for layer in self._outlines()))
        typed = next(filter(None, (case.calibration.frame_interval_ms for case in cases)), None)
        own = geometry_from_layer(self._image).frame_interval_ms if self._has_image else None
        return pace_of(typed or own)

    @property
    def is_playing(self) -> bool:
        return bool(self.sliders.rate)

    def play(self) -> None:
        """Go round the frames until `pause`, a click on the canvas or the choice of a frame."""
        if self.sliders.counts[0] < 2:
            raise CinetrackError("There is nothing to play: open a series of several frames.")
        self.sliders.play(self.pace[0])

    def pause(self) -> None:
        self.sliders.pause()

    def play_or_pause(self) -> None:
        if self.is_playing or (self._controls and self._controls.stop_napari()):
            self.pause()
        elif self.sliders.counts[0] > 1:
            self.play()

    def press_space(self) -> Callable[[], None]:
        """Pan while it is held, as napari does; a tap plays or pauses. Gives its release."""
        layer, pose, pressed = self._viewer.layers.selection.active, self.camera.pose, time.time()
        was_playing, mode = self.is_playing, "pan_zoom" if layer is None else layer.mode
        if mode != "pan_zoom":
            layer.mode = "pan_zoom"

        def release() -> None:
            if mode != "pan_zoom":
                layer.mode = mode
            is_tap = time.time() - pressed < _TAP_S and self.camera.pose == pose
            if is_tap and self.is_playing == was_playing:
                self.play_or_pause()

        return release

    def zoom_to_outlines(self) -> None:
        """To all frames and slices of the outlines that are shown, or else to the whole image."""
        if self._has_image:
            axes = axes_of(self._image)
            covered = np.zeros(axes.cine_shape(layer_shape(self._image))[2:], bool)
            outlines = self._outlines()
            for layer in outlines:
                covered |= axes.to_cine(layer.data).max(axis=(0, 1)) != 0
            filled = _FILLED_BY_ONE if any(map(_lacks_atria, outlines)) else _FILLED
            self.camera.zoom_to(self._image, box_round(covered), filled)

    def colour(self, layer: Any, roles: Roles) -> None:
        """Give each of the layer's labels the colour of its role, unless the user chose others."""
        self.colours.colour(layer, roles)
        if (lines := self._lines.get(layer)) and lines.roles != roles:
            lines.roles = roles
            lines.redraw()

    def follow_widgets(self) -> None:
        """The keys and the buttons are there while any of our widgets is open."""
        if self._has_keys != bool(self.views):
            self._has_keys = not self._has_keys
            if self._has_keys:
                self._keys.borrow()
            else:
                self._keys.give_back()
                self.pause()
            self._on_layers()

    @property
    def _has_image(self) -> bool:
        return all(self.sliders.counts)

    def _outlines(self) -> list[Any]:
        """The shown labels that lie on the image, from the top down."""
        image, pairing = self._image, self._workspace.pairing
        return [
            layer
            for layer in (reversed(self._viewer.layers) if self._has_image else ())
            if _is_labels(layer) and layer.visible
            if pairing.is_at_home(layer, image) and lies_on(layer, image, axes_of(image))
        ]

    def _on_layers(self, event: Any = None) -> None:
        added, layers = getattr(event, "added", None), self._viewer.layers
        self._take_in(added)
        for gone in [layer for layer in self._lines if layer not in layers]:
            self._lines.pop(gone).close()
        image = self._workspace.image
        # Other people's images are left to napari until one of our widgets is opened.
        is_ours = image is self._image or self.views or (image and tag_of(image).geometry)
        image = image if image in layers and is_ours and orders_of(image) else None
        order = axes_of(image).order if image else ""
        if (image, order) != (self._image, self._order):
            self._switch_to(image)
            self._order = order
        self.sliders.narrow()
        self._fade_other_views()
        if added in self._lines and not (tag_of(added).display or self.camera.is_moved):
            self.zoom_to_outlines()
        self._on_turned()
        self._show_controls()

    def _switch_to(self, image: Any) -> None:
        before, self._image = self._image, image
        left = self._left.pop(image, None) if image else None
        if before not in (None, image):
            pose = self.camera.pose if self.camera.is_moved else None
            self._left[before] = _Left(self.sliders.place, pose)
        self.sliders.switch_to(image, left and left.place)
        self.camera.turn(image)
        for see_through in (image.events.opacity, image.events.blending) if image else ():
            see_through.connect(self._fade_other_views)
        if before is not None or (self._outlines() and not self.camera.is_moved):
            self.zoom_to_outlines()
        if left and left.pose:
            self.camera.pose = left.pose

    def _fade_other_views(self) -> None:
        """A cine of another size would show round the one in front, as if part of it."""
        front, layers = self._image, self._viewer.layers
        in_front = front and is_opaque(front) and not self._viewer.canvas.grid.enabled
        ours = tag_of(front).geometry if in_front and front in layers else None
        for layer in filter(is_image, layers):
            is_under = ours and layers.index(layer) < layers.index(front)
            fade(layer, bool(is_under and not same_place(tag_of(layer).geometry, ours)))

    def _take_in(self, layer: Any) -> None:
        """Our outlines become lines, and so do the contours that a widget shows."""
        if not _is_labels(layer) or layer in self._lines or not (tag := tag_of(layer)).geometry:
            return
        if not tag.display or layer.contour:
            roles = {} if tag.display else self.colours.roles_of(layer)
            self.colour(layer, roles)
            self._lines[layer] = LabelLines(layer, roles, is_filled=self._filled)

    def _on_case(self, event: Any) -> None:
        if event.layer in self._lines and not tag_of(event.layer).display:
            self.colour(event.layer, self.colours.roles_of(event.layer))
        if self.is_playing and self.pace[0] != self.sliders.rate:
            self.play()
        self._show_controls()

    def _on_turned(self) -> None:
        # A grid's panels may be of several cines, and have their names where the letters go.
        has_sides = self._has_image and not self._viewer.canvas.grid.enabled
        self.camera.show_letters(self.camera.sides(self._image) if has_sides else None)

    def _show_controls(self) -> None:
        if self._controls is None and self.views and self._may_draw:
            from cinetrack.plugin.canvas.controls import Controls

            self._controls = Controls(self, self._viewer.window._qt_viewer)
        if self._controls is not None:
            self._controls.follow()


def _lacks_atria(layer: Any) -> bool:
    case = tag_of(layer).case
    return bool(case and case.landmarks and len(case.anchors.label_numbers) == 1)


def _is_labels(layer: Any) -> bool:
    """Labels that are not in memory would be read whole, to find their roles and their extent."""
    return isinstance(layer, Labels) and isinstance(layer.data, np.ndarray)
