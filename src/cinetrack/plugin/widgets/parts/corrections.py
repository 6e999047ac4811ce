"""The part of the Track widget that corrects a tracked layer."""

from functools import partial

from cinetrack import CinetrackError
from cinetrack.plugin.qt.controls import Column, Paragraph, row
from cinetrack.plugin.qt.frame_map import FrameMap
from cinetrack.plugin.widgets.shared.doubts import Tour, notes_in_words, what_to_look_at
from cinetrack.plugin.widgets.shared.panel import Panel
from cinetrack.plugin.widgets.tools.brush import label_title
from cinetrack.plugin.widgets.tools.outline_tools import OutlineTools
from cinetrack.plugin.workspace.editor import Editor
from cinetrack.plugin.workspace.keys import BorrowedKeys
from cinetrack.tracking.along import turned
from cinetrack.tracking.result import DOUBTFUL

ABSENT_KEY, DOUBT_KEY = "A", "D"
_MOST_NAMED = 4
_LEGEND = "Yellow needs a look; dots are drawn, rings automatic. Correct one {}; the others follow."


class Corrections(Column):
    """The map of anchors and doubt, the tools, and what can be said of the plane in view."""

    def __init__(self, panel: Panel) -> None:
        self._workspace, runner = panel.workspace, panel.runner
        self.editor: Editor | None = None
        self._tour = Tour()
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
        if editor is not self.editor:
            self._tour = Tour()
        self.editor = editor
        self.native.setHidden(editor is None)
        if editor is None:
            self.tools.follow(None, {})
            self.here.say("")
            return
        case, names = editor.case, editor.case.label_names
        self.frame_map.show_run(case.doubt, case.anchors, case.along)
        self._legend.say(_LEGEND.format("slice" if case.along == "slices" else "frame"))
        is_heart = case.landmarks is None and (
            case.preset == "cardiac" or any(case.told_roles.values())
        )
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
        place = f"Frame {index[0]}" + f", slice {index[1]}" * (case.doubt.shape[1] > 1)
        self.here.say(f"{place}: {', '.join(said) or 'tracked'}.")
        self.remove_button.enabled = bool(plane.known)

    def go_to_doubtful(self) -> str:
        """Go to the next place that needs a look, and say what to look at."""
        case = self._tracked().case
        stop = self._tour.next_stop(turned(case.doubt, case.along))
        if stop is None:
            return "Nothing needs a look."
        frame, z = stop[::-1] if case.along == "slices" else stop
        self._workspace.go_to(frame, z)
        said = ["Nothing needs a look. This is among the least sure."]
        if case.doubt[frame, z] > DOUBTFUL:
            said = notes_in_words(case, (frame, z)) or [what_to_look_at(case, frame, z)]
            # A loop round a lost object is for the chosen label.
            doubts = {label: own[frame, z] for label, own in case.label_doubt.items()}
            if doubts:
                self._tracked().layer.selected_label = max(doubts, key=doubts.__getitem__)
        return " ".join([*said, f"{DOUBT_KEY} goes to the next."])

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
