from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import Voronoi

from benchmarks import ridge_cases as cases
from benchmarks.ridge_scenes import SCENES, arc, render, ridge_scene, ring, segment
from benchmarks.ridge_scores import score_ridges
from cinetrack import Cine, track_ridges


@pytest.mark.parametrize("name", SCENES)
def test_scene_at_three_times_the_noise(name, f_of):
    phantom = ridge_scene(name)
    result = track_ridges(phantom.stack, phantom.seed, params={"follow": "network"})
    assert f_of(result.labels, phantom.truth) >= 0.98


@pytest.mark.parametrize(
    ("level", "seeded", "least"), [(0, True, 0.998), (1, True, 0.99), (1, False, 0.95)]
)
def test_the_held_out_head(data_dir, level, seeded, least):
    head = replace(cases.noisy_head(data_dir, cases.HELD_OUT_HEAD, level), seeded=seeded)
    score = head.score(head.track().labels)
    assert score.f >= least
    assert score.pieces <= (1.1 if seeded else 2)


def test_the_held_out_membranes_gain_by_the_frame_before_and_are_calibrated(data_dir):
    scores = []
    for case in cases.membranes(data_dir, cases.HELD_OUT_ROWS):
        result, alone = case.track(), replace(case, method="single-frame").track()
        scores.append(score := case.score(result.labels))
        assert score.f > case.score(alone.labels).f + 0.03
        chance = result.probability[1:][result.labels[1:] > 0]
        assert chance.mean() == pytest.approx(score.precision, abs=0.1)
    assert np.mean(scores, axis=0)[0] > 0.74


def test_the_relaxation_decides(f_of):
    """With it bypassed, no threshold finds a faint ring as well."""
    phantom = render([ring(frame) for frame in range(8)], contrast=1.0)

    def best_f(iterations):
        scores = []
        for threshold in 2, 2.2, 2.5, 3:
            params = {"threshold": threshold, "max_iterations": iterations}
            result = track_ridges(phantom.stack, method="single-frame", params=params)
            scores.append(f_of(result.labels, phantom.truth))
        return max(scores)

    assert best_f(30) > best_f(0) + 0.03


def test_thin_and_thick_lines_in_one_image(f_of):
    pair = [np.concatenate([segment((6, x + t), (122, x + t)) for x in (15, 23)]) for t in range(4)]
    thin = render(pair, width_px=2, contrast=8)
    thick = render([arc(64, 80 + t, 30) for t in range(4)], width_px=14, contrast=4, noise=0)
    for seed in thin.seed | thick.seed, None:
        result = track_ridges(thin.stack + thick.stack, seed)
        assert f_of(result.labels, thin.truth | thick.truth) > 0.95
        assert result.widths_px[0] < 4 < 11 < result.widths_px[1]


def test_a_mesh_of_small_loops_is_carried_by_the_flow(f_of):
    """It moves by half a loop a frame, so that each line lies as near to its neighbour's place."""
    rng = np.random.default_rng(0)
    cells = Voronoi(np.argwhere(np.ones((11, 11))) * 16 - 24 + rng.uniform(-5, 5, (121, 2)))
    walls = [
        segment(*cells.vertices[ends])[::10] for ends in cells.ridge_vertices if min(ends) >= 0
    ]
    phantom = render([np.concatenate(walls) + 4 * t for t in range(4)], contrast=6, width_px=3)
    result = track_ridges(phantom.stack, phantom.seed)
    assert f_of(result.labels[1:], phantom.truth[1:]) > 0.9
    inner = np.s_[-1, 8:-8, 8:-8]
    loops = [ndimage.label(lines[inner] == 0)[1] for lines in (result.labels, phantom.truth)]
    assert loops[0] > 0.75 * loops[1]


