import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from cinetrack.curves.sampling import resized_rows, warped


@pytest.mark.parametrize("shape", [(2, 2), (2, 9), (13, 7)])
@pytest.mark.parametrize("reach", [0, 1.5, 1e9])
def test_planes_are_read_bilinearly_and_go_on_past_their_border(shape, reach):
    rng = np.random.default_rng(0)
    planes = rng.random((3, *shape), np.float32)
    # The flow's grid need not be the planes'.
    flow = np.float32(reach * rng.normal(size=(2, 5, 11)))
    places = (np.indices((5, 11)) - 0.5 * flow).clip(-1, 20)
    expected = [map_coordinates(plane, places, order=1, mode="nearest") for plane in planes]
    np.testing.assert_allclose(warped(planes, flow, np.float32(-0.5)), expected, atol=1e-5)


@pytest.mark.parametrize(("start", "end", "count"), [(0, 20, 7), (0, 20, 55), (2.3, 17.9, 6)])
def test_rows_are_resized_as_pillow_does(start, end, count):
    images = np.random.default_rng(0).random((2, 20, 9), np.float32)
    options = (9, count), Image.Resampling.BILINEAR, (0, start, 9, end)
    expected = [np.transpose(Image.fromarray(image).resize(*options)) for image in images]
    found = resized_rows(images, float(start), (end - start) / count, count)
    np.testing.assert_allclose(found, expected, atol=1e-5)
