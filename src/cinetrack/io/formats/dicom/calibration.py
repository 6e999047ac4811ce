"""The size or the shape of a pixel, in files that have no Pixel Spacing."""

from pydicom import Dataset

from cinetrack.io.formats.dicom.attributes import Attributes

#: Region Spatial Format and Physical Units of PS3.3 C.8.5.5.1: a 2D picture, and centimetres.
_PICTURE, _CM = 1, 3
#: No display has pixels further from square; such a ratio is damage.
_MOST_OBLONG = 8


def ultrasound_spacing(dataset: Dataset, top: Attributes) -> tuple[tuple[float, ...] | None, str]:
    """(y, x) in mm from the regions that show anatomy; or None, and why they are not believed."""
    if not top.has("SequenceOfUltrasoundRegions"):
        return None, ""
    spacings = []
    for region in map(Attributes, dataset.SequenceOfUltrasoundRegions):
        units = [region.number(f"PhysicalUnits{axis}Direction") for axis in "YX"]
        spacing = tuple(10 * abs(region.number(f"PhysicalDelta{axis}") or 0) for axis in "YX")
        if region.number("RegionSpatialFormat") != _PICTURE or units != [_CM] * 2 or 0 in spacing:
            continue
        for end, size in ("RegionLocationMaxY1", "Rows"), ("RegionLocationMaxX1", "Columns"):
            if (region.number(end) or 0) > (top.number(size) or 0):
                return None, "is for a larger image, so this one was resized or cropped"
        spacings.append(spacing)
    if any(max(along) > 1.01 * min(along) for along in zip(*spacings, strict=True)):
        return None, "differs between the regions of the image"
    return next(iter(spacings), None), ""


def square_matrix(top: Attributes, matrix: tuple[int, int]) -> tuple[int, int]:
    """`matrix`, stretched along one axis so that its pixels are square."""
    for keyword in "PixelAspectRatio", "ImagerPixelSpacing", "NominalScannedPixelSpacing":
        sides = top.numbers(keyword, 2)
        if sides and 0 < max(sides) <= _MOST_OBLONG * min(sides):
            down, across = (side / min(sides) for side in sides)
            return round(matrix[0] * down), round(matrix[1] * across)
    return matrix
