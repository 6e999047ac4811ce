import dask.array
import numpy as np
import pytest

import cinetrack
from cinetrack.errors import CinetrackError
from cinetrack.plugin.widgets.compare import CompareWidget
from cinetrack.plugin.widgets.measure import MeasureWidget
from cinetrack.plugin.widgets.outline import OutlineWidget
from cinetrack.plugin.widgets.track import TrackWidget


@pytest.fixture(scope="module")
def movie(heart):
    """One slice as a plain (t, y, x) series, its seed, and what Python makes of them."""
    pixels, seed = heart.cine.data[:, 0], heart.seed[:, 0]
    return pixels, seed, cinetrack.track(cinetrack.Cine(pixels), seed).labels[:, 0]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "dress",
    [
        lambda array: array,
        read_only,
        lambda array: dask.array.from_array(array, chunks=(1, 32, 32)),
        lambda array: [array, array[:, ::2, ::2]],
    ],
    ids=["plain", "read-only", "dask", "multiscale"],
)
def test_any_kind_of_array_is_tracked_and_measured(model, movie, dress):
    pixels, seed, expected = movie
    model.add_image(dress(pixels))
    model.add_labels(dress(seed))
    TrackWidget(model).run().wait()
    assert np.array_equal(model.layers[-1].data, expected)
    measured = MeasureWidget(model).run().wait()
    assert measured.curve_unit == "px"
    assert measured.curves[3].tolist() == (expected == 3).sum(axis=(1, 2)).tolist()


@pytest.mark.parametrize(("order", "axis"), [("TCYX", 1), ("CTYX", 0), ("TYXC", 3)])
def test_the_chosen_channel_is_tracked_and_can_be_corrected(model, movie, settle, order, axis):
    pixels, seed, expected = movie
    model.add_image(np.stack([pixels * 0, pixels], axis), name="two channels")
    model.add_labels(np.stack([seed, seed * 0], axis))
    widget = TrackWidget(model)
    widget.run(axes=order, channel=1).wait()
    layer = model.layers[-1]
    assert np.array_equal(layer.data.squeeze(axis), expected)
    assert "time (8)" in widget.source.order.current_choice
    assert round(layer.world_to_data(model.dims.point)[axis]) == 0
    layer.data_setitem(tuple(np.array([at]) for at in np.insert([4, 5, 5], axis, 0)), 3)
    settle(widget)
    assert widget.case().anchors.frames == [0, 4]
    assert MeasureWidget(model).source.chosen()[1] == widget.source.chosen()[1]


def test_slices_before_time(model, heart):
    model.add_image(heart.cine.data.swapaxes(0, 1))
    model.add_labels(heart.seed.swapaxes(0, 1))
    TrackWidget(model).run(axes="ZTYX").wait()
    expected = cinetrack.track(cinetrack.Cine(heart.cine.data), heart.seed).labels
    assert np.array_equal(model.layers[-1].data, expected.swapaxes(0, 1))


