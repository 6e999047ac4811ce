"""Untidy slices make one stack on one grid; another protocol is another cine."""

import numpy as np
import pytest

from cinetrack import CinetrackError, io

LAYOUTS = ["one series", "a series a slice", "a series a grid", "enhanced"]
GRIDS = [
    {"rows": 8},
    {"rows": -3, "columns": 5},
    {"zoom": 1.1},
    {"zoom": 0.5, "rows": 16, "columns": 20},
    {"turns": 1},
    {"turns": 1, "mirror": True},
    {"turns": 2, "rows": 2},
    {"tilt": 0.5},
    {"tilt": -3, "slip": 0.6},
    {"turns": 3, "tilt": 1, "zoom": 1.2, "columns": 3},
]


def notes_by_kind(cine, kind):
    return [note for note in cine.notes if note.kind == kind]


@pytest.mark.parametrize("grid", GRIDS, ids=str)
@pytest.mark.parametrize("slices", [(0,), (2,), (4, 5)], ids=str)
def test_slices_on_another_grid_are_brought_onto_the_stack_s(scene, scanner, grid, slices):
    layout = LAYOUTS[(GRIDS.index(grid) + sum(slices)) % 4]
    cine = io.read(scanner.save(scene.stack(dict.fromkeys(slices, grid), layout)))
    scene.assert_shown(cine)
    assert [note.slices for note in notes_by_kind(cine, "resampled-slices")] == [slices]
    others = np.setdiff1d(range(6), slices)
    assert np.array_equal(cine.data[:, others], scanner.data[:, others])


@pytest.mark.parametrize("seed", range(12))
def test_several_untidy_slices_and_a_repeat_at_once(scene, scanner, seed):
    random, layout = np.random.default_rng(seed), LAYOUTS[seed % 4]
    grid, *grids = random.permutation(GRIDS[:8])
    odd = dict(zip(random.permutation(6)[:3].tolist(), grids, strict=False))
    again = int(random.integers(6))
    repeat = scene.slice(again, 20, layout == "enhanced", **grid, slip=1, gain=50)
    cine = io.read(scanner.save(scene.stack(odd, layout) + repeat))
    scene.assert_shown(cine, 50 * (np.arange(6) == again))


@pytest.mark.parametrize("grid", [{"rows": 8}, {"turns": 1}, {"mirror": True}, {"tilt": 0.5}])
def test_pixels_that_fall_on_the_grid_keep_their_values(scene, scanner, grid):
    files = scene.stack({3: grid})
    files[12].PixelData = (files[12].pixel_array % 97).tobytes()
    assert np.array_equal(io.read(scanner.save(files)).data[0, 3], scanner.data[0, 3] % 97)


def test_what_a_smaller_field_lacks_is_dark(scene, scanner):
    cine = io.read(scanner.save(scene.stack({3: {"rows": -4}})))
    assert (cine.data[:, 3, [0, 1, -2, -1]] == scanner.data.min()).all()


@pytest.mark.parametrize("z, slip", [(0, -1), (2, 1), (5, 2)])
@pytest.mark.parametrize("layout, series", [("one series", 1), ("a series a slice", 9)])
def test_a_repeat_a_little_away_takes_its_slice_s_place(scene, scanner, z, slip, layout, series):
    repeat = scene.slice(z, series, header={"InstanceNumber": 99}, slip=slip, gain=50)
    cine = io.read(scanner.save(scene.stack({}, layout) + repeat))
    scene.assert_shown(cine, 50 * (np.arange(6) == z))
    assert f"Slice {z} lies {abs(slip)}.0 mm" in notes_by_kind(cine, "slipped-slice")[0]
    scene.assert_shown(io.read(scanner.folder, "before the repeats"))


@pytest.mark.parametrize("z", [0, 2, 5])
@pytest.mark.parametrize("layout", LAYOUTS[:3])
def test_a_repeat_whose_first_try_was_deleted_keeps_the_step(scene, scanner, z, layout):
    scene.assert_shown(io.read(scanner.save(scene.stack({z: {"slip": 1}}, layout))))


