"""How the hot loops are compiled.

numba's cache misses a change to a function that is called from another file, so a kernel and its
callees stay in one file, or in one folder named `kernels`, whose files are cached as a whole. In a
read-only install numba caches in the user's own cache folder.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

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
    folder = Path(function.__code__.co_filename).parent
    if folder.name == "kernels":
        # numba names its cache files after the function.
        function.__qualname__ += f"_{_checksum(folder):08x}"
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, which saves building its Python wrapper."""
    return cast(Function, numba.njit(**_INNER_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """A `subroutine` that is called once a pixel, and so is merged into its caller."""
    return cast(Function, numba.njit(forceinline=True, **_INNER_OPTIONS)(function))


def is_compiled(function: Any) -> bool:
    """Whether a `kernel` is loaded, or in the cache."""
    pattern = f"*.{function.py_func.__qualname__}-*.nbi"
    return bool(function.signatures) or any(Path(function.stats.cache_path).glob(pattern))


@cache
def _checksum(folder: Path) -> int:
    return zlib.crc32(b"".join(file.read_bytes() for file in sorted(folder.glob("*.py"))))
