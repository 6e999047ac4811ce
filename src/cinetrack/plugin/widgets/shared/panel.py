"""What every widget has: its inputs, the runner, and the Python that repeats its last run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, cast

import numpy as np
from magicgui.widgets import Widget
from napari.layers import Layer
from qtpy.QtCore import QEvent, QObject, Qt
from qtpy.QtGui import QClipboard
from qtpy.QtOpenGLWidgets import QOpenGLWidget
from qtpy.QtWidgets import QApplication, QLineEdit, QMainWindow, QSizePolicy, QTabBar

from cinetrack import CinetrackError
from cinetrack.plugin.qt.controls import Column, Footer, Scroller, ask_to_save, still_exists
from cinetrack.plugin.qt.plots import FramePlot
from cinetrack.plugin.qt.quitting import QuitGuard
from cinetrack.plugin.runner import Job, Runner, Work
from cinetrack.plugin.widgets.shared.choosers import ImageChooser, LayerChoice
from cinetrack.plugin.workspace.layers import unwrapped
from cinetrack.plugin.workspace.workspace import Workspace

_WIDTH = 330


class Panel(Column):
    """A view of the workspace: it gathers inputs, runs one core function and shows the result.

    A subclass sets `key`, adds its controls to `inputs`, calls `lay_out` and writes `prepare`.
    """

    #: The widget's name in `open_widget`.
    key: ClassVar[str]
    #: On its tab, if that is not the key.
    tab_title: ClassVar[str] = ""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.viewer = unwrapped(napari_viewer)
        self.workspace = Workspace.of(self.viewer)
        self.source = ImageChooser(self.workspace)
        self.runner = Runner()
        #: The keywords of `run`, each with the control whose `value` it sets, in the order in which
        #: they are set. "image", "axes" and "channel" are there from the start.
        self.inputs: dict[str, Any] = {
            "image": self.source.image,
            "axes": self.source.order,
            "channel": self.source.channel,
        }
        tooltip = "Copy the Python that repeats the last run"
        self.python_button = self.runner.button("Copy as Python", self._copy_python, tooltip)
        self._python: str | None = None
        self._listening: list[tuple[Any, Callable[..., None]]] = []
        self._is_open = False
        self._turn: int | None = None
        self._had_image = False
        self._plots: list[FramePlot] = []
        #: Whether the plots run over the slices, and not over the frames.
        self.plots_slices = False
        self.listen(self.viewer.dims.events.point, self.follow_slider)
        self.in_front = False
        self.listen(self.workspace.layers_changed, self._follow)
        self.listen(self.viewer.layers.events.removing, self._make_canvas_current)

    def lay_out(self, *widgets: Widget, messages: Sequence[Widget] = ()) -> None:
        """Put `widgets` in a column that scrolls on a small screen, and start listening.

        The runner and the other `messages` go under it, where they are always seen.
        """
        scroller = Scroller(Column(*widgets))
        scroller.setMinimumWidth(_WIDTH)
        # A bar that came and went with the messages would wrap the text anew.
        scroller.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.native.layout().addWidget(scroller)
        self.native.layout().addWidget(Footer(Column(self.runner, *messages)))
        for field in scroller.findChildren(QLineEdit):
            field.returnPressed.connect(self.give_keyboard_back)
        self.start_listening()

    def start_listening(self) -> None:
        """For a widget that has laid itself out."""
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        self._watcher = _DockWatcher(self)
        self._set_open(True)

    def prepare(self) -> Work:
        """Gather the inputs, in the main thread. Raise CinetrackError if they will not do."""
        raise NotImplementedError

    def run(self, **settings: Any) -> Job:
        """Set the controls named in `settings` and start. `.wait()` on the job gives the result."""

        def prepare() -> Work:
            self.set(**settings)
            work = self.prepare()
            self._python = _python_for(self.key, self.settings())
            return work

        return self.runner.start(prepare)

    def set(self, **settings: Any) -> None:
        """Set controls by their names in `inputs`. A layer may be given by its name."""
        if unknown := settings.keys() - self.inputs.keys():
            raise CinetrackError(
                f"There is no setting {min(unknown)!r}. Choose from {', '.join(self.inputs)}."
            )
        for name, control in self.inputs.items():
            if name in settings:
                control.value = settings[name]

    def settings(self) -> dict[str, Any]:
        """What the controls hold, as keywords for `run`."""
        return {
            name: control.value
            for name, control in self.inputs.items()
            if getattr(control, "choices", None) != ()
        }

    def python(self) -> str:
        """The Python that repeats the last run."""
        if self._python is None:
            raise CinetrackError("Nothing has been run yet.")
        return self._python

    def frame_plot(self, height: int) -> FramePlot:
        """A plot that follows its slider, and moves it."""

        def go_to(step: int) -> None:
            place = (self.workspace.in_view()[0], step) if self.plots_slices else (step,)
            self.workspace.go_to(*place)

        plot = FramePlot(go_to, height)
        self._plots.append(plot)
        return plot

    def export_button(self, text: str, name: Any, kinds: str, write: Callable[..., Any]) -> Widget:
        """A button that asks for a file of one of these `kinds`, and has `write` write it.

        `name` is the name to suggest, or a function that gives it.
        """

        def ask() -> str | None:
            path = ask_to_save(self, text.rstrip("…"), name() if callable(name) else name, kinds)
            # A job tells of its own end.
            is_written = path and write(path, overwrite=path.exists()) is None
            return f"Wrote {path.name}." if path and is_written else None

        return self.runner.button(text, ask)

    def follow_slider(self) -> None:
        with suppress(CinetrackError):
            for plot in self._plots if self.workspace.image else ():
                plot.show_frame(self.workspace.in_view()[self.plots_slices])

    def main_window(self) -> QMainWindow | None:
        dock = self.native.parent() if still_exists(self) else None
        window = None if dock is None else dock.parent()
        return window if isinstance(window, QMainWindow) else None

    def canvases(self) -> list[QOpenGLWidget]:
        """napari's own, if there is a window."""
        middle = (window := self.main_window()) and window.centralWidget()
        return middle.findChildren(QOpenGLWidget) if middle else []

    def give_keyboard_back(self) -> None:
        """The keys are the canvas's. A text field that kept them would take W for a letter."""
        for canvas in self.canvases():
            canvas.setFocus()

    def come_to_front(self) -> None:
        if (dock := self.native.parent()) is not None:
            dock.raise_()

    def listen(self, emitter: Any, callback: Callable[..., None]) -> None:
        """Connect to an event of the viewer for as long as the widget is open."""
        self._listening.append((emitter, callback))
        if self._is_open:
            emitter.connect(callback)

    def opened(self) -> None:
        """Called when the widget is made, and if it is docked again after being closed."""

    def closed(self) -> None:
        """Called when the widget is closed. Its controls may be gone already."""

    def raised(self) -> None:
        """Called when the widget's tab comes to the front."""
        self._follow()

    def image_switched(self) -> None:
        """Called when the image that was worked on gives way to another, or to none."""

    def followed(self) -> None:
        """Called when the menus have followed a change in the workspace."""

    def covered(self) -> None:
        """Called when another tab comes to the front."""

    def _set_open(self, is_open: bool) -> None:
        if is_open == self._is_open:
            return
        self._is_open = is_open
        for emitter, callback in self._listening:
            (emitter.connect if is_open else emitter.disconnect)(callback)
        if is_open:
            self.workspace.views.add(self._watcher)
            self.workspace.canvas.follow_widgets()
            self._follow()
            self.opened()
        else:
            self.workspace.views.discard(self._watcher)
            self.workspace.canvas.follow_widgets()
            self.runner.abandon()
            self.closed()

    def _follow(self, event: Any = None) -> None:
        if not still_exists(self):
            self._set_open(False)
            return
        switched, self._turn = self._turn != self.workspace.turn, self.workspace.turn
        had_image, self._had_image = self._had_image, self.workspace.image is not None
        self.source.follow()
        for control in self.inputs.values():
            if isinstance(control, LayerChoice) and control is not self.source.image:
                control.follow_layers(event and event.added, afresh=switched)
        if switched and had_image:
            self.runner.message.say("")
            self.image_switched()
        if event is not None and event.removed is not None:
            self.runner.cancel_if_it_needs(event.removed)
        self.followed()

    def _make_canvas_current(self) -> None:
        """napari frees a deleted layer in whatever OpenGL context is current, and may crash."""
        for canvas in self.canvases():
            canvas.makeCurrent()

    def _copy_python(self) -> str:
        cast(QClipboard, QApplication.clipboard()).setText(self.python())
        return "Copied. Paste it into napari's console or into a script."


