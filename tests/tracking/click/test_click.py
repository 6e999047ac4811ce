import numpy as np
import pytest
from scipy import ndimage

import cinetrack
from cinetrack.errors import CinetrackError
from cinetrack.heart import LEFT_VENTRICLE, MYOCARDIUM, RIGHT_VENTRICLE
from cinetrack.phantoms.heart import beating_heart
from cinetrack.tracking.click import (
    outline_clicked,
    outline_left_ventricle,
    outline_right_ventricle,
)


def dice(mask, truth):
    return 2 * (mask & truth).sum() / (mask.sum() + truth.sum())


def middle_of(truth, label, z):
    depth = ndimage.distance_transform_edt(np.pad(truth[z] == label, 1))[1:-1, 1:-1]
    return (z, *np.unravel_index(depth.argmax(), depth.shape))


def first_frame(**options):
    phantom = beating_heart(frames=1, **options)
    return phantom.cine.data[0], phantom.truth[0], phantom.cine.spacing_mm


def click_both(volume, truth, spacing, z=2):
    left = outline_left_ventricle(volume, middle_of(truth, LEFT_VENTRICLE, z), spacing)
    return left, outline_right_ventricle(volume, middle_of(truth, RIGHT_VENTRICLE, z), spacing)


def assert_outlines(left, right, truth):
    # Cavities are drawn as readers draw them, up to a millimetre outside the exact edge.
    assert dice(left.cavity, truth == LEFT_VENTRICLE) > 0.92
    assert dice(left.wall, truth == MYOCARDIUM) > 0.8
    assert dice(right, truth == RIGHT_VENTRICLE) > 0.85


@pytest.mark.parametrize(
    "options",
    [{}, {"dark_blood": True}, {"size": 64}, {"size": 400}, {"pixel_aspect": 1.6}, {"noise": 0.12}],
    ids=str,
)
def test_two_clicks_outline_the_phantom(options):
    volume, truth, spacing = first_frame(**options)
    assert_outlines(*click_both(volume, truth, spacing), truth)


@pytest.mark.parametrize("spacing", [None, (1.0, 0.12, 0.12)], ids=["unknown", "mouse"])
def test_a_human_scale_is_not_needed(spacing):
    volume, truth, _ = first_frame()
    assert_outlines(*click_both(volume, truth, spacing), truth)


@pytest.mark.parametrize("z", [0, 4])
def test_any_slice_may_be_clicked(z):
    volume, truth, spacing = first_frame()
    assert_outlines(*click_both(volume, truth, spacing, z), truth)


def test_the_stack_may_run_from_apex_to_base_and_face_any_way():
    volume, truth, spacing = first_frame()
    volume, truth = (np.rot90(array[::-1], axes=(1, 2)) for array in (volume, truth))
    assert_outlines(*click_both(volume, truth, spacing), truth)


def test_a_click_on_a_papillary_muscle_finds_the_cavity_round_it():
    volume, truth, spacing = first_frame()
    core = ndimage.binary_erosion(truth[2] == LEFT_VENTRICLE, iterations=2)
    shade = np.where(core, ndimage.uniform_filter(volume[2], 3), np.inf)
    point = (2, *np.unravel_index(shade.argmin(), shade.shape))
    assert volume[point] < 400
    assert dice(outline_left_ventricle(volume, point, spacing).cavity, truth == 3) > 0.92


def test_outlines_stop_at_the_base_and_the_apex():
    heart = cinetrack.whole_heart(frames=2, views=[], random_seed=7)
    left, right = click_both(heart.cine.data[0], heart.seed[0], heart.cine.spacing_mm, z=4)
    for mask, label in (left.cavity, LEFT_VENTRICLE), (right, RIGHT_VENTRICLE):
        ours, true = (
            np.flatnonzero(each.any(axis=(1, 2))) for each in (mask, heart.seed[0] == label)
        )
        assert ours[0] == true[0]
        assert abs(ours[-1] - true[-1]) <= 1


@pytest.mark.parametrize("point", [(2, 20, 20), (2, 110, 64), (2, 64, 105)])
def test_a_click_outside_the_heart_is_refused(point):
    volume, _, spacing = first_frame()
    with pytest.raises(CinetrackError, match="No left ventricle"):
        outline_left_ventricle(volume, point, spacing)


@pytest.mark.parametrize(
    ("patient", "frame", "systole", "true_ef"),
    [("patient037", 11, 11, 69.4), ("patient041", 0, 10, 34), ("patient073", 0, 9, 65)],
)
def test_a_clicked_heart_gives_the_clinicians_ejection_fraction(
    data_dir, patient, frame, systole, true_ef
):
    cine = cinetrack.read(data_dir / "acdc" / patient / "cine.nii.gz")
    truth = cinetrack.read_labels(data_dir / "acdc" / patient / "labels.nii.gz", like=cine)[frame]
    anchors = outline_clicked(cine, frame, middle_of(truth, LEFT_VENTRICLE, 2), "left")
    options = {"end_diastole": 0, "end_systole": systole}
    found = cinetrack.measure(cinetrack.track(cine, anchors), cine, options)
    assert found.figures["lv_ef_percent"].value == pytest.approx(true_ef, abs=8)


