import gzip
import tracemalloc

import nibabel
import numpy as np
import pytest
import SimpleITK as sitk

from cinetrack import CinetrackError, io

DATA = np.random.default_rng(0).integers(0, 120, (20, 2, 6, 8), np.uint8)


def nifti(path, data=DATA, affine=None, kind=nibabel.Nifti1Image, **fields):
    image = kind(data.T, np.diag([1.25, 1.5, 8, 1]) if affine is None else affine, dtype=data.dtype)
    image.to_filename(path)
    if fields:
        content = path.read_bytes()
        header = nibabel.Nifti1Header(content[:348], check=False)
        for name, value in fields.items():
            header[name] = value
        path.write_bytes(header.binaryblock + content[348:])
    return path


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_every_type_and_byte_order(tmp_path, order, kind):
    header = nibabel.Nifti1Header(endianness=order)
    nibabel.Nifti1Image(DATA.T.astype(kind), None, header, dtype=kind).to_filename(
        path := tmp_path / "a.nii.gz"
    )
    data = io.read(path).data
    assert np.array_equal(data, DATA) and data.dtype == kind
    assert np.array_equal(io.read_labels(path), DATA)


def test_nifti2_scaling_and_time_on_the_fifth_axis(tmp_path):
    assert np.array_equal(io.read(nifti(tmp_path / "a.nii", kind=nibabel.Nifti2Image)).data, DATA)
    assert np.array_equal(io.read(nifti(tmp_path / "b.nii", DATA[:, None])).data, DATA)
    scaled = io.read(nifti(tmp_path / "c.nii", scl_slope=0.5, scl_inter=-3))
    assert np.array_equal(scaled.data, DATA * 0.5 - 3)


@pytest.mark.parametrize(
    "step, unit, description, interval, noted",
    [
        (0.04, 8, "", 40, False),
        (40, 16, "", 40, False),
        (2, 8, "", 2000, False),
        (10, 16, "", 10, False),  # a mouse
        (0.04, 8, "TE=1.6", 40, False),
        (0, 8, "", None, False),
        (1, 8, "", None, True),
        (1, 16, "", None, True),
        (0.0037, 8, "", None, True),
        (0.007, 8, "TE=3.1", None, True),
    ],
)
def test_a_time_step_is_kept_unless_it_is_a_placeholder(
    tmp_path, step, unit, description, interval, noted
):
    header = {"pixdim": [1, 1.25, 1.5, 8, step, 1, 1, 1], "descrip": description}
    cine = io.read(nifti(tmp_path / "a.nii", **header, xyzt_units=2 + unit))
    assert cine.frame_interval_ms == interval
    assert [note.kind for note in cine.notes] == ["placeholder-time"] * noted


@pytest.mark.parametrize("suffix", [".nii", ".hdr", ".nrrd", ".mha"])
@pytest.mark.parametrize(
    "step, interval, said",
    [
        (0.04, 40, "taken as seconds"),
        (0.5, 500, "taken as seconds"),
        (40, 40, "taken as ms"),
        (300, None, "could be seconds or ms"),
        (2.8, None, "could be seconds or ms"),
        (0.003, None, "repetition time"),
        (1, None, None),
    ],
)
def test_a_time_step_with_no_unit(tmp_path, suffix, step, interval, said):
    path = tmp_path / f"a{suffix}"
    if suffix in (".nii", ".hdr"):
        image = nibabel.Nifti1Image(DATA.T, np.diag([1.25, 1.5, 8, 1]))
        image.header["pixdim"][4] = step
        nibabel.save(image, path)
    else:
        image = sitk.GetImageFromArray(DATA, isVector=False)
        image.SetSpacing((1.25, 1.5, 8, step))
        sitk.WriteImage(image, path)
    cine = io.read(path)
    assert cine.frame_interval_ms == interval
    assert [said in note for note in cine.notes] == [True] * bool(said)


@pytest.mark.parametrize("opened", ["a.hdr", "a.img", "a.hdr.gz", "a.img.gz", "A.HDR", "A.IMG"])
@pytest.mark.parametrize("kind", ["Nifti1Pair", "Nifti2Pair", "AnalyzeImage", "Spm2AnalyzeImage"])
def test_a_pair_opens_by_either_file(tmp_path, kind, opened):
    image = getattr(nibabel, kind)(DATA.T.astype(">i2"), np.diag([1.25, 1.5, 8, 1]))
    image.to_filename(tmp_path / opened)
    cine = io.read(tmp_path / opened)
    assert np.array_equal(cine.data, DATA) and cine.spacing_mm == (8, 1.5, 1.25)
    assert np.array_equal(io.read_labels(tmp_path / opened, cine), DATA)


