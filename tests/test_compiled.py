import gc
import os
import subprocess
import sys

import numba
import pytest

from cinetrack.compiled import kernel, subroutine

CALLER = """
from cinetrack.compiled import kernel
from toy.callee import ten
from toy.constants import EXTRA, PAIR, TABLE

@kernel
def total():
    return ten() + EXTRA + PAIR[1] + TABLE[1]
"""
CALLEE = """
from cinetrack.compiled import subroutine
from toy import deep

@subroutine
def ten():
    return {} + deep.FAR
"""
CONSTANTS = "import numpy\nEXTRA, PAIR, TABLE = {}, (0, {}), numpy.array([0, {}])"
RUN = """
from cinetrack.compiled import is_compiled
from toy.caller import total
print(is_compiled(total), total())
"""


@pytest.fixture
def run(tmp_path):
    (package := tmp_path / "toy").mkdir()
    (package / "caller.py").write_text(CALLER)

    def run(returned=10, far=0, constants=(0, 0, 0), **variables):
        (package / "callee.py").write_text(CALLEE.format(returned))
        (package / "deep.py").write_text(f"FAR = {far}")
        (package / "constants.py").write_text(CONSTANTS.format(*constants))
        env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
        command = [sys.executable, "-Bc", RUN]
        return subprocess.check_output(
            command, cwd=tmp_path, env=env | variables, text=True
        ).split()

    return run


def test_the_cache_notices_a_change_in_another_file(run):
    assert run() == ["False", "10"]
    assert run() == ["True", "10"]
    assert run(20) == ["False", "20"]
    assert run(far=1) == ["False", "11"]
    for constants in (2, 0, 0), (0, 2, 0), (0, 0, 2):
        assert run(constants=constants) == ["False", "12"]


def test_another_pythons_cache_does_not_count(run, tmp_path):
    run()
    [index] = tmp_path.rglob("*.nbi")
    index.rename(index.with_name(index.name.replace(".py3", ".py2")))
    assert run() == ["False", "10"]


@pytest.mark.skipif(sys.platform == "win32", reason="Its cache folder is not named by a variable.")
def test_kernels_run_where_nothing_can_be_written(run, tmp_path):
    # A file where the folder would go stops even root.
    (blocked := tmp_path / "toy/__pycache__").touch()
    assert run(HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["False", "10"]


def test_other_numba_code_does_not_get_a_kernels_own_copy_of_a_function():
    @subroutine
    def times(value, factor=3):
        return value * factor

    # In the kernel, the optimiser builds the 2 into its copy.
    assert kernel(lambda value: times(value, 2))(5) == 10
    assert numba.njit(lambda value: times(value))(5) == 15


def test_numba_and_the_collector_are_left_as_they_were_even_by_a_kernel_that_fails():
    before = numba.types.Function.get_call_type
    with pytest.raises(numba.TypingError):
        kernel(lambda value: value[0])(5)
    assert numba.types.Function.get_call_type is before
    assert gc.isenabled()
