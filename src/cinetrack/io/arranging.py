"""Which of a file's axes are time, slices, rows and columns: by the user's word or the images."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from cinetrack.axes import cine_order, turned_to
from cinetrack.axes.stacks import Step, judge_array, judge_named, judge_stack
from cinetrack.cine import Array, Cine
from cinetrack.errors import CinetrackError
from cinetrack.io import grid
from cinetrack.notes import Note, as_notes

#: The kinds of the notes that say how the axes were taken.
GUESSED, UNCLEAR = "axes-guessed", "axes-unclear"
#: No slices lie further apart than this, nor closer than this share of a pixel.
_WIDEST_STEP_MM, _NARROWEST_STEP_PX = 20.0, 0.1
_HOW = "`axes` in Python or a list of cases, --axes, or Axes in napari"
_STEP_OF_ONE = Note(
    f"The planes look like slices, so the header's step of 1 mm is believed. If they are time, say "
    f"TYX: {_HOW}.",
    GUESSED,
)


def with_axes(cine: Cine, axes: str) -> Cine:
    """`cine` with the file's axes taken as the user's `axes` say."""
    header = _header_of(cine)
    order = cine_order(axes)
    if header.order.endswith("YX") and order.index("X") < order.index("Y"):
        # As the headers of NIfTI and NRRD list them.
        order = order[::-1]
    lengths = header.lengths
    spare = [at for at, letter in enumerate(header.order) if letter in "TZ" and lengths[at] == 1]
    if not 0 <= len(lengths) - len(order) <= len(spare):
        raise CinetrackError(
            f"The axes {axes} do not fit {cine.source.path}: it has {len(lengths)}, of "
            f"{' × '.join(map(str, lengths))}, which are {header.order} as it is stored."
        )
    # An axis of one step need not be named.
    letters = list(order)
    for at, letter in zip(spare[: len(lengths) - len(order)], _unused(order), strict=False):
        letters.insert(at, letter)
    arranged = _arranged(cine, "".join(letters))
    if cine.source.header and 1 < arranged.shape[0] != cine.shape[0] > 1:
        text = (
            f"With the axes {axes} there are {arranged.shape[0]} frames, but the images look like "
            f"{cine.source.order}, with {cine.shape[0]}."
        )
        return replace(arranged, notes=(*arranged.notes, Note(text, "axes-doubted")))
    return arranged


def as_images_show(cine: Cine) -> Cine:
    """`cine` with its axes as its images show, where its header is silent or plainly wrong."""
    header = _header_of(cine)
    if cine.is_colour or max(cine.shape[:2]) == 1:
        return cine
    if cine.source.names_axes:
        return _checked(cine) if header.order == "TZYX" and min(cine.shape[:2]) > 1 else cine
    stored = turned_to(cine.data, "TZYX", header.order + _unused(header.order))
    if len(header.order) == 4:
        return as_guessed(cine, judge_array(stored))
    own, other = ("TYX", "YXT") if header.order.endswith("YX") else ("YXT", "TYX")
    step, _, column = cine.spacing_mm or (None, None, None)
    is_placed = cine.affine is not None and grid.is_placed(cine.affine)
    steps = {own: None if _is_no_slice_step(step, column) else step, other: column}
    verdict, order = judge_stack(
        stored[..., 0], own, {end: Step(mm, is_placed) for end, mm in steps.items()}
    )
    if "T" in header.order:
        # Its format takes a plain stack for time, so only the end of the array is in question.
        is_shortest = header.lengths[order.index("T")] == min(header.lengths)
        is_other = order != own and (verdict == "time" or (verdict == "unclear" and is_shortest))
        return as_guessed(cine, order) if is_other else cine
    if verdict == "time":
        return as_guessed(cine, order)
    if verdict == "slices":
        is_made_up = step == 1 != column and not is_placed
        return replace(cine, notes=(*cine.notes, _STEP_OF_ONE)) if is_made_up else cine
    return _without_step(cine, order)


def _checked(cine: Cine) -> Cine:
    """A 4D `cine` whose header names its axes, unless its images gainsay that."""
    verdict, order = judge_named(cine.data)
    if verdict == "time":
        return as_guessed(cine, order, "The images show time on another axis than the header does")
    # Whoever gave a frame interval knew which axis is time.
    is_in_doubt = verdict == "unclear" and cine.frame_interval_ms is None
    return _without_step(cine, order) if is_in_doubt else cine


def _without_step(cine: Cine, order: str) -> Cine:
    """`cine` with no slice step, since its file's axes may as well be in this `order`."""
    header = _header_of(cine)
    count = header.lengths[order.index("T")]
    text = (
        f"Neither the header nor the images show whether the axis of {count} is slices or time, so "
        f"there is no slice step and no volume. Say {order} for time or {header.order} for slices, "
        "with `axes` or --axes. In napari, change Axes for time, or type the slice step in Measure."
    )
    return replace(
        cine,
        spacing_mm=cine.spacing_mm and (None, *cine.spacing_mm[1:]),
        source=replace(cine.source, header=header),
        notes=(*cine.notes, Note(text, UNCLEAR)),
    )


