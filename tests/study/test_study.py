from dataclasses import replace

import numpy as np
import pytest

import cinetrack
from cinetrack import CinetrackError, Study, measure_study
from cinetrack.cli import main
from cinetrack.study import planes


def kinds(study):
    return {note.kind for note in measure_study(study).warnings}


def shifted(case, by):
    affine = case.geometry.affine.copy()
    affine[:3, 3] += by
    return replace(case, geometry=replace(case.geometry, affine=affine))


def test_the_figures_are_the_phantoms(heart, study):
    left, right = heart.ejection_fractions_percent[3], heart.ejection_fractions_percent[1]
    atria = heart.volumes_ml[4], heart.volumes_ml[5]
    found = measure_study(study)
    for key, (truth, tolerance) in {
        "lv_ef_percent": (left, 2),
        "rv_ef_percent": (right, 2),
        "lv_biplane_ef_percent": (left, 2),
        "lv_biplane_edv_ml": (heart.volumes_ml[3].max(), 7),
        "lv_mapse_mm": (16, 1),
        "lv_mapse_two_chamber_mm": (16, 1),
        "rv_tapse_mm": (21, 1),
        "lv_gls_percent": (heart.long_axes["two-chamber"].strain_percent.min(), 1.5),
        "la_max_ml": (atria[0].max(), 7),
        "la_ef_percent": (100 * (1 - atria[0].min() / atria[0].max()), 3),
        "ra_max_ml": (atria[1].max(), 7),
    }.items():
        assert found.figures[key].value == pytest.approx(truth, abs=tolerance), key
    ours = {"long-against-short-axis", "not-cut", "base-not-outlined", "doubtful-long-axis"}
    assert not kinds(study) & ours


@pytest.mark.parametrize("chosen", [slice(2), slice(1), slice(1, 2)])
def test_one_view_or_two_give_the_true_shares_on_other_frames(heart, views, study, chosen):
    shares = Study.of(study.short_axis, *views[chosen]).shares()
    # A fifth of a slice is under a pixel.
    assert shares[3] == pytest.approx(heart.shares[3], abs=0.2)
    assert (1 in shares) == (chosen.start is None)


def test_the_plane_follows_a_tilted_valve(views):
    def tilted(view, by):
        marks = view.landmarks
        level = marks.hinges[0]
        ends = {"first_hinge": level[0] + (by, 0), "second_hinge": level[1] - (by, 0)}
        paths = marks.paths | {name: (tuple(at),) * 20 for name, at in ends.items()}
        return replace(view, landmarks=marks.model_copy(update={"paths": paths}))

    both = [tilted(views[0], 3), tilted(views[1], -2)]
    points, normals = planes.valve_planes(both, 3, 5)
    for view in both:
        off = (planes.in_patient(view, view.landmarks.hinges[0]) - points[0]) @ normals[0]
        assert abs(off).max() < 0.1
    _, [alone, *_] = planes.valve_planes(both[:1], 3, 5)
    assert alone @ views[0].geometry.affine[:3, 2] == pytest.approx(0, abs=1e-6)


def test_a_stack_that_lacks_its_top_slices_disagrees_with_the_long_axes(heart, views):
    seed = heart.seed.copy()
    seed[:, :5] = 0
    study = Study.of(cinetrack.Case.drawn(seed, heart.cine.geometry), *views).cut(heart.cine)
    assert kinds(study) >= {"long-against-short-axis", "base-not-outlined"}
    found = measure_study(study)
    assert found.cautions[0] == "These figures are at risk."
    assert ("at_risk", 1) in [row[:2] for row in found.figure_table().rows]


def test_a_share_too_small_to_be_drawn_counts_toward_the_volume(heart, study):
    stack, volumes = study.short_axis, []
    for share in 0, 0.4:
        given = stack.given_shares[3].copy()
        given[0, 0] = share
        found = cinetrack.measure(replace(stack, given_shares={3: given}), regional=False)
        volumes.append(found.curves[3][0])
    below = heart.slice_volumes_ml[3][0, 1]
    assert volumes[1] - volumes[0] == pytest.approx(0.4 * below, rel=0.1)


def test_measure_and_a_cohort_have_a_long_axis_figures(heart, views, tmp_path):
    own = measure_study(views[0]).figures
    found = cinetrack.measure(views[0], regional=False)
    assert {key: found.figures[key] for key in own} == own
    assert not found.withheld
    cinetrack.write(tmp_path / "cine.nii.gz", heart.long_axes["four-chamber"].cine)
    cinetrack.write(tmp_path / "seed.nii.gz", views[0])
    (tmp_path / "list.csv").write_text("id,cine,seed\na,cine.nii.gz,seed.nii.gz\n")
    assert main(["batch", str(tmp_path / "list.csv"), "-o", str(tmp_path / "out")]) == 0
    tables = [path.read_text(encoding="utf-8-sig") for path in (tmp_path / "out").glob("*.csv")]
    assert any("lv_mapse_mm" in table and "la_ef_percent" in table for table in tables)


