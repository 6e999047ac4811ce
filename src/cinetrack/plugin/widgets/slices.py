"""The "All slices" widget: the whole heart beside the canvas, with its long axes."""

import html
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakSet

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Labels, Layer
from qtpy.QtCore import QElapsedTimer, Qt, QTimer
from qtpy.QtWidgets import QApplication, QLabel, QSizePolicy

from cinetrack import Case, Cine, CinetrackError, Measurements, measure
from cinetrack.anchors import Place
from cinetrack.plugin import open_widget
from cinetrack.plugin.qt.controls import Column, Footer, Switch, single_shot, still_exists
from cinetrack.plugin.qt.docking import LeftColumn
from cinetrack.plugin.qt.tile_grid import Hit, TileGrid, TwoGrids
from cinetrack.plugin.runner import Runner, Work
from cinetrack.plugin.widgets.parts.canvas_cuts import CanvasCuts
from cinetrack.plugin.widgets.parts.desk_tiles import DeskTiles
from cinetrack.plugin.widgets.parts.desk_views import DeskViews, View
from cinetrack.plugin.widgets.shared.choosers import LayerChoice
from cinetrack.plugin.widgets.shared.doubts import headline_of
from cinetrack.plugin.widgets.shared.panel import Panel
from cinetrack.plugin.workspace.layers import cine_from_layer, cine_layer
from cinetrack.plugin.workspace.other_views import long_axes_beside
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.plugin.workspace.workspace import Workspace
from cinetrack.progress import ProgressCallback
from cinetrack.study.crossing import carried, frame_in_phase

# Long enough for a stroke and the tracking that follows it to be measured once.
_SETTLE_MS = 200
# So long the tiles wait for a new case's phases, which spares a flash of other frames.
_PATIENCE_MS = 600
_VIEWS = {
    "phases": ("ED | ES", "End diastole beside end systole"),
    "frame": ("This frame", "The frame that the canvas shows, also while that plays"),
    "playing": ("Play", "Play the tiles, while the canvas stays still"),
}

#: The workspaces whose user has closed the widget.
_DECLINED: WeakSet[Workspace] = WeakSet()


def show_all_slices(viewer: Any) -> None:
    """Bring up "All slices" for images of several slices, unless the user has closed it."""
    workspace = Workspace.of(viewer)
    if workspace in _DECLINED or workspace.image is None or not hasattr(viewer, "window"):
        return
    if cine_from_layer(workspace.image).shape[1] > 1:
        open_widget(viewer, "slices")


