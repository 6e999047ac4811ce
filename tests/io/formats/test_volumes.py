"""NIfTI, NRRD, MetaImage, TIFF, pictures and video as other programs write them."""

import gzip
import pickle

import av
import nibabel
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from PIL import Image
from scipy.io import savemat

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
    "step, unit, interval",
    [
        (0.04, 8, 40),
        (40, 16, 40),
        (0, 8, None),
        (1, 8, None),
        (40, 8, None),
        (0.0037, 8, None),
        (40, 0, None),
    ],
)
def test_a_time_step_is_believed_only_if_it_makes_a_heartbeat(tmp_path, step, unit, interval):
    pixdim = [1, 1.25, 1.5, 8, step, 1, 1, 1]
    cine = io.read(nifti(tmp_path / "a.nii", pixdim=pixdim, xyzt_units=2 + unit))
    assert cine.frame_interval_ms == interval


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


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".nrrd", ".tif", ".ome.tif", ".mp4"])
@pytest.mark.parametrize("kept", [0, 0.01, 0.6, 0.9])
def test_a_cut_off_file_is_named(tmp_path, oblique, suffix, kept):
    [path] = io.write(tmp_path / f"cut{suffix}", oblique)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(CinetrackError, match=rf"cut{suffix}: .*(cut off|empty)"):
        io.read(path)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_metaimage_is_named(tmp_path, compressed):
    path = tmp_path / "cut.mha"
    sitk.WriteImage(sitk.GetImageFromArray(DATA, isVector=False), path, compressed)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(CinetrackError, match=r"cut.mha: .*cut off"):
        io.read(path)


def test_a_flipped_bit_in_a_gzip_is_noticed(tmp_path):
    content = bytearray(gzip.compress(nifti(tmp_path / "a.nii").read_bytes(), 0))
    content[-100] ^= 1
    (tmp_path / "a.nii.gz").write_bytes(content)
    with pytest.raises(CinetrackError, match="damaged"):
        io.read(tmp_path / "a.nii.gz")


def test_sizes_past_the_limit_are_refused_from_the_header(tmp_path):
    nifti(tmp_path / "a.nii", dim=[4, 9000, 9000, 9000, 9000, 1, 1, 1])
    (tmp_path / "a.nrrd").write_text(
        "NRRD0004\ntype: uint8\ndimension: 3\nsizes: 9000 9000 9000\nencoding: raw\n\n"
    )
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((1, 20000), np.uint8))
    Image.new("L", (20000, 1)).save(tmp_path / "a.png")
    for path in tmp_path.iterdir():
        with pytest.raises(CinetrackError, match=rf"{path.name}: it is too large"):
            io.read(path)


def test_what_is_not_ours_is_refused_and_nothing_is_unpickled(tmp_path):
    (tmp_path / "a.npy").write_bytes(pickle.dumps(DATA))
    (tmp_path / "b.mp4").write_text("ffconcat version 1.0\nfile a.npy\n")
    savemat(tmp_path / "c.mat", {"other": DATA})
    for name, cause in [
        ("a.npy", "not DICOM"),
        ("b.mp4", "damaged"),
        ("c.mat", "neither"),
        ("d.nii", "no such file"),
        ("", "open one of b.mp4, c.mat"),
    ]:
        with pytest.raises(CinetrackError, match=cause):
            io.read(tmp_path / name)


@pytest.mark.parametrize("first", [True, False], ids=["list first", "list last"])
def test_a_slicer_sequence_in_ras(tmp_path, first):
    data = DATA[:3]
    sizes, kinds, directions = ["8 6 2"], ["domain domain domain"], ["(2,0,0) (0,3,0) (0,0,4)"]
    for words, word in ((sizes, "3"), (kinds, "list"), (directions, "none")):
        words.insert(0 if first else 1, word)
    header = (
        f"NRRD0005\ntype: uint8\ndimension: 4\nspace: right-anterior-superior\n"
        f"sizes: {' '.join(sizes)}\nspace directions: {' '.join(directions)}\n"
        f"kinds: {' '.join(kinds)}\nencoding: raw\nspace origin: (5,6,7)\n\n"
    )
    pixels = np.moveaxis(data, 0, -1) if first else data
    (path := tmp_path / "cœur.seq.nrrd").write_bytes(header.encode() + pixels.tobytes())
    cine = io.read(path)
    assert np.array_equal(cine.data, data)
    assert cine.affine[:3].tolist() == [[2, 0, 0, 5], [0, 3, 0, 6], [0, 0, 4, 7]]


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("steps, spacing", [((1, 1, 1), None), ((1.25, 1.5, 8), (8, 1.5, 1.25))])
def test_itk_files_and_their_placeholder_spacing(tmp_path, suffix, steps, spacing):
    image = sitk.GetImageFromArray(DATA, isVector=False)
    image.SetSpacing((*steps, 1))
    sitk.WriteImage(image, path := tmp_path / f"é a{suffix}")
    cine = io.read(path)
    assert np.array_equal(cine.data, DATA)
    assert (cine.spacing_mm, cine.frame_interval_ms) == (spacing, None)


