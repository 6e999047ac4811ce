import bz2
import gzip

import numpy as np
import pytest
import SimpleITK as sitk

from cinetrack import CinetrackError, io

DATA = np.random.default_rng(0).integers(0, 120, (20, 2, 6, 8), np.uint8)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_cut_off_metaimage_is_named(tmp_path, compressed):
    path = tmp_path / "cut.mha"
    sitk.WriteImage(sitk.GetImageFromArray(DATA, isVector=False), path, compressed)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(CinetrackError, match=r"cut.mha: .*cut off"):
        io.read(path)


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


@pytest.mark.parametrize("suffix", [".nrrd", ".nhdr", ".mha", ".mhd"])
@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("kind", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_an_oblique_volume_reads_as_itk_wrote_it(tmp_path, oblique, suffix, compressed, kind):
    lps = np.diag([-1, -1, 1]) @ oblique.affine[:3]
    image = sitk.GetImageFromArray(DATA[0].astype(kind))
    image.SetSpacing(oblique.spacing_mm[::-1])
    image.SetDirection((lps[:, :3] / image.GetSpacing()).ravel().tolist())
    image.SetOrigin(lps[:, 3].tolist())
    (folder := tmp_path / "心臓").mkdir()
    sitk.WriteImage(image, path := folder / f"cœur{suffix}", compressed)
    cine = io.read(path)
    assert np.array_equal(cine.data, DATA[:1]) and cine.data.dtype == kind
    assert np.allclose(cine.affine, oblique.affine) and cine.data.flags.writeable


@pytest.mark.parametrize("suffix", [".nrrd", ".mha"])
def test_values_of_a_pixel_are_colours_or_frames(tmp_path, suffix):
    for count, shape in (3, (1, 1, 6, 8, 3)), (20, (20, 1, 6, 8)):
        vectors = np.moveaxis(DATA[:count, 0], 0, -1)
        sitk.WriteImage(sitk.GetImageFromArray(vectors, True), path := tmp_path / f"a{suffix}")
        data = io.read(path).data
        assert data.shape == shape
        assert np.array_equal(data.squeeze(), vectors if count == 3 else DATA[:, 0])


def nrrd(path, data, *lines, content=None):
    fields = [f"dimension: {data.ndim}", f"sizes: {' '.join(map(str, data.shape[::-1]))}", *lines]
    if content is None:
        fields, content = [*fields, "type: unsigned char", "encoding: raw"], data.tobytes()
    path.write_bytes("\n".join(["NRRD0005", *fields, "", ""]).encode() + content)
    return path


LPS, XY = "space: left-posterior-superior", "(2,0,0) (0,3,0)"


@pytest.mark.parametrize(
    "order, lines, interval",
    [
        (
            "TZYX",
            [LPS, "kinds: space space space time", f"space directions: {XY} (0,0,4) none"],
            None,
        ),
        (
            "ZYXT",
            [LPS, "kinds: time space space space", f"space directions: none {XY} (0,0,4)"],
            None,
        ),
        (
            "ZTYX",
            [LPS, "kinds: space space time space", f"space directions: {XY} none (0,0,4)"],
            None,
        ),
        (
            "TZYX",
            [
                *(LPS, "kinds: space space space time", f"space directions: {XY} (0,0,4) none"),
                *("spacings: nan nan nan 0.04", 'units: "" "" "" "s"'),
            ],
            40,
        ),
        ("TZYX", ["spacings: 2 3 4 40", 'units: "mm" "mm" "mm" "ms"'], 40),
        ("ZYXT", ["spacings: 40 2 3 4", "kinds: time domain domain domain"], 40),
        ("TYX", [LPS, "kinds: space space time", f"space directions: {XY} none"], None),
        ("TYX", [LPS, "kinds: domain domain time", f"space directions: {XY} (0,0,1)"], None),
        ("TYX", ["spacings: 2 3 40", 'units: "mm" "mm" "ms"'], 40),
        ("TYX", ["spacings: 2 3 1", 'labels: "x" "y" "t"'], None),
        (
            "YXT",
            [
                "space dimension: 2",
                "kinds: list domain domain",
                "space directions: none (2,0) (0,3)",
            ],
            None,
        ),
    ],
)
def test_a_nrrd_header_says_which_axis_is_time(tmp_path, order, lines, interval):
    data = DATA if "Z" in order else DATA[:, :1]
    stored = np.einsum(f"TZYX->{order}", data)
    cine = io.read(nrrd(tmp_path / "a.nrrd", stored, *lines))
    assert np.array_equal(cine.data, data) and cine.frame_interval_ms == interval
    assert cine.spacing_mm == (4 if "Z" in order else None, 3, 2)


WORDS = DATA.astype(">i2").tobytes()


@pytest.mark.parametrize(
    "lines, content",
    [
        (["encoding: raw", "line skip: 2", "byte skip: 3"], b"one\ntwo\nabc" + WORDS),
        (["encoding: raw", "byte skip: -1"], b"anything" + WORDS),
        (["encoding: gz", "byte skip: 3"], gzip.compress(b"abc" + WORDS)),
        (["encoding: bzip2"], bz2.compress(WORDS)),
        (["encoding: ASCII"], " ".join(map(str, DATA.ravel())).encode()),
        (["encoding: raw", "data file: part%02d.raw 0 19 1"], b""),
        (["encoding: raw", "data file: LIST", *(f"part{t:02}.raw" for t in range(20))], b""),
    ],
    ids=["skips", "from the end", "gzip", "bzip2", "text", "numbered", "list"],
)
def test_the_ways_that_nrrd_keeps_pixels(tmp_path, lines, content):
    for t, volume in enumerate(DATA):
        volume.astype(">i2").tofile(tmp_path / f"part{t:02}.raw")
    fields = ["type: signed short int", "endian: big", *lines]
    assert np.array_equal(
        io.read(nrrd(tmp_path / "a.nhdr", DATA, *fields, content=content)).data, DATA
    )


def test_a_header_without_its_pixels_names_them(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(DATA[0]), tmp_path / "a.mhd")
    assert np.array_equal(io.read(tmp_path / "a.raw").data, DATA[:1])
    (tmp_path / "a.raw").unlink()
    with pytest.raises(CinetrackError, match=r"a\.raw, which is missing"):
        io.read(tmp_path / "a.mhd")


def test_slicer_is_told_that_a_sequence_holds_labels(tmp_path, oblique, labels):
    marked = b"\nDataNodeClassName:=vtkMRMLLabelMapVolumeNode\n"
    assert marked in io.write(tmp_path / "a.seq.nrrd", labels, like=oblique)[0].read_bytes()
    assert marked not in io.write(tmp_path / "b.seq.nrrd", oblique)[0].read_bytes()


def test_complex_pixels_are_not_two_frames(tmp_path):
    image = sitk.GetImageFromArray((DATA[0] * (0.6 + 0.8j)).astype(np.complex64))
    sitk.WriteImage(image, tmp_path / "a.nrrd")
    cine = io.read(tmp_path / "a.nrrd")
    assert cine.shape == (1, 2, 6, 8) and np.allclose(cine.data, DATA[:1])


def test_a_header_with_no_end_is_refused(tmp_path):
    path = nrrd(tmp_path / "a.nrrd", DATA, *["# " + "remark" * 1000] * 1000)
    with pytest.raises(CinetrackError, match="header that ends"):
        io.read(path)
