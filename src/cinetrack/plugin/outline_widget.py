"""The "Outline" widget: one click in a ventricle outlines it through the slices."""

from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from magicgui.widgets import PushButton

from cinetrack.anchors import AnchorPlane
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.phantoms.heart import LABEL_NAMES, LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
from cinetrack.plugin.axes import layer_shape
from cinetrack.plugin.brush import Brush
from cinetrack.plugin.compiling import CompilingNote
from cinetrack.plugin.controls import Folded, Note, labelled, main_button, row
from cinetrack.plugin.layers import NOTES, cine_from_layer
from cinetrack.plugin.opening import open_buttons
from cinetrack.plugin.outlines import add_outlines, attach, lies_on, named_like_truth, store_on
from cinetrack.plugin.outlines_panel import OutlinesPanel
from cinetrack.plugin.placing import index_at
from cinetrack.plugin.runner import Work, in_one_step
from cinetrack.plugin.store import AnchorStore
from cinetrack.plugin.strokes import NAMES_KEY

_LABELS_OF = {
    "left": frozenset([LEFT_VENTRICLE, MYOCARDIUM]),
    "right": frozenset([RIGHT_VENTRICLE]),
}
# A hand that clicks moves the mouse a little; more than this is a pan.
_CLICK_SLOP_PX = 5


