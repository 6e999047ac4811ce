"""How the hot loops are compiled.

numba's cache notices a change to a kernel's own file only. So a kernel is cached under a checksum
of all that its file imports from this package as well. In a read-only install numba caches in the
user's own cache folder.
"""

import inspect
import sys
import zlib
from collections.abc import Callable
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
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
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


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
    """Whether a `kernel` is loaded, or in the cache."""
    pattern = f"*.{function.py_func.__qualname__}-*.nbi"
    return bool(function.signatures) or any(Path(function.stats.cache_path).glob(pattern))


@cache
def _checksum(module: ModuleType) -> int:
    """Of `module`'s source, the numbers that it imports, and the modules that it draws on."""
    package = module.__name__.partition(".")[0]
    parts = [Path(inspect.getfile(module)).read_bytes()]
    for value in vars(module).values():
        # A compiled function stands for the one that it was made from.
        value = getattr(value, "py_func", value) if callable(value) else value
        home = sys.modules.get(value.__module__) if inspect.isfunction(value) else value
        if isinstance(value, Number):
            parts.append(str(value).encode())
        elif inspect.ismodule(home) and home is not module and home.__name__.startswith(package):
            parts.append(str(_checksum(home)).encode())
    return zlib.crc32(b" ".join(parts))
