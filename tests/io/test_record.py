"""A saved result can be taken up again, and what was edited elsewhere is never lost."""

import gzip
import json
from dataclasses import replace

import nibabel
import numpy as np
import pytest

import cinetrack
from cinetrack import CinetrackError, beating_heart, io
from cinetrack.io.record import record_path
from cinetrack.tracking.params import resolve_params


def same_anchors(one, other):
    return one.planes.keys() == other.planes.keys() and all(
        plane.same_as(other.planes[place]) for place, plane in one.planes.items()
    )


@pytest.fixture
def saved(tmp_path, result):
    return io.write(tmp_path / "résultat 1.nii.gz", result)[0]


def edit_record(path, change):
    record = json.loads(record_path(path).read_text(encoding="utf-8"))
    change(record)
    record_path(path).write_text(json.dumps(record))


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.tif", "a_{frame}.nii.gz", "a.dcm"])
def test_everything_comes_back(tmp_path, scanner, result, name):
    cine = io.read(scanner.save(scanner.stack()))
    io.write(tmp_path / name, result, like=cine)
    back = io.read_result(tmp_path / name, like=cine if name == "a.dcm" else None)
    assert np.array_equal(back.labels, result.labels) and np.array_equal(back.doubt, result.doubt)
    assert same_anchors(back.anchors, result.anchors) and back.anchors.known(2, 3) == {3}
    for field in ("method", "preset", "params", "cyclic", "label_names", "notes"):
        assert getattr(back, field) == getattr(result, field)
    assert vars(back.notes[0]) == vars(result.notes[0])
    assert np.array_equal(back.geometry.affine, cine.affine)
    assert back.geometry.frame_interval_ms == 120
    assert same_anchors(io.read_anchors(tmp_path / name, like=cine), result.anchors)


def test_nothing_of_the_patient_is_written(tmp_path, scanner, result):
    cine = io.read(scanner.save(scanner.stack()))
    for name in ("a.nii.gz", "a.nrrd", "a.tif", "a.ome.tif", "a.csv", "a.mp4", "a.gif"):
        for path in io.write(tmp_path / name, result, like=cine):
            content = path.read_bytes()
            content = gzip.decompress(content) if path.suffix == ".gz" else content
            for secret in ("Surname", "48151623", "20190417", "étude", "1.2.3"):
                assert secret.encode() not in content


def test_a_result_lands_on_a_flipped_cine_with_its_anchors(saved, oblique, result):
    turned = nibabel.Nifti1Image(oblique.data.T, oblique.affine).as_reoriented(
        [[1, -1], [0, 1], [2, -1]]
    )
    turned.to_filename(saved.with_name("cine.nii"))
    back = io.read_result(saved, like=io.read(saved.with_name("cine.nii")))
    assert np.array_equal(back.labels, result.labels[:, ::-1, :, ::-1].swapaxes(2, 3))
    assert np.array_equal(back.anchors.labels[0], back.labels[0])
    assert back.anchors.known(2, 0) == {3} and np.array_equal(back.doubt, result.doubt[:, ::-1])


def test_edits_made_elsewhere_are_kept_as_anchors(saved, oblique, result):
    edited = result.labels.astype(np.int16)
    edited[3, 0, 8:, 8:], edited[4, 1] = 300, 0
    # Saved as another program would: in its own type and orientation.
    nibabel.as_closest_canonical(nibabel.Nifti1Image(edited.T, oblique.affine)).to_filename(saved)
    back = io.read_result(saved)
    assert np.array_equal(back.labels, edited) and "edited elsewhere on 2 planes" in back.notes[-1]
    assert back.anchors.planes.keys() - result.anchors.planes.keys() == {(3, 0), (4, 1)}
    assert back.anchors.known(4, 1) == {3, 7}
    assert np.array_equal(back.anchors.pixels(3, 0), edited[3, 0])
    with pytest.warns(UserWarning, match="edited elsewhere"):
        assert same_anchors(io.read_anchors(saved, like=oblique), back.anchors)


def test_plain_labels_take_the_old_record_away(saved, labels):
    io.write(saved, labels, overwrite=True)
    with pytest.raises(CinetrackError, match="has no record"):
        io.read_result(saved)


def test_a_record_without_its_labels_is_in_nobody_s_way(saved, result):
    saved.unlink()
    io.write(saved, replace(result, cyclic=False))
    assert not io.read_result(saved).cyclic


