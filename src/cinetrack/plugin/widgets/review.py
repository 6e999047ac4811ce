"""The "Review" widget: a cohort's results one by one, the worst first."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from os import PathLike
from types import SimpleNamespace
from typing import Any

from qtpy.QtCore import QTimer

from cinetrack import Case, CinetrackError, CohortReview, Measurements, measure
from cinetrack.cohort.ahead import ReadAhead, Ready, place_to_check
from cinetrack.cohort.review import OpenCase
from cinetrack.plugin import open_widget
from cinetrack.plugin.qt.controls import Column, Paragraph, single_shot, still_exists
from cinetrack.plugin.qt.docking import keep_size
from cinetrack.plugin.runner import Job, Runner, Saver, Work
from cinetrack.plugin.widgets.parts.review_desk import ReviewDesk
from cinetrack.plugin.widgets.parts.review_layers import Banner, CaseLayers
from cinetrack.plugin.widgets.parts.review_words import describe
from cinetrack.plugin.widgets.shared.compiling import start_compiling
from cinetrack.plugin.widgets.shared.panel import Panel
from cinetrack.plugin.widgets.shared.restoring import RestoreOffer
from cinetrack.plugin.widgets.slices import show_all_slices
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.progress import ProgressCallback

# Long enough for a stroke and the tracking that follows it to be measured once.
_SETTLE_MS = 300

#: Where a step ends: in which cohort, and at which case if it is another.
_Arrival = tuple[ReadAhead, Ready | None]


class ReviewWidget(Panel):
    """Goes through the results of a batch, and saves verdicts and corrections in place.

    `run` takes results (the batch's folder), cases (its inputs, if they have moved) and case (a
    name; unset, the first with no verdict). Every method that steps gives a job, as `run` does, and
    that gives the `OpenCase` on show.
    """

    key = "review"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        # A step saves, so it is never given up.
        self.runner = Saver()
        self.inputs = {name: SimpleNamespace(value=None) for name in ("results", "cases", "case")}
        self.review: CohortReview | None = None
        self.current: OpenCase | None = None
        self.layers = CaseLayers(self.workspace)
        self._ahead: ReadAhead | None = None
        self._found: Measurements | None = None
        self._is_corrected = self._was_edited = False
        self._banner = Banner(self.viewer)
        # These two work unseen, and hold no step up.
        self._measurer, self.tabler = Runner(), Runner()
        self._table_thread = ThreadPoolExecutor(1, thread_name_prefix="cinetrack-table")
        self._settling = single_shot(self, self._measure)
        self.listen(self.workspace.layers_changed, self._on_layers)
        self.listen(self.workspace.case_changed, self._on_case)
        self.table_fault, self.offer = Paragraph(), RestoreOffer(self.workspace, self.runner)
        self.desk = ReviewDesk(self)
        # The list chooses the images here. A menu with no parent would show as a window.
        unused = Column(*self.source.widgets)
        unused.visible = False
        self.offer.follow()
        self.lay_out(self.desk, unused, messages=[self.table_fault, self.offer])

    def run(self, **settings: Any) -> Job:
        self._check_idle()
        return super().run(**{"cases": None, "case": None} | settings)

    def prepare(self) -> Work:
        results, cases, name = (control.value for control in self.inputs.values())
        if results is None:
            raise CinetrackError("Give the folder of a batch's results, as `results`.")
        self.set(results=str(results), cases=cases and str(cases))
        start_compiling()
        earlier = self.review

        def arrive() -> _Arrival:
            with suppress(CinetrackError):  # The cases' own files keep what the table lacks.
                if earlier is not None:
                    earlier.update_table()
            ahead = ReadAhead(review := CohortReview(results, cases))
            return ahead, ahead.take(name or review.next_unreviewed() or next(iter(review.entries)))

        return self._step(arrive)

    def accept(self, remark: str | None = None) -> Job:
        """Save the case as right, and open the next that has no verdict."""
        return self._judge("accepted", remark)

    def reject(self, remark: str | None = None) -> Job:
        """Save the case as unusable, and open the next that has no verdict."""
        return self._judge("rejected", remark)

    def next(self) -> Job:
        return self.go_to(self._neighbour(1))

    def previous(self) -> Job:
        return self.go_to(self._neighbour(-1))

    def go_to(self, name: str) -> Job:
        """Save any corrections and the remark, and open the case of this name."""
        return self._start(lambda ahead: ahead.take(name))

    def save(self) -> Job:
        """Save any corrections and the remark, and stay."""
        return self._start(lambda _: None)

    def revert(self) -> Job:
        """Open the case again as it is saved. Unsaved corrections are then offered to restore."""
        name = self._open()[1].name
        return self._start(lambda ahead: ahead.take(name), saves=False)

    def locate(self, path: str | PathLike[str]) -> Job:
        """Say where the images are: the cohort's folder or list, or this case's own."""
        name = self._open()[1].name

        def arrive(ahead: ReadAhead) -> Ready:
            ahead.review.locate(path, name)
            return ahead.take(name)

        return self._start(arrive)

    def go_to_doubtful(self) -> None:
        """Show the case, on the plane that most needs a look."""
        if self.layers.image is not None:
            self.workspace.choose(self.layers.image)
            if case := self.layers.case():
                self.workspace.go_to(*place_to_check(case, self._found))

    def correct(self) -> None:
        """Bring up the widget that corrects these outlines, or the one that makes them."""
        if self.layers.image is None:
            raise CinetrackError("This case's images are not open.")
        self.workspace.choose(self.layers.image)
        widget = open_widget(self.viewer, "track" if self.layers.case() else "outline")
        if self.layers.outlines is not None:
            widget.set(labels=self.layers.outlines)

    def opened(self) -> None:
        self.desk.keys.borrow()
        self.show_state()

    def closed(self) -> None:
        self.desk.keys.give_back()
        self._banner.hide()

    def _open(self) -> tuple[ReadAhead, OpenCase]:
        if self._ahead is None or self.current is None:
            raise CinetrackError("Open the results of a batch first.")
        return self._ahead, self.current

    def _check_idle(self) -> None:
        if self.runner.busy:
            raise CinetrackError("The last step is not finished. Wait for its job.")

    def _neighbour(self, step: int) -> str:
        ahead, shown = self._open()
        names = list(ahead.review.entries)
        return names[(names.index(shown.name) + step) % len(names)]

    def _judge(self, verdict: str, remark: str | None) -> Job:
        shown = self._open()[1]
        if shown.cine is not None and not self.layers.is_in_view:
            raise CinetrackError(f"{shown.name} is not in view. Choose its images, or Revert.")
        if shown.case and shown.cine and self.layers.outlines is None:
            raise CinetrackError(f"The outlines of {shown.name} were closed. Revert opens them.")
        if remark is not None:
            self.desk.remark.value = remark

        def arrive(ahead: ReadAhead) -> Ready | None:
            name = ahead.review.next_unreviewed(shown.name)
            return None if name is None else ahead.take(name)

        return self._start(arrive, verdict)

    def _start(
        self,
        arrive: Callable[[ReadAhead], Ready | None],
        verdict: str | None = None,
        *,
        saves: bool = True,
    ) -> Job:
        self._check_idle()
        ahead = self._open()[0]
        return self.runner.start(lambda: self._step(lambda: (ahead, arrive(ahead)), verdict, saves))

    def _step(
        self, arrive: Callable[[], _Arrival], verdict: str | None = None, saves: bool = True
    ) -> Work:
        """Save the case on show, and only then `arrive` at another. With no other, it stays."""
        review, leaving = self.review, self.current if saves else None
        case, remark = self.layers.case() if saves else None, self.desk.remark.value.strip()
        if verdict is None and leaving and case:
            verdict = _ticked(leaving, case, self._was_edited)
        saved: OpenCase | None = None
        arrival: _Arrival | CinetrackError | None = None

        def run(progress: ProgressCallback) -> OpenCase | None:
            nonlocal saved, arrival
            if review and leaving:
                saved = review.save(
                    leaving, case, verdict=verdict, remark=remark, update_table=False
                )
            try:
                arrival = arrive()
            except CinetrackError as error:
                arrival = error
                return saved
            return arrival[1].opened if arrival[1] else saved

        def show(_: object) -> str:
            if saved is not None and not self._note_saved(saved, case):
                return "You went on correcting while it was saved, so this case stays open."
            if not isinstance(arrival, tuple):
                raise arrival or CinetrackError("No case was opened.")
            ahead, ready = arrival
            if ready is None and saved and case and not saved.has_outlines_of(case):
                ready = Ready(saved, None)  # Saving has tracked them.
            if ready is not None:
                self._show(ahead, ready)
            if saved and verdict in ("accepted", "rejected"):
                return f"{verdict.capitalize()} {saved.name}."
            return (
                f"Saved {saved.name}." if saved and leaving and saved.files != leaving.files else ""
            )

        return Work(run, show)

    def _note_saved(self, saved: OpenCase, case: Case | None) -> bool:
        """Take note that `case` is saved, and say whether that is still all of the user's work."""
        self.current, now, self._was_edited = saved, self.layers.case(), False
        if case and now:
            self.workspace.backups.mark_saved(self.layers.outlines, case)
        self._is_corrected = not saved.has_outlines_of(now) and now is not None
        if now is not None and not self._is_corrected and now.review != saved.review:
            layers = self.layers.outlines, self.layers.image
            self.workspace.change(*layers, unsaved=False, review=saved.review)
        self._update_table()
        self.show_state()
        return now is None or bool(case and now.says_the_same_as(case))

    def _update_table(self) -> None:
        def show(fault: BaseException | None) -> str:
            text = f"The cases are saved, but the table is behind. {fault}" if fault else ""
            self.table_fault.say(text, error=True)
            self.show_state()
            return ""

        if self.review is not None and self.review.table_is_behind:
            written = self._table_thread.submit(self.review.update_table)
            self.tabler.start(lambda: Work(lambda progress: written.exception(), show))

    def _show(self, ahead: ReadAhead, ready: Ready) -> None:
        is_first = ahead is not self._ahead
        self._ahead, self.review, (self.current, self._found) = ahead, ahead.review, ready
        self._is_corrected = self._was_edited = False
        self._measurer.abandon()
        if is_first:
            self.desk.show_cohort(ahead.review.entries)
        self.desk.begin_case(ready.opened.review.remark)
        size = window.size() if (window := self.main_window()) else None
        self.layers.show(ready.opened)
        if ready.found is None:
            self._settling.start(0)
        else:
            self._settling.stop()
        if window is not None and size is not None:
            if is_first:
                open_widget(self.viewer, "track")  # It tracks each correction as it is made.
            show_all_slices(self.viewer)
            # napari's controls for labels push a low window taller, until the slices cover them.
            QTimer.singleShot(0, lambda: keep_size(window, size) if still_exists(self) else None)
            self.come_to_front()
            self.give_keyboard_back()
            self.desk.allow_a_glance()
        self.go_to_doubtful()
        self.show_state()
        ahead.expect(ahead.review.next_unreviewed(ready.opened.name), self._neighbour(1))

    def _on_layers(self, event: Any) -> None:
        outlines = self.layers.outlines
        self.layers.follow(event)
        if self.layers.outlines not in (outlines, None):
            self._settling.start(0)
        if still_exists(self):
            self.offer.follow()
            self.show_state()

    def _on_case(self, event: Any) -> None:
        if event.edited:
            self.layers.consider(event.layer)
            self._was_edited |= event.layer is self.layers.outlines
        if event.layer is self.layers.outlines and still_exists(self):
            self.desk.figures.enabled = False
            self._settling.start(_SETTLE_MS)

    def _measure(self) -> None:
        def prepare() -> Work:
            case, saved, self._found = self.layers.case(), self._open()[1], None
            self._is_corrected = case is not None and not saved.has_outlines_of(case)
            self.show_state()
            if case is None:
                raise CinetrackError("There are no outlines.")
            cine = cine_from_layer(self.layers.image)
            return Work(partial(measure, case, cine, regional=False), show)

        def show(found: Measurements) -> str:
            self._found = found
            self.show_state()
            return ""

        self._measurer.start(prepare)

    def show_state(self) -> None:
        if self.review is None or self.current is None or not self._is_open:
            return
        shown = self.current
        words = describe(self.review.entries[shown.name], shown, self._found, self._is_corrected)
        self.desk.show_case(shown, self.review.entries, words)
        self._banner.show(shown.name, words.state if self.layers.is_in_view else "not in view")


def _ticked(opened: OpenCase, case: Case, was_edited: bool) -> str | None:
    """A verdict that was given or taken back in Measure since the case was `opened`."""
    before = opened.review.status if opened.has_outlines_of(case) else "unreviewed"
    # An edit clears the tick too, and a verdict must outlast one that was undone.
    is_cleared = was_edited and case.review.status == "unreviewed"
    return None if is_cleared or case.review.status == before else case.review.status
