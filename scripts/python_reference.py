"""Print docs/python.md, from the signatures and docstrings. `make docs` saves it."""

import dataclasses
import inspect
import re
import sys
from collections import defaultdict
from pathlib import Path

import cinetrack

INTRODUCTION = """\
# Python names

<!-- Generated from the docstrings by `make docs`. -->

Every name here is on `cinetrack`. `help(cinetrack.track)` explains each argument, and
[Scripting](scripting.md) has examples. Arrays are (frame, slice, row, column), counted from 0.
"""
PAGES = (Path(__file__).parents[1] / "docs").glob("*.md")
MANUAL = "".join(page.read_text("utf-8") for page in PAGES if page.name != "python.md")

#: Each heading, and the parts of the package whose names go under it. The first that fits wins.
SECTIONS = {
    "Open and save": ("io", "cine"),
    "Outline and correct": ("tracking.click", "anchors", "editing"),
    "Track": ("tracking", "case", "analysis.tuning"),
    "Measure": ("analysis.measuring", "figures"),
    "Long axes and the study": ("study",),
    "Score and compare": ("analysis.scores", "analysis.comparison"),
    "Motion": ("motion", "analysis.registration"),
    "Ridges": ("ridges",),
    "Cohorts": ("cohort",),
    "Samples": ("phantoms",),
    "Errors, notes and progress": ("",),
}


def summary(thing):
    return (inspect.getdoc(thing) or "").partition("\n\n")[0].replace("\n", " ")


def call(name, function):
    """Such as `track(cine, anchors, *, preset='auto')`: types would hide the names."""
    parameters = [
        each.replace(annotation=each.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def fields_of(kind):
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return [*getattr(kind, "model_fields", getattr(kind, "__annotations__", ()))]


def entry(name, thing):
    if not inspect.isclass(thing):
        yield f"- {call(name, thing)}\\\n  {summary(thing)}"
        return
    yield f"- class `{name}`\\\n  {summary(thing)}"
    if name.endswith("Params"):
        yield "  [Parameters](parameters.md) lists its fields."
        return
    # What neither the manual nor the class's own description speaks of is no promise to users.
    described = " ".join(each.__doc__ or "" for each in thing.__mro__)
    told = {*re.findall(r"[.`](\w+)", MANUAL), *re.findall(r"\w+", described)}
    members = {key: own for key, own in vars(thing).items() if key in told and key[0] != "_"}
    values = fields_of(thing) + [key for key, own in members.items() if isinstance(own, property)]
    if values := [f"`{key}`" for key in values if key in told]:
        yield f"  It has {', '.join(values)}."
    for key, own in members.items():
        if inspect.isfunction(own) or isinstance(own, classmethod):
            method = getattr(thing, key)
            yield f"  - {call(f'.{key}', method)} {summary(method)}".rstrip()


def page():
    entries = defaultdict(list)
    # Functions come before the classes that they take and give.
    for name in sorted(cinetrack.__all__, key=lambda name: (name[0].isupper(), name)):
        if callable(thing := getattr(cinetrack, name)):
            module = thing.__module__.removeprefix("cinetrack.")
            title = next(title for title, parts in SECTIONS.items() if module.startswith(parts))
            entries[title] += entry(name, thing)
    sections = (line for title in SECTIONS for line in (f"## {title}\n", *entries[title], ""))
    return "\n".join([INTRODUCTION, *sections])


if __name__ == "__main__":
    sys.stdout.buffer.write(page().encode())