def test_a_cut_is_stale_once_the_valve_has_moved(heart, views, study):
    down = heart.cine.affine[:3, 2]
    moved = Study.of(study.short_axis, *(shifted(view, down) for view in views))
    assert "not-cut" in kinds(moved)
    assert "outlined-past-valve" in kinds(moved.cut(heart.cine))


def test_a_cut_is_stale_without_the_hinge_that_cut_the_right_ventricle(views, study):
    four = views[0].landmarks
    kept = {
        field: {name: own for name, own in getattr(four, field).items() if name != "tricuspid"}
        for field in ("marks", "paths")
    }
    without = replace(views[0], landmarks=four.model_copy(update=kept))
    assert "not-cut" in kinds(Study.of(study.short_axis, without, views[1]))


def test_a_chamber_marked_absent_above_the_outlines_counts_for_nothing(study):
    stack = study.short_axis
    given = stack.given_shares[3].copy()
    given[:, 0] = 0
    without = cinetrack.measure(replace(stack, given_shares={3: given}), regional=False)
    given[:2, 0] = 0.4, 0.3
    absent = replace(stack, given_shares={3: given}, anchors=stack.anchors.with_absent(0, 0, 3))
    assert cinetrack.measure(absent, regional=False).curves[3] == pytest.approx(without.curves[3])


def test_the_stack_alone_tells_of_its_cut_and_of_a_drawing_that_it_overrules(heart, study):
    stack = study.short_axis
    frame = int(stack.given_shares[3][:, 1].argmin())
    anchors = stack.anchors.with_drawn(frame, 1, stack.labels[0, 1], [3])
    found = cinetrack.measure(replace(stack, anchors=anchors).track(heart.cine), regional=False)
    assert "left-at-base" not in {note.kind for note in stack.notes if note.label != 1}
    assert "cut" in {note.kind for note in found.conventions}
    (note,) = (note for note in found.warnings if note.kind == "outlined-past-valve")
    assert (note.label, list(note.frames), list(note.slices)) == (3, [frame], [1])


def test_the_stacks_warnings_name_their_view(study):
    stack = study.short_axis
    anchors = stack.anchors.with_drawn(3, 4, stack.labels[0, 4], [3])
    found = measure_study(Study.of(replace(stack, anchors=anchors), *study.long_axes))
    (note,) = (note for note in found.warnings if note.kind == "untracked")
    assert note.startswith("Short axis: The corrections on frame 3 of slice 4")
    assert (note.frames, note.slices) == ((3,), (4,))


def test_the_command_says_whose_frames_are_doubtful(study, tmp_path, capsys):
    doubt = np.zeros_like(study.short_axis.doubt)
    doubt[2, 4] = 0.9
    stack = replace(study.short_axis, doubt=doubt, label_doubt={3: doubt})
    cinetrack.write_study(tmp_path / "study", Study.of(stack, *study.long_axes))
    assert main(["study", str(tmp_path / "study")]) == 0
    assert "Doubtful: frame 2 of the short-axis view." in capsys.readouterr().out


def test_one_view_under_two_names_is_no_biplane_study(heart, views):
    view = heart.long_axes["two-chamber"]
    again = cinetrack.outline_long_axis(view.cine, views[1], view="four-chamber")
    with pytest.raises(CinetrackError, match="only 0 degrees apart"):
        Study.of(views[1], again)


def test_a_study_never_replaces_images_that_are_named_after_their_view(heart, study, tmp_path):
    images, path = heart.long_axes["four-chamber"].cine, tmp_path / "four-chamber.nii.gz"
    cinetrack.write(path, images)
    with pytest.raises(CinetrackError, match="not part of a saved study"):
        cinetrack.write_study(tmp_path, study, overwrite=True)
    assert np.array_equal(cinetrack.read(path).data, images.data)


