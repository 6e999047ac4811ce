"""Timing and printing."""

import time


def timed(function, *arguments, repeats=1, **options):
    """The result of a call, and its shortest wall-clock time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **options)
        times.append(time.perf_counter() - start)
    return result, min(times)


def print_table(header, rows):
    """As Markdown, with numbers to three figures."""
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(_text(cell) for cell in row), "|", flush=True)
    print()


def _text(cell):
    if isinstance(cell, str | int):
        return str(cell)
    return f"{cell:.3f}" if abs(cell) < 1 else f"{cell:#.3g}".rstrip(".")
