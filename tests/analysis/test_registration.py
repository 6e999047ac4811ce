import pickle
import tracemalloc
from dataclasses import replace

import dask.array
import numpy as np
import pytest
from scipy import ndimage

import cinetrack
from cinetrack import CinetrackError, register

FRAMES, SHAPE = 9, (64, 72)
CENTRE, INNER = np.array([32, 36]), np.s_[..., 16:-16, 16:-16]
GRID = np.indices(SHAPE, float)


def moved(points, t):
    """(2, ...) points of frame 0, on frame `t`: they turn, shrink and drift."""
    y, x = (points.T - CENTRE).T
    z = (x + 1j * y) * (0.985 * np.exp(0.02j)) ** t + (0.7 - 0.4j) * t
    return (np.array([z.imag, z.real]).T + CENTRE).T


def origins(points, t):
    y, x = (points.T - CENTRE).T
    z = (x + 1j * y - (0.7 - 0.4j) * t) / (0.985 * np.exp(0.02j)) ** t
    return (np.array([z.imag, z.real]).T + CENTRE).T


def texture(seed=0, shape=SHAPE):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2, mode="wrap")
    return (noise - noise.min()) / np.ptp(noise)


@pytest.fixture(scope="module")
def frames():
    return np.array(
        [ndimage.map_coordinates(texture(), origins(GRID, t), mode="mirror") for t in range(FRAMES)]
    )


@pytest.fixture(scope="module")
def motion(frames):
    return register(cinetrack.Cine(frames))


def error_px(motion, t, reference=0):
    truth = moved(origins(GRID, reference), t) - GRID
    return np.hypot(*(motion.displacement(t, 0) - truth))[INNER].mean()


def least_jacobian(motion, t, z=0):
    (yy, yx), (xy, xx) = (np.gradient(axis) for axis in motion.displacement(t, z))
    return ((1 + yy) * (1 + xx) - yx * xy).min()


@pytest.mark.parametrize("reference", [0, 3, FRAMES - 1])
def test_known_motion_is_found_from_any_frame(frames, reference):
    motion = register(cinetrack.Cine(frames), reference=reference)
    assert not motion.displacement(reference, 0).any()
    # The largest displacements are 9 px.
    assert max(error_px(motion, t, reference) for t in range(FRAMES)) < 0.2


def with_holes(frames):
    frames = np.where(np.random.default_rng(0).random(frames.shape) < 0.02, np.nan, frames)
    frames[:, :6], frames[4], frames[2, 30, 30] = np.nan, np.nan, np.inf
    return frames


@pytest.mark.parametrize(
    "disguise",
    [
        with_holes,
        lambda frames: np.stack([frames, 1 - frames, 0 * frames], axis=-1)[:, None],
        lambda frames: (255 * frames).astype(np.uint8),
        lambda frames: 1e-9 * frames - 1,
        lambda frames: frames * np.linspace(1, 0.4, FRAMES)[:, None, None],
        lambda frames: dask.array.from_array(frames, (1, -1, -1)),
    ],
    ids=["NaN", "hue alone", "bytes", "faint", "fading", "lazy"],
)
def test_the_look_of_the_images_does_not_matter(frames, disguise):
    assert error_px(register(cinetrack.Cine(disguise(frames))), FRAMES - 1) < 0.25


def test_oblong_pixels(frames):
    motion = register(cinetrack.Cine(frames[:, ::2], (None, 2, 1)))
    truth = (moved(GRID, 8) - GRID)[:, ::2]
    error_mm = np.hypot(*(motion.displacement(8, 0) * [[[2]], [[1]]] - truth))
    assert error_mm[8:-8, 16:-16].mean() < 0.3


def test_a_quick_pan_is_followed_as_it_leaves_the_image():
    wide = texture(shape=(96, 200))
    motion = register(cinetrack.Cine(np.array([wide[:, 5 * t : 5 * t + 128] for t in range(10)])))
    assert np.abs(motion.displacement(9, 0)[:, :, 52:] - [[[0]], [[-45]]]).mean() < 0.3


@pytest.mark.parametrize(("down", "across"), [(0, 20), (-14, -17), (25, 0)])
@pytest.mark.parametrize("shading", [0, 3])
def test_fine_texture_that_jumps_is_followed(down, across, shading):
    wide = texture(shape=(280, 280)) + shading * np.linspace(0, 1, 280)
    images = [np.roll(wide, (t * down, t * across), (0, 1))[80:200, 80:200] for t in range(4)]
    end = register(cinetrack.Cine(np.array(images))).carry([[0, 60 - down, 60 - across]])[-1, 0]
    assert end == pytest.approx([0, 60 + 2 * down, 60 + 2 * across], abs=1)