def test_a_gap_that_moves_all_later_slices_is_still_refused(scene, scanner):
    files = scene.stack({z: {"slip": 1.5} for z in (3, 4, 5)})
    with pytest.raises(CinetrackError, match="uneven gap between slices 2 and 3"):
        io.read(scanner.save(files))


def test_slices_that_overlap_by_design_are_no_repeats(scanner):
    scanner.spacing_mm = (1.5, 1.5, 1.25)
    assert np.array_equal(io.read(scanner.save(scanner.stack())).data, scanner.data)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_slice_missing_before_an_untidy_end_is_named(scene, scanner, layout):
    files = scene.stack({1: {"slip": 1}, 4: None, 5: {"rows": 4}}, layout)
    with pytest.raises(CinetrackError, match="it has 1 slice missing between slices 3 and 4"):
        io.read(scanner.save(files))


@pytest.mark.parametrize("layout", LAYOUTS[:2])
def test_another_view_that_is_parallel_by_chance_stands_apart(scene, scanner, layout):
    folder = scanner.save(scene.stack({}, layout) + scene.slice(11, 30, rows=4))
    scene.assert_shown(io.read(folder))
    assert [entry.shape[1] for entry in io.list_cines(folder)] == [6, 1]


def test_an_end_slice_that_is_tilted_too_far_is_told_of(scene, scanner):
    cine = io.read(scanner.save(scene.stack({5: {"tilt": 10}})))
    assert cine.shape[1] == 5 and "tilted by 10°" in notes_by_kind(cine, "cine-beyond")[0]


def named(scene, slices, name, start, rate=1, enhanced=False, **grid):
    """A series a slice; a `name` may hold the slice's number."""
    scene.scanner.interval_ms = 120 / rate
    header = ({"SeriesDescription": name.format(z)} for z in slices)
    made = (scene.slice(z, start + z, enhanced, next(header), **grid) for z in slices)
    return [file for files in made for file in files]


@pytest.mark.parametrize("slices, enhanced", [([2], False), ([1, 3, 5], True), ([4, 5, 6], False)])
@pytest.mark.parametrize(
    "first, second, rate",
    [
        ("rest", "stress", 1.8),
        ("rest", "stress", 1),
        ("rest_b{}", "stress_b{}", 1.1),
        ("dobutamine 10", "dobutamine 20", 1.1),
        ("cine", "cine", 1.8),
    ],
)
def test_another_protocol_at_the_same_place_is_another_cine(
    scene, scanner, first, second, rate, slices, enhanced
):
    files = named(scene, range(6), first, 1, enhanced=enhanced)
    folder = scanner.save(files + named(scene, slices, second, 20, rate, enhanced, gain=50))
    scene.assert_shown(io.read(folder))
    other = io.read(folder, 2)
    assert other.shape[1] == len(slices) and other.frame_interval_ms == pytest.approx(120 / rate)


@pytest.mark.parametrize("name", ["stress", "cine"])
def test_of_rest_and_stress_of_one_size_rest_opens(scene, scanner, name):
    files = named(scene, range(6), "cine", 1) + named(scene, range(6), name, 20, 1.8, gain=50)
    scene.assert_shown(io.read(scanner.save(files)))
    scene.assert_shown(io.read(scanner.folder, 2), 50)


def test_a_protocol_s_own_name_counts_as_well_as_the_description(scene, scanner):
    rest, stress = named(scene, range(6), "cine", 1), named(scene, [2], "cine", 20, gain=50)
    for file in stress:
        file.ProtocolName = "adenosine"
    scene.assert_shown(io.read(scanner.save(rest + stress)))


def test_untidy_frames_within_one_enhanced_file(scene, scanner):
    parts = scene.stack({1: {"zoom": 1.1}, 4: {"turns": 2}, 5: {"tilt": 1}}, "enhanced")
    file = scanner.enhanced(
        list(np.ndindex(4, 6)), pixels=np.vstack([it.pixel_array for it in parts])
    )
    file.PerFrameFunctionalGroupsSequence = [
        frame for part in parts for frame in part.PerFrameFunctionalGroupsSequence
    ]
    scene.assert_shown(io.read(scanner.save([file])))