def test_slices_shifted_between_breath_holds_are_followed():
    volume, truth, spacing = first_frame()
    for z, shift in ((1, 5), (3, -5)):
        volume[z], truth[z] = np.roll(volume[z], shift, axis=0), np.roll(truth[z], shift, axis=0)
    assert_outlines(*click_both(volume, truth, spacing), truth)


def test_the_right_ventricle_keeps_out_of_a_drawn_left_one():
    volume, truth, spacing = first_frame()
    drawn = ndimage.binary_dilation(truth >= MYOCARDIUM, np.ones((1, 5, 5)))
    point = middle_of(truth, RIGHT_VENTRICLE, 2)
    right = outline_right_ventricle(volume, point, spacing, left=drawn)
    assert not (right & drawn).any()
    assert dice(right, (truth == RIGHT_VENTRICLE) & ~drawn) > 0.85


def test_one_slice_with_missing_pixels():
    volume, truth, spacing = first_frame(slices=1)
    volume = volume.astype(">f4")
    volume[0, :20], volume[0, -1] = np.nan, np.inf
    volume.flags.writeable = False
    assert_outlines(*click_both(volume, truth, spacing, z=0), truth)


@pytest.mark.parametrize("outline", [outline_left_ventricle, outline_right_ventricle])
@pytest.mark.parametrize(
    ("volume", "point", "message"),
    [
        (np.ones((3, 60, 60)), (1, 30, 30), "ventricle was found"),
        (np.full((1, 9, 9), np.nan), (0, 4, 4), "ventricle was found"),
        (np.ones((1, 1, 1)), (0, 0, 0), "ventricle was found"),
        (np.random.default_rng(0).random((3, 99, 99)), (1, 50, 50), "ventricle was found"),
        (np.ones((3, 60, 60)), (3, 30, 30), "inside the image"),
        (np.ones((3, 60, 60)), (30, 30), "inside the image"),
        (np.ones((3, 60, 60)), "middle", "not three numbers"),
        (np.ones((3, 60, 60, 3)), (1, 30, 30), "one grey frame"),
    ],
)
def test_a_click_on_nothing_is_refused(outline, volume, point, message):
    with pytest.raises(CinetrackError, match=message):
        outline(volume, point)


def test_a_right_click_in_the_left_ventricle_is_refused():
    volume, truth, spacing = first_frame()
    with pytest.raises(CinetrackError, match="in the left ventricle"):
        outline_right_ventricle(
            volume, middle_of(truth, LEFT_VENTRICLE, 2), spacing, left=truth > 1
        )


@pytest.mark.parametrize(
    ("patient", "left_click", "right_click"),
    [
        pytest.param("patient001", (3, 42, 52), (3, 66, 17), id="dilated"),
        pytest.param("patient021", (3, 42, 68), (3, 57, 35), id="thick septum"),
        pytest.param("patient093", (5, 18, 40), (5, 16, 14), id="rounder on the right"),
    ],
)
def test_real_hearts(data_dir, patient, left_click, right_click):
    cine = cinetrack.read(data_dir / "acdc" / patient / "cine.nii.gz")
    truth = cinetrack.read_labels(data_dir / "acdc" / patient / "labels.nii.gz", like=cine)[0]
    left = outline_left_ventricle(cine.data[0], left_click, cine.spacing_mm)
    right = outline_right_ventricle(
        cine.data[0], right_click, cine.spacing_mm, left=left.cavity | left.wall
    )
    assert dice(left.cavity, truth == LEFT_VENTRICLE) > 0.9
    assert dice(right, truth == RIGHT_VENTRICLE) > 0.8


def test_a_very_thick_wall_is_outlined_whole(data_dir):
    folder = data_dir / "acdc" / "patient021"
    cine = cinetrack.read(folder / "cine.nii.gz")
    truth = cinetrack.read_labels(folder / "labels.nii.gz", like=cine)[12]
    point = middle_of(truth, LEFT_VENTRICLE, 3)
    wall = outline_left_ventricle(cine.data[12], point, cine.spacing_mm).wall
    assert dice(wall, truth == MYOCARDIUM) > 0.8


@pytest.mark.parametrize("patient", ["patient001", "patient069", "patient097"])
def test_a_left_click_in_the_right_ventricle_is_refused(data_dir, patient):
    cine = cinetrack.read(data_dir / "acdc" / patient / "cine.nii.gz")
    truth = cinetrack.read_labels(data_dir / "acdc" / patient / "labels.nii.gz", like=cine)[0]
    with pytest.raises(CinetrackError, match="looks like the right ventricle"):
        outline_left_ventricle(cine.data[0], middle_of(truth, RIGHT_VENTRICLE, 3), cine.spacing_mm)


@pytest.mark.parametrize(
    ("outline", "label"),
    [(outline_left_ventricle, LEFT_VENTRICLE), (outline_right_ventricle, RIGHT_VENTRICLE)],
)
def test_progress_counts_the_slices_and_can_cancel(outline, label):
    volume, truth, spacing = first_frame()
    reports = []

    def stop_at_three(report):
        reports.append(report[:2])
        if report.done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        outline(volume, middle_of(truth, label, 2), spacing, progress=stop_at_three)
    assert sorted(set(reports)) == [(0, 6), (1, 6), (2, 6), (3, 6)]
