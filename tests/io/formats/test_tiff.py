import numpy as np
import pytest
import tifffile
from PIL import Image, ImageSequence

from cinetrack import io

DATA = np.random.default_rng(0).integers(0, 120, (20, 2, 6, 8), np.uint8)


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


def save_min_is_white(path, stack, is_lzw):
    tifffile.imwrite(path, stack, photometric="miniswhite")
    if is_lzw:
        with Image.open(path) as picture:
            first, *rest = (page.copy() for page in ImageSequence.Iterator(picture))
        first.save(
            path, save_all=True, append_images=rest, compression="tiff_lzw", tiffinfo={262: 0}
        )


@pytest.mark.parametrize("is_lzw", [False, True])
@pytest.mark.parametrize("black", [np.uint8(255), np.uint16(65535)])
def test_min_is_white_is_inverted(tmp_path, black, is_lzw):
    save_min_is_white(tmp_path / "a.tif", black - DATA[:, 0], is_lzw)
    cine = io.read(tmp_path / "a.tif")
    assert np.array_equal(cine.data, DATA[:, :1]) and cine.notes[0].kind == "inverted-grey"


@pytest.mark.parametrize("is_lzw", [False, True])
@pytest.mark.parametrize("mask", [DATA > 99, (DATA > 99) * np.uint8(255), DATA])
def test_min_is_white_labels_keep_their_numbers(tmp_path, mask, is_lzw):
    save_min_is_white(tmp_path / "a.tif", mask[:, 0], is_lzw)
    assert np.array_equal(io.read_labels(tmp_path / "a.tif"), mask[:, :1])


def test_channels_are_a_cine_each_and_rgb_is_colour(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DATA, imagej=True, metadata={"axes": "TCYX"})
    assert np.array_equal(io.read(tmp_path / "a.tif", "channel 1").data, DATA[:, 1:])
    rgb = DATA[:, 0, :, :, None] + np.arange(3, dtype=np.uint8)
    tifffile.imwrite(tmp_path / "b.tif", rgb, photometric="rgb")
    assert np.array_equal(io.read(tmp_path / "b.tif").data, rgb[:, None])


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"metadata": None}])
def test_pages_that_were_written_one_at_a_time_are_frames(tmp_path, name, options):
    with tifffile.TiffWriter(tmp_path / name) as file:
        for page in DATA[:, 0]:
            file.write(page, **options)
    cine = io.read(tmp_path / name)
    assert np.array_equal(cine.data, DATA[:, :1]) and not cine.notes


def test_appended_volumes_are_frames_and_a_thumbnail_is_not(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DATA[0, 0, ::2, ::2], subfiletype=1)
    for volume in DATA:
        tifffile.imwrite(tmp_path / "a.tif", volume, append=True, photometric="minisblack")
    cine = io.read(tmp_path / "a.tif")
    assert np.array_equal(cine.data, DATA) and not cine.notes


def test_joined_imagej_pages_are_frames(tmp_path):
    first, *rest = map(Image.fromarray, DATA[:, 0])
    first.save(tmp_path / "a.tif", save_all=True, append_images=rest, description="ImageJ=1.54f\n")
    assert np.array_equal(io.read(tmp_path / "a.tif").data, DATA[:, :1])


def test_each_image_of_an_ome_tiff_is_a_cine_with_its_own_calibration(tmp_path):
    images = {"base": (DATA[:9, 0], 2), "mid": (DATA[:, 0], 3), "apex": (DATA[:, 1], 4)}
    with tifffile.TiffWriter(path := tmp_path / "a.ome.tif") as file:
        for name, (data, um) in images.items():
            sizes = {"PhysicalSizeX": um, "PhysicalSizeY": um}
            file.write(data, metadata={"axes": "TYX", "Name": name, **sizes})
    assert [entry.description for entry in io.list_cines(path)] == ["mid", "apex", "base"]
    for name, (data, um) in images.items():
        cine = io.read(path, name)
        assert np.array_equal(cine.data[:, 0], data)
        assert cine.spacing_mm == (None, pytest.approx(um / 1000), pytest.approx(um / 1000))
