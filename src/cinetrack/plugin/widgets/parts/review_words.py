"""What the Review widget says of a case, and of the cohort."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from cinetrack import Measurements
from cinetrack.analysis.measuring.checks import risks_among
from cinetrack.cohort.entries import Entry
from cinetrack.cohort.review import OpenCase
from cinetrack.cohort.summary import status_of

STATUS_WORDS = {"failed": "failed", "doubtful": "needs a look", "ok": "ok"}
_CUT_OFF = ("cut-by-stack", "cut-by-image", "no-apex")


class Words(NamedTuple):
    state: str
    figures: str
    reasons: list[str]


def describe(entry: Entry, shown: OpenCase, found: Measurements | None, corrected: bool) -> Words:
    """`found` is of the outlines as they are now, which may be `corrected` and not yet saved."""
    verdict, status = shown.review.status, status_of(found) if found else entry.status
    said: str = "no verdict yet" if verdict == "unreviewed" else verdict
    if corrected:
        said = "corrected" + f" since it was {verdict}" * (verdict != "unreviewed")
    risks: list[str] = list(risks_among(found.warnings)) if found else []
    is_as_listed = status == entry.status and not risks
    reasons = [shown.fault, *risks, entry.reason if is_as_listed else ""]
    # These put no ejection fraction at risk, but a reader must know them to accept the volumes.
    reasons += [note for note in (found.warnings if found else ()) if note.kind in _CUT_OFF]
    if shown.cine and not shown.case and not corrected:
        reasons.append("It has no outlines. Press Correct to make them, or reject it.")
    figures = found.headline if found else ""
    return Words(
        f"{STATUS_WORDS[status]}, {said}", figures, list(dict.fromkeys(filter(None, reasons)))
    )


def tally_of(entries: Iterable[Entry]) -> str:
    counts = Counter(entry.verdict for entry in entries)
    rest = f"{counts['unreviewed']} to go." if counts["unreviewed"] else "Every case has a verdict."
    return f"{counts['accepted']} accepted, {counts['rejected']} rejected. {rest}"