def test_a_black_margin_does_not_hide_how_much_sections_differ(data_dir):
    plain = cases.membranes(data_dir)[0].part(slice(5), slice(256))
    margin = (0, 0), (40, 40), (40, 40)
    framed = replace(plain, stack=np.pad(plain.stack, margin), truth=np.pad(plain.truth, margin))
    inner = framed.track().labels[:, 40:-40, 40:-40]
    assert plain.score(inner).f > plain.score(plain.track().labels).f - 0.05


def test_the_edge_of_a_black_margin_is_no_ridge(data_dir):
    head = replace(cases.noisy_head(data_dir, cases.HELD_OUT_HEAD, 1), seeded=False)
    result = replace(head, stack=np.pad(head.stack, [(0, 0), (40, 40), (40, 40)])).track()
    assert len(result.widths_px) == 1
    assert head.score(result.labels[:, 40:-40, 40:-40]).f > 0.9


def test_a_lost_section_does_not_spoil_the_next(data_dir):
    whole = cases.membranes(data_dir)[1].part(slice(5), slice(256))
    stack, after = whole.stack.copy(), whole.part(slice(3, 5))
    stack[3] = 0
    found, best = (it.track().labels[3:] for it in (replace(whole, stack=stack), whole))
    assert after.score(found).f > after.score(best).f - 0.03


@pytest.mark.parametrize("follow", ["curve", "network"])
def test_a_loop_that_jumps_past_the_search_is_carried_by_the_flow(follow, f_of):
    phantom = render([arc(64, 30 + 22 * t, 25) for t in range(4)], contrast=6)
    result = track_ridges(phantom.stack, phantom.seed, params={"follow": follow})
    assert f_of(result.labels, phantom.truth) > 0.98


def test_a_new_branch_is_shown_from_its_first_frame_if_it_lasts():
    trunk, branch = segment((30, 10), (30, 118)), segment((30, 60), (110, 60))
    frames = [np.concatenate([trunk, branch]) if t in (2, 5, 6, 7) else trunk for t in range(8)]
    phantom = render(frames, contrast=6)
    labels = track_ridges(phantom.stack, phantom.seed, params={"follow": "network"}).labels
    assert np.flatnonzero(labels[:, 50:100].any(axis=(1, 2))).tolist() == [5, 6, 7]


def test_multiframe_beats_single_frame_under_noise(f_of):
    phantom = render([ring(frame) for frame in range(20)], contrast=1.0)
    single, unseeded, seeded = (
        f_of(track_ridges(phantom.stack, seed, method=method).labels, phantom.truth)
        for seed, method in [
            (None, "single-frame"),
            (None, "multiframe"),
            (phantom.seed, "multiframe"),
        ]
    )
    assert 0.3 < single < unseeded - 0.05
    assert seeded > 0.99


def test_neither_floods_nor_fades_over_200_frames(f_of):
    clean = render([ring(frame) for frame in range(26)], noise=0)
    there_and_back = np.abs(np.arange(200) % 50 - 25)
    truth = clean.truth[there_and_back]
    stack = clean.stack[there_and_back] + np.random.default_rng(0).normal(size=truth.shape)
    seed = truth * (np.arange(200) == 0)[:, None, None]
    for start, method in (seed, "multiframe"), (None, "multiframe"), (None, "single-frame"):
        result = track_ridges(stack, start, method=method)
        assert f_of(result.labels[-50:], truth[-50:]) > 0.99
        assert method == "single-frame" or {curve.identity for curve in result.curves} == {1}


@pytest.mark.parametrize("kind", ["white", "Rician", "smooth", "edge"])
def test_noise_and_edges_give_nothing(kind, rings):
    white = np.random.default_rng(2).normal(size=(40, 128, 128))
    stack = {
        "white": white,
        "Rician": np.hypot(white, white[::-1]),
        "smooth": ndimage.gaussian_filter(white, (0, 1.5, 1.5)),
        "edge": white + 10 * (np.hypot(*np.indices((128, 128))) > 90),
    }[kind]
    assert not track_ridges(stack).labels.any()
    assert not track_ridges(stack, method="single-frame").labels.any()
    seeded = track_ridges(stack[:8], rings.seed)
    assert not seeded.labels.any()
    assert seeded.summary().startswith("No ridge")


