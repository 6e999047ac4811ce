"""Timing, and the tables that the benchmarks print and write into docs/figures.md."""

import re
import time
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
#: The tables that were printed since this was last cleared, by the first cell of their header.
printed = {}


def timed(function, *arguments, repeats=1, **options):
    """The result of a call, and its shortest wall-clock time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return result, min(times)


def cpu_timed(function, *arguments, **options):
    """The result of a call, and the CPU time of all this process's threads, in seconds."""
    start = time.process_time()
    result = function(*arguments, **options)
    return result, time.process_time() - start


def print_table(header, rows):
    """As Markdown, with numbers to three figures."""
    lines = [_line(header), "|---" * len(header) + "|"]
    print(*lines, sep="\n")
    for row in rows:
        lines.append(_line(row))
        print(lines[-1], flush=True)
    print()
    printed[header[0]] = "\n".join(lines) + "\n"


def with_tables(page, benchmark, tables):
    """The `page` with a new table under each mark such as `<!-- hearts: method -->`.

    A mark names a benchmark and the first cell of one of its `tables`, which must be there.
    """
    marked = re.compile(rf"(<!-- {benchmark}: (.+) -->\n)(\|.*\n)*")
    return marked.sub(lambda found: found[1] + tables[found[2]], page)


def _line(cells):
    return f"| {' | '.join(map(_text, cells))} |"


def _text(cell):
    if isinstance(cell, str | int):
        return str(cell)
    if abs(cell) >= 100:
        return f"{cell:.0f}"
    return f"{cell:.3f}" if abs(cell) < 1 else f"{cell:#.3g}".rstrip(".")
