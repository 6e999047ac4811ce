"""Every hole is named, and what only looks like one is not."""

import re

import numpy as np
import pytest

from cinetrack import CinetrackError, io

BEAT = {"CardiacNumberOfImages": 12, "NominalInterval": 720}


@pytest.fixture
def scanner(scanner):
    scanner.data = np.random.default_rng(0).integers(100, 4000, (12, 3, 4, 5), np.uint16)
    scanner.interval_ms = 60
    return scanner


def holes_named(folder):
    """The phases that the refusal says each slice lacks."""
    with pytest.raises(CinetrackError) as refusal:
        io.read(folder)
    clauses = re.findall(r"slice (\d) (?:has|lacks)([^;]*)", str(refusal.value))
    return {int(z): [*map(int, re.findall(r"(\d+) \(about", words))] for z, words in clauses}


@pytest.mark.parametrize("header", [{}, BEAT], ids=["bare", "stated"])
@pytest.mark.parametrize(
    "holes",
    [
        {1: [0, 4, 11]},
        {0: [1, 2, 3, 5, 6, 7, 9, 10]},
        {2: [1, 3, 5, 7, 9, 11]},
        {0: [2], 1: [2]},
        {0: [0], 2: [5, 6]},
        {1: [0, 1, 2, 3, 5, 6, 7, 8, 9, 10, 11]},
    ],
    ids=str,
)
def test_every_missing_phase_is_named(scanner, holes, header):
    skip = [(t, z) for z, phases in holes.items() for t in phases]
    assert holes_named(scanner.save(scanner.stack(skip, lambda t, z: header))) == holes


def test_the_stated_count_outvotes_slices_that_stop_short(scanner):
    images = scanner.stack([(11, 0), (11, 1)], lambda t, z: BEAT)
    assert holes_named(scanner.save(images)) == {0: [11], 1: [11]}


def test_an_end_slice_of_which_one_image_is_left_is_not_dropped(scanner):
    images = scanner.stack([(t, 2) for t in range(1, 12)], lambda t, z: {"series": z, **BEAT})
    assert holes_named(scanner.save(images)) == {2: list(range(1, 12))}


@pytest.mark.parametrize("enhanced", [False, True])
def test_doubles_do_not_hide_holes(scanner, enhanced):
    places = [({4: 3, 11: 7}.get(t, t) if z == 2 else t, z) for t, z in np.ndindex(12, 3)]
    files = [scanner.enhanced(places)] if enhanced else [scanner.image(*it) for it in places]
    assert holes_named(scanner.save(files)) == {2: [4, 11]}
    with pytest.raises(CinetrackError, match=r"for phase 3 \(IM.*for phase 7 \(IM"):
        io.read(scanner.folder)


@pytest.mark.parametrize("kept", [(0, 4), (2, 7), (0, 3, 6, 9), (0, 4, 7)])
def test_a_few_phases_that_were_kept_open_and_say_which_are_not(scanner, kept):
    images = [scanner.image(t, z, **BEAT) for t in kept for z in range(3)]
    cine = io.read(scanner.save(images))
    assert np.array_equal(cine.data, scanner.data[list(kept)])
    lacking = re.findall(r"(\d+) \(about (\d+) ms", cine.notes[0])
    assert lacking == [(f"{t}", f"{10 + 60 * t}") for t in range(12) if t not in kept]


@pytest.mark.parametrize("header", [{}, {"CardiacNumberOfImages": 8}, {"NominalInterval": 800}])
@pytest.mark.parametrize(
    "times",
    [[100, 180, 260, 900, 980, 1060, 1700, 2500], [100, 180, 1100, 1180, 2100, 2180, 3100, 4100]],
)
def test_inversion_times_on_a_grid_are_no_holes_and_no_rate(scanner, header, times):
    images = [scanner.image(t, 0, TriggerTime=time, **header) for t, time in enumerate(times)]
    cine = io.read(scanner.save(images))
    assert np.array_equal(cine.data, scanner.data[:8, :1]) and cine.frame_interval_ms is None


def test_without_times_a_missing_number_is_named(scanner):
    images = scanner.stack([(4, 0)], lambda t, z: {"TriggerTime": None})
    assert "numbered 5" in io.read(scanner.save(images[:12:3] + images[14::3])).notes[-1]
    with pytest.raises(CinetrackError, match=r"slice 0 has 11 phases.*no image numbered 5"):
        io.read(scanner.save(images))


def test_one_who_opened_the_folder_is_not_told_to(scanner):
    folder = scanner.save([scanner.image(0, z, **BEAT) for z in range(3)])
    assert io.read(folder).notes == ("This is one phase of a cine of 12. The others are not here.",)