def as_stored(cine: Cine) -> Cine:
    """`cine` as its header alone gives it."""
    if cine.source is None or cine.source.header is None:
        return cine
    stored = _arranged(cine, cine.source.header.order)
    return replace(stored, source=replace(stored.source, header=None))


def like_the_cine(stored: Array, source: grid.Source) -> Array:
    """Labels that lie on a cine as it is stored, with their axes taken as the cine's are."""
    assert source.header is not None
    return np.ascontiguousarray(_renamed(stored, source.header.order, source.order))


def as_guessed(
    cine: Cine, order: str, why: str = "The header does not say which axis is time"
) -> Cine:
    """`cine` with its file's axes in this `order`, and a note that says so."""
    arranged = _arranged(cine, order)
    text = (
        f"{why}. The axes are taken as {order}, with {arranged.shape[0]} frames. To say otherwise, "
        f"give {_HOW}."
    )
    return replace(arranged, notes=(*arranged.notes, Note(text, GUESSED)))


def _arranged(cine: Cine, order: str) -> Cine:
    """`cine` with a letter of `order` for each of the file's axes."""
    header = _header_of(cine)
    stored = header.geometry
    data = _renamed(cine.data, cine.source.order, order)
    was = dict(zip(order + _unused(order), header.order + _unused(header.order), strict=True))
    steps: dict[str, Any] = dict(zip("ZYX", stored.spacing_mm or (), strict=False))
    step, row, column = (steps.get(was[letter]) for letter in "ZYX")
    affine, interval, notes = stored.affine, stored.frame_interval_ms, header.notes
    if was["T"] in "YX" or "T" in (was["Y"], was["X"]):
        affine = None
        if row and column and not _same(row, column) and _same(steps["Y"], steps["X"]):
            row = None
            text = "The header's pixel size is for other axes than these, and is not used."
            notes += (Note(text, "spacing-dropped"),)
    elif affine is not None:
        # What is left of the slices' direction is a lone slice's normal.
        affine = affine[:, [*({"X": 0, "Y": 1}.get(was[letter], 2) for letter in "XYZ"), 3]]
    if was["T"] != "T":
        along = steps.get(was["T"])
        is_time = _is_no_slice_step(along, column)
        interval, said = grid.unitless_interval(along if is_time else None, len(data))
        notes = (*(note for note in as_notes(notes) if note.kind not in grid.TIME_NOTES), *said)
    spacing = (step if data.shape[1] > 1 else None, row, column) if row and column else None
    # DICOM SEG could no longer find each plane's own image.
    images = cine.source.images if order == cine.source.order else None
    source = replace(cine.source, order=order, header=header, images=images)
    data = np.ascontiguousarray(data) if isinstance(data, np.ndarray) else data
    return Cine(data, spacing, interval, affine=affine, source=source, notes=notes)


def _header_of(cine: Cine) -> grid.Header:
    source: grid.Source = cine.source
    return source.header or grid.Header(source.order, cine.geometry, cine.notes)


def _renamed(data: Any, old: str, new: str) -> Any:
    """(t, z, y, x) `data` whose file's axes were taken as `old`, with them taken as `new`."""
    return turned_to(turned_to(data, "TZYX", old + _unused(old)), new + _unused(new), "TZYX")


def _same(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-4)


def _unused(order: str) -> str:
    return "".join(letter for letter in "TZ" if letter not in order)


def _is_no_slice_step(step: float | None, pixel: float | None) -> bool:
    """Then it is likely to be a time step, in ms or in seconds."""
    if step is None or pixel is None:
        return False
    return step > _WIDEST_STEP_MM or step < _NARROWEST_STEP_PX * pixel