@pytest.mark.parametrize(
    "gone, opened, cause", [("a.img", "a.hdr", r"\.img file"), ("a.hdr", "a.img", r"\.hdr file")]
)
def test_half_a_pair_names_the_other(tmp_path, gone, opened, cause):
    nibabel.Nifti1Pair(DATA.T, np.eye(4)).to_filename(tmp_path / "a.hdr")
    (tmp_path / gone).unlink()
    with pytest.raises(CinetrackError, match=cause):
        io.read(tmp_path / opened)


def test_complex_pixels_give_their_magnitude(tmp_path):
    cine = io.read(nifti(tmp_path / "a.nii", (DATA * (0.6 + 0.8j)).astype(np.complex64)))
    assert np.allclose(cine.data, DATA) and [note.kind for note in cine.notes] == ["magnitude"]


@pytest.mark.parametrize("code", ["aligned", "talairach", "mni"])
@pytest.mark.parametrize("scale", [(1.2, 1.2, 1.2), (0.9, 1.1, 1), (1, 1, 1)])
def test_the_scanners_spacing_holds_and_labels_keep_both_forms(
    tmp_path, oblique, labels, code, scale
):
    template = nibabel.affines.from_matvec(np.eye(3), (4, -9, 2)) @ oblique.affine * [*scale, 1]
    image = nibabel.Nifti1Image(oblique.data.T, None)
    image.header.set_qform(oblique.affine, "scanner")
    image.header.set_sform(template, code)
    image.to_filename(tmp_path / "a.nii")
    cine = io.read(tmp_path / "a.nii")
    assert cine.spacing_mm == pytest.approx(oblique.spacing_mm)
    assert [note.kind for note in cine.notes] == ["template-sform"] * (scale != (1, 1, 1))

    [path] = io.write(tmp_path / "labels.nii", labels, like=cine)
    header = nibabel.load(path).header
    for form in "get_qform", "get_sform":
        (ours, our_code), (its, its_code) = (
            getattr(each, form)(coded=True) for each in (header, image.header)
        )
        assert np.allclose(ours, its, atol=1e-4) and our_code == its_code
    for affine in template, oblique.affine:
        nibabel.Nifti1Image(labels.T, affine).to_filename(tmp_path / "one form.nii")
        assert np.array_equal(io.read_labels(tmp_path / "one form.nii", cine), labels)
    assert np.array_equal(io.read_labels(path, oblique), labels)


def test_a_templates_scale_is_no_spacing_even_without_a_qform(tmp_path):
    fields = {"sform_code": 4, "pixdim": [1, 1, 1.25, 7, 1, 1, 1, 1]}
    assert io.read(nifti(tmp_path / "a.nii", **fields)).spacing_mm == pytest.approx((7, 1.25, 1))


@pytest.mark.parametrize(
    "affine, fields, spacing",
    [
        (np.diag([-1, -1, 1, 1]), {"pixdim": [1, 1.25, 1.5, 8, 1, 1, 1, 1]}, (8, 1.5, 1.25)),
        (None, {"sform_code": 0, "qform_code": 1, "srow_x": [9, 0, 0, 0]}, (8, 1.5, 1.25)),
        (None, {"sform_code": 0, "qform_code": 0}, (8, 1.5, 1.25)),
        (None, {"srow_x": [0, 0, 0, 0]}, (8, 1.5, 1.25)),
        (None, {"xyzt_units": 3}, (0.008, 0.0015, 0.00125)),
        (None, {"srow_x": [1.25, 0, 3, 0]}, (8, 1.5, 1.25)),
        (np.eye(4), {}, None),
        (np.eye(4), {"xyzt_units": 2}, (1, 1, 1)),
        (np.eye(4), {"xyzt_units": 2, "pixdim": [0] * 8}, None),
    ],
    ids=["unit sform", "qform", "neither", "singular", "µm", "shear", "ones", "1 mm", "zeros"],
)
def test_nifti_spacing(tmp_path, affine, fields, spacing):
    cine = io.read(nifti(tmp_path / "a.nii", affine=affine, **fields))
    assert cine.spacing_mm == (spacing and pytest.approx(spacing))


def test_a_flipped_bit_in_a_gzip_is_noticed(tmp_path):
    content = bytearray(gzip.compress(nifti(tmp_path / "a.nii").read_bytes(), 0))
    content[-100] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(content)
    with pytest.raises(CinetrackError, match="damaged"):
        io.read(tmp_path / "a.nii.gz")


def test_a_header_that_claims_more_than_the_file_holds_takes_no_memory(tmp_path):
    path = nifti(tmp_path / "a.nii", dim=[4, 1000, 1000, 10, 20, 1, 1, 1])
    tracemalloc.start()
    with pytest.raises(CinetrackError, match="cut off before its last pixel"):
        io.read(path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 10**8
