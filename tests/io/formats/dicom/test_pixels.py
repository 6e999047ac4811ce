"""What the header says of the pixels: their grey, their padding, their size and their shape."""

import numpy as np
import pytest
from pydicom import uid

from cinetrack import io


@pytest.mark.parametrize("enhanced", [False, True])
@pytest.mark.parametrize("white, dtype", [(4095, np.uint16), (65535, np.uint16), (0, np.int16)])
def test_inverted_grey_opens_like_the_plain(scanner, enhanced, white, dtype):
    plain = scanner.data - scanner.data.min()
    scanner.data = (white - plain.astype(int)).astype(dtype)
    files = [scanner.enhanced(list(np.ndindex(6, 4)))] if enhanced else scanner.stack()
    for file in files:
        file.PhotometricInterpretation = "MONOCHROME1"
    cine = io.read(scanner.save(files))
    assert np.array_equal(cine.data, plain) and cine.notes[0].kind == "inverted-grey"


def test_inverting_the_whole_signed_range_does_not_wrap_round(scanner):
    pixels = np.array([[-32768, 0, 32767]], np.int16)
    image = scanner.image(0, 0, pixels=pixels, PhotometricInterpretation="MONOCHROME1")
    assert io.read(scanner.save([image])).data.ravel().tolist() == [65535, 32767, 0]


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize(
    "dtype, stored, padding, limit, inverted",
    [
        (np.int16, -2000, ("SS", -2000), None, False),
        (np.int16, -2000, ("US", 63536), None, False),
        (np.int16, -1990, ("SS", -2000), ("SS", -1900), False),
        (np.uint16, 65535, ("US", 65535), None, False),
        (np.uint16, 0, ("US", 0), None, True),
    ],
)
def test_padding_is_as_dark_as_the_image_and_no_darker(
    scanner, syntax, dtype, stored, padding, limit, inverted
):
    scanner.data = scanner.data.astype(dtype)
    inner = 2.0 * scanner.data[..., 2:] - 1024
    inner = inner.max() - inner if inverted else inner
    scanner.data[..., :2] = stored
    files = scanner.stack(changes=lambda t, z: {"RescaleSlope": 2, "RescaleIntercept": -1024})
    for file in files:
        file.PhotometricInterpretation = "MONOCHROME1" if inverted else "MONOCHROME2"
        file.file_meta.TransferSyntaxUID = syntax
        file.add_new("PixelPaddingValue", *padding)
        if limit:
            file.add_new("PixelPaddingRangeLimit", *limit)
    cine = io.read(scanner.save(files))
    assert np.array_equal(cine.data[..., 2:], inner) and (cine.data[..., :2] == inner.min()).all()
    assert cine.notes[-1].kind == "padding"


def test_padding_with_zero_changes_nothing(scanner):
    scanner.data[..., :2] = 0
    image = scanner.image(0, 0)
    image.add_new("PixelPaddingValue", "US", 0)
    cine = io.read(scanner.save([image]))
    assert np.array_equal(cine.data, scanner.data[:1, :1]) and cine.notes == ()


def clip(scanner, **header):
    file = scanner.base(scanner.data[:, 0], kind=uid.UltrasoundMultiFrameImageStorage)
    file.update({"FrameTime": 20, **header})
    return io.read(scanner.save([file]))


PICTURE = {
    "RegionSpatialFormat": 1,
    "RegionLocationMaxX1": 11,
    "RegionLocationMaxY1": 9,
    "PhysicalUnitsXDirection": 3,
    "PhysicalUnitsYDirection": 3,
    "PhysicalDeltaX": 0.03,
    "PhysicalDeltaY": 0.04,
}
M_MODE = {"RegionSpatialFormat": 2, "PhysicalUnitsXDirection": 4, "PhysicalDeltaY": 0.1}


@pytest.mark.parametrize(
    "regions, spacing, told",
    [
        ([{}], (None, 0.4, 0.3), ""),
        ([M_MODE, {}, {"RegionLocationMaxX1": 5}], (None, 0.4, 0.3), ""),
        ([M_MODE], None, ""),
        ([{"PhysicalUnitsYDirection": 0}], None, ""),
        ([{}, {"PhysicalDeltaX": 0.06}], None, "differs between the regions"),
        ([{"RegionLocationMaxX1": 23}], None, "for a larger image"),
    ],
)
def test_ultrasound_is_calibrated_by_its_pictures(scanner, regions, spacing, told):
    items = [scanner.item(**PICTURE | region) for region in regions]
    cine = clip(scanner, SequenceOfUltrasoundRegions=items)
    assert cine.spacing_mm == (spacing and pytest.approx(spacing))
    assert told in "".join(cine.notes) and bool(cine.notes) == bool(told)


@pytest.mark.parametrize(
    "header, shape",
    [
        ({"PixelAspectRatio": [2, 3]}, (10, 18)),
        ({"PixelAspectRatio": [2, 1]}, (20, 12)),
        ({"ImagerPixelSpacing": [0.4, 0.2]}, (20, 12)),
    ],
)
def test_oblong_pixels_of_no_known_size_are_made_square(scanner, header, shape):
    scanner.data[:] = 0
    scanner.data[..., 3:7, 4:8] = 1000
    cine = clip(scanner, **header)
    assert cine.shape[2:] == shape and cine.spacing_mm is None and "square" in cine.notes[0]
    bright = cine.data[0, 0] > 500
    assert bright.mean() == pytest.approx(16 / 120) and np.array_equal(bright, bright[::-1, ::-1])


@pytest.mark.parametrize(
    "header", [{"PixelAspectRatio": [1, 0]}, {"PixelAspectRatio": [2, 1], "PixelSpacing": [2, 1]}]
)
def test_a_spacing_or_a_damaged_ratio_leaves_the_pixels_alone(scanner, header):
    assert np.array_equal(clip(scanner, **header).data, scanner.data[:, :1])


def test_an_inverse_presentation_is_inverted_like_monochrome1(scanner):
    files = scanner.stack(changes=lambda t, z: {"PresentationLUTShape": "INVERSE"})
    assert np.array_equal(io.read(scanner.save(files)).data, scanner.data.max() - scanner.data)
