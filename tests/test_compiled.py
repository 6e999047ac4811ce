import subprocess
import sys

CALLER = """
from cinetrack.compiled import kernel
from toy.callee import ten
from toy.constants import EXTRA

@kernel
def total():
    return ten() + EXTRA
"""
CALLEE = "from cinetrack.compiled import subroutine\n@subroutine\ndef ten():\n    return {}\n"
RUN = """
from cinetrack.compiled import is_compiled
from toy.caller import total
print(is_compiled(total), total())
"""


def test_the_cache_notices_a_change_in_another_file(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()
    (package / "caller.py").write_text(CALLER)

    def run(returned, extra):
        (package / "callee.py").write_text(CALLEE.format(returned))
        (package / "constants.py").write_text(f"EXTRA = {extra}")
        return subprocess.check_output(
            [sys.executable, "-Bc", RUN], cwd=tmp_path, text=True
        ).split()

    assert run(10, 1) == ["False", "11"]
    assert run(10, 1) == ["True", "11"]
    assert run(20, 1) == ["False", "21"]
    assert run(20, 2) == ["False", "22"]