@pytest.mark.parametrize(
    "first, second", [("cine", "Cine REPEAT"), ("sax_b{}", "sax_b1"), ("sax", "sax_rpt")]
)
def test_a_repeat_may_say_so_in_its_name(scene, scanner, first, second):
    files = named(scene, range(6), first, 1) + named(scene, [2], second, 20, 1.1, gain=50)
    scene.assert_shown(io.read(scanner.save(files)), [0, 0, 50, 0, 0, 0])


def test_parts_of_a_stack_join_whatever_their_names_and_a_drifting_rate(scene, scanner):
    files = named(scene, [0, 1], "base", 1) + named(scene, [2], "base", 1, 1.4)
    files += named(scene, [3, 4], "apex", 1, 1.1, rows=2) + named(scene, [5], "apex", 1)
    cine = io.read(scanner.save(files))
    scene.assert_shown(cine)
    assert "'base', 'apex'" in notes_by_kind(cine, "mixed-series")[0]


@pytest.mark.parametrize(
    "changed, is_repeat",
    [
        ({"FlipAngle": 12}, False),
        ({"SliceThickness": 4}, False),
        ({"ContrastBolusAgent": "Gadobutrol"}, False),
        ({"FlipAngle": 50}, True),
    ],
    ids=str,
)
def test_other_settings_under_one_name_are_another_protocol(scene, scanner, changed, is_repeat):
    files = [file for z in range(6) for file in scene.slice(z, header={"FlipAngle": 60})]
    files += scene.slice(2, 20, header={"FlipAngle": 60} | changed, gain=50)
    scene.assert_shown(io.read(scanner.save(files)), 50 * is_repeat * (np.arange(6) == 2))


def test_an_end_slice_with_other_settings_stays_in_its_stack(scene, scanner):
    files = scene.stack({5: {"header": {"SliceThickness": 4, "ContrastBolusAgent": "Gadobutrol"}}})
    scene.assert_shown(io.read(scanner.save(files)))


def test_a_repeat_is_known_by_the_stated_step_if_there_is_no_thickness(scene, scanner):
    header = {"SliceThickness": None, "SpacingBetweenSlices": 10}
    files = [file for z in range(6) for file in scene.slice(z, z + 1, header=header)]
    files += scene.slice(2, 20, header=header, slip=1, gain=50)
    scene.assert_shown(io.read(scanner.save(files)), 50 * (np.arange(6) == 2))


def test_a_refusal_names_the_cine_that_lies_in_the_gap(scene, scanner):
    with pytest.raises(CinetrackError, match=r"\(series 3\) lies in a gap, tilted by 6°"):
        io.read(scanner.save(scene.stack({2: {"tilt": 6}})))


def test_an_end_slice_of_another_image_type_is_named(scene, scanner):
    cine = io.read(
        scanner.save(scene.stack({5: {"header": {"ImageType": ["DERIVED", "PRIMARY"]}}}))
    )
    assert cine.shape[1] == 5 and len(notes_by_kind(cine, "cine-beyond")) == 1


def test_slices_with_no_place_are_not_lost_as_repeats(scanner):
    nowhere = {"ImageOrientationPatient": None, "SliceLocation": None}
    cine = io.read(scanner.save(scanner.stack(changes=lambda t, z: nowhere)))
    assert np.array_equal(cine.data, scanner.data) and cine.spacing_mm == (None, 1.5, 1.25)
    assert [note.kind for note in cine.notes] == ["no-positions"]


@pytest.mark.parametrize("step", [0.12, 1])
def test_trigger_times_in_seconds_or_in_phases_give_only_the_order(scanner, step):
    files = scanner.stack(changes=lambda t, z: {"TriggerTime": t * step, "InstanceNumber": 9 - t})
    cine = io.read(scanner.save(files))
    assert np.array_equal(cine.data, scanner.data) and cine.frame_interval_ms is None


def test_many_named_series_are_not_each_joined_with_every_other(scanner, monkeypatch):
    from cinetrack.io.formats.dicom.stacks import Stack

    joins, joining = [], Stack.joining
    monkeypatch.setattr(Stack, "joining", lambda taken: joins.append(1) or joining(taken))
    files = [scanner.image(0, 0, n + 1, SeriesDescription="a" + "b" * n) for n in range(60)]
    assert len(io.list_cines(scanner.save(files))) == 60 and len(joins) < 5 * 60
