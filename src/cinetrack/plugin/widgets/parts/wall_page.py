"""The Measure widget's page on the wall: the bull's-eye, the strain curves, and their layers."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QTimer

from cinetrack import Measurements, Regional
from cinetrack.analysis.measuring.regional.quantities import STRAINS, Quantity
from cinetrack.analysis.measuring.regional.result import WHOLE
from cinetrack.analysis.measuring.regional.segments import LEVELS, Segment
from cinetrack.figures.bullseye import LEVEL_COLOURS, Scale, number, wedges
from cinetrack.plugin.qt.bullseye import Bullseye
from cinetrack.plugin.qt.controls import Column, Menu, Paragraph, button, labelled, row
from cinetrack.plugin.qt.plots import DOUBT_COLOUR, Legend
from cinetrack.plugin.widgets.parts.wall_layers import INSERTIONS, WallLayers
from cinetrack.plugin.widgets.shared.panel import Panel

_SHOWN = [
    *((f"{title} strain", key) for key, title in STRAINS.items()),
    ("thickening", "thickening"),
    ("absolute thickening", "absolute_thickening"),
    ("end-diastolic thickness", "thickness_ed"),
    ("end-systolic thickness", "thickness_es"),
]
_FEATURES = [
    ("at end systole", "es"),
    ("peak", "peak"),
    ("time to peak", "time_to_peak"),
    ("systolic rate", "systolic_rate"),
    ("early-diastolic rate", "diastolic_rate"),
    ("on the frame in view", "frame"),
]
_OVERLAYS = [("segments in colour", "colours"), ("segments", "segments"), ("nothing", "nothing")]
_USUAL_STRAIN = "mid_circumferential"


class WallPage(Column):
    """A view of one `Measurements`' regional function, in `panel`.

    `choose` is called with the measuring choices that the user makes here.
    """

    def __init__(self, panel: Panel, choose: Callable[[dict[str, Any]], None]) -> None:
        self._panel, self._choose = panel, choose
        self.quantity, self.feature = Menu("Show", _SHOWN), Menu("Value", _FEATURES)
        self.overlay = Menu("Overlay", _OVERLAYS)
        self.quantity.value = _USUAL_STRAIN
        self.bullseye = Bullseye(self.go_to)
        self.summary, self.caption, self.legend = Paragraph(), Paragraph(bold=True), Legend()
        self.plot = panel.frame_plot(height=150)
        super().__init__(
            labelled(self.quantity, self.feature, self.overlay),
            self.bullseye,
            self.caption,
            self.summary,
            self.plot,
            self.legend,
            row(
                button("Move insertions", self.offer_insertions, "Drag the yellow points"),
                button("Reset them", self.reset_insertions, "Find them again"),
            ),
        )
        self.layers: WallLayers | None = None
        self.segment: Segment | None = None
        self._found: Measurements | None = None
        self._is_seen = self.is_adding_layers = False
        for menu in self.quantity, self.feature, self.overlay:
            menu.changed.connect(self.draw)

    @property
    def _regional(self) -> Regional | None:
        return self._found.regional if self._found else None

    def show_measurements(self, found: Measurements | None) -> None:
        self._found, key = found, self.segment and self.segment.key
        segments = self._regional.segments if self._regional else ()
        self.segment = next((each for each in segments if each.key == key), None)
        if self._regional is None and (layers := self.layers) is not None:
            layers.set_aside()
            # napari cannot remove layers while it tells of a change to their list.
            QTimer.singleShot(0, lambda: layers.clear())
            self.layers = None
        self.draw()

    def set_seen(self, is_seen: bool) -> None:
        """The layers are there only for as long as the page is."""
        self._is_seen = is_seen
        self.draw()

    def go_to(self, segment: Segment) -> None:
        """Choose `segment`, and show the middle one of its slices at end systole."""
        self.segment, found, regional = segment, self._found, self._regional
        assert found is not None
        assert regional is not None
        if slices := [z for z in segment.slices if z in regional.lines] or segment.slices:
            z = slices[len(slices) // 2]
            frame = found.end_diastole if found.end_systole is None else found.end_systole
            if self.quantity.value == "thickness_ed":
                frame = found.end_diastole
            self._panel.workspace.go_to(found.region_records.own_frames(frame, z), z)
        self.draw()

    def offer_insertions(self) -> None:
        """Go to end diastole, where the insertion points can be dragged."""
        if self.overlay.value == "nothing":
            self.overlay.value = "segments"
        self.draw()
        if self.layers and (regional := self._regional):
            z = min(regional.lines, key=lambda z: abs(z - self._panel.workspace.in_view()[1]))
            self._panel.workspace.go_to(regional.starts[z], z)
            self.layers.offer_insertions()

    def reset_insertions(self) -> None:
        self._choose(dict.fromkeys(INSERTIONS))

    def follow_slider(self) -> None:
        if self._is_seen and self._regional and self.feature.value == "frame":
            self._draw_bullseye(self._regional)

    def draw(self) -> None:
        found, regional = self._found, self._regional
        wanted = self._is_seen and self.overlay.value != "nothing"
        if self.layers and not wanted:
            self.layers.set_aside()
        if found is None or regional is None or not self._is_seen:
            return
        self.feature.enabled = self.quantity.value in STRAINS
        self._draw_bullseye(regional)
        self._draw_curves(found, regional)
        if wanted:
            colours = self._chosen(regional) if self.overlay.value == "colours" else None
            self._whole_layers().show(found, colours)

    def _whole_layers(self) -> WallLayers:
        """The layers, made anew if there are none or the user has deleted one."""
        if self.layers is None or not self.layers.is_whole:
            self.is_adding_layers = True
            try:
                if self.layers:
                    self.layers.clear()
                image, axes = self._panel.source.chosen()
                self.layers = WallLayers(self._panel.workspace, image, axes, self._choose)
            finally:
                self.is_adding_layers = False
        return self.layers

    def _chosen(self, regional: Regional) -> Quantity:
        """What the menus name or, if that was not measured, the main quantity."""
        shown, feature = self.quantity.value, self.feature.value
        read = (
            (shown, "es" if feature == "frame" else feature) if shown in STRAINS else (None, shown)
        )
        quantities = regional.quantities
        named = (each for each in quantities.values() if (each.strain, each.feature) == read)
        return next(named, quantities[regional.main_quantity])

    def _draw_bullseye(self, regional: Regional) -> None:
        quantity = self._chosen(regional)
        scale, title = Scale.of(regional, quantity), quantity.title
        values = regional.values[quantity.key]
        if quantity.strain and self.feature.value == "frame":
            curves = regional.strains[quantity.strain]
            values = {part: float(curve[self.plot.frame]) for part, curve in curves.items()}
            title = f"{STRAINS[quantity.strain].capitalize()} strain on frame {self.plot.frame}"
        named, theme = regional.layout.rotation is not None, self._panel.viewer.theme
        self.bullseye.show_wedges(
            wedges(regional, values, scale), scale, self.segment, named, theme
        )
        self.caption.say(f"{title} ({quantity.unit})")
        levels = [f"{key} {number(values[key], scale)}" for key in LEVELS if key in values]
        lines = [", ".join([f"Whole wall {number(values[WHOLE], scale)}", *levels]) + "."]
        spread = f"{quantity.strain}_peak_spread_{quantity.unit}"
        if quantity.feature == "time_to_peak" and spread in regional.values:
            lines.append(f"Spread {number(regional.values[spread][WHOLE], scale)}.")
        if segment := self.segment:
            doubt = ", tracked badly" * (segment.key in regional.unreliable)
            lines.append(f"Chosen: {segment.title}, {number(values[segment.key], scale)}{doubt}.")
        elif regional.weakest:
            lines.append(
                f"Least shortening: {regional.weakest.title}. Click a segment to go to it."
            )
        self.summary.say(" ".join(lines))

    def _draw_curves(self, found: Measurements, regional: Regional) -> None:
        strain = self.quantity.value if self.quantity.value in STRAINS else _USUAL_STRAIN
        curves = regional.strains.get(strain)
        self.plot.setVisible(curves is not None)
        if curves is None:
            self.legend.say("")
            return
        title = f"{strain.split('_')[1].capitalize()} (%)"
        self.plot.start(found.geometry.shape[0], title, self._panel.viewer.theme)
        entries: dict[str, str] = {}
        for segment in regional.segments:
            if segment.key not in regional.unreliable:
                colour = LEVEL_COLOURS[segment.level]
                entries[colour] = segment.level or "sectors"
                self.plot.add_curve(curves[segment.key], colour, width=1, dots=False)
        self.plot.add_curve(curves[WHOLE], self.plot.ink, width=3, dots=False)
        entries[self.plot.ink] = "whole wall"
        if self.segment:
            self.plot.add_curve(curves[self.segment.key], DOUBT_COLOUR, width=3, dots=False)
            entries[DOUBT_COLOUR] = self.segment.name
        self.plot.add_phases(found.end_diastole, found.end_systole)
        self.legend.show_entries(entries.items())
        self._panel.follow_slider()
