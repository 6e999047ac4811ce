"""How the hot loops are compiled.

A kernel is cached under a checksum of all that its file draws on in this package, and of the
compiler and the processor. In a read-only install numba caches in the user's own cache folder; with
neither, every process compiles.
"""

import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from cinetrack.compiled.checksum import checksum
from cinetrack.compiled.pipeline import OPTIONS, KernelCompiler, offer_to_kernels

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile `function` on first use, to run without the GIL. Its input must hold no NaN.

    To another kernel it is a `subroutine`.
    """
    # numba names its cache files after the function.
    function.__qualname__ += f"_{checksum(sys.modules[function.__module__]):08x}"
    options = {**OPTIONS, "pipeline_class": KernelCompiler}
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:
        # numba found no folder that it may write to.
        dispatcher = numba.njit(**options)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return dispatcher(*arguments)

    vars(call)["dispatcher"] = dispatcher
    offer_to_kernels(call, function, "noinline")
    return cast(Function, call)


def subroutine(function: Function) -> Function:
    """Compile `function` into the kernels that call it. Called from Python, it stays Python."""
    offer_to_kernels(function, function, "noinline")
    return function


def inlined(function: Function) -> Function:
    """A `subroutine` that is called once a pixel, and so is merged into its caller."""
    offer_to_kernels(function, function, "alwaysinline")
    return function


def is_compiled(function: Any) -> bool:
    """Whether a `kernel` is loaded, or in the cache for this Python."""
    python = f"py{sys.version_info.major}{sys.version_info.minor}{getattr(sys, 'abiflags', '')}"
    own, pattern = function.dispatcher, f"*.{function.__qualname__}-*.{python}.nbi"
    folder = own.stats.cache_path
    return bool(own.signatures or (folder and any(Path(folder).glob(pattern))))
