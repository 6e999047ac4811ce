import os
import platform
import subprocess
import sys

import pytest

COUNT_FAULTS = """
from resource import RUSAGE_SELF, getrusage
from cinetrack.cohort.allocator import memory_reused

def faults():
    before = getrusage(RUSAGE_SELF).ru_minflt
    for _ in range(100):
        bytearray(2**20).find(1)
    return getrusage(RUSAGE_SELF).ru_minflt - before

with memory_reused():
    print(faults())
print(faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="The setting is glibc's.")
def test_a_dask_workers_memory_is_reused_during_a_case_and_handed_back_after_it():
    as_dask = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    printed = subprocess.check_output([sys.executable, "-c", COUNT_FAULTS], env=as_dask)
    during, after = map(int, printed.split())
    assert 10 * during < after
