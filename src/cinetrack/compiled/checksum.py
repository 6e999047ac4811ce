"""What a kernel is cached under, since numba's cache notices a change to its own file only."""

import inspect
import sys
import zlib
from collections.abc import Iterator
from functools import cache
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from llvmlite.binding import get_host_cpu_name


@cache
def checksum(module: ModuleType) -> int:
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
        home = getattr(value, "__module__", "")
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