class _DockWatcher(QObject):
    """napari closes a widget by taking it out of its dock, and sends it no other word."""

    def __init__(self, panel: Panel) -> None:
        super().__init__(panel.native)
        self._panel = panel
        panel.native.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            dock = watched.parent()
            if dock is None:
                self._panel.runner.cancel()
            elif hasattr(dock, "visibilityChanged"):
                dock.visibilityChanged.connect(self._dock_shown)
                # The full names of several widgets do not fit on their tabs.
                dock.setWindowTitle(self._panel.tab_title or self._panel.key.capitalize())
            self._panel._set_open(dock is not None)
        return False

    def _dock_shown(self, visible: bool) -> None:
        if not self._panel._is_open:
            return
        window, workspace = self._panel.main_window(), self._panel.workspace
        if window is not None and window.findChild(QuitGuard) is None:
            QuitGuard(window, lambda: [layer.name for layer in workspace.unsaved()])
        for bar in window.children() if window else ():
            if isinstance(bar, QTabBar):  # Many tabs scroll, and are not cut to "M…".
                bar.setElideMode(Qt.TextElideMode.ElideNone)
                bar.setUsesScrollButtons(True)
        self._panel.in_front = visible
        if visible:
            self._panel.raised()
        elif self._panel.native.isVisible():  # Qt keeps a tab that is behind another "visible".
            self._panel.covered()


def _python_for(widget_key: str, settings: Mapping[str, Any]) -> str:
    """A script that opens the widget and runs it with `settings`, on layers of the same names."""
    arguments = "".join(f"    {name}={_source(value)},\n" for name, value in settings.items())
    return (
        "import napari\n"
        "from cinetrack.plugin import open_widget\n\n"
        "viewer = napari.current_viewer()\n"
        f"result = open_widget(viewer, {widget_key!r}).run(\n{arguments}).wait()\n"
    )


def _source(value: Any) -> str:
    """Python for `value`. Text goes through `repr`, so it can only ever be text."""
    if isinstance(value, Layer):
        return f"viewer.layers[{value.name!r}]"
    return repr(value.item() if isinstance(value, np.generic) else value)
