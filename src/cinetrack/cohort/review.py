"""Reviewing a batch's results: verdicts and corrections are saved in place, and into the table."""

import os
import threading
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cinetrack import io
from cinetrack.analysis.measuring.options import MeasureOptions
from cinetrack.case import Case, Review
from cinetrack.cine import Cine
from cinetrack.cohort.entries import Entry
from cinetrack.cohort.inputs import TABLE_NAME, CaseInputs, folder_name
from cinetrack.cohort.ledger import (
    CHANGED,
    LABELS,
    LEDGER,
    Digests,
    Ledger,
    file_digests,
    own_ledger,
)
from cinetrack.cohort.lock import sole_use_of
from cinetrack.cohort.sources import Sources
from cinetrack.cohort.summary import Row, verdict_cells
from cinetrack.cohort.table import CohortTable
from cinetrack.cohort.work import write_outputs
from cinetrack.errors import CinetrackError
from cinetrack.io.atomic import PathLike, atomic_write, expanded
from cinetrack.io.placing import place_case
from cinetrack.io.record import record_path, write_record
from cinetrack.io.refusals import reading
from cinetrack.io.whereabouts import images_at
from cinetrack.validation import validated, values_set

#: Long enough for another review to write the table of a large cohort.
_LOCK_WAIT_S = 3.0
#: In the table in place of the figures of outlines that are gone.
_UNMEASURED = "It was corrected, and has not been measured since. Run the batch again."


class OpenCase(NamedTuple):
    """A case of the cohort as it is saved.

    Attributes
    ----------
    cine, case
        Its images and its outlines. A case that failed may lack either.
    fault
        Why there is no `cine`.
    files
        The digests of its label files, which show whether anyone has changed them since.
    options
        The list's choices for measuring it, if it has no outlines yet to hold them.
    """

    name: str
    cine: Cine | None
    case: Case | None
    review: Review
    files: Digests
    fault: str = ""
    options: MeasureOptions | None = None

    def has_outlines_of(self, case: Case | None) -> bool:
        """Whether `case` has the saved outlines, so that the saved verdict holds for it."""
        if case is None or self.case is None or case is self.case:
            return case is self.case
        same_anchors = not case.anchors.differences(self.case.anchors)
        return same_anchors and np.array_equal(case.labels, self.case.labels)


