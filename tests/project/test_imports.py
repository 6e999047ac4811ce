import subprocess
import sys

import cinetrack

WINDOW_LIBRARIES = {"napari", "magicgui", "qtpy", "PyQt6", "PySide6", "pyqtgraph", "vispy"}

IMPORT_THE_CORE = """
import importlib, pathlib, cinetrack
package = pathlib.Path(cinetrack.__file__).parent
for path in package.rglob("*.py"):
    parts = path.relative_to(package).with_suffix("").parts
    if parts[0] != "plugin":
        importlib.import_module(".".join(("cinetrack", *parts)).removesuffix(".__init__"))
for name in cinetrack.__all__:
    getattr(cinetrack, name)
"""


def libraries_loaded_by(code, folder=None):
    report = "\nimport sys; print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code + report], capture_output=True, text=True, cwd=folder
    )
    assert done.returncode == 0, done.stderr
    return set(done.stdout.splitlines()[-1].split())


def test_the_core_loads_neither_napari_nor_qt():
    loaded = libraries_loaded_by(IMPORT_THE_CORE)
    assert "numba" in loaded
    assert not loaded & WINDOW_LIBRARIES


def test_help_loads_nothing_heavy():
    loaded = libraries_loaded_by("from cinetrack.cli import main; main(['--help'])")
    assert not loaded & {"numpy", "numba", "pydantic"}


def test_tracking_a_nifti_loads_no_other_formats_library(demo_folder, tmp_path):
    arguments = ["track", "cine.nii.gz", "seed.nii.gz", "-o", str(tmp_path / "out.nii.gz")]
    code = f"from cinetrack.cli import main; assert main({arguments!r}) == 0"
    unneeded = {"SimpleITK", "av", "dask", "highdicom", "matplotlib", "skimage", "tifffile"}
    loaded = libraries_loaded_by(code, demo_folder)
    assert not loaded & (unneeded | WINDOW_LIBRARIES)
    assert "scipy.ndimage" not in loaded


def test_saving_a_nifti_loads_no_other_formats_library(tmp_path, result):
    script = """
import sys, cinetrack
cinetrack.write(sys.argv[1], cinetrack.read_result(sys.argv[1]), overwrite=True)
print({"SimpleITK", "tifffile", "av", "highdicom", "skimage", "napari"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, cinetrack.write(tmp_path / "a.nii.gz", result)[0]]
    assert subprocess.run(command, capture_output=True, text=True).stdout == "set()\n"
