import bz2
import gzip
import locale
import os
import sys
import zlib

import numpy as np
import pytest
import SimpleITK as sitk

from cinetrack import CinetrackError, io
from cinetrack.io.formats import rasters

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
    header = "".join(f"{line}\n" for line in ("NRRD0005", *fields))
    path.write_bytes(header.encode() + (content and b"\n" + content))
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
        ("ZYXT", ["spacings: 40 2 3 4", 'units: "ms" "mm" "mm" "mm"'], 40),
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
        (["encoding: gz", "byte skip: -1"], gzip.compress(b"abc" + WORDS)),
        (["Encoding: HEX"], WORDS.hex().encode()),
        (["encoding: bzip2"], bz2.compress(WORDS)),
        (["encoding: ASCII"], " ".join(map(str, DATA.ravel())).encode()),
        (["encoding: raw", "data file: part%02d.raw 0 19 1"], b""),
        (["encoding: raw", "data file: LIST", *(f"part{t:02}.raw" for t in range(20))], b""),
    ],
    ids=["skips", "end", "gzip", "gzip's end", "hex", "bzip2", "text", "numbered", "list"],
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


@pytest.mark.parametrize("space", ["RAS", "left-anterior-superior", "LPS", "scanner-xyz"])
@pytest.mark.parametrize("kind", ["list", "time"])
def test_a_space_is_turned_as_itk_turns_it(tmp_path, space, kind):
    lines = [f"space: {space}", "space origin: (5,6,7)"]
    directions = "space directions: (0, 2, 0) (3,0,0) (0,0,4)"
    image = sitk.ReadImage(nrrd(tmp_path / "volume.nrrd", DATA[0], *lines, directions))
    lines += [f"{directions} none", f"kinds: space space space {kind}"]
    cine = io.read(nrrd(tmp_path / "series.nrrd", DATA, *lines))
    left, posterior, superior = image.TransformIndexToPhysicalPoint((3, 2, 1))
    assert (cine.affine @ (3, 2, 1, 1)).tolist() == [-left, -posterior, superior, 1]
    assert np.array_equal(cine.data, DATA)


@pytest.mark.parametrize("order", ["TZYXC", "ZYXTC", "CZYXT"])
def test_a_sequence_in_colour(tmp_path, order):
    colours = np.stack([DATA, DATA + 1, DATA + 2], axis=-1)
    kinds = {"T": "list", "C": "RGB-color"}
    steps = {"X": "(2,0,0)", "Y": "(0,3,0)", "Z": "(0,0,4)"}
    lines = [
        "kinds: " + " ".join(kinds.get(letter, "space") for letter in order[::-1]),
        "space directions: " + " ".join(steps.get(letter, "none") for letter in order[::-1]),
    ]
    cine = io.read(nrrd(tmp_path / "a.nrrd", np.einsum(f"TZYXC->{order}", colours), LPS, *lines))
    assert np.array_equal(cine.data, colours) and cine.spacing_mm == (4, 3, 2)


@pytest.mark.parametrize(
    "lines, origin",
    [
        (["spacings: 2 3 4", "axis mins: 10 20 30"], [-11, -21.5, 32]),
        (["space: RAS", f"space directions: {XY} (0,0,4)", "spaceorigin: (5,6,7)"], [5, 6, 7]),
        ([LPS, f"space directions: {XY} (0,0,4)", "space origin: (nan,nan,nan)"], [0, 0, 0]),
    ],
)
def test_rarer_ways_to_give_an_origin(tmp_path, lines, origin):
    assert io.read(nrrd(tmp_path / "a.nrrd", DATA[0], *lines)).affine[:3, 3].tolist() == origin


def test_three_bytes_of_any_vector_are_a_colour(tmp_path):
    colours = np.moveaxis(DATA[:3, 0], 0, -1)
    cine = io.read(nrrd(tmp_path / "a.nrrd", colours, "kinds: 3-vector domain domain"))
    assert np.array_equal(cine.data, colours[None, None])


def metaimage(path, *lines, content=b"", sign="="):
    fields = ["NDims = 4", "DimSize = 8 6 2 20", "ElementType = MET_UCHAR", *lines, ""]
    path.write_bytes("\n".join(fields).replace("=", sign).encode() + content)
    return path


@pytest.mark.parametrize("sign", ["=", ":"])
@pytest.mark.parametrize(
    "lines",
    [
        ["ElementDataFile = LIST", *(f"part{t:02}.raw" for t in range(20))],
        ["ElementDataFile = part%02d.raw 0 19 1"],
        ["HeaderSize = 3", "ElementDataFile = with a start.raw"],
        ["HeaderSize = -1", "ElementDataFile = with a start.raw"],
        ["ElementDataFile = zipped later.raw"],
        ["CompressedData = True", "ElementDataFile = zipped later.raw.gz"],
    ],
    ids=["list", "numbered", "skip", "end", "zipped later", "gzip"],
)
def test_the_ways_that_metaimage_keeps_pixels(tmp_path, lines, sign):
    for t, volume in enumerate(DATA):
        volume.tofile(tmp_path / f"part{t:02}.raw")
    (tmp_path / "with a start.raw").write_bytes(b"abc" + DATA.tobytes())
    (tmp_path / "zipped later.raw.gz").write_bytes(gzip.compress(DATA.tobytes()))
    assert np.array_equal(io.read(metaimage(tmp_path / "a.mhd", *lines, sign=sign)).data, DATA)


def test_a_damaged_metaimage_gives_no_wrong_pixels(tmp_path):
    packed = zlib.compress(DATA.tobytes())
    damaged = packed[:300] + bytes(50) + packed[350:]
    lines = "CompressedData = True", f"CompressedDataSize = {len(packed)}"
    path = metaimage(tmp_path / "a.mha", *lines, "ElementDataFile = LOCAL", content=damaged)
    with pytest.raises(CinetrackError, match="damaged"):
        io.read(path)


def test_numbered_files_with_no_step_do_not_end_the_process(tmp_path):
    path = metaimage(tmp_path / "a.mhd", "ElementDataFile = part%02d.raw 0 19")
    with pytest.raises(CinetrackError, match=r'write "part%02d\.raw 0 19 1"'):
        io.read(path)


@pytest.mark.skipif(sys.platform != "linux", reason="Only there may a name be any bytes.")
def test_a_name_in_another_encoding_does_not_end_the_process(tmp_path):
    with pytest.raises(CinetrackError, match="rename"):
        io.read(nrrd(tmp_path / os.fsdecode("é.nrrd".encode("latin-1")), DATA))


def test_on_windows_itk_reads_in_a_utf8_locale(tmp_path, monkeypatch):
    locales, in_force = ["German_Germany.1252"], []

    def setlocale(_, name=None):
        locales.append(name or locales[-1])
        return locales[-1]

    def as_array(image, convert=sitk.GetArrayFromImage):
        in_force.append(locales[-1])
        return convert(image)

    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(locale, "setlocale", setlocale)
        patch.setattr(sitk, "GetArrayFromImage", as_array)
        rasters.read(nrrd(tmp_path / "cœur.nrrd", DATA))
    assert in_force == [".UTF8"] and locales[-1] == "German_Germany.1252"