@pytest.mark.parametrize("seed", [["volume.nii.gz"], []])
def test_the_command_takes_one_volume_as_the_stack_or_no_outlines(
    heart, views, tmp_path, monkeypatch, seed
):
    monkeypatch.chdir(tmp_path)
    cinetrack.write("4ch.nii.gz", views[0])
    cinetrack.write("stack.nii.gz", heart.cine)
    cinetrack.write("volume.nii.gz", replace(heart.cine, data=heart.seed[:1]))
    assert main(["study", "4ch.nii.gz", *seed, "--cine", "stack.nii.gz", "-o", "out"]) == 0
    study = cinetrack.read_study("out")
    assert bool(study.short_axis.anchors.automatic) == (not seed)
    ef = measure_study(study).figures["lv_ef_percent"].value
    assert ef == pytest.approx(heart.ejection_fractions_percent[3], abs=4)


def test_views_that_cannot_be_one_study_are_refused(heart, views, study):
    stack, far = study.short_axis, shifted(views[1], 40)
    with pytest.raises(CinetrackError, match="do not meet in one ventricle"):
        Study.of(views[0], far)
    with pytest.raises(CinetrackError, match="do not meet in one ventricle"):
        Study.of(stack, far).cut(heart.cine)
    with pytest.raises(CinetrackError, match="would have two"):
        Study.of(views[1], far)
    with pytest.raises(CinetrackError, match="needs a long axis"):
        Study.of(stack)
    with pytest.raises(CinetrackError, match="not one whole heartbeat"):
        Study.of(stack, replace(views[0], cyclic=False)).cut(heart.cine)
    nowhere = replace(views[0], geometry=replace(views[0].geometry, affine=None))
    with pytest.raises(CinetrackError, match="no position in the patient"):
        Study.of(stack, nowhere).cut(heart.cine)


def test_a_saved_study_gives_the_same_figures_and_is_not_overwritten(study, tmp_path):
    cinetrack.write_study(tmp_path, study)
    opened = cinetrack.read_study(tmp_path)
    assert measure_study(opened).figure_table() == measure_study(study).figure_table()
    with pytest.raises(CinetrackError, match="exists already"):
        cinetrack.write_study(tmp_path, study)
    cinetrack.write_study(tmp_path, Study.of(study.long_axes[0]), overwrite=True)
    assert list(cinetrack.read_study(tmp_path).views) == ["four-chamber"]
    (tmp_path / "study.cinetrack.json").write_text('{"version": 2, "views": []}')
    with pytest.raises(CinetrackError, match="newer"):
        cinetrack.read_study(tmp_path)


def test_the_commands_go_from_points_to_a_cut_study(heart, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    view = heart.long_axes["two-chamber"]
    cinetrack.write("2ch.nii.gz", view.cine)
    cinetrack.write("stack.nii.gz", heart.cine)
    cinetrack.write("seed.nii.gz", heart.seed, like=heart.cine)

    def run(line, *points):
        return main(line.format(*np.ravel(points)).split())

    first = "long-axis 2ch.nii.gz -o a.nii.gz --view two-chamber --hinge {} {} --hinge {} {}"
    assert run(first + " --apex {} {}", *view.hinges[0], view.apex[0]) == 0
    assert (
        run("long-axis 2ch.nii.gz a.nii.gz -o b.nii --frame 7 --hinge {} {}", view.hinges[7, 1])
        == 0
    )
    assert run("study b.nii seed.nii.gz -o out") == 1
    assert "--cine" in capsys.readouterr().err
    assert run("study b.nii seed.nii.gz --cine stack.nii.gz -o out") == 0
    assert run("study out --report report.svg") == 0
    report, said = (tmp_path / "report.svg").read_text(encoding="utf-8"), capsys.readouterr()
    for words in "MAPSE", "The two-chamber view", "Valve descent", "The wall by segment":
        assert words in report
    assert "MAPSE" in said.out
    assert "not found" not in said.err
    study = cinetrack.read_study("out")
    assert set(study.long_axes[0].landmarks.marks["second_hinge"]) == {0, 7}
    ef = measure_study(study).figures["lv_ef_percent"].value
    assert ef == pytest.approx(heart.ejection_fractions_percent[3], abs=2)


def test_one_views_height_and_weight_index_the_whole_study(views, study):
    sized = views[1].with_choices({"height_cm": 180, "weight_kg": 80})
    found = measure_study(Study.of(study.short_axis, views[0], sized)).figures
    for key in "la_max_ml", "lv_edv_ml":
        assert found[f"{key}_per_m2"].value == pytest.approx(found[key].value / 2)


def test_long_axes_alone_are_reported_with_their_heart_rate(views):
    view = cinetrack.measure(views[0], regional=False)
    shown = measure_study(Study.of(*views)).laid_over(view).figures
    assert shown["heart_rate_bpm"] == view.figures["heart_rate_bpm"]
    assert "lv_biplane_ef_percent" in shown
