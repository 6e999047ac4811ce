"""Rows under a header, ready to show or to save."""

from typing import NamedTuple

Cell = str | int | float | None


class Table(NamedTuple):
    """None and NaN are empty cells."""

    header: tuple[str, ...]
    rows: list[tuple[Cell, ...]]
