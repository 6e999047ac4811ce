"""The manual is true: its examples run, its links lead somewhere, and its tables are current."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.report import with_tables
from cinetrack.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def name_of(page):
    return page.name


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("```(sh|python)", page.read_text("utf-8"))],
    ids=name_of,
)
def test_examples_run(page, run_examples):
    run_examples(page)


def exists(page, path, heading):
    target = page.parent / path if path else page
    if not (heading and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.+)", target.read_text("utf-8").lower(), re.MULTILINE)
    return heading in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text("utf-8"))
    assert [link for link in links if not exists(page, *link)] == []


@pytest.mark.parametrize("name", ["methods.md", "ridge-method.md"])
def test_each_equation_leads_to_a_function_that_exists(name):
    links = re.findall(r"\[`(\w+)`\]\((\S+\.py)\)", (ROOT / "docs" / name).read_text("utf-8"))
    assert links
    for function, path in links:
        source = (ROOT / "docs" / path).read_text("utf-8")
        assert re.search(rf"^(def|class) {function}\b", source, re.MULTILINE), function


@pytest.mark.parametrize(
    ("script", "page"), [("parameter_reference", "parameters"), ("python_reference", "python")]
)
def test_the_reference_pages_are_current(script, page):
    # In a process of its own: a test that patches a class may reorder its members.
    command = [sys.executable, ROOT / "scripts" / f"{script}.py"]
    generated = subprocess.check_output(command, encoding="utf-8")
    assert (ROOT / "docs" / f"{page}.md").read_text("utf-8") == generated, "run `make docs`"


def test_every_command_is_described():
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    assert [name for name in COMMANDS if f"cinetrack {name}" not in page] == []


def test_a_benchmark_replaces_its_own_tables_and_no_other():
    page = "<!-- a: x -->\n| x |\n| 1 |\n\nText.\n\n<!-- b: x -->\n| x |\n| 2 |\n"
    assert with_tables(page, "a", {"x": "| x |\n| 3 |\n"}) == page.replace("1", "3")
