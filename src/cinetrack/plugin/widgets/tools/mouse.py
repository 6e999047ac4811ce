"""Telling a click on the canvas from a pan."""

from collections.abc import Generator
from typing import Any

import numpy as np

# A hand that clicks moves the mouse a little; more than this is a pan.
CLICK_SLOP_PX = 5


def until_released(event: Any) -> Generator[None, None, bool]:
    """Follow a press, in a drag callback, and give whether it was a click of the left button."""
    if event.button != 1:
        return False
    pressed_at = np.array(event.pos)
    yield
    while event.type == "mouse_move":
        if np.abs(event.pos - pressed_at).max() > CLICK_SLOP_PX:
            return False
        yield
    return True