class OutlineWidget(OutlinesPanel):
    """Outlines a ventricle on one frame, into the chosen labels layer or a new one.

    `run` takes image, axes, channel, labels, ventricle ("left" or "right") and point, which is
    (t, z, y, x) in pixels. Its job gives what it drew, (z, y, x).
    """

    key = "outline"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, nothing="a new layer")
        self.inputs |= {
            "ventricle": SimpleNamespace(value="left"),
            "point": SimpleNamespace(value=None),
        }
        self.click_buttons: dict[str, PushButton] = {
            side: main_button(f"{side.capitalize()} ventricle", partial(self._toggle, side))
            for side in _LABELS_OF
        }
        for widget in self.click_buttons.values():
            widget.native.setCheckable(True)
        self.image_notes = Note()
        self.brush = Brush(self.viewer, self.runner, self._layer_to_paint)
        self._armed: str | None = None
        self.lay_out(
            open_buttons(self.viewer, self.runner, self.come_to_front),
            labelled(*self.source.widgets, self.outlines),
            self.image_notes,
            Note("1. Click", bold=True),
            Note(
                "On a middle slice, with the heart full: press a button, then click in that "
                "ventricle's blood."
            ),
            row(*self.click_buttons.values()),
            self.runner,
            Note("2. Touch up", bold=True),
            Note(
                "Check each slice and paint where it is wrong. For anything but a heart, just "
                "paint it, or draw polygons in a Shapes layer."
            ),
            self.brush,
            Note("3. Track", bold=True),
            self.next_button("Next: track ▸", "track", run=True),
            CompilingNote(),
            Folded("Expert settings", [self.python_button]),
        )

    def rank(self, layer: Any) -> tuple[bool, ...] | None:
        """Only a layer that is plainly this image's working outlines is drawn on unasked."""
        merit = super().rank(layer)
        if merit is None or not merit[0] or named_like_truth(layer):
            return None
        try:
            return merit if lies_on(layer, *self.source.chosen()) else None
        except CinetrackError:
            return None

    def prepare(self) -> Work:
        image, axes = self.source.chosen()
        side, point = self.inputs["ventricle"].value, self.inputs["point"].value
        cine = cine_from_layer(image, axes)
        if side not in _LABELS_OF:
            raise CinetrackError(f"The ventricle is 'left' or 'right', not {side!r}.")
        if np.shape(point) != (4,) or not all(
            0 <= at < length for at, length in zip(point, cine.shape, strict=True)
        ):
            raise CinetrackError(
                f"The point {point} is outside the image, whose (t, z, y, x) are {cine.shape}."
            )
        frame, z, y, x = map(int, point)
        left, layer = None, self.outlines.value
        if layer is not None:
            left = np.isin(self._store().pixels[frame], list(_LABELS_OF["left"]))

        def show(drawn: Array) -> str:
            self.set(image=image, labels=layer)
            return self._draw(frame, drawn, side)

        steps = in_one_step("Outlining…", partial(_outline, cine, frame, (z, y, x), side, left))
        return Work(steps, show, [image, layer])

    def refresh(self) -> None:
        image, store = self.source.image.value, self.chosen_store()
        if image is None:
            self.image_notes.say("Begin by opening a cine, or try the sample.")
        else:
            self.image_notes.say(" ".join(image.metadata.get(NOTES, ())))
        names = dict(LABEL_NAMES)
        if store is not None and store.anchors.planes:
            drawn = dict.fromkeys(store.anchors.label_numbers, "")
            names = drawn | store.label_names
        self.brush.follow(store.layer if store else None, names)

    def opened(self) -> None:
        self.viewer.mouse_drag_callbacks.append(self._on_press)
        self.refresh()

    def closed(self) -> None:
        self._armed = None
        self.viewer.mouse_drag_callbacks.remove(self._on_press)
        self.brush.let_go()

    def covered(self) -> None:
        self._arm(None)

    def _store(self) -> AnchorStore:
        image, axes = self.source.chosen()
        if self.outlines.value is None:
            empty = np.zeros(axes.cine_shape(layer_shape(image)), np.uint8)
            self.outlines.value = add_outlines(
                self.viewer, image, axes, empty, f"{image.name} outlines"
            )
        layer = self.outlines.value
        store = store_on(layer, image, axes)
        if store is None:
            raise CinetrackError(
                f"'{layer.name}' cannot be drawn on: it is read-only, or does not lie on "
                f"'{image.name}' pixel for pixel. Under Outlines, choose a new layer."
            )
        attach(layer, image)
        return store

    def _layer_to_paint(self) -> Any:
        self._arm(None)
        return self._store().layer

    def _draw(self, frame: int, drawn: Array, side: str) -> str:
        store, labels = self._store(), _LABELS_OF[side]
        store.layer.metadata[NAMES_KEY] = LABEL_NAMES | store.label_names
        store.layer.visible = True
        found = drawn.any(axis=(1, 2))
        before = np.isin(store.pixels[frame], list(labels)).any(axis=(1, 2))
        store.draw(
            {
                (frame, z): AnchorPlane(drawn[z], labels)
                for z in np.flatnonzero(found | before).tolist()
            }
        )
        slices = np.flatnonzero(found)
        where = f"slices {slices[0]} to {slices[-1]} of " if len(slices) > 1 else ""
        message = f"Outlined the {side} ventricle on {where}frame {frame}. Ctrl+Z takes it back."
        if self._armed == "left" and RIGHT_VENTRICLE not in store.anchors.label_numbers:
            self._arm("right")
            return f"{message} Now click in the right ventricle, or go on."
        self._arm(None)
        return message

    def _toggle(self, side: str) -> None:
        self._arm(None if side == self._armed else side)
        if self._armed is not None:
            self.runner.message.say(f"Click in the blood of the {side} ventricle.")
            if (active := self.viewer.layers.selection.active) is not None:
                active.mode = "pan_zoom"

    def _arm(self, side: str | None) -> None:
        self._armed = side
        for each, widget in self.click_buttons.items():
            widget.native.setChecked(each == side)

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        if active is not None and active.mode != "pan_zoom":
            self._arm(None)
        if self._armed is None or event.button != 1:
            return
        pressed_at, position = np.array(event.pos), event.position
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - pressed_at).max() > _CLICK_SLOP_PX:
                return
            yield
        self.runner.attempt(lambda: self._clicked(position))

    def _clicked(self, position: Any) -> None:
        if self.viewer.dims.ndisplay != 2:
            raise CinetrackError("Switch to the 2D view to click in a ventricle.")
        self.run(ventricle=self._armed, point=index_at(*self.source.chosen(), position))


def _outline(
    cine: Cine, frame: int, point: tuple[int, int, int], side: str, left: Array | None
) -> Array:
    """One ventricle as (z, y, x) labels. `left` is what is drawn of the left one, if anything."""
    from cinetrack.tracking import click

    volume = np.asarray(cine.data[frame])
    volume = volume.mean(axis=-1) if cine.is_colour else volume
    labels = np.zeros(volume.shape, np.uint8)
    if side == "left":
        cavity, wall = click.outline_left_ventricle(volume, point, cine.spacing_mm)
        labels[wall], labels[cavity] = MYOCARDIUM, LEFT_VENTRICLE
    else:
        left = left if left is not None and left.any() else None
        right = click.outline_right_ventricle(volume, point, cine.spacing_mm, left=left)
        labels[right] = RIGHT_VENTRICLE
    return labels
