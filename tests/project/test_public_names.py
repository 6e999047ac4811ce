"""A type checker sees the flat names, and each is the thing itself."""

import subprocess
import sys

import cinetrack


def test_no_public_name_is_any_to_a_type_checker(tmp_path):
    lines = [f"reveal_type(cinetrack.{name})" for name in cinetrack.__all__]
    program = ["import cinetrack", "cinetrack.TrackParams(length_weight=2)", *lines]
    (tmp_path / "program.py").write_text("\n".join([*program, "cinetrack.read('a').no_such_thing"]))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "program.py"]
    said = subprocess.run(command, capture_output=True, text=True, check=False).stdout.splitlines()
    assert sum('Revealed type is "def ' in line or "Overload" in line for line in said) == len(
        lines
    )
    [error] = [line for line in said if ": error:" in line]
    assert '"Cine" has no attribute "no_such_thing"' in error