def test_imagej_and_ome_calibration(tmp_path):
    imagej = {"axes": "TZYX", "unit": "um", "spacing": 8, "finterval": 40, "tunit": "ms"}
    tifffile.imwrite(tmp_path / "a.tif", DATA, imagej=True, resolution=(0.8, 0.5), metadata=imagej)
    ome = {"axes": "ZTYX", "PhysicalSizeX": 1.25, "PhysicalSizeY": 2, "PhysicalSizeZ": 8}
    tifffile.imwrite(
        tmp_path / "b.ome.tif", DATA.swapaxes(0, 1), metadata={**ome, "TimeIncrement": 0.04}
    )
    for path in tmp_path.iterdir():
        cine = io.read(path)
        assert np.array_equal(cine.data, DATA)
        assert cine.spacing_mm == pytest.approx((0.008, 0.002, 0.00125))
        assert cine.frame_interval_ms == 40


@pytest.mark.parametrize("writer", ["tifffile", "imagej", "imagej slices", "lzw"])
def test_a_plain_stack_is_a_time_series_with_no_spacing(tmp_path, writer):
    path, stack = tmp_path / "a.tif", DATA[:, 0]
    if writer == "lzw":
        first, *rest = map(Image.fromarray, stack)
        first.save(path, save_all=True, append_images=rest, compression="tiff_lzw", dpi=(72, 72))
    else:
        metadata = {"axes": "ZYX"} if "slices" in writer else {}
        tifffile.imwrite(path, stack, imagej="imagej" in writer, metadata=metadata)
    cine = io.read(path)
    assert np.array_equal(cine.data, DATA[:, :1]) and cine.spacing_mm is None


def test_channels_are_a_cine_each_and_rgb_is_colour(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DATA, imagej=True, metadata={"axes": "TCYX"})
    assert np.array_equal(io.read(tmp_path / "a.tif", "channel 1").data, DATA[:, 1:])
    rgb = DATA[:, 0, :, :, None] + np.arange(3, dtype=np.uint8)
    tifffile.imwrite(tmp_path / "b.tif", rgb, photometric="rgb")
    assert np.array_equal(io.read(tmp_path / "b.tif").data, rgb[:, None])


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp"])
def test_numbered_pictures_sort_as_numbers_and_a_gap_is_named(tmp_path, suffix):
    for number, plane in enumerate(DATA[:, 0], 1):
        Image.fromarray(plane).save(tmp_path / f"run2_{number}.{suffix}")
    (tmp_path / "notes.txt").touch()
    assert np.array_equal(io.read(tmp_path).data, DATA[:, :1])
    assert np.array_equal(io.read(sorted(tmp_path.glob("run2_?.*"))).data, DATA[:9, :1])
    (tmp_path / f"run2_10.{suffix}").unlink()
    with pytest.raises(CinetrackError, match=r"missing between run2_9\..* and run2_11"):
        io.read(tmp_path)


def test_a_picture_of_another_size_is_named(tmp_path):
    Image.new("L", (8, 6)).save(tmp_path / "0.png")
    Image.new("L", (8, 7)).save(tmp_path / "1.png")
    with pytest.raises(CinetrackError, match=r"1\.png is not one frame on the grid of 0\.png"):
        io.read(tmp_path)


def test_an_avi_reads_exactly_and_is_refused_when_cut(tmp_path):
    with av.open(path := tmp_path / "a b.avi", "w") as video:
        stream = video.add_stream("rawvideo", 25, width=8, height=6, pix_fmt="bgr24")
        for plane in DATA[:, 0]:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([plane] * 3))))
    cine = io.read(path)
    assert np.array_equal(cine.data, DATA[:, :1]) and cine.frame_interval_ms == 40
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(CinetrackError, match="cut off"):
        io.read(path)


@pytest.mark.parametrize(
    ("name", "slices"), [("f_{t}_ch00.png", 1), ("t{t}_z{z}.png", 3), ("s{z}_{t}.png", 3)]
)
def test_the_frames_number_need_not_be_the_last_in_a_name(tmp_path, name, slices):
    for t, z in np.ndindex(5, slices):
        Image.new("L", (4, 4), 10 * t + z).save(tmp_path / name.format(t=t, z=z))
    assert io.read(tmp_path).data[:, 0, 0, 0].tolist() == [0, 10, 20, 30, 40]
