"""Numbers and lists as they read in a sentence."""

from collections.abc import Iterable, Sequence
from itertools import groupby

_MOST_SPANS = 12


def counted(count: int, noun: str) -> str:
    """Words such as "1 frame" or "20 frames"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def listed(noun: str, numbers: Iterable[int]) -> str:
    """Words such as "frame 3" or "frames 0–4, 9"."""
    ordered = sorted({int(number) for number in numbers})
    runs = (
        [number for _, number in run]
        for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])
    )
    spans = [f"{run[0]}–{run[-1]}" if run[1:] else f"{run[0]}" for run in runs]
    if len(spans) > _MOST_SPANS:
        spans[_MOST_SPANS - 1 : -1] = ["…"]
    return f"{noun}{'s' if ordered[1:] else ''} {', '.join(spans)}"


def first_few(items: Sequence[str], most: int = 6) -> str:
    """The first few items, and how many more there are."""
    rest = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def shortened(text: str, most: int) -> str:
    """At most `most` characters. The middle goes, since codes often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
