import numpy as np
import pytest
import tifffile
from PIL import Image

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


def test_channels_are_a_cine_each_and_rgb_is_colour(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DATA, imagej=True, metadata={"axes": "TCYX"})
    assert np.array_equal(io.read(tmp_path / "a.tif", "channel 1").data, DATA[:, 1:])
    rgb = DATA[:, 0, :, :, None] + np.arange(3, dtype=np.uint8)
    tifffile.imwrite(tmp_path / "b.tif", rgb, photometric="rgb")
    assert np.array_equal(io.read(tmp_path / "b.tif").data, rgb[:, None])
