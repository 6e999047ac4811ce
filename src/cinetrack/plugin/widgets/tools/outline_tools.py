"""The tools that edit one outline: push, redraw, the brush, islands, find again and delete."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from qtpy.compat import isalive
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor

from cinetrack import CinetrackError, editing
from cinetrack.anchors import AnchorPlane, Place
from cinetrack.cine import Array
from cinetrack.heart import LABEL_NAMES
from cinetrack.plugin.qt.controls import Column, row, still_exists
from cinetrack.plugin.qt.sketch import Line, Sketch
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.shared.panel import Panel
from cinetrack.plugin.widgets.tools.brush import Brush
from cinetrack.plugin.widgets.tools.gestures import Aim, Gesture, Pushing, Redrawing
from cinetrack.plugin.widgets.tools.mouse import CLICK_SLOP_PX
from cinetrack.plugin.workspace.editor import Editor
from cinetrack.plugin.workspace.keys import BorrowedKeys
from cinetrack.plugin.workspace.layers import cine_from_layer

_GESTURES: dict[str, type[Gesture]] = {"push": Pushing, "redraw": Redrawing}
_KEYS = {"push": "W", "redraw": "R", "islands": "I", "again": "G", "delete": "Shift-A"}
_CANVAS_BASIS = (0, 0), (1, 0), (0, 1)
_HINTS = {
    "push": "Drag against an outline, from inside to grow it or from outside to shrink it. The "
    "farther off you start, the broader the push.",
    "redraw": "Draw a line that starts and ends on an outline, or a closed loop for a new one.",
    "islands": "Keep only the largest piece of the chosen outline, and fill its small holes",
    "again": "Outline the chosen chamber on this image again, automatically",
    "delete": "Take the chosen outline off this slice, on all frames (Shift+A)",
}


class OutlineTools(Column):
    """The tools of a `panel`. `get_editor` gives the editor to use them with, and may make it."""

    def __init__(self, panel: Panel, get_editor: Callable[[], Editor]) -> None:
        self._panel, self._get_editor = panel, get_editor
        self._viewer, self._workspace, self._runner = panel.viewer, panel.workspace, panel.runner
        #: "push", "redraw" or None.
        self.in_hand: str | None = None
        self._editor: Editor | None = None
        self._sketch: Sketch | None = None
        self._gesture: Gesture | None = None
        self._finding: Job | None = None
        self._new_label: int | None = None
        self._pressed_at, self._has_moved = np.zeros(2), False
        actions: dict[str, tuple[str, Callable[[], Any]]] = {
            "push": ("Push (W)", partial(self._toggle, "push")),
            "redraw": ("Redraw (R)", partial(self._toggle, "redraw")),
            "islands": ("No islands (I)", self.remove_islands),
            "again": ("Find again (G)", self._start_finding),
            "delete": ("Delete", self.delete),
        }
        self.buttons = {
            name: self._runner.button(text, action, _HINTS[name])
            for name, (text, action) in actions.items()
        }
        self.keys = BorrowedKeys(self._viewer, {_KEYS[n]: partial(self._click, n) for n in actions})
        tooltip = "A drag takes the outline that it starts nearest to, and not the one in the menu"
        self.nearest = CheckBox(value=True, text="Nearest", tooltip=tooltip)
        self.nearest.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.brush = Brush(self._viewer, self._runner, lambda: get_editor().layer)
        self.brush.menu.native.activated.connect(lambda _: self._keep_to_chosen())
        push, redraw, *others = self.buttons.values()
        for each in push, redraw:
            each.native.setCheckable(True)
        super().__init__(row(push, redraw, self.nearest), self.brush, row(*others))

    def follow(
        self, editor: Editor | None, names: dict[int, str], *, is_heart: bool = False
    ) -> None:
        """Offer these labels of the editor's layer. Only a short-axis heart can be found again."""
        if self._editor is not editor:
            self.put_down()
        has_chambers = is_heart or not set(names.values()).isdisjoint(LABEL_NAMES.values())
        self._new_label = None if editor is None or has_chambers else _unused_label(editor)
        if self._new_label is not None:
            names = names | {self._new_label: "new object"}
        self.brush.follow(editor.layer if editor else None, names)
        self.buttons["again"].native.setHidden(not is_heart)
        self._repaint()

    def let_go(self) -> None:
        """Give the keys and the mouse back, and forget the layer."""
        self.put_down()
        self.keys.give_back()
        self.brush.let_go()

    def take_up(self, tool: str) -> str:
        """Give the left button's drags on the canvas to "push" or "redraw"."""
        label, editor = self.brush.menu.value, self._get_editor()
        self.put_down()
        layer = editor.layer
        layer.visible, layer.selected_label, layer.mode = True, label, "pan_zoom"
        self._viewer.layers.selection.active = layer
        for canvas in self._panel.canvases()[:1]:
            for other in canvas.findChildren(Sketch):
                other.tool.put_down()
            self._sketch = Sketch(canvas, self)
        self.in_hand, self._editor = tool, editor
        for emitter, callback in self._listeners(editor):
            emitter.connect(callback)
        self._show_in_hand()
        return f"{_HINTS[tool]} Hold Space to pan; Ctrl+Z undoes."

    def put_down(self) -> None:
        """Give the canvas its drags back."""
        if self._editor is not None:
            for emitter, callback in self._listeners(self._editor):
                emitter.disconnect(callback)
        if self._sketch is not None and isalive(self._sketch):  # type: ignore[no-untyped-call]
            self._sketch.remove()
        self.in_hand = self._editor = self._sketch = self._gesture = None
        self._show_in_hand()

    def remove_islands(self) -> str | None:
        """Of the chosen label, on the plane in view."""
        editor, place, label = self._chosen()
        is_changed = editor.apply(lambda case: editing.remove_islands(case, *place, label))
        return None if is_changed else "This outline has no islands."

    def delete(self) -> None:
        """Take the chosen label off the slice in view, on all frames."""
        editor, (_, z), label = self._chosen()
        editor.apply(lambda case: editing.delete_outline(case, z, label))

    def find_again(self) -> Job:
        """Outline the chosen chamber on the plane in view automatically."""

        def prepare() -> Work:
            editor, place, label = self._chosen()
            image = self._workspace.image
            case, cine = self._workspace.case(editor.layer, image), cine_from_layer(image)

            def show(found: AnchorPlane) -> str:
                editor.apply(lambda case: editing.with_found(case, *place, label, found))
                return "Outlined it again, automatically. Ctrl+Z takes that back."

            run = partial(editing.find_again, case, cine, *place, label)
            return Work(run, show, [image, editor.layer])

        self._finding = self._runner.start(prepare)
        return self._finding

    @property
    def is_finding(self) -> bool:
        return self._runner.busy and self._runner.job is self._finding

    def press(self, point: Array) -> bool:
        def begin() -> None:
            self._gesture = self._gesture_at(point)

        self._pressed_at, self._has_moved = point, False
        self._runner.attempt(begin)
        return self._gesture is not None

    def drag(self, point: Array) -> None:
        self._has_moved |= bool(np.abs(point - self._pressed_at).max() > CLICK_SLOP_PX)
        if self._gesture is not None:
            self._gesture.move_to(self._in_pixels(point))

    def release(self) -> None:
        """A click only chooses the outline."""
        gesture, editor, self._gesture = self._gesture, self._editor, None
        if gesture is None or editor is None:
            return
        if self._has_moved:
            unmoved = "Nothing moved. An outline stops at its neighbours."
            self._runner.attempt(lambda: None if editor.apply(gesture.applied) else unmoved)
        editor.layer.selected_label = gesture.region.label

    def escape(self) -> None:
        """Give up the drag, or else the tool."""
        if self._gesture is None:
            self.put_down()
        self._gesture = None

    def lines(self, point: Array) -> list[Line]:
        with suppress(CinetrackError):
            if self._editor is not None:
                label, outlines, tool = (self._gesture or self._gesture_at(point)).look()
                corner, steps = self._view()
                colour = QColor.fromRgbF(*map(float, self._editor.layer.colormap.map(label)[:3]))
                back = np.linalg.inv(steps)
                return [
                    *(Line((line - corner) @ back, colour.lighter(130), 2.5) for line in outlines),
                    *(Line((line - corner) @ back, QColor("white")) for line in tool),
                ]
        return []

    def _gesture_at(self, point: Array) -> Gesture:
        editor, place, label = self._chosen()
        aim = Aim(label, self.nearest.value, self._new_label)
        return _GESTURES[str(self.in_hand)](editor.case, place, self._in_pixels(point), aim)

    def _keep_to_chosen(self) -> None:
        """But not to a new object, which the loops round the next ones would join."""
        self.nearest.native.setChecked(self.brush.menu.value == self._new_label)

    def _chosen(self) -> tuple[Editor, Place, int]:
        editor = self._editor or self._get_editor()
        if not editor.layer.visible:
            raise CinetrackError(f"'{editor.layer.name}' is hidden, so it was not changed.")
        return editor, self._workspace.in_view(), self.brush.menu.value

    def _in_pixels(self, point: Array) -> Array:
        corner, steps = self._view()
        return np.asarray(corner + point @ steps)

    def _view(self) -> tuple[Array, Array]:
        """The canvas's corner in the image's pixels, and a step down and across it."""
        viewer, editor = self._viewer, self._chosen()[0]
        worlds = (viewer.canvas_to_world(at, viewer.cursor.viewbox) for at in _CANVAS_BASIS)
        indices = [editor.layer.world_to_data(world) for world in worlds]
        corner, *ends = np.array([[editor.axes.pick(at, axis) for axis in "YX"] for at in indices])
        steps = np.subtract(ends, corner)
        if viewer.dims.ndisplay != 2 or np.linalg.matrix_rank(steps) < 2:
            raise CinetrackError("Switch to the 2D view of the image's plane to edit an outline.")
        return corner, steps

    def _listeners(self, editor: Editor) -> list[tuple[Any, Callable[[], None]]]:
        return [
            (editor.layer.events.mode, self.put_down),
            (self._viewer.layers.selection.events.active, self.put_down),
            (self._viewer.dims.events.point, self._repaint),
            (self._viewer.scene.camera.events.zoom, self._repaint),
        ]

    def _toggle(self, tool: str) -> str | None:
        try:
            if tool != self.in_hand:
                return self.take_up(tool)
            self.put_down()
            return None
        finally:
            self._show_in_hand()

    def _click(self, name: str) -> None:
        if not self.buttons[name].native.isHidden():
            self.buttons[name].native.click()

    def _start_finding(self) -> None:
        self.find_again()

    def _show_in_hand(self) -> None:
        for tool in _GESTURES if still_exists(self) else ():
            self.buttons[tool].native.setChecked(tool == self.in_hand)

    def _repaint(self) -> None:
        if self._sketch is not None:
            self._sketch.update()


def _unused_label(editor: Editor) -> int | None:
    """For a further object; None before the first, and if the layer has no room for another."""
    drawn = editor.case.anchors.label_numbers
    used = {*drawn, *editor.case.label_names}
    label = min(set(range(1, len(used) + 2)) - used)
    return label if drawn and label <= np.iinfo(editor.pixels.dtype).max else None
