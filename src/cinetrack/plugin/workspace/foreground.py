"""The image that is being worked on, kept the same as the image that is seen."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from weakref import WeakSet

from napari.layers import Image

from cinetrack.plugin.workspace.axes import layer_shape
from cinetrack.plugin.workspace.tags import tag_of


def is_image(layer: Any) -> bool:
    """Whether `layer` is images of the user's, and not a widget's picture of something."""
    return isinstance(layer, Image) and not tag_of(layer).display


def is_opaque(image: Any) -> bool:
    """Channels that are added to an image, or seen through, hide nothing."""
    return bool(image.opacity == 1 and image.blending not in ("additive", "minimum"))


class Foreground:
    """Follows the eye when the user shows, hides or moves layers, and clears the view otherwise.

    Without it, figures and clicks could be those of one cine while another is on screen.
    """

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._put_away: WeakSet[Any] = WeakSet()
        self.is_held = False

    @contextmanager
    def held(self) -> Iterator[None]:
        """While the plugin shows and hides layers, that is no choice of the user's."""
        before, self.is_held = self.is_held, True
        try:
            yield
        finally:
            self.is_held = before

    def image_in_view(self, image: Any, added: Any = None) -> Any:
        """`image`, unless it is gone, hidden or covered, or a better one was just `added`."""
        images = list(filter(is_image, reversed(self._viewer.layers)))
        best = max(images, key=_as_a_series, default=None)
        is_gone = image not in self._viewer.layers
        if best is None or is_gone or best is added or (best.visible and not image.visible):
            image = best
        return image and [image, *self._covers(image)][-1]

    def uncover(self, image: Any, is_of_other_images: Callable[[Any], bool]) -> None:
        """Hide the images and the others' outlines that lie over `image`, and show its own."""
        with self.held():
            for layer in self._covers(image):
                layer.visible = False
            for layer in self._over(image):
                if layer.visible and is_of_other_images(layer):
                    layer.visible = False
                    self._put_away.add(layer)
            for layer in [each for each in self._put_away if not is_of_other_images(each)]:
                self._put_away.discard(layer)
                layer.visible = True
            if not image.visible:  # napari would draw it anew all the same.
                image.visible = True

    def _over(self, image: Any) -> list[Any]:
        layers = list(self._viewer.layers)
        return [] if self._viewer.canvas.grid.enabled else layers[layers.index(image) + 1 :]

    def _covers(self, image: Any) -> list[Any]:
        over = filter(is_image, self._over(image))
        return [layer for layer in over if layer.visible and is_opaque(layer)]


def _as_a_series(layer: Any) -> tuple[bool, ...]:
    return layer.ndim > 2 and layer_shape(layer)[0] > 1, layer.ndim > 2, layer.visible
