import numpy as np
import pytest
from scipy import ndimage

import cinetrack
from benchmarks import cases
from cinetrack import Cine, CinetrackError, outline_heart
from cinetrack.phantoms.heart import beating_heart
from cinetrack.tracking.click import network, outline_clicked
from cinetrack.tracking.click.sections import left_section, right_section


@pytest.fixture(scope="module")
def whole():
    return cinetrack.whole_heart(frames=6, random_seed=7)


def assert_close(labels, truth, least=(0.88, 0.8, 0.93)):
    for label, bound in enumerate(least, start=1):
        ours, theirs = labels == label, truth == label
        assert 2 * (ours & theirs).sum() / (ours.sum() + theirs.sum()) > bound


def slices_of(volume, label):
    return np.flatnonzero((volume == label).any(axis=(1, 2))).tolist()


def test_both_ventricles_are_outlined_from_their_valves_down(whole):
    labels = outline_heart(whole.cine)
    assert not labels[1:].any()
    assert_close(labels, whole.seed)
    for label in 1, 3:
        assert slices_of(labels[0], label)[0] == slices_of(whole.seed[0], label)[0] == 1


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(lambda array: np.roll(array, 2, axis=0), id="starts in mid-beat"),
        pytest.param(lambda array: array[[2, 0]], id="two frames, systole first"),
        pytest.param(lambda array: array[:1], id="one frame"),
        pytest.param(lambda array: array[:, 5:6], id="one slice"),
        pytest.param(lambda array: np.rot90(array[:, ::-1], axes=(2, 3)), id="reversed and turned"),
        pytest.param(lambda array: array[..., ::-1], id="mirrored"),
    ],
)
def test_the_layout_of_the_array_does_not_matter(whole, change):
    cine = Cine(change(whole.cine.data), whole.cine.spacing_mm)
    assert_close(outline_heart(cine), change(whole.seed))


@pytest.mark.parametrize("scale", [None, 0.5, 0.08], ids=["no spacing", "infant", "mouse"])
def test_the_size_of_the_heart_does_not_matter(whole, scale):
    spacing = scale and np.multiply(whole.cine.spacing_mm, scale)
    assert_close(outline_heart(Cine(whole.cine.data, spacing)), whole.seed)


def test_a_named_frame_is_the_one_outlined(whole):
    labels = outline_heart(whole.cine, whole.end_systole)
    assert np.flatnonzero(labels.any(axis=(1, 2, 3))).tolist() == [whole.end_systole]
    assert_close(labels[whole.end_systole], whole.truth[whole.end_systole], (0.8, 0.8, 0.85))
    for frame in -1, 6, 1.5:
        with pytest.raises(CinetrackError, match="There is no frame"):
            outline_heart(whole.cine, frame)


@pytest.mark.parametrize("noise", [0, 20])
def test_a_named_frame_that_shows_nothing_is_refused(whole, noise):
    data = whole.cine.data.copy()
    data[3] = noise * np.random.default_rng(0).random(data[3].shape)
    with pytest.raises(CinetrackError, match="cannot be made out on frame 3"):
        outline_heart(Cine(data, whole.cine.spacing_mm), 3)


def test_a_blank_frame_and_a_blank_slice_are_passed_over(whole):
    data = np.roll(whole.cine.data, 1, axis=0)
    data[0] = data[:, -1] = 0
    assert_close(outline_heart(Cine(data, whole.cine.spacing_mm)), np.roll(whole.seed, 1, axis=0))


def test_where_there_is_no_short_axis_it_says_so(whole, scalp):
    noise = np.random.default_rng(1).random((4, 3, 96, 96))
    blobs = ndimage.gaussian_filter(noise, (0, 0, 4, 4))
    others = [noise, blobs, noise * 0, noise * np.nan, noise[:1, :1, :1, :1]]
    for cine in (
        *map(Cine, others),
        Cine(scalp.stack[None]),
        *(view.cine for view in whole.long_axes.values()),
    ):
        with pytest.raises(CinetrackError, match="No heart was found"):
            outline_heart(cine)


