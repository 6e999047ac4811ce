"""The `cinetrack` command. Each subcommand is a module that loads only when it is run."""

import gc
import os
import re
import sys
import warnings
from collections.abc import Sequence
from io import TextIOWrapper

from cyclopts import App, CycloptsError, Parameter

from cinetrack import CinetrackError, __version__
from cinetrack.cli.console import tell

COMMANDS = {
    "demo": "Track a generated heart and show the result.",
    "info": "Say what a file or folder holds.",
    "convert": "Save labels in another format, or as outlines or a movie.",
    "track": "Carry outlines to every frame of a cine.",
    "register": "Save the motion of every pixel, and the images without it.",
    "measure": "Measure volumes and function from tracked labels.",
    "long-axis": "Outline and track a long axis from its hinges and apex.",
    "study": "Measure the views of one heart together, and cut its stack at the valves.",
    "score": "Score labels against true ones.",
    "compare": "Track with and without the dynamic prior, and say how they differ.",
    "ridges": "Follow thin lines through a stack.",
    "tune": "Fit the tracker's weights to outlined sequences.",
    "batch": "Track and measure a whole cohort.",
    "review": "Go through a cohort's results in napari, the worst first.",
}

REFUSED, BAD_USAGE, INTERRUPTED = 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status. A refusal goes to standard error."""
    if arguments is not None:
        return _run(list(arguments))
    if isinstance(sys.stdout, TextIOWrapper):
        # Not every code page has the "²" of "m²".
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many objects and no garbage. Collecting less often, and not at exit, saves a
    # fifth of a short run. It is done only where the process is the command's own.
    gc.set_threshold(200_000)
    status = _run(sys.argv[1:])
    gc.freeze()
    return status


def _run(arguments: list[str]) -> int:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: tell([str(message)])
            status = _app()([_with_home(argument) for argument in arguments])
    except CycloptsError as error:
        return _fail(f"{error} See --help.", BAD_USAGE)
    except CinetrackError as error:
        return _fail(str(error), REFUSED)
    except BrokenPipeError:
        # The reader, such as `head`, has all it wants; Python must not flush to it at exit.
        sys.stdout = None
        return REFUSED
    except OSError as error:
        named = f"{error.filename}: {error.strerror}." if error.filename else str(error)
        return _fail(named, REFUSED)
    except MemoryError:
        return _fail("There is not enough memory for this job.", REFUSED)
    except KeyboardInterrupt:
        return _fail("Interrupted.", INTERRUPTED)
    return int(status or 0)


def _with_home(argument: str) -> str:
    """No shell expands the ~ of --out=~/a.nii, and those of Windows expand none."""
    match = re.fullmatch(r"(--?[\w-]+=)?(~.*)", argument)
    return f"{match[1] or ''}{os.path.expanduser(match[2])}" if match else argument  # noqa: PTH111


def _app() -> App:
    app = App(
        name="cinetrack",
        help="Outline moving anatomy on one frame and have it on every frame. "
        "For research, not diagnosis.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        print_error=False,
        exit_on_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        module = name.replace("-", "_")
        app.command(f"cinetrack.cli.{module}:{module}", name=name, help=summary, sort_key=order)
    return app


def _fail(message: str, status: int) -> int:
    print(f"cinetrack: {message}", file=sys.stderr)
    return status
