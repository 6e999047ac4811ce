"""How the hot loops are compiled.

numba's cache notices a change to a kernel's own file only. So a kernel is cached under a checksum
of all that its file draws on in this package, and of the compiler and the processor. In a read-only
install numba caches in the user's own cache folder; with neither, every process compiles.
"""

import inspect
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# numpy's error model drops the test for a zero divisor, which stops loops from vectorising.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "nnan"},
    "no_cfunc_wrapper": True,
}
_INNER_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, to run without the GIL. Its input must hold no NaN."""
    # numba names its cache files after the function.
    function.__qualname__ += f"_{_checksum(sys.modules[function.__module__]):08x}"
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        # numba found no folder that it may write to.
        return cast(Function, numba.njit(**_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, which saves building its Python wrapper."""
    return cast(Function, numba.njit(**_INNER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A `subroutine` that is called once a pixel, and so is merged into its caller."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def also_compiled(function: Function) -> Function:
    """A formula that stays plain Python, and is compiled into the kernels that call it."""
    return register_jitable(**_OPTIONS)(function)


def is_compiled(function: Any) -> bool:
    """Whether a `kernel` is loaded, or in the cache for this Python."""
    python = f"py{sys.version_info.major}{sys.version_info.minor}{getattr(sys, 'abiflags', '')}"
    folder, pattern = function.stats.cache_path, f"*.{function.py_func.__qualname__}-*.{python}.nbi"
    return bool(function.signatures or (folder and any(Path(folder).glob(pattern))))


@cache
def _checksum(module: ModuleType) -> int:
    """Of all that goes into the machine code of `module`'s kernels."""
    compiler = numba.__version__, vars(numba.config)["BOUNDSCHECK"], get_host_cpu_name()
    parts = _ingredients(module, module.__name__.partition(".")[0], set())
    return zlib.crc32(b" ".join([repr(compiler).encode(), *parts]))


def _ingredients(value: Any, package: str, seen: set[ModuleType]) -> Iterator[bytes]:
    """A constant's value, which numba freezes; or the source of code, and all that it can reach."""
    if isinstance(value, np.ndarray):
        yield repr((value.shape, value.dtype)).encode() + value.tobytes()
    elif isinstance(value, Number | str | bytes):
        yield repr(value).encode()
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, package, seen)
    elif callable(value):
        # A compiled function stands for the one that it was made from.
        home = getattr(getattr(value, "py_func", value), "__module__", "")
        yield from _ingredients(sys.modules.get(home), package, seen)
    elif inspect.ismodule(value) and value.__name__.partition(".")[0] == package:
        if value in seen or not value.__file__:
            return
        seen.add(value)
        yield Path(value.__file__).read_bytes()
        for name, item in list(vars(value).items()):
            # A package gains its submodules in whatever order a program imports them.
            is_submodule = inspect.ismodule(item) and item.__name__ == f"{value.__name__}.{name}"
            if not name.startswith("__") and not is_submodule:
                yield from _ingredients(item, package, seen)
