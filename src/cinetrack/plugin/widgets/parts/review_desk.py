"""The Review widget's controls and keys."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING

from magicgui.widgets import LineEdit, PushButton
from qtpy.QtCore import Qt
from qtpy.QtGui import QAction  # type: ignore[attr-defined]
from qtpy.QtWidgets import QFileDialog, QSizePolicy

from cinetrack import CinetrackError
from cinetrack.cohort.entries import Entry
from cinetrack.cohort.review import OpenCase
from cinetrack.plugin.qt.controls import (
    Column,
    Paragraph,
    Scroller,
    ask_to_open,
    button,
    main_button,
    row,
    single_shot,
)
from cinetrack.plugin.widgets.parts.review_list import CaseList
from cinetrack.plugin.widgets.parts.review_words import Words, tally_of
from cinetrack.plugin.workspace.keys import BorrowedKeys

if TYPE_CHECKING:
    from cinetrack.plugin.widgets.review import ReviewWidget

ACCEPT_KEY, REJECT_KEY = "K", "N"
# The second press of a double click must not judge a case that nobody has seen.
_GLANCE_MS = 200
_FINDINGS_HEIGHT = 175


class ReviewDesk(Column):
    """Shows the case and the list, and turns keys and clicks into the steps of its `widget`."""

    def __init__(self, widget: "ReviewWidget") -> None:
        self._steps, self._is_rejecting = widget, False
        self._name: str | None = None
        self.heading, self.state = Paragraph(bold=True), Paragraph()
        self.figures, self.reasons = Paragraph(), Paragraph()
        self.tally = Paragraph()
        self.remark = LineEdit(tooltip="Saved with the case, and shown in the cohort's table")
        self.remark.native.setPlaceholderText("Remark")
        ended = partial(self._try, partial(self._on_remark, is_entered=True))
        self.remark.native.returnPressed.connect(ended)
        escape = QAction(self.remark.native)
        self.remark.native.addAction(escape)
        escape.setShortcut("Esc")
        escape.setShortcutContext(Qt.ShortcutContext.WidgetShortcut)
        escape.triggered.connect(lambda: self._on_remark(is_entered=False))
        self.accept_button = main_button(
            f"Accept ({ACCEPT_KEY})",
            partial(self._try, self._on_accept),
            "Save the case as right, and open the next that has no verdict",
        )
        self.reject_button = main_button(
            f"Reject ({REJECT_KEY})",
            partial(self._try, self._on_reject),
            "Say why, then press Enter",
        )
        self.list = CaseList(lambda name: self._try(partial(self._on_click, name)))
        findings = Scroller(Column(self.heading, self.state, self.figures, self.reasons))
        # Its height follows the window's and never its text, so that no button moves.
        findings.setMinimumHeight(_FINDINGS_HEIGHT)
        findings.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        findings.column.native.layout().setSpacing(2)
        self._locating = row(
            self._button(
                "Find folder…", self._ask_for_folder, "The cohort's folder, or this case's"
            ),
            self._button(
                "Find file…", self._ask_for_file, "The cohort's list, or this case's cine"
            ),
        )
        self._correcting = row(
            self._button("Needs a look", widget.go_to_doubtful, "Go to the least sure place"),
            self._button("Correct", widget.correct, "Bring up the tools for these outlines"),
            self._button("Save", widget.save, "Save in place now; stepping on does so too"),
            self._button("Revert", widget.revert, "Open the case again, as it is saved"),
        )
        self._desk = Column(
            findings,
            row(self.accept_button, self.reject_button),
            self.remark,
            row(
                self._button("◂ Previous", widget.previous, "Page Up"),
                self._button("Next ▸", widget.next, "Page Down"),
            ),
            self._correcting,
            self._locating,
            self.list,
            self.tally,
        )
        self._desk.visible = False
        for part, share in (findings, 1), (self.list, 2):
            self._desk.native.layout().setStretchFactor(part, share)
        self._welcome = Paragraph(
            "Open the folder of results that the command “cinetrack batch” wrote."
        )
        opener = self._button("Open results…", self._ask_for_results)
        super().__init__(self._welcome, self._desk, opener)
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._glancing = single_shot(self, widget.show_state)
        steps = {"PageUp": widget.previous, "PageDown": widget.next}
        verdicts = {ACCEPT_KEY: self._on_accept, REJECT_KEY: self._ask_why}
        actions = {key: partial(self._try, action) for key, action in (steps | verdicts).items()}
        self.keys = BorrowedKeys(widget.viewer, actions)

    def show_cohort(self, entries: Mapping[str, Entry]) -> None:
        self._welcome.say("")
        self._desk.visible = True
        self.native.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Preferred)
        for each in self._desk.native, self.native:
            each.parent().layout().setStretchFactor(each, 1)
        self.list.show_entries(entries)

    def begin_case(self, remark: str) -> None:
        self.remark.value, self._is_rejecting = remark, False

    def allow_a_glance(self) -> None:
        self._glancing.start(_GLANCE_MS)

    def show_case(self, shown: OpenCase, entries: Mapping[str, Entry], words: Words) -> None:
        self._name = shown.name
        self.heading.say(shown.name)
        self.state.say(f"{list(entries).index(shown.name) + 1} of {len(entries)}: {words.state}")
        self.figures.say(words.figures)
        self.figures.enabled = True
        self.reasons.say("\n".join(words.reasons), error=True)
        self._locating.visible, self._correcting.visible = not shown.cine, bool(shown.cine)
        self.accept_button.enabled = self.reject_button.enabled = not self._glancing.isActive()
        self.list.mark(shown.name)
        self.tally.say(tally_of(entries.values()))

    def _try(self, action: Callable[[], object]) -> None:
        """A key or a click counts for nothing while a step is under way."""
        if not self._steps.runner.busy:
            try:
                action()
            except CinetrackError as error:
                self._steps.runner.message.say(str(error), error=True)
                self._steps.come_to_front()
            self._steps.show_state()

    def _on_accept(self) -> None:
        if self.accept_button.enabled:
            self._steps.come_to_front()  # A refusal must be seen.
            self._steps.accept()

    def _on_reject(self) -> None:
        if self._is_rejecting or self.remark.value.strip():
            self._steps.reject()
        else:
            self._ask_why()

    def _ask_why(self) -> None:
        if (name := self._name) is None:
            raise CinetrackError("Open the results of a batch first.")
        self._is_rejecting = True
        self._steps.come_to_front()
        self.remark.native.setFocus()
        self._steps.runner.message.say(
            f"Type why {name} is rejected, and press Enter. Esc goes back."
        )

    def _on_remark(self, *, is_entered: bool) -> None:
        is_rejecting, self._is_rejecting = self._is_rejecting, False
        self._steps.runner.message.say("")
        self._steps.give_keyboard_back()
        if is_rejecting and is_entered:
            self._steps.reject()

    def _on_click(self, name: str) -> None:
        if name != self._name:
            self._steps.go_to(name)

    def _ask_for_results(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.native, "Open a batch's results"):
            self._steps.run(results=folder)

    def _ask_for_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self.native, "Where are the images?"):
            self._steps.locate(folder)

    def _ask_for_file(self) -> None:
        if path := ask_to_open(self, "Where are the images?", ""):
            self._steps.locate(path)

    def _button(self, text: str, action: Callable[[], object], tooltip: str = "") -> PushButton:
        return button(text, partial(self._try, action), tooltip)
