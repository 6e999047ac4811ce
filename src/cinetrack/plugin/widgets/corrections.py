"""The part of the Track widget that corrects a tracked layer."""

from functools import partial

import numpy as np

from cinetrack import CinetrackError
from cinetrack.anchors import Place
from cinetrack.cine import Array
from cinetrack.plugin.qt.controls import Column, Paragraph, row
from cinetrack.plugin.qt.frame_map import FrameMap
from cinetrack.plugin.runner import Runner
from cinetrack.plugin.widgets.brush import Brush, label_title
from cinetrack.plugin.workspace.editor import Editor
from cinetrack.plugin.workspace.keys import BorrowedKeys
from cinetrack.plugin.workspace.workspace import Workspace

ABSENT_KEY, DOUBT_KEY = "A", "D"
_NEARBY_STEPS = 2
_MOST_NAMED = 4
#: Along time, and through slices.
_ADVICE = (
    "Yellow is doubtful, dots are anchors, rings automatic. Paint on a frame; its slice follows.",
    "Yellow is doubtful, dots are anchors. Paint on a slice; the others follow.",
)


class Corrections(Column):
    """The map of anchors and doubt, the brush, and what can be said of the plane in view."""

    def __init__(self, workspace: Workspace, runner: Runner) -> None:
        self._workspace, self._viewer, self._runner = workspace, workspace.viewer, runner
        self.editor: Editor | None = None
        self._doubt: Array | None = None
        self._visited: set[Place] = set()
        self.frame_map = FrameMap(workspace.go_to)
        self.here, self._advice = Paragraph(), Paragraph()
        self.brush = Brush(self._viewer, runner, lambda: self._tracked().layer)
        doubtful = "Go to the most doubtful image; again for the next"
        absent = "Say that the chosen label is not on this slice in this frame"
        self.remove_button = runner.button("Unanchor", self.remove_anchor, "Remove the anchor here")
        super().__init__(
            Paragraph("Check and correct", bold=True),
            self._advice,
            self.frame_map,
            self.brush,
            row(
                runner.button(f"Doubtful ({DOUBT_KEY})", self.go_to_doubtful, doubtful),
                runner.button(f"Absent ({ABSENT_KEY})", self.mark_absent, absent),
                self.remove_button,
            ),
            self.here,
        )
        actions = {DOUBT_KEY: self.go_to_doubtful, ABSENT_KEY: self.mark_absent}
        self.keys = BorrowedKeys(
            self._viewer, {key: partial(runner.attempt, act) for key, act in actions.items()}
        )

    def follow(self, editor: Editor | None) -> None:
        """Show the anchors and doubt of a tracked layer, or hide if there is none."""
        doubt = editor.case.doubt if editor else None
        if doubt is not self._doubt:
            self._visited.clear()
        self.editor, self._doubt = editor, doubt
        self.native.setHidden(editor is None)
        if editor is None:
            self.brush.let_go()
            return
        anchors, names = editor.case.anchors, editor.case.label_names
        self.frame_map.show_run(editor.case.doubt, anchors, editor.case.along)
        self._advice.say(_ADVICE[editor.case.along == "slices"])
        self.brush.follow(editor.layer, {n: names.get(n, "") for n in anchors.label_numbers})
        self.show_place()

    def let_go(self) -> None:
        """Give the keys back, and forget the layer."""
        self.editor = None
        self.brush.let_go()
        self.keys.give_back()

    def show_place(self) -> None:
        """Follow the sliders."""
        if self.editor is None or not self.editor.is_current or self._workspace.image is None:
            return
        index, case = self._workspace.in_view(), self.editor.case
        self.frame_map.show_place(*index)
        known, pixels = case.anchors.known(*index), case.anchors.pixels(*index)
        said = [
            label_title(label, case.label_names) + ("" if (pixels == label).any() else " absent")
            for label in sorted(known)[:_MOST_NAMED]
        ] + ["…"] * (len(known) > _MOST_NAMED)
        how = "found automatically" if index in case.anchors.automatic else "anchored"
        state = f"{how} ({', '.join(said)})" if said else "tracked"
        self.here.say(f"Frame {index[0]}, slice {index[1]}: {state}.")
        self.remove_button.enabled = bool(known)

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
            return "Nothing is in doubt."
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
