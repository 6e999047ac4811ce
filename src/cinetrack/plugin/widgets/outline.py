"""The "Outline" widget: the heart from one button, or a ventricle from one click."""

from contextlib import suppress
from functools import partial
from types import SimpleNamespace
from typing import Any
from weakref import WeakSet

import numpy as np
from magicgui.widgets import CheckBox

from cinetrack import Anchors, Case, Cine, CinetrackError
from cinetrack.cine import is_microscopic
from cinetrack.heart import LABEL_NAMES, Roles
from cinetrack.plugin import open_widget
from cinetrack.plugin.qt.controls import Folded, Paragraph, labelled, main_button, row
from cinetrack.plugin.runner import Job, Work
from cinetrack.plugin.widgets.shared.compiling import CompilingNotice, once_compiled
from cinetrack.plugin.widgets.shared.opening import open_buttons
from cinetrack.plugin.widgets.shared.outlines_panel import OutlinesPanel
from cinetrack.plugin.widgets.slices import show_all_slices
from cinetrack.plugin.widgets.tools.clicks import ROLES, SIDES, Clicked, outline_at
from cinetrack.plugin.widgets.tools.mouse import ClickTools
from cinetrack.plugin.widgets.tools.outline_tools import OutlineTools
from cinetrack.plugin.workspace.axes import axes_of, index_at
from cinetrack.plugin.workspace.editor import Editor
from cinetrack.plugin.workspace.grids import lies_on
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.plugin.workspace.pairing import named_like_truth
from cinetrack.plugin.workspace.tags import tag_of
from cinetrack.tracking.result import DOUBTFUL
from cinetrack.wording import listed


