"""Every example in the first release's manual still runs."""

import io
import runpy
import subprocess
import tarfile
from pathlib import Path

import pytest

import cinetrack

ROOT = Path(__file__).parents[2]
RELEASE = "9bac4c4"
PAGES = ["cohorts", "commands", "formats", "measuring", "outlining", "parameters", "ridges"]


@pytest.fixture(scope="module")
def manual(tmp_path_factory):
    command = ["git", "-C", ROOT, "archive", RELEASE, "README.md", "docs"]
    archive = subprocess.run(command, capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    folder = tmp_path_factory.mktemp("manual")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("page", ["../README", "scripting", *PAGES])
def test_the_examples_of_a_page(manual, run_examples, page):
    run_examples(manual / "docs" / f"{page}.md")


@pytest.mark.parametrize(
    ("script", "output"),
    [
        ("track_and_save", "heart_tracked.nii.gz"),
        ("compare_methods", "scores.csv"),
        ("follow_ridges", "scalp.csv"),
    ],
)
def test_a_script_with_a_window(manual, window, tmp_path, monkeypatch, script, output):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("napari.Viewer", lambda: window)
    monkeypatch.setattr("napari.run", lambda: None)
    runpy.run_path(str(manual / "docs" / "scripts" / f"{script}.py"), run_name="__main__")
    assert (tmp_path / output).is_file()


def test_the_names_that_it_shows_without_running_them():
    from cinetrack.cohort.batch import run_batch
    from cinetrack.plugin.runner import Cancelled

    assert run_batch is cinetrack.run_batch
    assert issubclass(Cancelled, cinetrack.CinetrackError)
