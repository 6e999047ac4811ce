"""Build the package, and try it in new environments outside the checkout.

    python scripts/check_installs.py [CHECK ...] [-- PYTEST ARGUMENTS]

wheel, sdist and git install that form with no extras, then run the main job and `npe2 validate`.
pyside and oldest run the tests with PySide6, and with the oldest versions that pyproject.toml
allows. All of them check the last commit, not the work tree.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from uv import find_uv_bin

CHECKOUT = Path(__file__).resolve().parents[1]
CHECKS = ("wheel", "sdist", "git", "pyside", "oldest")
UV = find_uv_bin()


def run(*command, folder):
    print("+", *command, flush=True)
    subprocess.run(command, cwd=folder, check=True)


def install(folder, *requirements):
    """Make an environment in `folder`, and return the folder of its programs."""
    run(UV, "venv", "--quiet", "--python", sys.executable, "env", folder=folder)
    run(UV, "pip", "install", "--quiet", "--python", "env", *requirements, folder=folder)
    return folder / "env" / ("Scripts" if os.name == "nt" else "bin")


def do_the_main_job(programs, folder):
    for arguments in (
        "demo --out .",
        "track cine.nii.gz seed.nii.gz -o again.nii.gz",
        "measure again.nii.gz",
        # These two need the package's fitted files.
        "track cine.nii.gz -o automatic.nii.gz",
        "ridges cine.nii.gz --at 2 --ravines -o walls.nii.gz",
    ):
        run(programs / "cinetrack", *arguments.split(), folder=folder)
    # npe2 reports a fault in words, and exits with 0 all the same.
    command = [programs / "npe2", "validate", "napari-cinetrack"]
    verdict = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    print(verdict)
    if "valid!" not in verdict or "Invalid" in verdict:
        sys.exit("The manifest is not valid.")


def check(name, source, folder, pytest_arguments):
    if name == "git":
        do_the_main_job(install(folder, f"git+{source.as_uri()}"), folder)
    elif name in ("wheel", "sdist"):
        run(UV, "build", "--quiet", f"--{name}", "--out-dir", "dist", source, folder=folder)
        do_the_main_job(install(folder, *folder.glob("dist/napari_cinetrack-*")), folder)
    else:
        if name == "pyside":
            programs = install(folder, f"{source}[test]", "PySide6")
        else:
            # Only requirements that are named outright are taken at their lowest.
            lowest = ("--resolution", "lowest-direct", "--requirements", source / "pyproject.toml")
            programs = install(
                folder, *lowest, "--extra", "gui", "--extra", "cluster", f"{source}[test]"
            )
        run(programs / "python", "-m", "pytest", *pytest_arguments, folder=source)


def main(arguments):
    end = arguments.index("--") if "--" in arguments else len(arguments)
    names = arguments[:end] or CHECKS
    if not set(names) <= set(CHECKS):
        sys.exit(__doc__)
    if data := os.environ.get("CINETRACK_DATA"):
        os.environ["CINETRACK_DATA"] = str(Path(data).resolve())
    for name in names:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            run("git", "clone", "--quiet", CHECKOUT, "source", folder=folder)
            try:
                check(name, folder / "source", folder, arguments[end + 1 :])
            except subprocess.CalledProcessError:
                sys.exit(f"{name}: failed")
        print(f"{name}: passed")


if __name__ == "__main__":
    main(sys.argv[1:])
