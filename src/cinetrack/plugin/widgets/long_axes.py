"""The "Long axes" widget: clicks on a view's hinges and apex outline it and track it."""

import math
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from cinetrack import Case, CinetrackError, outline_long_axis
from cinetrack.long_axis.landmarks import CHAMBER_NAMES, HINGES, LANDMARKS, VIEW_NAMES, Point
from cinetrack.plugin.qt.controls import Folded, Menu, Paragraph, labelled, main_button, row
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.parts.landmark_points import LandmarkPoints
from cinetrack.plugin.widgets.parts.study_section import StudySection
from cinetrack.plugin.widgets.shared.compiling import CompilingNotice
from cinetrack.plugin.widgets.shared.opening import open_buttons
from cinetrack.plugin.widgets.shared.outlines_panel import OutlinesPanel
from cinetrack.plugin.widgets.tools.brush import Brush
from cinetrack.plugin.widgets.tools.mouse import ClickTools
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.tags import tag_of

#: Each button's title, and what its clicks ask for.
_TOOLS = {
    "ventricle": (
        "Left ventricle",
        ["one hinge of the mitral valve", "the other hinge", "the tip of the cavity"],
    ),
    "left_atrium": ("Left atrium", ["in the left atrium's blood"]),
    "tricuspid": ("Tricuspid hinge", ["the hinge on the right ventricle's free wall"]),
    "right_atrium": ("Right atrium", ["in the right atrium's blood"]),
    "move": ("Move a point", ["where the nearest hinge, or the apex, should be"]),
}
_POINTS = "hinges", "apex", "tricuspid", "left_atrium", "right_atrium"


