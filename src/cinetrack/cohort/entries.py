"""A cohort's cases as a reader meets them: the worst first, each with its reason in words."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple, Self

from cinetrack.case import Review
from cinetrack.cohort.summary import flat
from cinetrack.io.tables import text_of

_WORST_FIRST = ("failed", "doubtful", "ok")
_VERDICTS = ("accepted", "rejected")


class Entry(NamedTuple):
    """One case of the review list, as the cohort's table has it.

    Attributes
    ----------
    status
        "failed", "doubtful" or "ok".
    reason
        Why it failed or needs a look; empty if it is "ok".
    verdict
        "unreviewed", "accepted" or "rejected".
    """

    name: str
    status: str
    reason: str
    verdict: str
    remark: str
    origin: str
    doubt: float | None
    lv_ef_percent: float | None
    rv_ef_percent: float | None

    @classmethod
    def of(cls, name: str, row: Mapping[str, Any]) -> Self:
        """From a row of the table, as it was made or as it was read back."""

        def text(column: str) -> str:
            return "" if row.get(column) is None else text_of(str(flat(row[column])))

        def number(column: str) -> float | None:
            with suppress(ValueError):
                return round(float(text(column).replace(",", ".")), 3)
            return None

        status = text("status") if text("status") in _WORST_FIRST else "doubtful"
        frames = text("doubtful_frames").replace(" ", ", ")
        in_doubt = f"The tracking is doubtful on these frames: {frames}." if frames else ""
        reasons = {"failed": text("reason"), "doubtful": text("risk") or in_doubt}
        return cls(
            name,
            status,
            reasons.get(status, ""),
            text("review") if text("review") in _VERDICTS else "unreviewed",
            text("review_remark"),
            text("origin"),
            *map(number, ("doubt", "lv_ef_percent", "rv_ef_percent")),
        )

    def judged(self, review: Review) -> Self:
        return self._replace(verdict=review.status, remark=review.remark)

    @property
    def rank(self) -> tuple[int, float]:
        """Sort key: the worst first."""
        return _WORST_FIRST.index(self.status), -(self.doubt or 0)