class CohortReview:
    """The results that `run_batch` wrote into the folder `out`, for a reader to go through.

    Parameters
    ----------
    cases
        The folder or the list that the batch was run on. It is needed only if the images have
        moved, or if another user ran the batch.

    Attributes
    ----------
    entries
        Each case by its name: the failed ones, then those at risk, then the others by their doubt.
        The order stays as it was when the folder was opened.
    """

    def __init__(self, out: PathLike, cases: PathLike | None = None) -> None:
        out = expanded(out).resolve()
        self.folder = out.parent if out.name == TABLE_NAME else out
        self._table, self._sources = CohortTable(self.folder / TABLE_NAME), Sources(self.folder)
        self._located: dict[str, Path] = {}
        #: The corrected cases that wait to be measured; None for one that is not open.
        self._unmeasured: dict[str, OpenCase | None] = {}
        #: What the table lacks: a verdict alone, or with None the whole row in the case's ledger.
        self._unlisted: dict[str, Review | None] = {}
        self._updating = threading.Lock()
        self.entries = {it.name: it for it in sorted(self._listed(), key=lambda it: it.rank)}
        if not self.entries:
            raise CinetrackError(
                f"{self.folder} holds no results. Choose the folder that `cinetrack batch` wrote, "
                f"with its {TABLE_NAME}."
            )
        if cases is not None:
            self.locate(cases)

    def next_unreviewed(self, after: str | None = None) -> str | None:
        """The first case with no verdict, or the next one `after` this, going round."""
        names = list(self.entries)
        start = 0 if after is None else names.index(after) + 1
        waiting = (it for it in names[start:] + names[:start] if it != after)
        return next((it for it in waiting if self.entries[it].verdict == "unreviewed"), None)

    def accept(self, name: str, remark: str = "") -> None:
        """Save that a case's outlines are right."""
        self.save(self.open(name), verdict="accepted", remark=remark)

    def reject(self, name: str, remark: str = "") -> None:
        """Save that a case cannot be used, and why."""
        self.save(self.open(name), verdict="rejected", remark=remark)

    def open(self, name: str) -> OpenCase:
        """Read a case and its own images. What is in the way is its `fault`, and no error."""
        path = self._labels(name)
        entry, case = self.entries[name], None
        opened = OpenCase(name, None, None, _review(entry.verdict, entry.remark), (None, None))
        try:
            with reading(path):
                opened = opened._replace(files=file_digests(path))
            if path.exists():
                case = io.read_case(path)
                review = case.review if case.review != Review() else None
                failed = opened.review if entry.status == "failed" else Review()
                opened = opened._replace(case=case, review=review or failed)
            return self._with_images(opened, path)
        except CinetrackError as error:
            return opened._replace(fault=str(error))

    def is_current(self, opened: OpenCase) -> bool:
        """Whether the case's files are still as they were when it was opened."""
        with reading(path := self._labels(opened.name)):
            return file_digests(path) == opened.files

    def locate(self, path: PathLike, name: str | None = None) -> None:
        """Say where the images are: the cohort's folder or list, or those of the case `name`."""
        path = expanded(path).absolute()
        wanted = {folder_name(each) for each in ([name] if name else self.entries)}
        try:
            if not wanted & self._sources.cases_in(path).keys():
                raise CinetrackError(f"{path} has none of the cases of {self.folder}.")
            self._sources.add(path)
            self._located.pop(name or "", None)
        except CinetrackError:
            if name is None:
                raise
            self._located[name] = path

    def save(
        self,
        opened: OpenCase,
        case: Case | None = None,
        *,
        verdict: str | None = None,
        remark: str | None = None,
        update_table: bool = True,
    ) -> OpenCase:
        """Save a corrected `case`, a `verdict` or a `remark` in place, and return what is saved.

        Corrections are tracked first. An earlier verdict lapses with them, and its remark stays.
        A verdict that `case` itself carries is not taken.
        Without `update_table`, measuring and the table wait for the method of that name.
        """
        case = opened.case if case is None else _followed(opened, case)
        is_same = opened.has_outlines_of(case)
        status = verdict or (opened.review.status if is_same else "unreviewed")
        review = _review(status, opened.review.remark if remark is None else remark)
        if verdict == "accepted" and (case is None or opened.cine is None):
            lack = "outlines" if opened.cine else "images to check it by"
            raise CinetrackError(f"{opened.name} cannot be accepted: it has no {lack}.")
        changed = not is_same or bool(
            case and opened.case and not case.says_the_same_as(opened.case)
        )
        if changed or verdict or review != opened.review:
            with self._sole_use():
                opened = self._write(opened, case, review, changed)
        if update_table:
            self.update_table()
        return opened

    @property
    def table_is_behind(self) -> bool:
        return bool(self._unmeasured or self._unlisted)

    def update_table(self) -> None:
        """Measure the cases that were corrected, and bring the table up to date.

        It may run in one thread while another saves. What it cannot write waits for the next call.
        A case that cannot be measured loses its old figures, and its row says so.
        """
        with self._updating:
            left: dict[str, OpenCase | None] = {}
            faults = []
            while self._unmeasured:
                name, opened = self._unmeasured.popitem()
                try:
                    self._measure(opened or self.open(name))
                except CinetrackError as error:
                    left[name] = None
                    faults.append(error)
            try:
                if self._unlisted:
                    with self._sole_use():
                        self._table.update({it: self._cells(it) for it in self._unlisted})
                        self._unlisted.clear()
            except CinetrackError:
                self._unmeasured = left | self._unmeasured
                raise
            if faults:
                raise faults[0]

    def _listed(self) -> list[Entry]:
        """The table's cases, with whatever a batch or a review has done since it was written."""
        entries: dict[str, Entry] = {}
        # A line of the user's own, such as a total, has no status.
        for row in (row for row in self._table.rows() if row.get("status", "").strip()):
            # A second case of one name has failed for that, and has no folder of its own.
            entries.setdefault(folder_name(row["case"]).casefold(), Entry.of(row["case"], row))
        written = _changed_at(self._table.path) if entries else 0
        for ledger in sorted(self.folder.glob(f"*/{LEDGER}")):
            folder, key = ledger.parent, ledger.parent.name.casefold()
            with suppress(CinetrackError, OSError):
                if is_newer := _changed_at(ledger) > written:
                    entries |= self._news_in_ledger(folder, entries.get(key))
                if key in entries and (
                    is_newer
                    or entries[key].reason == _UNMEASURED
                    or _changed_at(folder / LABELS) > _changed_at(ledger)
                ):
                    entries |= self._news_in_labels(folder, entries[key])
        return list(entries.values())

    def _news_in_ledger(self, folder: Path, old: Entry | None) -> dict[str, Entry]:
        ledger, has_failed = Ledger.load(folder) or Ledger(), old and old.status == "failed"
        if old and has_failed and ledger.review_of_failure:
            return self._news(old, ledger.review_of_failure)
        # The row of a batch that went well does not undo the failure of a later one.
        if not ledger.row or (has_failed and ledger.measured):
            return {}
        new = Entry.of(old.name if old else folder.name, ledger.row)
        self._unlisted |= {} if new == old else {new.name: None}
        return {folder.name.casefold(): new}

    def _news_in_labels(self, folder: Path, old: Entry) -> dict[str, Entry]:
        """Corrections that were saved outside the review, or just before one was closed."""
        ledger = own_ledger(folder)
        if ledger.review_of_failure or not ledger.is_behind(file_digests(folder / LABELS)):
            return {}
        review = io.read_case(folder / LABELS).review
        if old.status == "failed":
            return self._news(old, review)
        self._unmeasured[old.name], self._unlisted[old.name] = None, review
        return {folder.name.casefold(): Entry.of(old.name, _without_figures(ledger, review))}

    def _news(self, old: Entry, review: Review) -> dict[str, Entry]:
        if (new := old.judged(review)) != old:
            self._unlisted[old.name] = review
        return {folder_name(old.name).casefold(): new}

    def _labels(self, name: str) -> Path:
        if name not in self.entries:
            raise CinetrackError(f"{self.folder} has no case {name!r}.")
        return self.folder / folder_name(name) / LABELS

    def _with_images(self, opened: OpenCase, path: Path) -> OpenCase:
        case, located = opened.case, self._located.get(opened.name)
        if case is not None and case.images_digest:
            found = (located and images_at(located, case)) or self._sources.images_of(path, case)
            if found:
                return opened._replace(cine=found[0], case=found[1])
            raise CinetrackError(
                "Its images are not where they were, or have other pixels now. Say where they are."
            )
        # There is no digest to go by, so only the cohort's own list or the user can say.
        given = self._inputs(opened.name)
        if located is not None:
            given = CaseInputs(opened.name, located, None, options=given and given.options)
        if given is None:
            raise CinetrackError(
                "It is not known which images are this case's. Say where they are."
            )
        cine = io.read(given.cine, series=given.series, axes=given.axes)
        return opened._replace(
            cine=cine, case=case and io.read_case(path, cine), options=given.options
        )

    def _inputs(self, name: str) -> CaseInputs | None:
        if given := next(self._sources.inputs_of(folder_name(name)), None):
            return given
        # If the inputs have moved, the digest of another case may lead to them.
        for other in [it.name for it in self.entries.values() if it.status != "failed"][:1]:
            with suppress(CinetrackError):
                self._sources.images_of(self._labels(other), io.read_case(self._labels(other)))
        return next(self._sources.inputs_of(folder_name(name)), None)

    def _sole_use(self) -> AbstractContextManager[None]:
        if not os.access(self.folder, os.W_OK):
            raise CinetrackError(f"{self.folder} is read-only, so nothing can be saved. Copy it.")
        busy = f"A batch is writing into {self.folder}. Nothing can be saved until it ends."
        return sole_use_of(self.folder, _LOCK_WAIT_S, busy)

    def _write(
        self, opened: OpenCase, case: Case | None, review: Review, changed: bool
    ) -> OpenCase:
        """Write the label files and the ledger. A case that is not `changed` keeps its origin."""
        path = self._labels(opened.name)
        ledger, before = own_ledger(path.parent), file_digests(path)
        # The reader may have saved this very case under its own name already.
        if before != opened.files and not (
            changed and self.open(opened.name).has_outlines_of(case)
        ):
            raise CinetrackError(
                f"{opened.name} was changed elsewhere after it was opened, so nothing was saved. "
                "Open it again."
            )
        case = case and replace(case, review=review)
        if not (path.parent / LEDGER).exists():
            ledger.save(path.parent)  # It comes first, or a batch would disown the labels.
        if case is not None and (changed or before[1] is None):
            io.write(path, case, like=opened.cine, overwrite=True)
        elif case is not None:
            # The file's own case: the open one may have been turned to fit the images.
            with atomic_write(record_path(path), overwrite=True) as draft:
                write_record(draft, replace(io.read_case(path), review=review))
        opened = opened._replace(case=case, review=review, files=file_digests(path))
        is_failure = self.entries[opened.name].status == "failed" and not (case and opened.cine)
        done: dict[str, object] = {"review_of_failure": review if is_failure else None}
        if case and not changed and ledger.origin(case, before) != "corrected":
            done["reviewed"] = opened.files
        if case and not changed and ledger.described == before:
            done |= {"described": opened.files, "row": ledger.row | verdict_cells(review)}
        (ledger := ledger.model_copy(update=done | {"measured": None})).save(path.parent)
        self._note(opened, ledger)
        return opened

    def _note(self, opened: OpenCase, ledger: Ledger) -> None:
        """Put a saved case in the list now, and in line for the table."""
        name, review = opened.name, opened.review
        self.entries[name] = self.entries[name].judged(review)
        is_whole = opened.case is not None and opened.cine is not None
        is_measured = is_whole and ledger.described == opened.files
        self._unlisted[name] = None if is_measured else review
        if is_whole and not is_measured:
            self._unmeasured[name] = opened

    def _measure(self, opened: OpenCase) -> None:
        if opened.case is None or opened.cine is None:
            return
        name, folder = opened.name, self._labels(opened.name).parent
        ledger = own_ledger(folder)
        origin = ledger.origin(opened.case, opened.files)
        warnings = [CHANGED] if CHANGED in str(ledger.row.get("warnings")) else []
        row = write_outputs(folder, name, opened.case, opened.cine, origin, warnings)
        with self._sole_use():
            if self.is_current(opened):
                gone = dict.fromkeys(ledger.row)  # The table must lose the figures that it lacks.
                done = {"described": opened.files, "row": gone | row, "measured": None}
                own_ledger(folder).model_copy(update=done).save(folder)
                self.entries[name], self._unlisted[name] = Entry.of(name, row), None

    def _cells(self, name: str) -> Row:
        folder, review = self._labels(name).parent, self._unlisted[name]
        ledger, has_failed = own_ledger(folder), self.entries[name].status == "failed"
        if review is None:
            row = ledger.row
        elif not has_failed and ledger.is_behind(file_digests(folder / LABELS)):
            row = _without_figures(ledger, review)
        else:
            return verdict_cells(review)
        self.entries[name] = Entry.of(name, row)
        return {**row, "reason": None, "folder": folder.name}


def _without_figures(ledger: Ledger, review: Review) -> Row:
    said: Row = {"status": "doubtful", "origin": "corrected", "risk": _UNMEASURED}
    return dict.fromkeys(ledger.row) | said | verdict_cells(review)


def _changed_at(path: Path) -> int:
    with reading(path):
        return path.stat().st_mtime_ns


def _review(status: str, remark: str) -> Review:
    return validated(Review, {"status": status, "remark": remark})


def _followed(opened: OpenCase, case: Case) -> Case:
    """`case` with its corrections tracked, ready to be saved as the `opened` one."""
    if opened.cine is None:
        raise CinetrackError(f"{opened.name} has no images for these outlines. {opened.fault}")
    case = place_case(case, opened.cine, name=f"The case for {opened.name}")
    if opened.case is None:
        case = case.with_choices(values_set(opened.options) | values_set(case.options))
    is_drawing = not case.tracked and not opened.has_outlines_of(case)
    return case.track(opened.cine) if case.untracked or is_drawing else case