def test_a_future_version_is_refused(saved):
    record_path(saved).write_text('{"version": 3, "software": "napari-cinetrack 3.0", "new": 1}')
    with pytest.raises(CinetrackError, match=r"version 3, from napari-cinetrack 3.0.*update"):
        io.read_result(saved)


def test_parameters_that_a_record_lacks_take_the_preset_s(saved):
    edit_record(saved, lambda record: record.update(params={"length_weight": 0.25}))
    assert io.read_result(saved).params == resolve_params("video", {"length_weight": 0.25})


def test_a_damaged_record_gives_a_result_or_a_refusal_and_the_labels_still_read(saved, labels):
    whole, random, refused = record_path(saved).read_bytes(), np.random.default_rng(0), 0
    odd = [None, -1, 2**70, 10**6, 0.5, "x", [], {}, [[]], float("nan")]

    def damage(node):
        key = random.choice(list(node)) if isinstance(node, dict) else random.integers(len(node))
        if isinstance(node[key], dict | list) and node[key] and random.random() < 0.8:
            damage(node[key])
        elif random.random() < 0.2:
            del node[key]
        else:
            node[key] = odd[random.integers(len(odd))]

    for trial in range(400):
        record_path(saved).write_bytes(whole if trial % 10 else whole[: 4 * trial % len(whole)])
        if trial % 10:
            edit_record(saved, damage)
        try:
            back = io.read_result(saved)
            assert np.array_equal(back.labels, labels) and back.doubt.shape == (6, 4)
            assert back.anchors.labels.shape == labels.shape
        except CinetrackError as error:
            assert "résultat 1.nii.gz" in str(error)
            refused += 1
    assert 200 < refused < 400
    assert np.array_equal(io.read_labels(saved), labels)


def test_a_seed_saved_over_a_result_is_a_seed_and_not_a_run_of_absences(tmp_path, result, oblique):
    seed = result.labels * (np.arange(6) == 4)[:, None, None, None]
    io.write(tmp_path / "a.nii", result)
    io.write(tmp_path / "b.nii", seed, like=oblique)
    (tmp_path / "b.nii").replace(tmp_path / "a.nii")
    with pytest.warns(UserWarning, match="new drawing"):
        anchors = io.read_anchors(tmp_path / "a.nii", oblique)
    assert anchors.frames == [4] and np.array_equal(anchors.labels, seed)


def test_each_labels_doubt_is_saved_turned_with_the_slices_and_cleared_by_an_edit(tmp_path):
    heart = beating_heart(size=48, frames=4, slices=2)
    cine = replace(heart.cine, affine=np.diag([4.0, 4, 36, 1]))
    doubt = np.float32([[0, 0], [0.1, 0.7], [0.2, 0.3], [0.4, 0.1]])
    run = replace(
        cinetrack.track(cine, heart.seed), doubt=doubt, label_doubt={1: doubt / 2, 3: doubt}
    )
    cinetrack.write(tmp_path / "a.nii", run)
    flip = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]])
    flipped = replace(cine, data=cine.data[:, ::-1], affine=cine.affine @ flip)
    case = cinetrack.read_result(tmp_path / "a.nii", flipped)
    assert np.array_equal(case.label_doubt[1], doubt[:, ::-1] / 2)
    assert (case.along, case.rhythm, case.how) == ("time", run.rhythm, run.how)
    edited = run.labels.copy()
    edited[1, 1, 0, 0] = 3
    cinetrack.write(tmp_path / "b.nii", edited, like=cine)
    (tmp_path / "b.nii").replace(tmp_path / "a.nii")
    assert cinetrack.read_result(tmp_path / "a.nii").label_doubt[3][1].tolist() == [doubt[1, 0], 0]


def test_automatic_outlines_stay_automatic_on_a_flipped_cine(tmp_path):
    cine = beating_heart(size=64, frames=4, slices=3).cine
    cine = replace(cine, affine=np.diag([*cine.spacing_mm[::-1], 1]))
    case = cinetrack.Case.automatic(cine)
    cinetrack.write(tmp_path / "found.nii.gz", case)
    flip = np.diag([-1.0, 1, 1, 1])
    flip[0, 3] = cine.shape[3] - 1
    flipped = replace(cine, data=cine.data[..., ::-1], affine=cine.affine @ flip)
    opened = cinetrack.read_case(tmp_path / "found.nii.gz", flipped)
    assert np.array_equal(opened.labels, case.labels[..., ::-1])
    assert opened.anchors.automatic == case.anchors.automatic != []
