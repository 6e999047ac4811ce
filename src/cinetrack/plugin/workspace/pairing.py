"""Which outlines belong to which images.

Outlines whose case has a digest are *bound*: they pair with those pixels and no others. Any other
outlines have only a *home*, the image that they came with or were painted over. They are never
picked unasked for another image, even once their own is closed.
"""

import math
import re
from collections.abc import Hashable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cinetrack import Case, CinetrackError
from cinetrack.analysis.belonging import is_misfit
from cinetrack.axes import Axes
from cinetrack.io.placing import place_case
from cinetrack.io.whereabouts import remember
from cinetrack.plugin.workspace.axes import axes_of, layer_shape
from cinetrack.plugin.workspace.grids import could_lie_on, labels_on, same_place
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.tags import tag_of

_TRUTH_NAME = re.compile(r"truth|(?<![a-z])(gt|manual|reference)(?![a-z])", re.IGNORECASE)


def named_like_truth(layer: Any) -> bool:
    return bool(_TRUTH_NAME.search(layer.name))


def is_bound(layer: Any) -> bool:
    case = tag_of(layer).case
    return case is not None and case.images_digest is not None


def misfits(layer: Any, image: Any) -> bool:
    """Whether outlines are seen not to follow the edges of `image`, or are on another grid."""
    try:
        axes = axes_of(image)
        return is_misfit(labels_on(layer, image, axes), cine_from_layer(image, axes))
    except CinetrackError:
        return True


class Pairing:
    """The homes and the digests of one viewer's layers. It keeps no layer alive."""

    def __init__(self) -> None:
        self._homes: dict[Hashable, Hashable] = {}
        self._digests: dict[Hashable, dict[Axes, str]] = {}
        self._turned: dict[Hashable, dict[tuple[Axes, str | None], bool]] = {}

    def digest(self, image: Any, axes: Axes, known: str | None = None) -> str:
        """Of an image layer under these axes. A run that has it `known` spares reading it again."""
        digests = self._digests.setdefault(image.unique_id, {})
        if axes not in digests:
            digests[axes] = known or cine_from_layer(image, axes).digest()
            # A saved case knows its file only if our reader opened it and its axes were left alone.
            source = getattr(tag_of(image).geometry, "source", None) or image.source
            if source.path and Path(source.path).exists():
                remember(digests[axes], Path(source.path).absolute())
        return digests[axes]

    def digests(self, image: Any, order: str) -> set[str]:
        """Those of all the image's channels, which show one subject."""
        channels = layer_shape(image)[order.index("C")] if "C" in order else 1
        return {self.digest(image, Axes(order, channel)) for channel in range(channels)}

    def forget_pixels(self, image: Any) -> None:
        self._digests.pop(image.unique_id, None)
        self._turned.pop(image.unique_id, None)

    def is_on(self, case: Case, image: Any, order: str) -> bool:
        """Whether a bound case was made on `image`, pixel for pixel, in this order of its axes."""
        shape = Axes(order).cine_shape(layer_shape(image)) if len(order) == image.ndim else None
        return shape == case.labels.shape and case.images_digest in self.digests(image, order)

    def may_pair(self, layer: Any, image: Any) -> bool:
        """False for outlines that are bound to other pixels."""
        tag = tag_of(layer)
        if tag.case is None or tag.case.images_digest is None:
            return True
        with suppress(CinetrackError):
            orders = (axes.order for axes in (axes_of(image), tag.axes) if axes)
            on_it = any(self.is_on(tag.case, image, order) for order in orders)
            return on_it or self._is_on_turned(tag.case, image)
        return False

    def check(self, layer: Any, image: Any) -> None:
        if not self.may_pair(layer, image):
            raise CinetrackError(
                f"'{layer.name}' was made on other images than '{image.name}'. Open its own "
                "images, or outline these."
            )

    def is_at_home(self, layer: Any, image: Any) -> bool:
        return self._homes.get(layer.unique_id) == image.unique_id and self.may_pair(layer, image)

    def home_among(self, layer: Any, images: Sequence[Any]) -> Any:
        return next((image for image in images if self.is_at_home(layer, image)), None)

    def is_of_other_images(self, layer: Any, image: Any) -> bool:
        if is_bound(layer):
            return not self.may_pair(layer, image)
        return bool(self._homes.get(layer.unique_id, image.unique_id) != image.unique_id)

    def move_home(self, layer: Any, image: Any) -> None:
        self._homes[layer.unique_id] = image.unique_id

    def find_home(self, layer: Any, under: Sequence[Any], later: Sequence[Any] = ()) -> None:
        """Give a home to outlines that need one.

        `under` are the open images, the most likely first. One that came `later` than the outlines
        has to be seen to fit.
        """
        original = layer.source.parent and layer.source.parent()
        if is_bound(layer):
            own = [image for image in (*under, *later) if self.may_pair(layer, image)]
            homes = [self.home_among(layer, own), *own]
        elif layer.unique_id in self._homes:
            # Opened before their own images, they may have been taken for another's.
            home = self.home_among(layer, under)
            may_stray = home is not None and later and not tag_of(layer).display
            is_stray = may_stray and misfits(layer, home)
            homes = [image for image in later if is_stray and not misfits(layer, image)]
        elif original is not None and original.unique_id in self._homes:
            self._homes[layer.unique_id] = self._homes[original.unique_id]
            return
        else:
            under = [image for image in under if could_lie_on(layer, image) and not later]
            later = [image for image in later if could_lie_on(layer, image)]
            # napari names a new labels layer after the image that was selected.
            homes = [image for image in under if layer.name.startswith(f"{image.name} - Labels")]
            if len(under) != 1 and not tag_of(layer).display:
                homes += [image for image in (*under, *later) if not misfits(layer, image)]
            homes += under
        if (home := next((image for image in homes if image is not None), None)) is not None:
            self.move_home(layer, home)

    def merit(self, layer: Any, image: Any) -> tuple[bool, ...] | None:
        """How likely it is that `layer` holds the outlines to work on; None if it must not."""
        if image is None or not could_lie_on(layer, image):
            return None
        at_home, case = self.is_at_home(layer, image), tag_of(layer).case
        if not at_home and not (is_bound(layer) and self.may_pair(layer, image)):
            return None
        return at_home, case is not None and case.tracked, not named_like_truth(layer)

    def _is_on_turned(self, case: Case, image: Any) -> bool:
        """Whether `image` is the case's own, stored flipped or with its axes swapped."""
        cine = cine_from_layer(image)
        as_it_is = cine.shape == case.labels.shape and same_place(cine.geometry, case.geometry)
        if as_it_is or math.prod(cine.shape) != case.labels.size:
            return False
        verdicts = self._turned.setdefault(image.unique_id, {})
        if (key := (axes_of(image), case.images_digest)) not in verdicts:
            verdicts[key] = False
            with suppress(CinetrackError):
                verdicts[key] = bool(place_case(case, cine, name=image.name))
        return verdicts[key]