class SlicesWidget(Panel):
    """Shows every slice of the image that is worked on, with the outlines that the canvas shows.

    `run` takes image, axes, channel, labels, view ("phases", "frame" or "playing") and lines.
    Its job gives the `Measurements` behind the tiles, or None if there are no outlines of a heart.
    """

    key, tab_title = "slices", "All slices"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.view = Switch(_VIEWS, self._view_chosen)
        self._outlines = LayerChoice(self.viewer, Labels, "Outlines")
        self._outlines.changed.connect(self._bring_up)
        self.lines = CheckBox(
            value=True, text="Lines", tooltip="Show where the views cut each other"
        )
        self.lines.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.lines.changed.connect(self._follow_soon)
        self.inputs |= {"labels": self._outlines, "view": self.view, "lines": self.lines}
        self.headline, self.legend = QLabel(), QLabel()
        self.stack = TileGrid(self._go_to_tile)
        self.long_axes = TileGrid(self._go_to_cut, self._open_long_axis)
        self._grids = TwoGrids(self.stack, self.long_axes)
        #: Reads the long axes in the stack's folder.
        self.reader = Runner()
        self._views = DeskViews(self.workspace)
        self._tiles: DeskTiles | None = None
        self._found: Measurements | None = None
        self._subject: object = None
        self._is_measured = False
        #: The stack's plane in view, which is kept while a long axis is on the canvas.
        self._here: Place = (0, 0)
        self._watched: list[Any] = []
        window = getattr(self.viewer, "window", None)
        self._column, self._dock = window and LeftColumn(window._qt_window), None
        self.canvas_cuts = CanvasCuts(self.viewer)
        self._following = self._timer(self._follow_views)
        self._settling = self._timer(self._measure_again)
        self._playing, self._clock = self._timer(self._play), QElapsedTimer()
        self._playing.setTimerType(Qt.TimerType.PreciseTimer)
        self._played = 0
        self._awaiting_phases = self._timer(self._show_tiles)
        self.listen(self.workspace.case_changed, self._on_case_changed)
        self.listen(self.viewer.layers.selection.events.active, self._follow_soon)
        self.listen(self.viewer.layers.events.removed, self._on_removed)
        for turned in self.viewer.dims.events.order, self.viewer.dims.events.ndisplay:
            self.listen(turned, self._follow_soon)
        self.runner.is_quiet = True
        self._lay_out()
        self._show()
        self.start_listening()

    def prepare(self) -> Work:
        self._follow_views()
        self._settling.stop()
        stack, subject = self._views.stack, self._subject
        if stack is None:
            self.source.chosen()  # It says what is missing.
        case = None
        if stack is not None and stack.outlines is not None:
            with suppress(CinetrackError):
                case = self.workspace.case(stack.outlines, stack.image)

        def show(found: Measurements | None) -> str:
            if subject == self._subject:
                self._found, self._is_measured = found, True
                self.headline.setEnabled(not self._settling.isActive())
                self._show()
            return ""

        return Work(partial(_measured, case, stack.cine if stack else None), show)

    def followed(self) -> None:
        self._follow_soon()

    def follow_slider(self) -> None:
        if self._tiles is None or not self.in_front or not still_exists(self):
            return
        before = self._here
        self._show_tiles()
        if self._here[1] != before[1]:
            self._grids.scroll_to_slice()

    def raised(self) -> None:
        if (dock := self.native.parent()) is not self._dock:
            self._dock = dock
            dock.toggleViewAction().toggled.connect(self._dock_toggled)
            self._dock_toggled(True)
        super().raised()
        self._settling.start(0)

    def closed(self) -> None:
        self._dock_toggled(False)
        self.canvas_cuts.show(None, ())
        self._forget()

    def covered(self) -> None:
        """Lines that no longer follow the sliders must not stay on the canvas."""
        self._show_tiles()

    def _lay_out(self) -> None:
        self.headline.setStyleSheet("font-weight: bold;")
        for line in self.headline, self.legend:
            line.setTextFormat(Qt.TextFormat.PlainText)
            line.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.margins, layout = (4, 2, 4, 2), self.native.layout()
        layout.setSpacing(4)
        self.view.row.addWidget(self.lines.native)
        layout.addWidget(self.view)
        layout.addWidget(self.headline)
        layout.addWidget(self._grids, 1)
        layout.addWidget(Footer(Column(self.runner, self.legend)))
        # The other widgets show these menus. With no parent they would be windows of their own.
        self._menus = Column(*self.source.widgets, self._outlines)

    def _timer(self, action: Any) -> QTimer:
        return single_shot(self, lambda: action() if self.in_front and self._is_open else None)

    def _dock_toggled(self, is_shown: bool) -> None:
        (_DECLINED.discard if is_shown else _DECLINED.add)(self.workspace)
        if self._column is not None and self._dock is not None:
            self._column.follow(self._dock)

    def _bring_up(self, layer: Any) -> None:
        """The tiles show what the canvas does, so outlines that a script names go there."""
        if layer is not None:
            layer.visible, self.viewer.layers.selection.active = True, layer
            if home := self.workspace.pairing.home_among(layer, self.workspace.images):
                self.workspace.choose(home)

    def _follow_soon(self, _: Any = None) -> None:
        if still_exists(self):
            self._following.start(0)

    def _on_removed(self) -> None:
        """Behind another tab nothing is followed, but a case that is closed must still be freed."""
        if not self.in_front:
            self._forget()

    def _forget(self) -> None:
        self.reader.abandon()
        self._watch([])
        self._views, self._tiles, self._subject = DeskViews(self.workspace), None, None
        if still_exists(self):
            self._show()

    def _on_case_changed(self, event: Any) -> None:
        if self._views.stack is None or event.layer is self._views.stack.outlines:
            self.headline.setEnabled(False)
            self._settling.start(_SETTLE_MS)
        self._follow_soon()

    def _follow_views(self) -> None:
        self._following.stop()
        views, earlier = self._views, self._tiles
        views.follow()
        stack = views.stack
        subject = stack and (stack, stack.outlines)
        if subject != self._subject:
            self._subject, self._found, earlier = subject, None, None
            self._is_measured = stack is None or stack.outlines is None
            self._settling.start(0)
            self._awaiting_phases.start(_PATIENCE_MS)
        kept = earlier.slices if earlier else ()
        self._tiles = DeskTiles(stack, views.long_axes, kept, self.lines.value) if stack else None
        self._outlines.list_layers(stack and stack.outlines)
        self._watch(list(self.viewer.layers))
        if stack is not None and views.unopened is None:
            views.unopened = []
            show = partial(self._take_long_axes, stack)
            self.reader.start(lambda: Work(partial(long_axes_beside, stack.cine), show))
        self._show()

    def _take_long_axes(self, stack: View, found: list[tuple[str, Cine]]) -> str:
        if stack is self._views.stack and found:
            self._views.unopened = [View(cine, name) for name, cine in found]
            self._follow_views()
        # The job keeps its result, and these pixels must go with the stack.
        found.clear()
        return ""

    def _watch(self, layers: list[Any]) -> None:
        """Follow how these layers look, and no others."""
        wanted = [
            (getattr(layer.events, name), callback)
            for layer in layers
            for name, callback in [
                *((name, self._follow_soon) for name in ("visible", "colormap", "data", "scale")),
                *((name, self._follow_look) for name in ("contrast_limits", "gamma")),
                *[("set_data", self._repaint)] * isinstance(layer, Labels),
            ]
            if not tag_of(layer).display and hasattr(layer.events, name)
        ]
        if wanted != self._watched:
            for emitter, callback in self._watched:
                emitter.disconnect(callback)
            for emitter, callback in wanted:
                emitter.connect(callback)
            self._watched = wanted

    def _follow_look(self, _: Any = None) -> None:
        if self._tiles is not None and still_exists(self):
            for view in self._tiles.stack, *self._tiles.long_axes:
                view.follow_layers()
            self._show_tiles()

    def _repaint(self, _: Any = None) -> None:
        if still_exists(self):
            self.stack.update()

    def _measure_again(self) -> None:
        # A script may be waiting for that run, and measuring would take in half of a stroke.
        if self.runner.busy or QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            self._settling.start(_SETTLE_MS)
        elif self._views.stack is not None:
            self.runner.start(self.prepare)

    @property
    def _has_phases(self) -> bool:
        return bool(self._found and None not in (self._found.end_diastole, self._found.end_systole))

    def _show(self) -> None:
        tiles, found = self._tiles, self._found if self._tiles else None
        self.view.setVisible(tiles is not None and tiles.stack.cine.shape[0] > 1)
        if self._is_measured:
            self.view.offer("phases", self._has_phases, instead="frame")
        is_heart = tiles is not None and (tiles.is_heart or self._has_phases)
        self.view.buttons["phases"].native.setHidden(not is_heart)
        self.headline.setText(headline_of(found) if tiles else "Open a cine to see all its slices.")
        self.headline.setToolTip(
            "".join(f"<p>{html.escape(it)}</p>" for it in (found.cautions if found else ()))
        )
        self.headline.setVisible(tiles is None or is_heart)
        self.lines.native.setVisible(bool(tiles and tiles.long_axes))
        self.legend.setText(_legend(tiles) if tiles else "")
        self._show_tiles()
        if self.view.value == "playing" and not self._playing.isActive():
            self._view_chosen()

    def _show_tiles(self) -> None:
        tiles, cells, long_axes, cuts = self._tiles, [], [], []
        if tiles is not None:
            views = {view.image: view for view in (tiles.stack, *tiles.long_axes) if view.image}
            on_canvas = views.get(self.workspace.image)
            self._here = self._place_in(tiles.stack, on_canvas)
            tiles.is_on_canvas = on_canvas is tiles.stack
            frame = self._here[0]
            if self.view.value == "playing":
                frame = self._played % tiles.stack.cine.shape[0]
            if self.view.value == "phases" and self._found and self._has_phases:
                cells = tiles.of_phases(self._found, self._here)
            elif self.view.value != "phases" or not self._awaiting_phases.isActive():
                cells = tiles.of_frame(frame, self._here)
            long_axes = tiles.of_long_axes(frame, self._here[1], on_canvas)
            if on_canvas is not None and self.in_front:
                cuts = tiles.cuts(on_canvas, self.workspace.in_view()[1], self._here[1])
        self.stack.show_cells(cells)
        self.long_axes.show_cells(long_axes)
        self._grids.arrange()
        self.canvas_cuts.show(self.workspace.image, cuts)

    def _place_in(self, stack: View, on_canvas: View | None) -> Place:
        frames, slices = stack.cine.shape[:2]
        if on_canvas is stack:
            return self.workspace.in_view()
        z = min(self._here[1], slices - 1)
        if on_canvas is None:
            return min(self._here[0], frames - 1), z
        return frame_in_phase(
            self.workspace.in_view()[0], on_canvas.geometry, stack.geometry
        ) or 0, z

    def _view_chosen(self) -> None:
        self._clock.start()
        self._play()

    def _play(self) -> None:
        """The clock chooses the frame, so a slow machine drops frames and keeps the rate."""
        if self._tiles is not None and self.view.value == "playing":
            interval = 1000 / self.workspace.canvas.pace[0]
            self._played, late = map(int, divmod(self._clock.elapsed(), interval))
            self._playing.start(int(interval - late) + 1)
        self._show_tiles()

    def _go_to(self, view: View, frame: int, z: int) -> None:
        self.workspace.canvas.pause()
        self.give_keyboard_back()
        if self.workspace.image is not view.image:
            self.workspace.choose(view.image)
            if view.outlines is not None:
                self.viewer.layers.selection.active = view.outlines
        self.workspace.go_to(frame, z)

    def _go_to_tile(self, hit: Hit) -> None:
        if self._tiles is not None:
            frame = hit.tile.doubtful_frame if hit.is_on_badge else None
            self._go_to(self._tiles.stack, hit.tile.frame if frame is None else frame, hit.tile.z)

    def _go_to_cut(self, hit: Hit) -> None:
        if self._tiles is not None:
            stack, view = self._tiles.stack, self._long_axis_at(hit)
            z = carried(np.array([view.middle, *hit.point]), view.geometry, stack.geometry)[0]
            self._go_to(stack, self._here[0], int(np.clip(round(z), 0, stack.cine.shape[1] - 1)))

    def _open_long_axis(self, hit: Hit) -> None:
        view = self._long_axis_at(hit)
        if view.image is None:
            layer = self.viewer.add_layer(Layer.create(*cine_layer(view.cine, view.name)))
            view = View(view.cine, view.name, layer)
        self._go_to(view, hit.tile.frame, view.middle)

    def _long_axis_at(self, hit: Hit) -> View:
        assert self._tiles is not None
        return self._tiles.long_axes[self.long_axes.tiles.index(hit.tile)]


def _measured(
    case: Case | None, cine: Cine | None, progress: ProgressCallback
) -> Measurements | None:
    """Nothing is measured of a run that found no heart, since that may be a long video."""
    if case is None or not case.labels.any():
        return None
    if case.tracked and not (
        case.cyclic or case.options.one_heartbeat or (case.rhythm and case.rhythm.is_heart)
    ):
        return None
    return measure(case, cine, regional=False, progress=progress)


def _legend(tiles: DeskTiles) -> str:
    order = "Base to apex. " * (tiles.is_heart and len(tiles.slices) > 1)
    is_tracked = tiles.stack.case is not None and tiles.stack.case.tracked
    return f"{order}Click a tile to go there." + " ? needs a look." * is_tracked