class OutlineWidget(OutlinesPanel):
    """Outlines the heart on one frame, into the chosen labels layer or a new one.

    `run` takes image, axes, channel, labels, ventricle ("left", "right" or "both"), one_slice and
    point, which is (t, z, y, x) in pixels; "both" needs none. Its job gives what it drew, as
    `Clicked`.
    """

    key = "outline"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, nothing="a new layer")
        self.one_slice = CheckBox(text="A click redoes its own slice only")
        self.figures_button = main_button("Find the heart and measure it", self.to_figures)
        self.inputs |= {
            "ventricle": SimpleNamespace(value="left"),
            "point": SimpleNamespace(value=None),
            "one_slice": self.one_slice,
        }
        titles = {side: f"{side.capitalize()} ventricle" for side in SIDES}
        self.clicks = ClickTools(self, titles, self._prompt, self._clicked)
        self.image_notes = Paragraph()
        self.tools = OutlineTools(self, self._editor_for_tools)
        self._made: WeakSet[Any] = WeakSet()
        self.heart = Folded(
            "A heart in short axis",
            [
                self.figures_button,
                Paragraph(
                    "Or only outline one frame: both ventricles, or the one whose button you "
                    "press and in whose blood you click."
                ),
                row(
                    main_button("Both", partial(self.run, ventricle="both")),
                    *self.clicks.buttons.values(),
                ),
                self.one_slice,
            ],
        )
        self.heart.fold.toggled.connect(lambda _: self.refresh())
        self._folded_for: int | None = None
        self.lay_out(
            open_buttons(self.viewer, self.runner, self.come_to_front),
            labelled(*self.source.widgets, self.outlines),
            self.heart,
            Paragraph("Draw, or touch up", bold=True),
            Paragraph("On one frame, draw round what you want to follow with Redraw, or paint it."),
            self.tools,
            self.next_button("Next: track ▸", "track", run=True),
            Folded("Expert settings", [self.python_button]),
            messages=[self.image_notes, CompilingNotice()],
        )

    def rank(self, layer: Any) -> tuple[bool, ...] | None:
        """Only a layer that is plainly this image's working outlines is drawn on unasked."""
        merit = super().rank(layer)
        if merit is None or named_like_truth(layer):
            return None
        try:
            return merit if lies_on(layer, *self.source.chosen()) else None
        except CinetrackError:
            return None

    def prepare(self) -> Work:
        image, axes = self.source.chosen()
        side, point = self.inputs["ventricle"].value, self.inputs["point"].value
        cine = cine_from_layer(image, axes)
        if side not in ROLES:
            raise CinetrackError(f"The ventricle is 'left', 'right' or 'both', not {side!r}.")
        if side == "both":
            point = None
        elif np.shape(point) != (4,) or not all(
            0 <= at < length for at, length in zip(point, cine.shape, strict=True)
        ):
            raise CinetrackError(
                f"The point {point} is outside the image, whose (t, z, y, x) are {cine.shape}."
            )
        point, layer = None if point is None else tuple(map(int, point)), self.outlines.value
        only = point[1] if point and self.one_slice.value else None
        drawn, names, told = Anchors(cine.shape), {}, Roles()
        if layer is not None:
            self._editor_to_draw_with()
            case = self.case()
            drawn, names, told = case.anchors, dict(case.label_names), case.told_roles

        def show(clicked: Clicked) -> str:
            self.set(image=image, axes=axes.order, labels=layer)
            return self._draw(clicked, side, only)

        work = partial(outline_at, cine, point, side, drawn, names, told)
        return Work(work, show, [image, layer])

    def to_figures(self) -> Job:
        """Find the heart, track it into a new layer and open Measure. The job gives the `Case`."""

        def prepare() -> Work:
            image, axes = self.source.chosen()
            cine, earlier = cine_from_layer(image, axes), self.outlines.value

            def run(**how: Any) -> Case:
                return Case.automatic(cine, **how).track(cine, **how)

            def show(case: Case) -> str:
                if axes != axes_of(image):
                    raise CinetrackError("The axes were changed during the run. Try again.")
                message = (
                    f"Found the heart on {listed('frame', case.anchors.frames)}, and tracked it."
                )
                if earlier in self.viewer.layers and (own := tag_of(earlier).case) is not None:
                    # What was typed of the subject holds; which label is which does not.
                    body = own.options.model_dump(
                        include={"subject_code", "height_cm", "weight_kg"}
                    )
                    case = case.with_choices(body, own.calibration)
                    earlier.visible = False
                    message += f" '{earlier.name}' was not used, and is kept, hidden."
                layer = self.workspace.add(image, case, f"{image.name} automatic")
                if self.workspace.image is image:
                    places = [
                        at for at in case.anchors.automatic if at[0] == case.anchors.frames[0]
                    ]
                    middle = places[len(places) // 2]
                    self.workspace.go_to(*middle)
                    # Track is what follows a correction, whichever tab is in front.
                    for key in "track", "measure":
                        open_widget(self.viewer, key).set(labels=layer)
                    show_all_slices(self.viewer)
                return message

            return Work(once_compiled(run), show, [image])

        self.clicks.put_down()
        return self.runner.start(prepare)

    def refresh(self) -> None:
        image, editor = self.workspace.image, self.editor()
        begin = "Begin by opening a cine, or try the sample."
        if any(tag_of(layer).case for layer in self.viewer.layers):
            begin = "The images of these outlines are not open. Open them too."
        self.image_notes.say(begin if image is None else " ".join(tag_of(image).notes))
        if self._folded_for != self.workspace.turn:
            self._folded_for = self.workspace.turn
            with suppress(CinetrackError):
                self.heart.is_open = image is None or _may_be_a_heart(cine_from_layer(image))
        # The usual names are offered for the usual numbers, unless the layer has its own scheme.
        names = dict(LABEL_NAMES) if self.heart.is_open else {1: ""}
        if editor is not None:
            drawn = dict.fromkeys(editor.case.anchors.label_numbers, "")
            is_ours = not drawn or editor.layer in self._made
            names = drawn | (names if is_ours else {}) | dict(editor.case.label_names)
        self.tools.follow(editor, names)

    def opened(self) -> None:
        self.clicks.listen()

    def closed(self) -> None:
        self.clicks.let_go()
        self.tools.let_go()

    def raised(self) -> None:
        super().raised()
        self.tools.keys.borrow()

    def covered(self) -> None:
        self.clicks.put_down()
        self.tools.put_down()
        self.tools.keys.give_back()

    def _editor_to_draw_with(self) -> Editor:
        image, axes = self.source.chosen()
        if self.outlines.value is None:
            geometry = cine_from_layer(image, axes).geometry
            empty = Case.drawn(np.zeros(geometry.shape, np.uint8), geometry)
            self.outlines.value = self.workspace.add(image, empty, f"{image.name} outlines")
            self._made.add(self.outlines.value)
        if editor := self.workspace.editor(self.outlines.value, image):
            return editor
        raise CinetrackError(
            f"'{self.outlines.value.name}' cannot be drawn on: it is read-only, or does not lie on "
            f"'{image.name}' pixel for pixel. Under Outlines, choose a new layer."
        )

    def _editor_for_tools(self) -> Editor:
        self.clicks.put_down()
        return self._editor_to_draw_with()

    def _draw(self, clicked: Clicked, side: str, only: int | None) -> str:
        editor, labels, frame = self._editor_to_draw_with(), frozenset(clicked.names), clicked.frame
        layer, names = editor.layer, {**clicked.names, **editor.case.label_names}
        self.workspace.change(layer, self.workspace.image, label_names=names)
        layer.visible, layer.selected_label = True, list(clicked.names)[-1]
        self.viewer.layers.selection.active = layer
        found = clicked.labels.any(axis=(1, 2))
        had = np.isin(editor.pixels[frame], list(labels)).any(axis=(1, 2))
        changed = np.flatnonzero(found | had).tolist() if only is None else [only]
        editor.catch_up()
        before = editor.case.anchors
        by_hand = [z for z in changed if labels & before.plane(frame, z).by_hand]
        editor.draw({(frame, z): clicked.plane(z) for z in changed})
        slices = [z for z in changed if clicked.labels[z].any()]
        what = "both ventricles" if side == "both" else f"the {side} ventricle"
        message = f"Outlined {what} automatically on {listed('slice', slices)} of frame {frame}."
        if doubtful := [z for z in slices if max(clicked.doubts[z].values()) > DOUBTFUL]:
            message += f" Look at {listed('slice', doubtful)} first."
        if by_hand:
            message += f" It replaces what was drawn on {listed('slice', by_hand)}."
        message += " Ctrl+Z takes it back."
        if side == "both":
            self.workspace.go_to(frame, slices[len(slices) // 2])
        if self.clicks.in_hand == "left" and set(editor.case.anchors.label_numbers) == labels:
            self.clicks.take_up("right")
            return f"{message} Now click in the right ventricle, or go on."
        self.clicks.put_down()
        return message

    def _prompt(self) -> str:
        self.tools.put_down()
        return f"Click in the blood of the {self.clicks.in_hand} ventricle."

    def _clicked(self, position: Any) -> None:
        self.run(ventricle=self.clicks.in_hand, point=index_at(*self.source.chosen(), position))


def _may_be_a_heart(cine: Cine) -> bool:
    """Whether to unfold the cardiac controls: for a scan in mm, or else for a stack in time."""
    if cine.spacing_mm is None:
        return not cine.is_colour and min(cine.shape[:2]) > 1
    return not cine.is_colour and not is_microscopic(cine.spacing_mm)