@pytest.mark.parametrize("frame", [0, 17, 35])
@pytest.mark.parametrize("drawing", ["thin", "rough", "filled", "filled with pinholes"])
def test_any_drawing_on_any_frame_is_followed_both_ways(scalp, frame, drawing, f_of):
    line = scalp.truth[frame]
    region = ndimage.binary_dilation(ndimage.binary_fill_holes(line), iterations=3)
    seed = np.zeros(scalp.truth.shape, np.uint8)
    seed[frame] = {
        "thin": line,
        "rough": np.roll(ndimage.binary_dilation(line, iterations=4), (2, -2), (0, 1)),
        "filled": region,
        "filled with pinholes": region & (np.random.default_rng(0).random(line.shape) > 0.005),
    }[drawing]
    assert f_of(track_ridges(scalp.stack, seed, scalp.spacing_mm).labels, scalp.truth) > 0.99


def test_a_stroke_on_part_of_a_ridge_finds_the_rest(rings, f_of):
    seed = rings.seed
    seed[:, :, 50:] = 0
    assert f_of(track_ridges(rings.stack, seed).labels[1:], rings.truth[1:]) > 0.98


def test_contours_on_different_frames_are_each_followed_throughout(f_of):
    phantom = render(
        [np.concatenate([arc(35, 30 + t, 18), arc(90, 95 - t, 20)]) for t in range(12)]
    )
    seed = np.zeros(phantom.truth.shape, bool)
    seed[2, :64], seed[9, 64:] = phantom.truth[2, :64], phantom.truth[9, 64:]
    result = track_ridges(phantom.stack, seed)
    assert f_of(result.labels, phantom.truth) > 0.99
    assert set(result.identities[:, :64].flat) == {0, 2}
    assert set(result.identities[:, 64:].flat) == {0, 1}


def test_a_brighter_neighbour_is_left_alone(f_of):
    wanted = render([arc(64, 60 + t / 2, 28) for t in range(10)])
    neighbour = render([arc(64, 60 + t / 2, 36) for t in range(10)], contrast=7, noise=0)
    result = track_ridges(wanted.stack + neighbour.stack, wanted.seed)
    assert f_of(result.labels, wanted.truth) > 0.99


def test_a_ridge_is_found_again_after_blank_frames(rings, f_of):
    stack = rings.stack.copy()
    stack[3:5] = 0
    result = track_ridges(stack, rings.seed)
    assert [(curve.frame, curve.identity) for curve in result.curves] == [
        (t, 1) for t in (0, 1, 2, 5, 6, 7)
    ]
    assert f_of(result.labels[5:], rings.truth[5:]) > 0.99


def test_a_tee_is_one_piece_one_pixel_wide_with_its_directions():
    lines = [segment((30, 10), (30, 118)), segment((30, 60), (110, 60))]
    phantom = render([np.concatenate(lines)] * 6, contrast=6)
    labels = track_ridges(phantom.stack, phantom.seed).labels
    assert score_ridges(labels, phantom.truth).pieces == 1
    assert (labels[:, 25:35, 15:50].sum(axis=1) == 1).all()
    assert (labels[:, 40:105].sum(axis=2) == 2).all()


def test_curves_are_ordered_and_sub_pixel_with_true_lengths():
    phantom = render([arc(64.3, 60.6, 40 - t) for t in range(5)], contrast=10)
    result = track_ridges(phantom.stack, phantom.seed, (None, 0.5, 0.5))
    assert len(result.curves) == 5
    for curve in result.curves:
        radius = 40 - curve.frame
        assert curve.closed
        assert np.abs(np.hypot(*(curve.points - (64.3, 60.6)).T) - radius).mean() < 0.2
        assert curve.length_mm == pytest.approx(np.pi * radius, rel=0.01)
    assert track_ridges(phantom.stack, phantom.seed).curves[0].length_mm is None


