import nibabel
import numpy as np
import pytest

import cinetrack
from cinetrack.plugin.widgets.motion import MotionWidget


@pytest.fixture
def widget(model, add_heart):
    return MotionWidget(add_heart(model))


def test_arrows_and_stilled_images_need_no_outline(widget, model, heart, tmp_path):
    motion = widget.run(reference=2).wait()
    expected = cinetrack.register(heart.cine, reference=2)
    assert np.array_equal(model.layers["stilled"].data, expected.stilled().data)
    starts, moves = model.layers["motion"].data.swapaxes(0, 1)
    own = (starts[:, :2] == (4, 1)).all(axis=1)
    y, x = starts[own, 2:].astype(int).T
    assert np.array_equal(moves[own, 2:], motion.displacement(4, 1)[:, y, x].T)
    widget.set(view="stilled")
    assert [layer.name for layer in model.layers if layer.visible] == ["heart", "stilled"]
    widget.save(tmp_path / "d.nii").wait()
    widget.save_stilled(tmp_path / "s.tif").wait()
    assert nibabel.load(tmp_path / "d.nii").shape == (64, 64, 2, 8, 3)
    assert np.array_equal(cinetrack.read(tmp_path / "s.tif").data, expected.stilled().data)
    with pytest.raises(cinetrack.CinetrackError, match="exists"):
        widget.save(tmp_path / "d.nii").wait()


def test_it_agrees_with_tracked_outlines(tracker, scene, heart):
    motion = MotionWidget(scene).run().wait()
    expected = cinetrack.register(heart.cine, tracker.case())
    assert np.array_equal(motion.displacement(3, 1), expected.displacement(3, 1))


def test_points_on_any_frame_and_scale_become_tracks(widget, model):
    motion = widget.run().wait()
    with pytest.raises(cinetrack.CinetrackError, match="no points"):
        widget.track_points()
    pixels = np.array([[0, 1, 24, 30.5], [3, 0, 38, 36]])
    model.add_points(pixels * model.layers["heart"].scale, units=model.layers["heart"].units)
    widget.track_points()
    first, second = widget.track_points().data.reshape(2, 8, 5)
    assert np.allclose(first[:, 2:], motion.carry(pixels[:1, 1:])[:, 0])
    assert np.allclose(second[3, 1:], pixels[1], atol=1e-3)
    assert [layer.name for layer in model.layers[3:]] == ["Points", "Points tracks"]
    widget.set(view="stilled")
    assert not model.layers["Points tracks"].visible


def test_a_colour_video_with_flat_points(model, heart):
    grey = heart.cine.data[:, 0] / heart.cine.data.max()
    model.add_image((np.stack([grey, grey / 2, 1 - grey], -1) * 255).astype(np.uint8), rgb=True)
    model.add_points([[24, 30]])
    motion = MotionWidget(model).run(reference=1).wait()
    assert np.array_equal(model.layers["stilled"].data, motion.stilled().data[:, 0])
    assert np.allclose(model.layers[-1].data[:, 2:], motion.carry([[0, 24, 30]])[:, 0, 1:])


def test_what_it_shows_goes_with_its_image(widget, model, heart, qtbot):
    widget.run(view="stilled", reference=3).wait()
    widget.covered()
    assert not model.layers["stilled"].visible
    widget.raised()
    assert model.layers["stilled"].visible
    model.add_image(heart.cine.data[::-1], name="other")
    qtbot.waitUntil(lambda: [layer.name for layer in model.layers] == ["heart", "other"])
    assert widget.settings()["reference"] is None
    with pytest.raises(cinetrack.CinetrackError, match="first"):
        widget.save("never.nii").wait()


def test_a_run_leaves_the_reference_frame_where_no_arrow_shows(scene, heart):
    widget = MotionWidget(scene)
    widget.workspace.go_to(0, 0)
    widget.run(reference=0).wait()
    assert abs(widget.workspace.in_view()[0] - heart.end_systole) <= 1