def test_a_quarter_turn():
    turned = [ndimage.rotate(texture(shape=(96, 96)), 3 * t, reshape=False) for t in range(31)]
    end = register(cinetrack.Cine(np.array(turned))).carry([[0, 47.5, 47.5 + 30]])[-1, 0]
    assert end == pytest.approx([0, 47.5 - 30, 47.5], abs=0.3)


def test_a_blank_frame_keeps_the_last_motion(frames):
    motion = register(cinetrack.Cine(frames * (np.arange(FRAMES) != 5)[:, None, None]))
    assert np.array_equal(motion.displacement(5), motion.displacement(4))


def test_points_are_carried_from_any_frame(motion):
    points = np.array([[0, 25.3, 30.6], [0, 40, 44]])
    paths = motion.carry(points)
    truth = [np.c_[points[:, 0], moved(points[:, 1:].T, t).T] for t in range(FRAMES)]
    assert np.abs(paths - truth).max() < 0.4
    assert np.allclose(paths[5, 1, 1:], points[1, 1:] + motion.displacement(5, 0)[:, 40, 44])
    assert np.allclose(motion.carry(paths[7], frame=7), paths, atol=1e-3)
    assert motion.carry(np.empty((0, 3))).shape == (FRAMES, 0, 3)


def test_stilled_images_are_the_reference(motion, frames):
    assert np.abs(motion.stilled().data[:, 0] - frames[0])[INNER].mean() < 0.01
    holed = with_holes(frames)
    stilled = register(cinetrack.Cine(holed, (None, 2, 2), 40)).stilled()
    assert np.allclose(stilled.data[0, 0], holed[0], equal_nan=True)
    assert np.isnan(stilled.data[4]).all()
    assert (stilled.spacing_mm, stilled.frame_interval_ms) == ((None, 2, 2), 40)


def test_many_noisy_beats_do_not_drift(frames):
    beat = [*range(FRAMES), *range(FRAMES - 2, 0, -1)]
    noisy = frames[beat * 12 + [0]]
    noisy += np.random.default_rng(0).normal(0, 0.04, noisy.shape)
    assert (
        np.hypot(*register(cinetrack.Cine(noisy)).displacement(len(noisy) - 1))[INNER].mean() < 0.3
    )


def test_unrelated_frames_do_not_fold_it():
    motion = register(cinetrack.Cine(np.array([texture(seed) > 0.5 for seed in range(12)])))
    assert min(least_jacobian(motion, t) for t in range(12)) > 0


@pytest.mark.parametrize("shape", [(3, 1, 1), (2, 2, 9), (3, 5, 3), (2, 30, 30)])
def test_still_images_of_any_size_do_not_move(shape):
    data = np.broadcast_to(np.random.default_rng(0).random(shape[1:]), shape)
    motion = register(cinetrack.Cine(data))
    assert motion.displacement(1, 0).shape == (2, *shape[1:])
    assert np.allclose(motion.stilled().data[:, 0], data, atol=1e-4)


def test_outlines_move_what_the_images_do_not_show():
    radii = np.linspace(12, 18, 7)[:, None, None, None]
    distance = np.hypot(*(GRID.T - CENTRE).T)
    labels = ((distance < radii) * 300 + (distance < radii - 5)).astype(np.uint16)
    cine = cinetrack.Cine(np.zeros(labels.shape))
    motion = register(cine, cinetrack.Case.drawn(labels, cine.geometry))
    ends = motion.carry([[0, 32, 36 + 12], [0, 32 - 7, 36]])[-1, :, 1:]
    assert np.hypot(*(ends - CENTRE).T) == pytest.approx([18, 13], abs=1.5)


def test_an_outlined_object_is_not_swept_away_by_its_background():
    wide, labels = texture(shape=(96, 200)), np.zeros((8, 1, 96, 128), np.uint8)
    images = np.array([wide[:, 4 * t : 4 * t + 128] for t in range(8)])
    for t in range(8):
        labels[t, 0, 40:56, 30 + 8 * t : 46 + 8 * t] = 1
    cine = cinetrack.Cine(images)
    end = register(cine, cinetrack.Case.drawn(labels, cine.geometry)).carry([[0, 48, 38]])[-1, 0]
    assert end == pytest.approx([0, 48, 38 + 56], abs=3)


def test_a_label_that_ends_leaves_the_motion_to_the_images(frames):
    cine, labels = cinetrack.Cine(frames), np.zeros((FRAMES, 1, *SHAPE), np.uint8)
    labels[0, 0, 20:44, 20:50] = 1
    assert error_px(register(cine, cinetrack.Case.drawn(labels, cine.geometry)), FRAMES - 1) < 0.2


