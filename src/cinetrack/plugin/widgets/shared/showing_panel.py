"""The base of the widgets whose result is a showcase of layers."""

from typing import Generic, TypeVar

from qtpy.QtCore import QTimer

from cinetrack.plugin.qt.controls import Column, still_exists
from cinetrack.plugin.widgets.shared.outlines_panel import OutlinesPanel
from cinetrack.plugin.widgets.shared.showcase import Showcase

Shown = TypeVar("Shown", bound=Showcase)


class ShowingPanel(OutlinesPanel, Generic[Shown]):
    """Its layers step aside for another tab, and go when another image is chosen.

    A subclass sets `_results`, the controls that go with the layers, and extends `_show_layers`.
    """

    _results: Column
    _shown: Shown | None = None
    _is_aside = False

    def clear(self) -> None:
        """Remove the result's layers, and show the user's again."""
        if self._shown is not None:
            self._shown.clear()
        self._shown, self._results.visible = None, False

    def image_switched(self) -> None:
        super().image_switched()
        if (shown := self._shown) is not None:
            shown.set_aside()
            # napari cannot remove layers while it tells of a change to their list, and Qt would
            # not keep the object of a bound method alive.
            QTimer.singleShot(0, lambda: shown.clear())
        self._shown, self._results.visible = None, False

    def covered(self) -> None:
        """The other widgets work on the user's own layers."""
        if self._shown is not None:
            self._shown.set_aside()
            self._is_aside = True

    def closed(self) -> None:
        if still_exists(self):
            self.covered()

    def raised(self) -> None:
        super().raised()
        if self._is_aside:
            self._show_layers()

    def _show_layers(self) -> None:
        self._is_aside = False