class LongAxesWidget(OutlinesPanel):
    """Outlines and corrects one long axis, and measures the study that it belongs to.

    `run` takes image, axes, channel, labels, and the keywords of `outline_long_axis`; its job gives
    the case. `study.measure`, `study.cut` and `study.save` start jobs too.
    """

    key = "long axes"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, nothing="a new layer")
        self.view = Menu("View", [("(choose)", None), *((name, name) for name in VIEW_NAMES)])
        self.inputs["view"] = self.view
        self.inputs |= {name: SimpleNamespace(value=None) for name in ("frame", *_POINTS)}
        titles = {tool: title for tool, (title, _) in _TOOLS.items()}
        self.clicks = ClickTools(self, titles, self._prompt, self._clicked, self._drop_clicks)
        self._so_far: list[Point] = []
        self._frame = 0
        self.points = LandmarkPoints(self.workspace)
        self.brush = Brush(self.viewer, self.runner, self._layer_to_paint)
        self.study = StudySection(self)
        self.view.native.activated.connect(lambda _: self._rename())
        self.listen(self.workspace.case_changed, self.study.measure_soon)
        tools = list(self.clicks.buttons.values())
        self.lay_out(
            open_buttons(self.viewer, self.runner, self.come_to_front),
            labelled(*self.source.widgets, self.outlines, self.view),
            Paragraph("1. Click, with the ventricle full", bold=True),
            row(*tools[:2]),
            row(*tools[2:4]),
            Paragraph("2. Correct, on any frame", bold=True),
            row(tools[4], main_button("Track again", self.run)),
            self.brush,
            Paragraph("3. The study", bold=True),
            self.study,
            Folded("Expert settings", [self.python_button]),
            messages=[self.study.runner, CompilingNotice()],
        )

    def run(self, **settings: Any) -> Job:
        # A click counts for one run only.
        return super().run(**dict.fromkeys(_POINTS) | {"frame": 0} | settings)

    def rank(self, layer: Any) -> tuple[bool, ...] | None:
        """Other outlines are never drawn on unasked."""
        case = tag_of(layer).case
        return super().rank(layer) if case and case.landmarks else None

    def prepare(self) -> Work:
        (image, axes), layer = self.source.chosen(), self.outlines.value
        case = None
        if layer is not None:
            self._layer_to_paint()
            case = self.case()
        for control in (self.inputs[name] for name in _POINTS):
            control.value = np.asarray(control.value, object).tolist()
        given = {name: self.inputs[name].value for name in ("view", "frame", *_POINTS)}

        def show(run: Case) -> str:
            if case is None:
                self.workspace.add(image, run, f"{image.name} outlines", unsaved=True)
            else:
                self._show_on(layer, image, case, run)
            return "Tracked. Play the frames, and look at the hinges at end systole."

        work = partial(outline_long_axis, cine_from_layer(image, axes), case, **given)
        return Work(work, show, [image, layer])

    def case_switched(self) -> None:
        self.clicks.put_down()
        case = self.case_on_show()
        self.view.value = case.landmarks.view if case and case.landmarks else None

    def outlines_edited(self) -> None:
        # An undo may have taken back the view's name.
        if (case := self.case_on_show()) and case.landmarks:
            self.view.value = case.landmarks.view

    def refresh(self) -> None:
        editor = self.editor()
        self.brush.follow(editor.layer if editor else None, dict(CHAMBER_NAMES))
        self._show_points()
        self.study.follow()

    def opened(self) -> None:
        self.clicks.listen()

    def closed(self) -> None:
        self.clicks.let_go()
        self.brush.let_go()
        self.points.show(None)

    def covered(self) -> None:
        self.clicks.put_down()

    def _show_on(self, layer: Any, image: Any, before: Case, run: Case) -> None:
        """Put a run on its layer. Strokes that were made meanwhile stay."""
        editor = self.workspace.editor(layer, image)
        if editor is None:
            raise CinetrackError(f"'{layer.name}' was changed during the run. Click again.")
        editor.catch_up()
        now = editor.case
        planes = dict(now.anchors.planes)
        clicked = set(run.anchors.differences(before.anchors))
        for place in clicked - set(now.anchors.differences(before.anchors)):
            planes[place] = run.anchors.planes[place]
        names = {**run.label_names, **now.label_names}
        now = now.with_outlines(now.labels, replace(now.anchors, planes=planes))
        if clicked or _told(run) != _told(before):
            editor.take(replace(now, label_names=names), whole=True)
        editor.show_run(run)
        self.workspace.announce(layer, unsaved=True, edited=True)

    def _rename(self) -> None:
        if self.view.value and (case := self.case_on_show()) and case.landmarks:
            self.run()

    def _layer_to_paint(self) -> Any:
        self.clicks.put_down()
        image, layer = self.chosen()
        if self.workspace.editor(layer, image) is None:
            raise CinetrackError(f"'{layer.name}' cannot be drawn on. Choose a new layer.")
        return layer

    def _prompt(self) -> str:
        """What to click next, if the tool can work yet."""
        case = self.case_on_show()
        if cine_from_layer(*self.source.chosen()).shape[1] > 1:
            raise CinetrackError("This image is a stack. Under Image, choose a long axis.")
        if self.view.value is None:
            raise CinetrackError("Under View, say which long axis this is.")
        if self.clicks.in_hand != "ventricle" and not (case and case.landmarks):
            raise CinetrackError("Outline the left ventricle first.")
        return f"Click {_TOOLS[str(self.clicks.in_hand)][1][len(self._so_far)]}."

    def _drop_clicks(self) -> None:
        self._so_far = []
        self._show_points()

    def _show_points(self) -> None:
        case = self.case_on_show()
        self.points.show(case.landmarks if case else None, self._frame, self._so_far)

    def _clicked(self, position: Any) -> str | None:
        if self.runner.busy:
            return "The last click is still being tracked. Click again in a moment."
        (image, axes), case, tool = (
            self.source.chosen(),
            self.case_on_show(),
            str(self.clicks.in_hand),
        )
        y, x = (round(float(axes.pick(image.world_to_data(position), c)), 2) for c in "YX")
        frame = self.workspace.in_view()[0]
        # The three clicks must be of one frame.
        self._so_far, self._frame = [*self._so_far * (frame == self._frame), (y, x)], frame
        if len(self._so_far) < len(_TOOLS[tool][1]):
            self._show_points()
            return self._prompt()
        given: dict[str, Any] = {tool: (y, x)}
        if tool == "ventricle":
            given = {"hinges": self._so_far[:2], "apex": (y, x)}
        elif tool == "move" and case and (marks := case.landmarks):
            names = [name for name in LANDMARKS if name in marks.paths]
            name = min(names, key=lambda name: math.dist(marks.paths[name][frame], (y, x)))
            given = {"hinges" if name in HINGES else name: (y, x)}
        self.clicks.put_down()
        self.run(frame=frame, **given)
        return None


def _told(case: Case) -> object:
    """What the user has said of a long axis, apart from its outlines."""
    return case.landmarks and (case.landmarks.view, case.landmarks.marks)
