"""The part of the Track widget that corrects a tracked layer."""

from functools import partial

import numpy as np

from cinetrack import CinetrackError
from cinetrack.anchors import Place
from cinetrack.cine import Array
from cinetrack.heart import named_roles
from cinetrack.plugin.qt.controls import Column, Paragraph, row
from cinetrack.plugin.qt.frame_map import FrameMap
from cinetrack.plugin.widgets.shared.panel import Panel
from cinetrack.plugin.widgets.tools.brush import label_title
from cinetrack.plugin.widgets.tools.outline_tools import OutlineTools
from cinetrack.plugin.workspace.editor import Editor
from cinetrack.plugin.workspace.keys import BorrowedKeys

ABSENT_KEY, DOUBT_KEY = "A", "D"
_NEARBY_STEPS = 2
_MOST_NAMED = 4
_LEGEND = "Yellow needs a look; dots are drawn, rings automatic. Correct one {}; the others follow."


class Corrections(Column):
    """The map of anchors and doubt, the tools, and what can be said of the plane in view."""

    def __init__(self, panel: Panel) -> None:
        self._workspace, runner = panel.workspace, panel.runner
        self.editor: Editor | None = None
        self._doubt: Array | None = None
        self._visited: set[Place] = set()
        self.frame_map = FrameMap(panel.workspace.go_to)
        self._legend = Paragraph()
        #: What is known of the plane in view. It goes among the messages, as its height varies.
        self.here = Paragraph()
        self.tools = OutlineTools(panel, self._tracked)
        doubtful = "Go to the image that most needs a look; again for the next"
        forget = "Forget what was drawn here, and leave this image to the tracking"
        absent = "Say that the chosen label is not on this slice in this frame"
        self.remove_button = runner.button("Forget", self.remove_anchor, forget)
        super().__init__(
            Paragraph("Check and correct", bold=True),
            self._legend,
            self.frame_map,
            self.tools,
            row(
                runner.button(f"Needs a look ({DOUBT_KEY})", self.go_to_doubtful, doubtful),
                runner.button(f"Absent ({ABSENT_KEY})", self.mark_absent, absent),
                self.remove_button,
            ),
        )
        actions = {DOUBT_KEY: self.go_to_doubtful, ABSENT_KEY: self.mark_absent}
        self.keys = BorrowedKeys(
            panel.viewer, {key: partial(runner.attempt, act) for key, act in actions.items()}
        )

    def follow(self, editor: Editor | None) -> None:
        """Show the anchors and doubt of a tracked layer, or hide if there is none."""
        doubt = editor.case.doubt if editor else None
        if doubt is not self._doubt:
            self._visited.clear()
        self.editor, self._doubt = editor, doubt
        self.native.setHidden(editor is None)
        if editor is None:
            self.tools.follow(None, {})
            self.here.say("")
            return
        case, names = editor.case, editor.case.label_names
        self.frame_map.show_run(case.doubt, case.anchors, case.along)
        self._legend.say(_LEGEND.format("slice" if case.along == "slices" else "frame"))
        is_heart = case.landmarks is None and bool(case.preset == "cardiac" or named_roles(names))
        offered = dict.fromkeys(case.anchors.label_numbers, "") | dict(names)
        self.tools.follow(editor, offered, is_heart=is_heart)
        self.show_place()

    def borrow_keys(self) -> None:
        self.keys.borrow()
        self.tools.keys.borrow()

    def let_go(self) -> None:
        """Give the keys back, and forget the layer."""
        self.editor = None
        self.tools.let_go()
        self.keys.give_back()

    def show_place(self) -> None:
        """Follow the sliders."""
        if self.editor is None or not self.editor.is_current or self._workspace.image is None:
            return
        index, case = self._workspace.in_view(), self.editor.case
        self.frame_map.show_place(*index)
        plane, names = case.anchors.plane(*index), case.label_names
        said = [
            f"{label_title(label, names)} {origin if label in plane.pixels else 'absent'}"
            for label, origin in list(plane.origins.items())[:_MOST_NAMED]
        ] + ["…"] * (len(plane.known) > _MOST_NAMED)
        self.here.say(f"Frame {index[0]}, slice {index[1]}: {', '.join(said) or 'tracked'}.")
        self.remove_button.enabled = bool(plane.known)

    def go_to_doubtful(self) -> str:
        """Go to the most doubtful plane that has not been visited this way."""
        doubt = self._tracked().case.doubt
        frames, slices = np.unravel_index(np.argsort(-doubt, None), doubt.shape)
        ranked = [
            index
            for index in zip(frames.tolist(), slices.tolist(), strict=True)
            if doubt[index] > 0
        ]
        if not ranked:
            return "Nothing needs a look."
        if self._visited.issuperset(ranked):
            self._visited.clear()
        index = next(index for index in ranked if index not in self._visited)
        # The planes beside a doubtful one have the same fault, and one correction mends them.
        frame, z = index
        for step in range(-_NEARBY_STEPS, _NEARBY_STEPS + 1):
            is_slices = self._tracked().case.along == "slices"
            self._visited.add((frame, z + step) if is_slices else (frame + step, z))
        self._workspace.go_to(*index)
        return f"The doubt here is {doubt[index]:.2f} of 1. {DOUBT_KEY} goes to the next."

    def mark_absent(self) -> None:
        """Say that the layer's selected label is not on the plane in view."""
        layer = self._tracked().layer
        if not layer.visible:
            raise CinetrackError(f"'{layer.name}' is hidden, so it was not changed.")
        self._tracked().mark_absent(*self._workspace.in_view(), int(layer.selected_label))

    def remove_anchor(self) -> None:
        """Remove the anchor on the plane in view."""
        self._tracked().remove_anchor(*self._workspace.in_view())

    def _tracked(self) -> Editor:
        if self.editor is None:
            raise CinetrackError("Track first: there is nothing to correct yet.")
        return self.editor