@pytest.mark.parametrize("level", [0, np.nan])
def test_a_reference_with_nothing_to_follow_is_noted(frames, motion, level):
    data = np.stack([frames, frames], axis=1)
    data[2, 1] = level
    cine, labels = cinetrack.Cine(data), np.zeros(data.shape, np.uint8)
    labels[0, :, 20:44, 20:50] = 1
    case = replace(cinetrack.Case.drawn(labels, cine.geometry), images_digest=cine.digest())
    blank, no_outline = register(cine, case, 2).notes
    assert (blank.kind, blank.slices, no_outline.kind) == ("blank-reference", (1,), "no-outline")
    assert not motion.notes


def test_a_motion_can_go_to_another_process(motion):
    assert np.array_equal(
        pickle.loads(pickle.dumps(motion)).displacement(5), motion.displacement(5)
    )


def test_a_motion_on_disk_is_the_same(motion, monkeypatch):
    expected = motion.stilled().data
    monkeypatch.setattr("cinetrack.motion.result.MOST_BYTES", 0)
    stilled = register(motion.cine).stilled().data
    assert isinstance(stilled, dask.array.Array)
    assert np.array_equal(stilled.compute(), expected)


def test_the_wall_is_carried_into_the_tracked_wall():
    heart = cinetrack.beating_heart(frames=10, slices=3)
    cine, seed = heart.cine, np.zeros_like(heart.truth)
    seed[1] = heart.truth[1]
    result = cinetrack.track(cine, seed)
    motion = register(cine, result, threads=3)
    assert motion.reference == 1
    for t, places in enumerate(np.rint(motion.carry(np.argwhere(seed[1] == 2))).astype(int)):
        assert (result.labels[t][*places.T] == 2).mean() > 0.95
        assert least_jacobian(motion, t, 1) > 0
    assert np.array_equal(
        register(cine, result, threads=1).displacement(4, 2), motion.displacement(4, 2)
    )
    with pytest.raises(CinetrackError, match="other images"):
        register(replace(cine, data=cine.data[::-1]), result)
    with pytest.raises(CinetrackError, match="another grid"):
        register(replace(cine, data=cine.data[1:]), result)


def test_progress_ends_full_and_can_cancel(frames):
    reports = []
    register(cinetrack.Cine(frames), reference=3, progress=reports.append)
    assert [report.done for report in reports] == list(range(FRAMES))
    with pytest.raises(ZeroDivisionError):
        register(cinetrack.Cine(frames), progress=lambda report: 1 / (report.done - 2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda motion: register(motion.cine.data), "must be a Cine"),
        (lambda motion: register(cinetrack.Cine(motion.cine.data[:1])), "two frames"),
        (lambda motion: register(cinetrack.Cine(np.ones((1, 3, 8, 8)))), "give them as frames"),
        (lambda motion: register(motion.cine, 3), "reference="),
        (lambda motion: register(motion.cine, reference=9), "no frame 9"),
        (lambda motion: motion.displacement(1.5, 0), "no frame 1.5"),
        (lambda motion: motion.displacement(1, 1), "no slice 1"),
        (lambda motion: motion.carry([[3, 4]]), r"shape \(1, 2\)"),
        (lambda motion: motion.carry([[2, 3, 4]]), "no slice 2"),
        (lambda motion: motion.carry([[0, np.nan, 4]]), "NaN"),
    ],
)
def test_bad_input_is_refused(motion, call, message):
    with pytest.raises(CinetrackError, match=message):
        call(motion)


def test_a_long_series_is_never_in_memory(frames, tmp_path, monkeypatch):
    monkeypatch.setattr("cinetrack.motion.result.MOST_BYTES", 2**16)
    monkeypatch.setattr("cinetrack.cine._STREAMED_VALUES", 2**17)
    data = np.broadcast_to(np.tile(frames[0], (2, 2)).astype(np.float32), (240, 1, 128, 144))

    def work(data):
        motion = register(cinetrack.Cine(data, (None, 1, 1)))
        cinetrack.write(tmp_path / "motion.nii", motion, overwrite=True)
        for name in ("stilled.nii", "stilled.tif", "stilled.nrrd"):
            cinetrack.write(tmp_path / name, motion.stilled(), overwrite=True)

    work(data[:2])
    tracemalloc.start()
    work(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < data.nbytes / 4
    assert np.allclose(cinetrack.read(tmp_path / "stilled.tif").data, data, atol=1e-4)
