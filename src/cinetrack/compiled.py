"""How the hot loops are compiled.

numba's cache misses a change to a function that is called from another file, so a kernel and its
callees stay in one file. In a read-only install numba caches in the user's own cache folder.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# numpy's error model drops the test for a zero divisor, which stops loops from vectorising.
_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "nnan"},
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """Compile `function` on first use, to run without the GIL. Its input must hold no NaN."""
    return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call, which saves building its Python wrapper."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
