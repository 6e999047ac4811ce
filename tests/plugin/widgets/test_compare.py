import numpy as np
import pytest

import cinetrack
from cinetrack.plugin.widgets.compare import CompareWidget


@pytest.fixture
def widget(scene):
    return CompareWidget(scene)


def panels_of(scene):
    boxes = scene.canvas.grid.iter_viewboxes(scene.layers)
    return [[scene.layers[at].name for at in indices] for _, indices in boxes if indices]


def test_both_methods_are_shown_and_scored(widget, scene, heart, tmp_path):
    comparison = widget.run().wait()
    for name, method in ("SRS", "srs"), ("SRS+DP", "srs-dp"):
        expected = cinetrack.track(heart.cine, heart.seed, method).labels
        assert np.array_equal(scene.layers[name].data, expected)
    differs = scene.layers["SRS"].data != scene.layers["SRS+DP"].data
    assert np.array_equal(scene.layers["disagreement"].data, differs)
    assert widget.table.item(2, 2).text() == f"{comparison.scores['srs-dp'].overall().f:.3f}"
    assert widget.verdict.value == comparison.verdict()
    assert widget.difference.value == comparison.difference
    assert widget.workspace.in_view() == comparison.largest_difference
    curve = widget.plots["hd"].listDataItems()[0].yData
    assert curve[4] == comparison.scores["srs"].per_frame()[4].hd
    widget.export(tmp_path / "scores.csv")
    assert "SRS+DP" in (tmp_path / "scores.csv").read_text(encoding="utf-8-sig")


def test_side_by_side_and_back(widget, scene):
    before = [(layer, layer.visible) for layer in scene.layers]
    widget.run(view="side by side").wait()
    panels = panels_of(scene)
    assert [names[-1] for names in panels] == ["SRS", "SRS+DP"]
    assert all(names[0].startswith("heart") for names in panels)
    widget.run().wait()
    widget.clear()
    assert [(layer, layer.visible) for layer in scene.layers] == before
    assert not scene.canvas.grid.enabled


def test_it_works_without_a_truth(widget, scene):
    assert widget.run(truth=None).wait().scores == {}
    assert "true outline" not in scene.layers


def test_the_flow_of_systole_points_inward(widget, scene, heart, dice):
    widget.run().wait()
    scene.dims.set_current_step(1, 0)
    widget.explain().wait()
    assert dice(scene.layers["observation"].data[:, 0] == 3, heart.truth[:, 0] == 3) > 0.85
    tops = [names[-1] for names in panels_of(scene)]
    assert tops == ["prediction", "observation", "SRS", "SRS+DP"]
    starts, moves = scene.layers["flow ×3"].data.swapaxes(0, 1)
    t, z, y, x = starts.astype(int).T
    in_wall = (t == 2) & (heart.truth[t, z, y, x] == 2)
    outward = starts[in_wall, 2:] - np.argwhere(heart.truth[2, 0] == 3).mean(axis=0)
    assert ((moves[in_wall, 2:] * outward).sum(axis=1) < 0).mean() > 0.8


def test_a_result_that_was_painted_on_is_not_cleared_away(widget, scene):
    widget.run().wait()
    scene.layers["SRS"].paint((3, 0, 5, 5), 3)
    widget.clear()
    assert [layer.name for layer in scene.layers] == ["heart", "truth", "seed", "SRS"]


def test_the_comparison_steps_aside_for_another_tab(widget, scene):
    widget.run(view="side by side").wait()
    widget.covered()
    assert [layer.name for layer in scene.layers if layer.visible] == ["heart", "truth", "seed"]
    assert not scene.canvas.grid.enabled
    widget.raised()
    assert scene.layers["SRS"].visible
    assert scene.canvas.grid.enabled


def test_through_slices_the_plots_and_the_explanation_run_over_slices(model, add_heart, heart):
    seed = heart.seed * (np.arange(2) == 0)[:, None, None].astype(np.uint8)
    widget = CompareWidget(add_heart(model, truth=heart.truth, seed=seed))
    assert widget.run(along="slices").wait().results["srs"].along == "slices"
    widget.workspace.go_to(0, 1)
    assert widget.plots["f"].frame == 1
    widget.explain().wait()
    assert model.layers["observation"].data.any(axis=(2, 3)).sum(axis=1).tolist() == [2] + [0] * 7


def test_the_comparison_goes_with_its_image(widget, scene, heart, qtbot):
    widget.run().wait()
    scene.add_image(heart.cine.data[::-1], name="other")
    qtbot.waitUntil(lambda: "SRS" not in scene.layers)
