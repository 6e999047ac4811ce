import gzip
import tracemalloc

import nibabel
import numpy as np
import pytest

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
        (40, 0, "", None, False),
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
