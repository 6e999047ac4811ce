"""The sliders: they span the image in view, and go through it by steps or by the clock."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

from napari.settings import get_settings

from cinetrack.anchors import Place
from cinetrack.axes.patient import runs_to_apex
from cinetrack.plugin.workspace.axes import axes_of, go_to, layer_shape, orders_of, plane_in_view
from cinetrack.plugin.workspace.layers import geometry_from_layer

#: A series whose frames lie further apart is a time lapse, which nobody would sit through.
_SLOWEST_MS = 1000
#: A share of a step that is more than any error of rounding.
_SLACK = 1e-6


def pace_of(interval_ms: float | None) -> tuple[float, bool]:
    """The frames a second to play at, and whether that is real time or napari's usual rate."""
    if interval_ms and interval_ms <= _SLOWEST_MS:
        return 1000 / interval_ms, True
    return abs(get_settings().application.playback_fps) or 1, False


def _whole_range(first: float, last: float, step: float) -> tuple[float, float, float]:
    """napari rounds the count of steps down, which for some spacings loses the last slice."""
    is_short = int((last - first) / step) < int((last - first) / step + _SLACK)
    return first, last + _SLACK * step * is_short, step


class Sliders:
    """Of one `image` at a time. `on_play` is called when playing starts or stops."""

    def __init__(self, workspace: Any, on_play: Callable[[], None]) -> None:
        viewer = self._viewer = workspace.viewer
        self._workspace, self._on_play = workspace, on_play
        self.image: Any = None
        #: Where they last stood on the image.
        self.place: Place = (0, 0)
        self._depth = 0
        #: Frames a second; 0 while paused.
        self.rate = 0.0
        self._timer: Any = None
        self._started, self._played = 0.0, 0
        self._is_advancing = self._is_narrowing = False
        viewer.dims.events.point.connect(self._on_point)
        viewer.dims.events.range.connect(self.narrow, position="last")

    @property
    def counts(self) -> tuple[int, int]:
        """The image's frames and slices; none once it is gone, which napari tells late."""
        if self.image not in self._viewer.layers or not orders_of(self.image):
            return 0, 0
        return axes_of(self.image).cine_shape(layer_shape(self.image))[:2]

    def switch_to(self, image: Any, place: Place | None) -> None:
        """Go to a `place` in another image. Without one, other slices start at their middle."""
        self.pause()
        self.image = image
        self.narrow()
        before, self._depth = self._depth, self.counts[1]
        if place:
            self._go_to(*place)
        elif before and self._depth not in (0, before):
            self._go_to(self._in_view()[0], self._depth // 2)
        self._on_point()

    def narrow(self) -> None:
        """napari's sliders span all layers in the finest of their steps, even the unseen."""
        dims, layers, image = self._viewer.dims, self._viewer.layers, self.image
        if self._is_narrowing or not all(self.counts):
            return
        over = list(layers)[0 if self._viewer.canvas.grid.enabled else layers.index(image) :]
        seen = [layer for layer in over if layer.visible or layer is image]
        extent = layers.extent if len(seen) == len(layers) else layers.get_extent(seen)
        own = tuple(map(_whole_range, *extent.world, extent.step))
        ranges = dims.range[: -len(own)] + own
        if len(ranges) == dims.ndim and ranges != dims.range:
            place, self._is_narrowing = self._in_view(), True
            try:
                dims.range = ranges
            finally:
                self._is_narrowing = False
            self._go_to(*place)

    def step(self, frames: int = 0, slices: int = 0) -> None:
        """Move on by `frames`, round and round, and by `slices`, as far as there are any.

        Where a cine's position tells, its slices go from base to apex, as its tiles do.
        """
        count, depth = self.counts
        if count:
            frame, z = self._in_view()
            if slices and count > 1 and runs_to_apex(geometry_from_layer(self.image)) is False:
                slices = -slices
            # A still volume has only slices to go through.
            z += slices + frames * (count == 1)
            self._go_to((frame + frames) % count, min(max(z, 0), depth - 1))

    def play(self, rate: float) -> None:
        """The frame follows the clock, so that slow drawing drops frames and keeps the time."""
        from qtpy.QtCore import Qt, QTimer

        if self._timer is None:
            self._timer = QTimer()
            self._timer.setSingleShot(True)
            self._timer.setTimerType(Qt.TimerType.PreciseTimer)
            self._timer.timeout.connect(self._advance)
        self.rate, self._started, self._played = rate, perf_counter(), 0
        self._advance()
        self._on_play()

    def pause(self) -> None:
        if self.rate:
            self.rate = 0
            self._timer.stop()
            self._on_play()

    def _advance(self) -> None:
        def passed() -> float:
            return (perf_counter() - self._started) * self.rate

        if due := int(passed()) - self._played:
            self._played, self._is_advancing = self._played + due, True
            try:
                self.step(due)
            finally:
                self._is_advancing = False
        if self.rate:
            # At least 1 ms, in which the canvas is drawn and the mouse is heard.
            self._timer.start(max(int((self._played + 1 - passed()) * 1000 / self.rate), 0) + 1)

    def _in_view(self) -> Place:
        return plane_in_view(self._viewer, self.image, axes_of(self.image))

    def _go_to(self, frame: int, z: int) -> None:
        go_to(self._viewer, self.image, axes_of(self.image), T=frame, Z=z)

    def _on_point(self) -> None:
        # Once another image is chosen, the sliders move for that one.
        if self.image is self._workspace.image and all(self.counts):
            before, self.place = self.place, self._in_view()
            if before[0] != self.place[0] and not self._is_advancing:
                self.pause()
