"""Run the benchmarks on the real data in $CINETRACK_DATA."""

import argparse
import os
from importlib import import_module
from pathlib import Path

from benchmarks.report import DOCS, printed, with_tables

USUAL = (
    "hearts",
    "base",
    "long_axes",
    "sequences",
    "video",
    "motion",
    "ridges",
    "speed",
    "click",
    "reading",
    "stacks",
    "measuring",
    "regional",
)
#: These take long, or need a screen.
ON_REQUEST = ("slow_peers", "ablation", "paper", "scaling", "widget", "cohort")


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(USUAL + ON_REQUEST)}; or all")
    parser.add_argument("--write", action="store_true", help="put the tables in docs/figures.md")
    arguments = parser.parse_args()
    names = arguments.names or USUAL
    names = USUAL + ON_REQUEST if names == ["all"] else names
    if unknown := set(names) - set(USUAL + ON_REQUEST):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}")
    folder = os.environ.get("CINETRACK_DATA")
    if not folder or not Path(folder).is_dir():
        parser.error("set CINETRACK_DATA to the folder of real data; docs/figures.md describes it")
    # Every method gets one thread unless a benchmark says otherwise.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    for name in names:
        print(f"\n# {name}\n", flush=True)
        printed.clear()
        import_module(f"benchmarks.{name}").run(Path(folder))
        if arguments.write:
            page = DOCS / "figures.md"
            page.write_text(with_tables(page.read_text("utf-8"), name, printed), "utf-8")


if __name__ == "__main__":
    main()