@pytest.mark.parametrize("name", ["speech/F5_391", "cells/ptk1", "echo/4CH"])
def test_other_real_sequences_are_refused(data_dir, name):
    with pytest.raises(CinetrackError, match="No heart was found"):
        outline_heart(Cine(np.load(data_dir / "sequences" / f"{name}.npz")["frames"]))


@pytest.mark.parametrize("series", ["Se6", "Se9"])
def test_a_real_long_axis_is_refused_with_or_without_a_click(real, series):
    cine = cinetrack.read(real("siemens_xa50_study.tar.xz") / series)
    with pytest.raises(CinetrackError, match="No heart was found"):
        outline_heart(cine)
    with pytest.raises(CinetrackError, match="No left ventricle"):
        outline_clicked(cine, 0, (0, 112, 135) if series == "Se6" else (0, 120, 110), "left")


def test_another_hospitals_stack_ends_at_its_base_and_keeps_out_of_the_chest_wall(data_dir):
    case = cases.whole_stacks(data_dir)[1][1]
    volume, truth = outline_heart(case.cine).max(axis=0), case.truth[case.start]
    assert (volume == 3).sum() == pytest.approx((truth == 3).sum(), rel=0.1)
    assert not volume[0].any()
    from_wall_mm = ndimage.distance_transform_edt(truth[6] == 0, case.cine.spacing_mm[1:])
    assert 10 < from_wall_mm[volume[6] == 1].max() < 40


def test_atrium_and_aortic_root_are_no_right_ventricle(real):
    cine = cinetrack.read(real("ge_sax.tar.xz"))
    assert 1 not in outline_heart(cine, 7)[7, 9]
    assert 1 not in cinetrack.track(cine, outline_heart(cine)).labels[7, 9]


def test_an_unsure_section_is_whole_or_absent():
    y, x = np.ogrid[-20:21, -20:21]
    disc = np.clip(12.5 - np.hypot(y, x), 0, 1)
    for chance in 0.3, 0.55, 1:
        section = right_section(np.array([0 * disc, chance * disc]), disc > 0)
        assert section.is_present == (chance > 0.5)
        assert section.area == (disc > 0.5).sum()


def test_a_larger_ring_that_touches_the_ventricles_is_left_out():
    y, x = np.ogrid[:40, :70]
    own, other = np.hypot(y - 20, x - 20), np.hypot(y - 20, x - 44)
    cavities = (own < 6) | (other < 9)
    walls = ((own < 13) | (other < 13)) & ~cavities
    section = left_section(np.array([0 * own, 0 * own, walls, cavities]), np.array([20, 20]))
    np.testing.assert_array_equal(section.cavity > 0.5, own < 6)
    assert section.centre == pytest.approx([20, 20], abs=1)


def test_the_first_frame_is_end_diastole_though_the_beat_ends_fuller():
    heart = beating_heart(frames=10, slices=3)
    data = heart.cine.data.copy()
    data[-1] = ndimage.affine_transform(data[0], [1, 0.93, 0.93], [0, 4.5, 5], order=1)
    assert outline_heart(Cine(data, heart.cine.spacing_mm))[0].any()


@pytest.mark.parametrize("z", [1, 3])
def test_a_slice_that_shows_nothing_is_in_doubt(z):
    phantom = beating_heart(frames=4)
    data = phantom.cine.data.copy()
    data[:, z] = np.random.default_rng(0).normal(400, 100, data[:, z].shape)
    clear, spoilt = (
        cinetrack.Anchors.from_labels(outline_heart(Cine(each, phantom.cine.spacing_mm)))
        for each in (phantom.cine.data, data)
    )
    assert max(clear.automatic_doubt(0, k)[3] for k in range(6)) < 0.5
    assert max(spoilt.automatic_doubt(0, k).get(3, 0) for k in (z - 1, z, z + 1)) > 0.5


def test_a_convolution_is_scipys():
    features = np.random.default_rng(0).standard_normal((8, 10, 4)).astype(np.float32)
    weights, bias = (each[5] for each in network._weights()["first"])
    expected = ndimage.correlate(features, weights.reshape(3, 3, 4), mode="constant")[..., 2]
    ours = network._convolved(features.swapaxes(1, 2), "first", stride=2)[:, 5]
    np.testing.assert_allclose(ours, np.maximum(expected + bias, 0)[::2, ::2], atol=1e-4)
