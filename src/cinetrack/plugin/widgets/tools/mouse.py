"""Clicks on the canvas: telling them from a pan, and buttons that wait for them."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from cinetrack import CinetrackError
from cinetrack.plugin.qt.controls import main_button
from cinetrack.plugin.widgets.shared.panel import Panel

# A hand that clicks moves the mouse a little; more than this is a pan.
CLICK_SLOP_PX = 5


class ClickTools:
    """Buttons, by their `titles`, of which one may be down and then takes the canvas's clicks.

    `prompt` is called when one is pressed, and says what to click or refuses. `clicked` gets the
    position in the world. Both give the panel's message. `changed` follows every change of tool.
    """

    def __init__(
        self,
        panel: Panel,
        titles: Mapping[str, str],
        prompt: Callable[[], str],
        clicked: Callable[[Any], str | None],
        changed: Callable[[], None] = lambda: None,
    ) -> None:
        self._viewer, self._runner = panel.viewer, panel.runner
        self._prompt, self._clicked, self._changed = prompt, clicked, changed
        self.in_hand: str | None = None
        self.buttons = {
            tool: main_button(title, partial(self._runner.attempt, partial(self._toggle, tool)))
            for tool, title in titles.items()
        }
        for each in self.buttons.values():
            each.native.setCheckable(True)

    def listen(self) -> None:
        self._viewer.mouse_drag_callbacks.append(self._on_press)

    def let_go(self) -> None:
        """Give the mouse back. The buttons may be gone already."""
        self.in_hand = None
        self._viewer.mouse_drag_callbacks.remove(self._on_press)

    def take_up(self, tool: str | None) -> None:
        self.in_hand = tool
        for each, widget in self.buttons.items():
            widget.native.setChecked(each == tool)
        self._changed()

    def put_down(self) -> None:
        self.take_up(None)

    def _toggle(self, tool: str) -> str | None:
        self.take_up(None if tool == self.in_hand else tool)
        if self.in_hand is None:
            return None
        try:
            message = self._prompt()
        except CinetrackError:
            self.put_down()
            raise
        if (active := self._viewer.layers.selection.active) is not None:
            active.mode = "pan_zoom"
        return message

    def _on_press(self, viewer: Any, event: Any) -> Iterator[None]:
        active = viewer.layers.selection.active
        if self.in_hand is not None and active is not None and active.mode != "pan_zoom":
            self.put_down()
        if self.in_hand is None or event.button != 1:
            return
        position, pressed_at = event.position, np.array(event.pos)
        yield
        while event.type == "mouse_move":
            if np.abs(event.pos - pressed_at).max() > CLICK_SLOP_PX:
                return
            yield
        if viewer.dims.ndisplay == 2:
            self._runner.attempt(lambda: self._clicked(position))
        else:
            self._runner.message.say("Switch to the 2D view to click.", error=True)