def test_a_colour_video(model, movie, dice):
    pixels, seed, expected = movie
    grey = (pixels // 5).astype(np.uint8)
    model.add_image(np.stack([grey, grey, grey, np.full_like(grey, 255)], -1), rgb=True)
    model.add_labels(seed)
    TrackWidget(model).run().wait()
    assert dice(model.layers[-1].data == 3, expected == 3) > 0.95


def test_one_volume_lands_on_the_chosen_frame(model, heart):
    model.add_image(heart.cine.data)
    model.add_labels(heart.truth[3])
    result = TrackWidget(model).run(frame=3).wait()
    assert result.anchors.frames == [3]
    assert np.array_equal(result.labels[3], heart.truth[3])


def test_large_label_numbers_come_back(model, movie):
    pixels, seed, expected = movie
    model.add_image(pixels)
    model.add_labels(seed.astype(np.int64) * 70_000)
    TrackWidget(model).run().wait()
    assert np.array_equal(model.layers[-1].data // 70_000, expected)
    assert list(MeasureWidget(model).run().wait().curves) == [70_000, 140_000, 210_000]


def test_two_hundred_labels(model):
    pixels = np.random.default_rng(0).random((1, 60, 120)).repeat(3, axis=0)
    seed = np.zeros(pixels.shape, np.int32)
    seed[0] = np.arange(1, 201).reshape(10, 20).repeat(6, axis=0).repeat(6, axis=1)
    model.add_image(pixels)
    model.add_labels(seed)
    TrackWidget(model).run().wait()
    widget = MeasureWidget(model)
    assert len(widget.run().wait().curves) == 200
    assert "188&nbsp;more" in widget.legend.value


@pytest.mark.parametrize("widget", [OutlineWidget, TrackWidget, CompareWidget, MeasureWidget])
def test_an_empty_viewer_says_where_to_begin(model, widget):
    with pytest.raises(CinetrackError, match="Open Sample"):
        widget(model).run().wait()


@pytest.mark.parametrize(
    ("seed", "message"),
    [
        (np.zeros((8, 64, 64), int), "'seed' has no outline"),
        (np.ones((8, 64, 60), int), "'seed' is on another grid"),
        (np.full((8, 64, 64), -1), "0 or more"),
    ],
    ids=["empty", "another grid", "negative"],
)
def test_a_bad_seed_is_refused_in_the_widget(model, movie, seed, message):
    model.add_image(movie[0])
    model.add_labels(seed, name="seed")
    widget = TrackWidget(model)
    with pytest.raises(CinetrackError, match=message):
        widget.run(labels="seed").wait()
    assert message in widget.runner.message.value
    assert len(model.layers) == 2


def test_six_axes_are_refused(model):
    model.add_image(np.zeros((2, 2, 2, 2, 8, 8)))
    with pytest.raises(CinetrackError, match="6 axes"):
        TrackWidget(model).run().wait()


def test_a_layer_whose_pixels_are_replaced(tracker, heart):
    tracker.outlines.value.data = heart.seed[:, :, :32]
    with pytest.raises(CinetrackError, match="another grid"):
        tracker.run().wait()


def one_pixel(seed):
    dot = np.zeros_like(seed)
    dot[0, 0, 0] = 1
    return dot


HARD = {
    "NaN and infinity": lambda p, s: (np.where(p > 950, np.nan, np.where(p < 30, np.inf, p)), s),
    "constant": lambda p, s: (p * 0, s),
    "one frame": lambda p, s: (p[:1], s[:1]),
    "two frames": lambda p, s: (p[:2], s[:2]),
    "a lone picture": lambda p, s: (p[0], s[0]),
    "one pixel in the corner": lambda p, s: (p, one_pixel(s)),
    "filling the image": lambda p, s: (p, np.maximum(s, s.any(axis=(1, 2), keepdims=True))),
    "big-endian": lambda p, s: (p.astype(">f8"), s),
    "boolean": lambda p, s: (p > 500, s > 0),
}


@pytest.mark.parametrize("case", HARD)
def test_hard_inputs_go_through_every_widget_as_through_python(model, movie, case):
    pixels, seed = HARD[case](*movie[:2])
    model.add_image(pixels, contrast_limits=(0, 1000))
    model.add_labels(seed)
    series = (array.reshape(-1, 64, 64) for array in (pixels, seed))
    expected = cinetrack.track(cinetrack.Cine(next(series)), next(series)).labels
    TrackWidget(model).run().wait()
    assert np.array_equal(model.layers[-1].data, expected.reshape(seed.shape))
    assert list(MeasureWidget(model).run().wait().curves) == np.unique(seed[seed > 0]).tolist()
    compare = CompareWidget(model)
    compare.run(view="side by side", truth=model.layers[1]).wait()
    compare.explain().wait()
    assert np.array_equal(model.layers["SRS+DP"].data, expected.reshape(seed.shape))


def test_a_click_on_a_blank_image_says_so_and_adds_nothing(model):
    model.add_image(np.zeros((4, 64, 64)))
    with pytest.raises(CinetrackError):
        OutlineWidget(model).run(point=(0, 0, 32, 32)).wait()
    assert len(model.layers) == 1


def test_saving_where_nothing_can_be_written(tracker, tmp_path):
    (tmp_path / "a file").touch()
    with pytest.raises(CinetrackError, match="a file"):
        tracker.save(tmp_path / "a file" / "labels.nii.gz").wait()
    assert "a file" in tracker.saver.message.value
