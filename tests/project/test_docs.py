"""The manual is true: its examples run, its links lead somewhere, and its tables are current."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from cinetrack.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(sh|python)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
#: These install software, or wait for the user in a window.
NOT_RUN = re.compile(
    r"^ *((make|pip|git|uv|napari)\b|cd napari-cinetrack|cinetrack demo *(#|$)).*", re.M
)

#: One process runs a page's blocks in order, so that its Python blocks share their names.
RUN_BLOCKS = """
import subprocess
names = {"__name__": "__main__"}
for language, code in BLOCKS:
    if language == "sh":
        subprocess.run(["sh", "-ex", "-c", code], check=True)
    else:
        exec(code, names)
"""


def blocks_of(page):
    for indent, language, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        code = re.sub(f"(?m)^{indent}", "", code)
        yield language, NOT_RUN.sub("", code) if language == "sh" else code


def name_of(page):
    return page.name


@pytest.mark.skipif(not shutil.which("sh"), reason="the examples are written for a POSIX shell")
@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks_of(page))], ids=name_of)
def test_examples_run(page, demo_folder, tmp_path):
    folder = shutil.copytree(demo_folder, tmp_path / "demo")
    shutil.copytree(ROOT / "docs" / "scripts", folder / "docs" / "scripts")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = tmp_path / "page.py"
    # Processes that an example starts import the main script again.
    guarded = "if __name__ == '__main__':\n    exec(RUN_BLOCKS)"
    script.write_text(f"BLOCKS = {list(blocks_of(page))!a}\n{RUN_BLOCKS = }\n{guarded}")
    done = subprocess.run(
        [sys.executable, script],
        cwd=folder,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!\w+:)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_parameter_page_is_current():
    generated = runpy.run_path(str(ROOT / "scripts" / "parameter_reference.py"))["page"]()
    saved = (ROOT / "docs" / "parameters.md").read_text(encoding="utf-8")
    assert saved == generated, "run `make docs`"


def test_every_command_is_described():
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"cinetrack {name}" not in page] == []
