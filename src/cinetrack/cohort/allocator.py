"""Keeping freed memory for the length of one case, on a worker that is set to hand it back."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

#: glibc's options for how much freed memory it keeps, and from what size a block is mapped anew.
_KEPT, _MAPPED = -1, -3
#: Their values at the start, and as high as glibc raises them when it is left to itself.
_FIRST_BYTES, _MOST_BYTES = 2**17, {_KEPT: 2**26, _MAPPED: 2**25}


@contextmanager
def memory_reused() -> Iterator[None]:
    """Dask has its workers return freed memory at once, so each new array faults in its pages.

    That takes nearly as long as a case's own work. The worker gets its setting back afterward.
    """
    kept = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    is_set = kept.isdecimal() and int(kept) < _MOST_BYTES[_KEPT]
    if not is_set or "MALLOC_MMAP_THRESHOLD_" in os.environ or platform.libc_ver()[0] != "glibc":
        yield
        return
    mallopt = ctypes.CDLL(None).mallopt
    for option, value in _MOST_BYTES.items():
        mallopt(option, value)
    try:
        yield
    finally:
        mallopt(_KEPT, int(kept))
        mallopt(_MAPPED, _FIRST_BYTES)