def test_the_probability_is_no_copy_of_the_labels():
    def chances(contrast):
        result = track_ridges(render([ring(0)] * 3, contrast=contrast).stack, method="single-frame")
        return result.probability[result.labels > 0], result.probability[result.labels == 0]

    (clear, _), (faint, rejected) = chances(10), chances(1.2)
    assert faint.mean() < clear.mean() - 0.03
    assert np.count_nonzero(rejected > 0.05) > 20


def test_a_split_gives_one_new_identity():
    phantom = ridge_scene("split and merge")
    curves = track_ridges(phantom.stack, phantom.seed).curves
    identities = [[curve.identity for curve in curves if curve.frame == t] for t in range(40)]
    assert identities[0] == [1]
    assert identities[17] == identities[20] == identities[25]
    assert len(identities[20]) == 2
    assert 1 in identities[20]
    assert len(identities[39]) == 1


def test_the_distance_between_slices_sets_the_search(f_of):
    phantom = render([arc(64, 64, 55 - 12 * t) for t in range(4)])
    # A still, bright surround keeps the frames alike, so that no flow helps.
    wider = (0, 0), (0, 0), (0, 90)
    phantom = replace(
        phantom, stack=np.pad(phantom.stack, wider), truth=np.pad(phantom.truth, wider)
    )
    stack = phantom.stack + 9 * (np.arange(218) > 170)
    thick = track_ridges(stack, phantom.seed, (6, 1, 1))
    thin = track_ridges(stack, phantom.seed, (1, 1, 1))
    assert f_of(thick.labels, phantom.truth) > 0.99
    assert not thin.labels[1:].any()
    assert thick.doubt.max() < 0.5 < thin.doubt[1:].min()


def test_ravines_other_axes_and_threads_give_the_same(rings):
    usual = track_ridges(rings.stack, rings.seed, (3, 1, 2), threads=1)
    dark = track_ridges(
        -rings.stack, rings.seed, (3, 1, 2), params={"polarity": "ravine"}, threads=3
    )
    assert np.array_equal(dark.labels, usual.labels)
    stack, seed = (np.moveaxis(array, 0, 2) for array in (rings.stack, rings.seed))
    last = track_ridges(stack, seed, (1, 2, 3), axis=2)
    assert np.array_equal(np.moveaxis(last.labels, 2, 0), usual.labels)
    assert last.curves[0].length_mm == usual.curves[0].length_mm


@pytest.mark.parametrize(
    ("along", "order", "spacing"),
    [
        (None, (1, 0, 2, 3), (None, 1, 2)),
        ("slices", (0, 1, 2, 3), (3, 1, 2)),
        ("columns", (0, 2, 3, 1), (2, 3, 1)),
    ],
)
def test_a_cine_gives_its_stacks_ridges_on_its_own_grid(rings, along, order, spacing):
    def in_cine(stack):
        """The stack as the second of three, with the axes in `order`."""
        return np.stack([0 * stack, stack, 0 * stack]).transpose(order)

    plain = track_ridges(rings.stack, rings.seed, spacing)
    cine = Cine(in_cine(rings.stack), (3, 1, 2))
    result = track_ridges(cine, in_cine(rings.seed), along=along)
    assert plain.labels.any()
    assert np.array_equal(result.labels, in_cine(plain.labels))
    assert result.curves[0].length_mm == plain.curves[0].length_mm
    unseeded = track_ridges(cine, along=along, at=1)
    assert np.array_equal(
        unseeded.identities, in_cine(track_ridges(rings.stack, None, spacing).identities)
    )


def test_a_cine_of_one_slice_takes_a_seed_without_that_axis_and_another_spacing(rings):
    result = track_ridges(Cine(rings.stack, (None, 1, 1)), rings.seed, (None, 2, 2))
    assert np.array_equal(result.labels[:, 0], track_ridges(rings.stack, rings.seed).labels)
    assert result.curves[0].length_mm == pytest.approx(2 * result.curves[0].length_px)
