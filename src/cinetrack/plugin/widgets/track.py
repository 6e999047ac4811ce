"""The "Track (SRS+DP)" widget: from outlines on one frame to outlines on all, then corrections."""

from functools import partial
from typing import Any

from magicgui.widgets import CheckBox

from cinetrack import Case
from cinetrack.analysis.comparison import METHOD_TITLES
from cinetrack.plugin.notices import plain
from cinetrack.plugin.qt.controls import Column, Menu, Paragraph, labelled, main_button, row
from cinetrack.plugin.runner import Work
from cinetrack.plugin.widgets.parts.corrections import Corrections
from cinetrack.plugin.widgets.shared.compiling import once_compiled
from cinetrack.plugin.widgets.shared.doubts import notes_in_words
from cinetrack.plugin.widgets.shared.tracking_panel import TrackingPanel, how_tracked
from cinetrack.plugin.widgets.slices import show_all_slices
from cinetrack.plugin.workspace.layers import cine_from_layer
from cinetrack.tracking.along import STEP, axis_for, turned
from cinetrack.tracking.result import DOUBTFUL

_UNTRACKED = "There are corrections that are not tracked yet."
_MOST_NOTES = 3


class TrackWidget(TrackingPanel):
    """Tracks drawn outlines into a new layer, and tracks that layer again as it is corrected.

    `run` takes image, axes, channel, labels, frame, whole_frames, preset, along, params and method,
    and its job gives the tracked `Case`.
    """

    key = "track"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.method = Menu("Method", [(METHOD_TITLES[m], m) for m in ("srs-dp", "srs")])
        self.live = CheckBox(value=True, text="Track again after each correction")
        self.inputs["method"] = self.method
        self.track_button = main_button("Track", self.run)
        self.untracked = Paragraph()
        self.corrections = Corrections(self)
        self._start_here = Column(
            Paragraph("First outline something on one frame, or open a file of labels."),
            self.next_button("◂ Outline", "outline"),
        )
        self._next_steps = row(
            self.save_button(),
            self.next_button("Compare", "compare"),
            self.next_button("Next: measure ▸", "measure"),
        )
        self.runner.message.on_say = self._say_from_behind
        self.listen(self.viewer.dims.events.point, self.corrections.show_place)
        self.lay_out(
            self.choosers(),
            self._start_here,
            self.track_button,
            self.corrections,
            self._next_steps,
            self.expert_settings(labelled(self.method), self.live),
            messages=[self.corrections.here, self.untracked, self.compiling],
        )

    def prepare(self, *, is_correction: bool = False) -> Work:
        (image, layer), (_, axes) = self.chosen(), self.source.chosen()
        cine, seed, before = cine_from_layer(image), self.seed(), self.case_on_show()
        settings = self.method.value, self.preset.value, self.params.value
        along = axis_for(cine.shape, self.along.value)
        run = partial(seed.track, cine, *settings, along=along, keep_params=False)

        def show(case: Case) -> str:
            is_new = self.workspace.show_run(layer, image, axes, before, case) is not layer
            if is_new and case.rhythm and case.rhythm.is_heart:
                show_all_slices(self.viewer)
            summary = _summary(case, before if is_correction else None)
            return summary if self.workspace.image is image else ""

        return Work(once_compiled(run), show, [image, layer])

    def refresh(self) -> None:
        super().refresh()
        editor = self.editor()
        editor = editor if editor is not None and editor.case.tracked else None
        self.corrections.follow(editor)
        self._start_here.visible = self.outlines.value is None
        self._next_steps.visible = editor is not None
        self.track_button.text = "Track" if editor is None else "Track again"
        waiting = editor is not None and editor.case.untracked and not self.runner.busy
        self.untracked.say(_UNTRACKED if waiting else "")

    def outlines_edited(self) -> None:
        case = self.case_on_show()
        if self.corrections.tools.is_finding:
            # A run would stop "Find again". What that finds starts one.
            self.untracked.say(_UNTRACKED)
        elif self.live.value and case and case.tracked and not self.runner.preparing:
            self.runner.start(partial(self.prepare, is_correction=True), is_brief=True)
            self.untracked.say("")

    def opened(self) -> None:
        self.corrections.borrow_keys()

    def raised(self) -> None:
        super().raised()
        # The keys and the undo act on the active layer.
        if self.corrections.editor is not None and self.outlines.value.visible:
            self.viewer.layers.selection.active = self.outlines.value

    def closed(self) -> None:
        self.corrections.let_go()

    def _say_from_behind(self, text: str, is_error: bool) -> None:
        """The keys and the tools work from any tab, so their answers must be seen from any."""
        if text and not self.in_front:
            self.viewer.status = plain(text)
            if is_error:
                self.come_to_front()


def _summary(case: Case, corrected: Case | None = None) -> str:
    """After a correction, it does not repeat what was said of the case that was `corrected`."""
    doubtful, step = (turned(case.doubt, case.along) > DOUBTFUL).any(axis=1).sum(), STEP[case.along]
    looks = {0: f"No {step} needs", 1: f"One {step} needs"}.get(
        doubtful, f"{doubtful} {step}s need"
    )
    said = notes_in_words(corrected) if corrected else []
    notes = [note for note in notes_in_words(case) if note not in said]
    if (more := len(notes) - _MOST_NOTES) > 0:
        notes[_MOST_NOTES:] = [f"There are {more} more notes in the saved record."]
    how = _how(case)
    if corrected and _how(corrected) == how:
        how = f"The other {step}s have followed."
    return " ".join([how, f"{looks} a look.", *notes])


def _how(case: Case) -> str:
    own = [METHOD_TITLES[case.method]] * (case.method != "srs-dp")
    return how_tracked(case, own + ["your expert settings"] * bool(case.own_params))
